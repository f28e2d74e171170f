"""The role of each axis of a stored array, as a letter.

Y and X are rows and columns, Z is depth, B is bands, and T is time or anything else
that parts one image from the next. Q is an axis of which the file says nothing.
"""

from collections.abc import Iterable, Sequence
from math import prod

from springcut.core.arrays import Array
from springcut.io.paths import ContentError

_ROLES = {
    **dict.fromkeys(("y", "row", "rows", "lat", "latitude", "northing"), "Y"),
    **dict.fromkeys(("x", "col", "cols", "column", "lon", "longitude", "easting"), "X"),
    **dict.fromkeys(("z", "plane", "depth", "slice"), "Z"),
    **dict.fromkeys(("c", "s", "channel", "channels", "band", "bands", "rgb"), "B"),
    **dict.fromkeys(("variable", "wavelength"), "B"),
}
_MOST_COLOURS = 4
_MOST_PLAIN_BANDS = 32  # With more, an array could as well be a volume.


def named_roles(names: Iterable[object]) -> str | None:
    """Return the roles of named axes, if these include rows and columns."""
    roles = "".join(_ROLES.get(str(name).lower(), "T") for name in names)
    return roles if roles.count("Y") == roles.count("X") == 1 else None


def size_of(role: str, shape: Sequence[int], axes: str) -> int:
    """Return the product of the sizes of the axes that have this role."""
    return prod(size for size, each in zip(shape, axes, strict=True) if each == role)


def in_order(block: Array, axes: str) -> Array:
    """Reorder a block of one time point to (D, H, W, bands)."""
    order = sorted(range(len(axes)), key=lambda n: "TZYXB".index(axes[n]))
    sides = [size_of(role, block.shape, axes) for role in "ZYXB"]
    return block.transpose(order).reshape(sides)


def guess_roles(
    shape: Sequence[int], channel_axis: int | None, *, volume: bool, pick_bands: bool
) -> str:
    """Find rows, columns and bands in a bare array; its planes stay unnamed."""
    n_axes = len(shape)
    if n_axes < 2:
        raise ContentError(f"an array of shape {tuple(shape)} is not an image")
    if n_axes > 2 and channel_axis is None:
        first, middle, last = shape[-3:]
        is_short = 2 * last <= min(first, middle) and not (volume and n_axes == 3)
        is_plain = is_short and (last <= _MOST_PLAIN_BANDS or pick_bands)
        if last <= _MOST_COLOURS or is_plain:
            channel_axis = -1
        elif pick_bands and n_axes == 3 and 2 * first <= min(middle, last):
            channel_axis = 0
    if n_axes == 2 or channel_axis is None:
        return "YX".rjust(n_axes, "Q")
    if not -n_axes <= channel_axis < n_axes:
        raise ContentError(
            f"an array of shape {tuple(shape)} has no axis {channel_axis}"
        )
    others, place = "YX".rjust(n_axes - 1, "Q"), channel_axis % n_axes
    return f"{others[:place]}B{others[place:]}"
