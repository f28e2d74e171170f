"""The `springcut` command.

Its help must be instant, so the modules that define commands import NumPy, Numba
and Rich only inside the functions that do the work.
"""

import logging
import warnings
from typing import Any

import click

from springcut.cli.cut import cut
from springcut.cli.demo import demo
from springcut.cli.evaluate import evaluate
from springcut.cli.segment import segment
from springcut.cli.train import train
from springcut.cli.view import view


class _Commands(click.Group):
    """Reports bad input as a message, without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # The most used first.

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[segment, train, cut, view, evaluate, demo],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="springcut", prog_name="springcut")
def main() -> None:
    """Split images and volumes into regions, objects or classes, and measure them."""
    # Decoders remark on harmless oddities; whatever matters is raised.
    for decoder in ("tifffile", "imagecodecs"):
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module=r"PIL\.")
