"""`springcut train`: classes to save, and to apply to other images."""

from pathlib import Path
from typing import Any

import click

from springcut.cli import options


@click.command(short_help="Learn classes from strokes, and save them.")
@options.inputs_argument
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The classes file to write, such as steel.classes.npz.",
)
@options.marker_options
@click.option(
    "--classes",
    "n_classes",
    type=options.COUNT,
    metavar="K",
    help="Or find K classes without strokes.",
)
@options.names_option
@options.input_options
@options.threads_option
def train(output: Path, threads: int | None, **given: Any) -> None:
    """Learn classes from the INPUT images that have markers.

    \b
    Example:
      springcut train steel --markers strokes -o steel.classes.npz
      springcut segment more-steel -o out --classes steel.classes.npz
    """
    options.check_at_most_one(markers=given["markers"], classes=given["n_classes"])
    if given["markers"] is None and given["n_classes"] is None:
        raise click.UsageError("give --markers, or a number of --classes")

    from springcut.cli.learning import save_classes
    from springcut.cli.settings import Settings

    inputs = options.take_inputs(given)
    save_classes(output, inputs, Settings(**given), threads)
