"""`springcut cut`: new regions from a saved hierarchy, without solving again."""

from pathlib import Path

import click

from springcut.cli import options
from springcut.cli.names import DEFAULT_KINDS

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
    options.check_at_most_one(segments=n_segments, level=level)
    if image is not None and len(hierarchies) > 1:
        raise click.UsageError("--image goes with one hierarchy at a time")
    if image is None and (plane or bands):
        raise click.UsageError("--plane and --bands go with --image")
    if image is None:
        advice = "; pictures need --image"
        kinds = options.kinds_to_save(save or ["labels"], _WITHOUT_IMAGE, advice)
    else:
        kinds = options.kinds_to_save(save or DEFAULT_KINDS, _WITH_IMAGE)

    from springcut.cli.recut import Recut
    from springcut.io.reading import read_image

    pixels = None if image is None else read_image(image, plane=plane, bands=bands)
    recut = Recut(n_segments, level, min_size, kinds, pixels)
    recut.run(hierarchies, output, spared=[image] if image else [])
