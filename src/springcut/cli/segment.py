"""`springcut segment`: images in, regions out."""

from pathlib import Path

import click

from springcut.cli import options
from springcut.cli.names import DEFAULT_KINDS, SUFFIXES

_FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


@click.command(short_help="Split images into regions.")
@click.argument(
    "inputs",
    nargs=-1,
    required=True,
    type=click.Path(readable=False, path_type=Path),
    metavar="INPUT...",
)
@options.output_option
@click.option(
    "--method",
    default="auto",
    metavar="M",
    help="auto (the default), points, luminance, rgb, hsv, texton or adaptive.",
)
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="FIELD=VALUE",
    help="Change one of the method's settings; an unknown FIELD lists them.",
)
@options.cut_options
@click.option(
    "--classes",
    "n_classes",
    type=options.COUNT,
    metavar="K",
    help="Give like regions one of K ids, the same in all the inputs.",
)
@click.option(
    "--markers",
    type=_FILE_OR_FOLDER,
    help="Strokes to spread over the image: a file, or a folder matched by name.",
)
@click.option(
    "--mask",
    type=_FILE_OR_FOLDER,
    help="Leave out where this is black: a file, or a folder matched by name.",
)
@options.reading_options
@options.save_option
@click.option(
    "--skip-finished",
    is_flag=True,
    help="Keep results that were made from the same files and settings.",
)
@click.option(
    "--tiled", is_flag=True, help="Work in tiles even if the image fits in memory."
)
@click.option("--zarr", is_flag=True, help="Work in tiles, and save labels as Zarr.")
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@options.threads_option
def segment(
    inputs: tuple[Path, ...],
    output: Path,
    method: str,
    changes: tuple[str, ...],
    markers: Path | None,
    mask: Path | None,
    save: tuple[str, ...],
    skip_finished: bool,
    tiled: bool,
    zarr: bool,
    scheduler: str | None,
    threads: int | None,
    n_segments: int | None,
    level: float | None,
    min_size: int,
    n_classes: int | None,
    plane: int | None,
    bands: tuple[int, ...] | None,
) -> None:
    """Split each INPUT, an image or a folder of images, into regions.

    \b
    Examples:
      springcut segment photo.jpg -o out --segments 12
      springcut segment micrographs -o out --classes 3 --save labels,csv
      springcut segment scene.tif -o out --bands 4,3,2 --save geojson,html
    """
    options.check_at_most_one(
        segments=n_segments, level=level, classes=n_classes, markers=markers
    )
    kinds = options.kinds_to_save(save or DEFAULT_KINDS, list(SUFFIXES))

    from springcut.cli.batch import Batch
    from springcut.cli.job import Settings
    from springcut.cli.settings import configured_method

    settings = Settings(
        method=configured_method(method, changes),
        save=kinds,
        n_segments=n_segments,
        level=level,
        min_size=min_size,
        n_classes=n_classes,
        plane=plane,
        bands=bands,
        tiled=tiled,
        zarr=zarr,
    )
    Batch(
        inputs=inputs,
        output=output,
        settings=settings,
        mask=mask,
        markers=markers,
        skip_finished=skip_finished,
        n_threads=threads,
        scheduler=scheduler,
    ).run()
