"""What was decided for the user, and what to try if it does not suit."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from springcut.cli.items import Item
from springcut.cli.names import counted, some_of
from springcut.cli.settings import Settings
from springcut.methods import Auto

_NOTICEABLE_REDUCTION = 1.5  # Below this, the finest regions are much the same.
_OBJECTS = "--method particles (objects on a ground) or grains (cells that fill it)"


class Remark(NamedTuple):
    """Words for an image's own line, and advice to give once for the whole run."""

    fact: str = ""
    advice: str = ""


def on_reading(
    item: Item, metadata: Mapping[str, Any], *, measured: bool
) -> Iterator[Remark]:
    """Yield what was joined, left out or assumed in reading an image."""
    if len(item.files) > 1:
        yield Remark(f"stacked {some_of(item.files, most=16)}")
    if rows := metadata.get("caption_bar"):
        yield Remark(
            f"masked a caption bar of {rows} rows",
            "If that is no caption bar, add --keep-caption; --crop takes any window.",
        )
    if others := metadata.get("other_images"):
        yield Remark(
            f"passed over {counted(others, 'smaller image')} in the file",
            "--series N takes another of a file's images.",
        )
    if len(item.shape) > 2 and "pixel_size" not in metadata:
        yield Remark("took the voxels as cubes", "--pixel-size states their sides.")
    elif measured and not {"pixel_size", "transform"} & {*metadata}:
        yield Remark(
            advice="Where a file has no scale, sizes are in pixels; see --pixel-size."
        )


def on_regions(settings: Settings, detail: float, count: int) -> Iterator[Remark]:
    """Yield the next thing to try, where the method's own choices may disappoint."""
    if settings.method == Auto() and detail >= _NOTICEABLE_REDUCTION:
        yield Remark(
            f"reduced {detail:.2g} times",
            "The default reduces a large image, to find its main regions. For small "
            f"ones try --set detail=1, or {_OBJECTS}.",
        )
    if (settings.n_segments, settings.level, settings.mean_size) != (None,) * 3:
        return
    if count == 0:
        yield Remark(advice="If objects were missed, try --diameter, or --markers.")
    elif count == 1 and isinstance(settings.method, Auto):
        yield Remark(
            advice="Only one region means that an image looks like one texture. Try "
            f"--segments N, --classes K, or {_OBJECTS}."
        )
