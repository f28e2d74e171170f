"""`springcut view`: a window in which to paint, click and see."""

from pathlib import Path
from typing import Any

import click

from springcut.cli import options

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(short_help="Work by hand and eye, in napari.")
@click.argument("paths", nargs=-1, type=options.EXISTING, metavar="[IMAGE]...")
@options.method_option
@click.option("--classes", type=_FILE, help="Classes to start from.")
@click.option("--markers", type=_FILE, help="Strokes to start from.")
@click.option("--mask", type=_FILE, help="Use only what is white in this picture.")
@options.reading_options
def view(paths: tuple[Path, ...], **given: Any) -> None:
    """Open each IMAGE in napari, to cut it by a slider, paint classes and click."""
    from springcut.cli import settings
    from springcut.napari import view as open_window

    settings.configured_method(given["method"], ())  # Refuse it before a window opens.
    reading = settings.given(options.take_reading(given))
    open_window(paths, **given, **reading)
