"""`springcut cut`: new regions from a saved hierarchy, without solving again."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from springcut.cli import options
from springcut.cli.names import ALL_SUFFIXES, DEFAULT_KINDS, result_names

if TYPE_CHECKING:
    from springcut.cli.saving import Outcome

_WITHOUT_IMAGE = ("labels", "csv", "geojson")
_WITH_IMAGE = ("labels", "overlay", "csv", "geojson", "sheet", "html")


@click.command(short_help="Cut saved hierarchies again.")
@click.argument(
    "hierarchies",
    nargs=-1,
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="HIERARCHY...",
)
@options.output_option
@options.cut_options
@click.option(
    "--image",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The image itself, for the overlay, sheet, page and mean values.",
)
@options.reading_options
@click.option(
    "--save",
    multiple=True,
    metavar="WHAT,...",
    help="Any of labels, csv, geojson, and with --image overlay, sheet, html; or all. "
    "Default: labels, and with --image overlay.",
)
def cut(
    hierarchies: tuple[Path, ...],
    output: Path,
    n_segments: int | None,
    level: float | None,
    min_size: int,
    image: Path | None,
    plane: int | None,
    bands: tuple[int, ...] | None,
    save: tuple[str, ...],
) -> None:
    """Cut each HIERARCHY, saved by `segment --save hierarchy`, at another height.

    \b
    Example:
      springcut cut out/photo.hierarchy.npz -o coarse --segments 5 --image photo.jpg
    """
    if image is not None and len(hierarchies) > 1:
        raise click.UsageError("--image goes with one hierarchy at a time")
    default = DEFAULT_KINDS if image else ["labels"]
    kinds = options.kinds_to_save(
        save or default, _WITH_IMAGE if image else _WITHOUT_IMAGE
    )

    from springcut import io
    from springcut.cli.saving import Result
    from springcut.cli.workshop import open_workshop
    from springcut.core.hierarchy import check_cut

    check_cut(n_segments, level, min_size)
    pixels = None if image is None else io.read_image(image, plane=plane, bands=bands)

    def cut_file(source: Path, name: str) -> "Outcome":
        tree = io.read_hierarchy(source)
        if pixels is not None and pixels.valid.shape != tree.leaves.shape:
            raise ValueError(f"it was made from an image of another size than {image}")
        return Result(
            title=name,
            labels=tree.cut(n_segments=n_segments, level=level, min_size=min_size),
            hierarchy=tree,
            metadata=io.read_hierarchy_metadata(source),
            image=pixels,
        ).save(kinds, shop.drafts, name)

    def spares_image(name: str, _: Path) -> bool:
        files = {output.resolve() / (name + suffix) for suffix in ALL_SUFFIXES}
        return image is None or image.resolve() not in files

    sources = list(dict.fromkeys(hierarchies))
    names = zip(sources, result_names(sources, spares_image), strict=True)
    jobs = {source: partial(cut_file, source, name) for source, name in names}
    with open_workshop(output, None) as shop:
        for source, outcome in shop.run("Cutting", jobs, {}):
            shop.publish(source, outcome)
