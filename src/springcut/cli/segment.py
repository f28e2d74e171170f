"""`springcut segment`: images in, regions out."""

from pathlib import Path
from typing import Any

import click

from springcut.cli import options
from springcut.cli.names import CLASS_KINDS, SUFFIXES


@click.command(short_help="Split images into regions, objects or classes.")
@options.inputs_argument
@options.output_option
@options.method_option
@click.option(
    "--diameter",
    type=options.size,
    metavar="SIZE",
    help="Of particles or grains, if the estimate is wrong: pixels, or as in 5um.",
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
    "--superpixels",
    type=options.size,
    metavar="N|SIZE",
    help="Make about N compact, even pieces, or pieces of a size such as 100px.",
)
@click.option(
    "--classes",
    type=options.count_or_file,
    metavar="K|FILE",
    help="Find K classes that all the inputs share, or apply those of `train`.",
)
@options.marker_options
@options.names_option
@options.input_options
@click.option(
    "--save",
    multiple=True,
    metavar="WHAT,...",
    help=f"Any of {', '.join(SUFFIXES)}, or all. Default: labels,overlay, and for "
    "particles and grains csv.",
)
@options.simplify_option
@click.option("--zarr", is_flag=True, help="Save labels as OME-Zarr.")
@click.option(
    "--skip-finished",
    is_flag=True,
    help="Keep results that were made from the same files and settings.",
)
@click.option(
    "--tiled", is_flag=True, help="Work in tiles even if the image fits in memory."
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@options.threads_option
def segment(
    output: Path,
    method: str,
    changes: tuple[str, ...],
    classes: int | Path | None,
    save: tuple[str, ...],
    skip_finished: bool,
    scheduler: str | None,
    threads: int | None,
    **given: Any,
) -> None:
    """Split each INPUT, an image, a volume or a folder of them, into regions.

    \b
    Examples:
      springcut segment photo.jpg -o out --segments 12
      springcut segment nuclei -o out --method particles --pixel-size 0.3um
      springcut segment micrographs -o out --classes 3 --save labels,csv
      springcut segment micrographs -o out --markers strokes
      springcut segment B2.jp2 B3.jp2 B4.jp2 --stack -o out --save gpkg
    """
    choices = {name: given[name] for name in ("level", "mean_size", "superpixels")}
    options.check_at_most_one(
        segments=given["n_segments"],
        **choices,
        classes=classes,
        markers=given["markers"],
    )
    if given["superpixels"] and given["min_size"] != 1:
        raise click.UsageError("give --superpixels or --min-size, not both")
    kinds = options.kinds_to_save(save, list(SUFFIXES))
    if classes is None and given["markers"] is None:
        for_classes = [f"--save {kind}" for kind in kinds if kind in CLASS_KINDS]
        for option in for_classes + ["--names"] * bool(given["names"]):
            raise click.UsageError(f"{option} goes with --classes or --markers")

    from springcut.cli.batch import Batch
    from springcut.cli.settings import Settings, configured_method

    inputs = options.take_inputs(given)
    settings = Settings(
        method=configured_method(method, changes),
        n_classes=classes if isinstance(classes, int) else None,
        **given,
    )
    Batch(
        inputs=inputs,
        output=output,
        settings=settings,
        save=kinds,
        classes_file=classes if isinstance(classes, Path) else None,
        skip_finished=skip_finished,
        n_threads=threads,
        scheduler=scheduler,
    ).run()
