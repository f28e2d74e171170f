"""`springcut cut`: new regions from a saved hierarchy, without solving again."""

from pathlib import Path
from typing import Any

import click

from springcut.cli import options

_WITHOUT_IMAGE = ("labels", "csv", "geojson", "gpkg")
_WITH_IMAGE = ("labels", "overlay", "csv", "geojson", "gpkg", "sheet", "html")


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
    type=options.EXISTING,
    help="The image itself, for the overlay, sheet, page and mean values.",
)
@options.reading_options
@click.option(
    "--save",
    multiple=True,
    metavar="WHAT,...",
    help="Any of labels, csv, geojson, gpkg, and with --image overlay, sheet, html; or "
    "all. Default: labels, and with --image overlay.",
)
@options.simplify_option
def cut(
    hierarchies: tuple[Path, ...],
    output: Path,
    image: Path | None,
    save: tuple[str, ...],
    **given: Any,
) -> None:
    """Cut each HIERARCHY, saved by `segment --save hierarchy`, at another height.

    \b
    Example:
      springcut cut out/photo.hierarchy.npz -o coarse --segments 5 --image photo.jpg
    """
    options.check_at_most_one(
        segments=given["n_segments"], level=given["level"], mean_size=given["mean_size"]
    )
    if image is None:
        advice = "; pictures need --image"
        kinds = options.kinds_to_save(save or ["labels"], _WITHOUT_IMAGE, advice)
    elif len(hierarchies) == 1:
        kinds = options.kinds_to_save(save or ["labels,overlay"], _WITH_IMAGE)
    else:
        raise click.UsageError("--image goes with one hierarchy at a time")

    from springcut.cli.recut import Recut
    from springcut.cli.settings import Settings

    reading = options.take_reading(given)
    if image is None and reading != type(reading)():
        raise click.UsageError("--bands, --plane and the like go with --image")
    Recut(
        output=output,
        settings=Settings(**given),
        save=kinds,
        possible=_WITH_IMAGE if image else _WITHOUT_IMAGE,
        image=image,
        reading=reading,
    ).run(hierarchies)
