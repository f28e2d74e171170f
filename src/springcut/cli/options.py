"""The options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from springcut.cli.names import SUFFIXES

Decorator = Callable[[Any], Any]
COUNT = click.IntRange(min=1)
_MOST_BANDS_IN_A_RANGE = 100_000


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _parse_bands(text: str) -> tuple[int, ...]:
    bands: list[int] = []
    for part in text.split(","):
        ends = part.strip().split("-")
        if len(ends) > 2 or not all(end.isdecimal() for end in ends):
            raise click.BadParameter(f"give numbers such as 4,3,2 or 1-7, not {text!r}")
        first, last = int(ends[0]), int(ends[-1])
        if not 1 <= first <= last <= _MOST_BANDS_IN_A_RANGE:
            raise click.BadParameter(f"bands count upwards from 1, got {part!r}")
        bands += range(first, last + 1)
    return tuple(bands)


def check_at_most_one(**values: object) -> None:
    """Refuse two of these options, each named as on the command line."""
    given = [name for name, value in values.items() if value is not None]
    if len(given) > 1:
        raise click.UsageError(f"give --{given[0]} or --{given[1]}, not both")


def kinds_to_save(
    words: Sequence[str], possible: Sequence[str], advice: str = ""
) -> tuple[str, ...]:
    """Return what the --save options ask for; "all" is all that is possible."""
    asked = {word.strip().lower() for each in words for word in each.split(",")}
    if unknown := sorted(asked - {*possible, "all"}):
        raise click.BadParameter(
            f"cannot save {unknown[0]!r}: choose from {', '.join(possible)} and all"
            + advice,
            param_hint="--save",
        )
    return tuple(kind for kind in possible if asked & {kind, "all"})


output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder for the results.",
)
cut_options = _together(
    click.option(
        "--segments",
        "n_segments",
        type=COUNT,
        metavar="N",
        help="Make exactly N regions. By default the method chooses.",
    ),
    click.option(
        "--level",
        type=click.FloatRange(0, 1),
        metavar="T",
        help="Or keep the borders stronger than T.",
    ),
    click.option(
        "--min-size",
        type=COUNT,
        default=1,
        metavar="PIXELS",
        help="Join smaller regions to a neighbour.",
    ),
)
reading_options = _together(
    click.option("--plane", type=COUNT, metavar="N", help="The plane of a stack."),
    click.option(
        "--bands",
        type=_parse_bands,
        metavar="LIST",
        help="The bands to use, from 1: 4,3,2 or 1-7.",
    ),
)
save_option = click.option(
    "--save",
    multiple=True,
    metavar="WHAT,...",
    help=f"Any of {', '.join(SUFFIXES)}, or all. Default: labels,overlay.",
)
threads_option = click.option(
    "--threads", type=COUNT, metavar="N", help="Default: every core."
)
