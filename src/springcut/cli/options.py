"""The options that several commands share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from springcut.cli.items import Inputs
    from springcut.io import ReadOptions

Decorator = Callable[[Any], Any]
COUNT = click.IntRange(min=1)
EXISTING = click.Path(exists=True, path_type=Path)
_LONGEST_RANGE = 100_000


def together(*options: Decorator) -> Decorator:
    """Return one decorator that adds these options, in this order."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def numbers(text: str) -> tuple[int, ...]:
    """Parse a list such as 4,3,2 or 1-7."""
    found: list[int] = []
    for part in text.replace("–", "-").split(","):
        ends = [end.strip() for end in part.split("-")]
        if len(ends) > 2 or not all(end.isdecimal() for end in ends):
            raise click.BadParameter(f"give numbers such as 4,3,2 or 1-7, not {text!r}")
        first, last = int(ends[0]), int(ends[-1])
        if not 1 <= first <= last <= _LONGEST_RANGE:
            raise click.BadParameter(f"numbers count upwards from 1, got {part!r}")
        found += range(first, last + 1)
    return tuple(found)


def window(text: str) -> tuple[int, ...]:
    """Parse the four sides of a crop."""
    sides = [side.strip() for side in text.split(",")]
    if len(sides) != 4 or not all(side.isdecimal() for side in sides):
        raise click.BadParameter(f"give four numbers, as in 0,0,480,640, not {text!r}")
    return tuple(map(int, sides))


def size(text: str | int) -> int | str:
    """Parse a whole number, or keep any other size until the image's scale is known."""
    text = str(text).strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if not re.fullmatch(r"[\d.,]*[1-9].*", text):
        raise click.BadParameter(
            f"give a number from 1, with a unit unless it is pixels, not {text!r}"
        )
    return text


def class_names(text: str) -> dict[int, str]:
    """Parse names for the ids 1, 2 and so on, or for the ids before them: 3=pore."""
    names: dict[int, str] = {}
    for part in text.split(","):
        number, equals, name = (each.strip() for each in part.partition("="))
        if not (equals and number.isdecimal()):
            number, name = str(max(names, default=0) + 1), part.strip()
        names[int(number)] = name
    if not all(names) or not all(names.values()):
        raise click.BadParameter(
            f"give names such as matrix,pore or 3=pore, not {text!r}"
        )
    return names


def count_or_file(text: str) -> int | Path:
    """Parse a number of classes, or the path of a classes file."""
    if text.removeprefix("-").isdecimal():
        return COUNT.convert(int(text), None, None)
    if not Path(text).is_file():
        raise click.BadParameter(f"{text!r} is neither a whole number nor a file")
    return Path(text)


def check_at_most_one(**values: object) -> None:
    """Refuse two of these options, each named as on the command line."""
    given = [n.replace("_", "-") for n, value in values.items() if value is not None]
    if len(given) > 1:
        raise click.UsageError(f"give --{given[0]} or --{given[1]}, not both")


def kinds_to_save(
    words: Sequence[str], possible: Sequence[str], advice: str = ""
) -> tuple[str, ...]:
    """Return what the --save options name, "all" included, in a fixed order."""
    asked = {word.strip().lower() for each in words for word in each.split(",")}
    if unknown := sorted(asked - {*possible, "all"}):
        raise click.BadParameter(
            f"cannot save {unknown[0]!r}: choose from {', '.join(possible)} and all"
            + advice,
            param_hint="--save",
        )
    return tuple(kind for kind in (*possible, "all") if kind in asked)


def take_reading(given: dict[str, Any]) -> "ReadOptions":
    """Remove the `reading_options` from a command's arguments, and return them."""
    from dataclasses import fields

    from springcut.io import ReadOptions

    return ReadOptions(**{f.name: given.pop(f.name) for f in fields(ReadOptions)})


def take_inputs(given: dict[str, Any]) -> "Inputs":
    """Remove the `input_options` from a command's arguments, and return them."""
    from springcut.cli.items import Inputs

    if given["class_field"] and not given["markers"]:
        raise click.UsageError("--field goes with --markers")
    taken = {name: given.pop(name) for name in ("paths", "stack", "mask", "markers")}
    return Inputs(options=take_reading(given), **taken)


inputs_argument = click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=click.Path(readable=False, path_type=Path),
    metavar="INPUT...",
)
output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder for the results.",
)
method_option = click.option(
    "--method",
    default="auto",
    metavar="M",
    help="auto (the default): regions of like colour and texture. particles: objects "
    "on a ground, such as nuclei or pores. grains: cells or fields that fill the "
    "image. The papers' methods: points, luminance, rgb, hsv, texton, adaptive.",
)
cut_options = together(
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
        help="Or keep the borders stronger than T, from 0 to 1.",
    ),
    click.option(
        "--mean-size",
        type=size,
        metavar="SIZE",
        help="Or make regions of this mean size: pixels, or as in 20um2 or 0.5ha.",
    ),
    click.option(
        "--min-size",
        type=size,
        default=1,
        metavar="SIZE",
        help="Join smaller regions to a neighbour.",
    ),
)
names_option = click.option(
    "--names",
    type=class_names,
    metavar="A,B,...",
    help="Names for classes 1, 2 and so on; or with their ids, as in 3=pore.",
)
reading_options = together(
    click.option(
        "--bands",
        type=numbers,
        metavar="LIST",
        help="The bands to use, from 1: 4,3,2 or 1-7.",
    ),
    click.option(
        "--plane",
        type=numbers,
        metavar="LIST",
        help="Planes of a stack, from 1, each as an image of its own.",
    ),
    click.option(
        "--volume",
        is_flag=True,
        help="Take a file's planes, or a folder's slices, as one volume.",
    ),
    click.option("--time", type=COUNT, metavar="N", help="Only this time point."),
    click.option(
        "--series",
        type=COUNT,
        metavar="N",
        help="Only this image or position of a file.",
    ),
    click.option(
        "--channel-axis",
        type=int,
        metavar="N",
        help="The axis of an array's bands: 0 is the first, -1 the last.",
    ),
    click.option(
        "--pixel-size",
        metavar="SIZE",
        help="In place of the file's own: 0.5um, or 2x0.5x0.5um with Z first.",
    ),
    click.option(
        "--crop",
        type=window,
        metavar="BOX",
        help="Only this window, as TOP,LEFT,BOTTOM,RIGHT in pixels.",
    ),
    click.option(
        "--keep-caption", is_flag=True, help="Do not mask a micrograph's caption bar."
    ),
)
marker_options = together(
    click.option(
        "--markers",
        type=EXISTING,
        help="Strokes or polygons that show each class: a file, or a folder of files "
        "named like some or all of the images.",
    ),
    click.option(
        "--field",
        "class_field",
        metavar="NAME",
        help="The polygons' column that holds the class.",
    ),
)
input_options = together(
    click.option(
        "--mask",
        type=EXISTING,
        help="Use only what is white in this picture, or inside these polygons: "
        "a file, or a folder matched by name.",
    ),
    click.option(
        "--stack", is_flag=True, help="Join files of one band each into one scene."
    ),
    reading_options,
)
simplify_option = click.option(
    "--simplify",
    type=click.FloatRange(0, min_open=True),
    metavar="PIXELS",
    help="Straighten polygons by about this much; neighbours still share borders.",
)
threads_option = click.option(
    "--threads", type=COUNT, metavar="N", help="Default: every core."
)
