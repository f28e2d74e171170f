"""Recovering the few paints of a drawing from its blended and noisy pixels."""

from colorsys import rgb_to_hsv
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.io.paths import ContentError

NOISE = 40  # How far JPEG may move an 8-bit value.
# The hue in degrees up to which each id holds, so that ids are the same in every file:
# red, orange, yellow, green, cyan, blue, purple, magenta and red again.
_HUE_IDS = {15: 1, 45: 7, 72: 4, 165: 2, 200: 6, 260: 3, 290: 8, 340: 5, 360: 1}
_WHITE_ID, _BLACK_ID = 9, 10
_GREY_CHROMA = 0.2
_MOST_SHADES = 32
_SHADE_RADIUS = 0.2  # Of the contrast between paint and canvas.
_CORE, _CORE_WINDOW = 0.9, 7  # A stroke's core has this share of the nearby contrast.
_SAME_DIRECTION = 0.97  # The cosine between a paint and a thinner coat of it.
_LEAST_SHARE, _LEAST_NOISY_PIXELS = 0.2, 8


class Shade(NamedTuple):
    """Stroke pixels of nearly one colour."""

    colour: Floats
    canvas: Floats
    members: Bools
    is_solid: bool

    def thins(self, paint: "Shade") -> bool:
        """Whether this could be a thin coat of the paint."""
        one, other = self.colour - self.canvas, paint.colour - self.canvas
        lengths = np.linalg.norm(one) * np.linalg.norm(other)
        return bool(one @ other > _SAME_DIRECTION * lengths)


def contrast(colours: Array, canvas: Array) -> Array:
    """Return the largest difference in any band between 8-bit RGB arrays."""
    gaps = np.maximum(colours, canvas) - np.minimum(colours, canvas)
    return np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2])


def stroke_cores(strength: Array, noise: int) -> Bools:
    """Mark where paint covers the canvas, leaving out each stroke's soft edge."""
    nearby = ndimage.maximum_filter(strength, _CORE_WINDOW)
    return (strength > noise) & (strength >= np.float32(_CORE) * nearby)


def find_paints(
    colours: Array, canvas: Array, cores: Bools, strokes: Bools, *, noisy: bool
) -> tuple[Floats, Ints]:
    """Return the (K, 3) paints, and the paint of each core pixel from 1, or 0.

    `colours` and `canvas` have shape (N, 3), for the N pixels marked in `cores`.
    """
    stroke_of = ndimage.label(strokes, np.ones((3, 3)))[0][cores]
    sizes = np.bincount(stroke_of)
    least = np.maximum(_LEAST_SHARE * sizes, _LEAST_NOISY_PIXELS if noisy else 1)
    paints: list[Shade] = []
    found = np.zeros(len(colours), np.int32)
    for shade in _shades(colours, canvas, cores, NOISE * noisy):
        counts = np.bincount(stroke_of[shade.members], minlength=len(sizes))
        thinned = [n for n, paint in enumerate(paints, 1) if shade.thins(paint)]
        if thinned and not shade.is_solid:
            found[shade.members] = thinned[0]
        elif shade.is_solid or (counts >= least).any():
            paints.append(shade)
            found[shade.members] = len(paints)
    return np.array([paint.colour for paint in paints]).reshape(-1, 3), found


def widen_cores(numbers: Ints, colours: Array, strokes: Bools) -> None:
    """Number the pixels near a core that have its colour, but had less contrast."""
    nearby = ndimage.maximum_filter(numbers, _CORE_WINDOW) * (strokes & (numbers == 0))
    for number in range(1, numbers.max() + 1):
        paint = np.median(colours[numbers == number], axis=0)
        where = np.flatnonzero(nearby == number)
        seen = colours[np.unravel_index(where, numbers.shape)]
        numbers.flat[where[contrast(seen, paint) <= NOISE // 2]] = number


def name_paints(paints: Array) -> Ints:
    """Give (K, 3) colours ids by hue. Of two alike, the duller is numbered from 11."""
    chroma = np.ptp(paints, axis=1)
    hues = [360 * rgb_to_hsv(*paint)[0] for paint in paints.tolist()]
    wanted = np.take(list(_HUE_IDS.values()), np.searchsorted(list(_HUE_IDS), hues))
    greys = np.where(paints.max(axis=1) > 127, _WHITE_ID, _BLACK_ID)
    wanted = np.where(chroma > _GREY_CHROMA * paints.max(axis=1), wanted, greys)
    boldest = np.argsort(-chroma, kind="stable")
    taken, firsts = np.unique(wanted[boldest], return_index=True)
    ids = np.zeros(len(paints), np.int32)
    ids[boldest[firsts]] = taken
    ids[ids == 0] = _BLACK_ID + 1 + np.arange(len(paints) - len(taken))
    return ids


def pack(colours: Array) -> Ints:
    """Return each 8-bit RGB colour as one integer."""
    red, green, blue = np.moveaxis(colours, -1, 0)
    return (red.astype(np.int32) << 16) | (green.astype(np.int32) << 8) | blue


def _shades(colours: Array, canvas: Array, cores: Bools, noise: int) -> list[Shade]:
    """Group pixels around their commonest colours; solid and bold ones come first."""
    _, firsts, which, counts = np.unique(pack(colours), True, True, True)
    groups: list[Bools] = []
    while counts.any() and len(groups) < _MOST_SHADES:
        centre = firsts[counts.argmax()]
        radius = max(noise, _SHADE_RADIUS * contrast(colours[centre], canvas[centre]))
        near = contrast(colours[firsts], colours[centre]) <= radius
        groups.append((near & (counts > 0))[which])
        counts[near] = 0
    if counts.sum() > 0.01 * len(colours):
        raise ContentError(
            "the strokes have too many colours to tell apart: paint in a few flat "
            "colours on black, white, transparency or an exact copy of the image"
        )
    shades = [
        Shade(np.median(colours[each], axis=0), canvas[each].mean(axis=0), each, solid)
        for each, solid in zip(groups, _are_solid(groups, cores), strict=True)
    ]
    return sorted(
        shades, key=lambda s: (not s.is_solid, -abs(s.colour - s.canvas).max())
    )


def _are_solid(groups: list[Bools], cores: Bools) -> list[bool]:
    """Say which groups of core pixels fill a 3×3 square somewhere."""
    numbers = np.zeros(cores.shape, np.uint8)
    numbers[cores] = sum(np.uint8(n) * members for n, members in enumerate(groups, 1))
    for _ in range(2):
        middle = numbers[1:-1]
        numbers = (middle * ((numbers[:-2] == middle) & (numbers[2:] == middle))).T
    filled = np.unique(numbers[numbers > 0])
    return [n + 1 in filled for n in range(len(groups))]
