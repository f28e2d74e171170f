"""Images past the limits of memory, and clusters. Dask loads only if they occur."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from rich.progress import Progress

from springcut import large
from springcut.cli.job import Request
from springcut.cli.names import SUFFIXES, TILED_SUFFIXES
from springcut.cli.saving import Outcome
from springcut.core.image import MAX_PIXELS, MAX_SAMPLES
from springcut.io.paths import INSTALL_LARGE
from springcut.io.reading import count_values
from springcut.methods import Auto

_TILED_KINDS = "labels", "overlay", "csv"


def needs_tiles(request: Request) -> bool:
    """Whether an image goes in tiles; if it must and cannot, say why."""
    settings = request.settings
    n_pixels, n_bands = count_values(request.source, settings.plane, settings.bands)
    if n_pixels > MAX_PIXELS or n_pixels * n_bands > MAX_SAMPLES:
        reason = (
            f"it is too large to hold in memory (the limits are {MAX_PIXELS:,} pixels "
            f"and {MAX_SAMPLES:,} values), so it must go in tiles"
        )
    elif settings.tiled or settings.zarr:
        reason = "it is to go in tiles"
    else:
        return False
    if not _has_extra():
        raise ValueError(f"{reason}: {INSTALL_LARGE}")
    if refused := _refused(request):
        raise ValueError(f"{reason}, where {' and '.join(refused)} cannot be used")
    return True


def segment_in_tiles(request: Request, folder: Path, bar: Progress) -> Outcome:
    """Segment one image, with Dask, and write its results into `folder`."""
    settings, line = request.settings, bar.add_task(request.source.name, total=None)

    def show(stage: str, done: int, total: int) -> None:
        if done == 0:
            bar.reset(line, description=f"  {stage}")
            if bar.disable:  # A log has no bar, and this may take hours.
                bar.console.print(f"{request.name}: {stage.lower()}...")
        bar.update(line, completed=done, total=total)

    try:
        analysis = large.analyse(
            _open(request, folder, show), method=settings.method, progress=show
        )
        labels = analysis.segment(
            n_segments=settings.n_segments,
            level=settings.level,
            min_size=settings.min_size,
        )
        suffixes = SUFFIXES | {"labels": TILED_SUFFIXES[settings.zarr]}
        kinds = [kind for kind in _TILED_KINDS if kind in settings.save]
        paths = {kind: folder / (request.name + suffixes[kind]) for kind in kinds}
        source = analysis.source
        if "labels" in paths:
            large.write_labels(paths["labels"], labels, source.metadata, progress=show)
        if "overlay" in paths:
            large.write_overlay(paths["overlay"], labels, analysis, progress=show)
        if "csv" in paths:
            large.write_regions(paths["csv"], labels, source, progress=show)
    finally:
        bar.remove_task(line)
    return Outcome([path.name for path in paths.values()], labels.highest, {})


@contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """Make a scheduler's cluster the current one, and yield a way to send it jobs."""
    if address is None:
        yield None
        return
    if not _has_extra():
        raise ValueError(f"to use --scheduler, {INSTALL_LARGE}")
    from distributed import Client

    with Client(address) as client:
        yield client.get_executor(pure=False)


def from_anywhere(request: Request) -> Request:
    """Return the request with paths that do not depend on the working directory."""
    mask, markers = (
        path and path.absolute() for path in (request.mask, request.markers)
    )
    return replace(
        request, source=request.source.absolute(), mask=mask, markers=markers
    )


def _has_extra() -> bool:
    return all(map(find_spec, ("dask", "distributed", "zarr")))


def _refused(request: Request) -> list[str]:
    settings = request.settings
    others = [kind for kind in settings.save if kind not in _TILED_KINDS]
    asked = {
        "a --method other than auto": not isinstance(settings.method, Auto),
        "--classes": settings.n_classes,
        "--markers": request.markers,
        # "all" is all that is possible.
        f"--save {','.join(others)}": others and len(settings.save) < len(SUFFIXES),
    }
    return [option for option, is_asked in asked.items() if is_asked]


def _open(request: Request, scratch: Path, show: "large.Progress") -> "large.Source":
    plane, bands = request.settings.plane, request.settings.bands
    source = large.open_image(
        request.source, plane=plane, bands=bands, scratch=scratch, progress=show
    )
    if request.mask is None:
        return source
    return source.masked(
        large.open_mask(request.mask, source.shape, scratch=scratch, progress=show)
    )
