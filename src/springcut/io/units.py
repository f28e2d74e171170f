"""Lengths and their units, however a file or a user spells them."""

import re
import unicodedata
from collections.abc import Sequence
from math import inf, isclose
from typing import Any

# Each unit's size in metres, its name in OME-Zarr, and other spellings.
_UNITS: dict[str, tuple[Any, ...]] = {
    "pm": (1e-12, "picometer"),
    "Å": (1e-10, "angstrom", "a", "å", "ångström"),
    "nm": (1e-9, "nanometer"),
    "µm": (1e-6, "micrometer", "micron", "um", "μm"),
    "mm": (1e-3, "millimeter"),
    "cm": (1e-2, "centimeter"),
    "inch": (0.0254, "inch", "inche", "in"),
    "ft": (0.3048, "foot", "feet"),
    "m": (1.0, "meter"),
    "km": (1e3, "kilometer"),
}
METRES: dict[str, float] = {unit: metres for unit, (metres, *_) in _UNITS.items()}
LONG_NAMES = {unit: name for unit, (_, name, *_) in _UNITS.items()}
_SPELLINGS = {
    spelling: unit for unit, (_, *rest) in _UNITS.items() for spelling in (unit, *rest)
}
_SCREEN_DPI = 72, 96
# Cameras and editors write up to 350 dots an inch whatever the subject's size.
_LEAST_MEASURED_DPI = 399.5
_LENGTH = re.compile(r"\s*([\d.]+(?:e[-+]?\d+)?)\s*(\D*?)\s*")


def unit_named(spelling: object) -> str | None:
    """Return the key of `METRES` that is meant, if this is a unit of length."""
    # ImageJ escapes what is not ASCII.
    text = re.sub(r"\\u([\da-fA-F]{4})", lambda m: chr(int(m[1], 16)), str(spelling))
    text = unicodedata.normalize("NFKC", text).strip().lower()
    return _SPELLINGS.get(text.replace("metre", "meter").removesuffix("s"))


def as_number(value: object) -> float:
    """Return a number that may have a decimal comma, or 0 for anything else."""
    try:
        return float(str(value).replace(",", "."))
    except ValueError:
        return 0.0


def scale_of(sizes: Sequence[object], units: Sequence[object]) -> dict[str, Any]:
    """Return `pixel_size` and `unit` from ((z,) y, x), in the unit of x.

    An unknown z is left out. If y or x is unknown or a screen's, nothing is returned.
    """
    unit, known = unit_named(units[-1]), []
    for size, own in zip(map(as_number, sizes), map(unit_named, units), strict=True):
        if unit and own and 0 < size < inf:
            known.append(float(f"{size * (METRES[own] / METRES[unit]):.12g}"))
        else:
            known.clear()
    if unit is None or len(known) < 2:
        return {}
    dpi = METRES["inch"] / METRES[unit] / known[-1]
    if any(isclose(dpi, screen, rel_tol=5e-4) for screen in _SCREEN_DPI):
        return {}
    return {"pixel_size": known, "unit": unit}


def scanned_scale(down: float, across: float, unit: str) -> dict[str, Any]:
    """Return the scale of so many dots a unit, unless that is only a print size."""
    if min(down, across) * METRES["inch"] / METRES[unit] < _LEAST_MEASURED_DPI:
        return {}
    return scale_of([1 / down, 1 / across], [unit] * 2)


def parse_pixel_size(text: str) -> dict[str, Any]:
    """Read "0.5um", "2 x 0.5 x 0.5 µm" or "1um x 20nm x 20nm" as metadata."""
    typed = unicodedata.normalize("NFKC", str(text)).lower()
    if "x" in typed or "×" in typed:
        parts = re.split("[x×]", typed.replace(",", "."))
    elif re.fullmatch(r"\s*0,\d+\D*", typed):
        parts = [typed.replace(",", ".")]
    elif re.fullmatch(r"\s*\d+,\d+\D*", typed):
        raise ValueError(
            f"pixel_size {text!r} could be one size or two: use a decimal point, or "
            "an x between the sizes"
        )
    else:
        parts = typed.split(",")
    found = [match for part in parts if (match := _LENGTH.fullmatch(part))]
    if len(found) == len(parts) <= 3 and (unit := unit_named(found[-1][2])):
        units = [unit_named(match[2] or unit) for match in found]
        sizes = [
            as_number(match[1]) * (METRES[own] / METRES[unit]) if own else 0
            for match, own in zip(found, units, strict=True)
        ]
        if all(0 < size < inf for size in sizes):
            return {"pixel_size": sizes, "unit": unit}
    raise ValueError(
        "pixel_size must be one to three positive lengths with their unit, such as "
        f"'0.5um' or '2x0.5x0.5um' (z first), got {text!r}"
    )
