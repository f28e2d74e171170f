"""Sizes as people write them, such as 5 µm or 0.5 ha, in the pixels of an image."""

import re
from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

import numpy as np

from springcut.io.units import METRES, unit_named
from springcut.regions.scale import ground_scale, stated_scale

_SQUARE_METRES = {"ha": 1e4, "acre": 4046.8564224, "acres": 4046.8564224}
_SIZE = re.compile(r"(\d*[.,]?\d+(?:e[-+]?\d+)?) ?([^\W\d]*)\^?([23]?)")
_EXAMPLES = {1: "5um or 30m", 2: "20um2 or 0.5ha", 3: "100um3"}


def pixels_in(
    size: str | float, metadata: Mapping[str, Any], shape: tuple[int, ...]
) -> float:
    """Return the pixels in an area, or the voxels in a volume, of an image.

    A number, or one with "px", is that many pixels. On a map in degrees or Web
    Mercator, the size is that on the ground at the image's centre.

    Examples
    --------
    >>> pixels_in("0.5 ha", {"pixel_size": (10, 10), "unit": "m"}, (600, 800))
    50.0
    """
    return _in_pixels(size, len(shape), metadata, shape)


def pixels_across(
    length: str | float, metadata: Mapping[str, Any], shape: tuple[int, ...]
) -> float:
    """Return a length, such as "5 µm", in the pixels of a plane of an image."""
    return _in_pixels(length, 1, metadata, shape)


def _in_pixels(
    size: str | float, power: int, metadata: Mapping[str, Any], shape: tuple[int, ...]
) -> float:
    number, in_metres = _parse(str(size), power)
    if in_metres is None:
        return number
    centre = np.array([shape]) / 2
    scale = ground_scale(metadata, centre) or stated_scale(metadata, centre)
    if (unit := unit_named(scale.unit)) is None:
        raise ValueError(
            f"a size of {size} needs the image's pixel size, which is not known: "
            "state it with --pixel-size, or give the size in pixels"
        )
    pixel = scale.size[0] if power > 1 else np.sqrt(scale.spacing[0, -2:].prod())
    return round(float(number * in_metres / (pixel * METRES[unit] ** power)), 6)


def _parse(size: str, power: int) -> tuple[float, float | None]:
    """Return the number, and its unit in metres to that power unless it is pixels."""
    found = _SIZE.fullmatch(normalize("NFKC", size).strip().lower())
    digits, unit, exponent = found.groups() if found else ("0", "", "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"the comma in {size!r} could mean two things: leave it out")
    number = float(digits.replace(",", "."))
    if 0 < number < np.inf:
        if unit in ("", "px", "pixel", "pixels", "voxels"):
            return number, None
        if unit in _SQUARE_METRES and power == 2 and not exponent:
            return number, _SQUARE_METRES[unit]
        if (named := unit_named(unit)) and int(exponent or 1) == power:
            return number, METRES[named] ** power
    kind = ("a length", "an area", "a volume")[power - 1]
    raise ValueError(
        f"expected {kind} above 0, in pixels or as in {_EXAMPLES[power]}, got {size!r}"
    )
