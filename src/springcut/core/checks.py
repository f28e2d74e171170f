"""Checks on a method's settings."""

import math
from numbers import Integral, Real


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and value is not True
    if not (is_number and low <= value <= high and value != math.inf):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        span = f"from {low:g}" + (f" to {high:g}" if high < math.inf else "")
        raise ValueError(f"{name} must be {kind} {span}, got {value!r}")


def check_window(name: str, value: int) -> None:
    """Refuse the side of a window that has no centre."""
    check_number(name, value, 1, whole=True)
    if value % 2 == 0:
        raise ValueError(f"{name} must be odd, got {value}")


def check_choice(name: str, value: object, *choices: object) -> None:
    """Refuse a value that is none of `choices`."""
    if value not in choices:
        options = " or ".join(map(repr, choices))
        raise ValueError(f"{name} must be {options}, got {value!r}")
