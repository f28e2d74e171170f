"""Region outlines, traced along pixel edges into valid polygons."""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Bools, Ints
from springcut.core.jit import kernel
from springcut.regions.labels import connected_regions


class Rings(NamedTuple):
    """Closed rings, in the order of their first pixels: outlines before their holes.

    Attributes
    ----------
    rows, cols : ndarray of int
        The corners of all the rings. Outlines run clockwise on the screen.
    bounds : ndarray of int, shape (R + 1,)
        Ring i has the corners from `bounds[i]` up to `bounds[i + 1]`.
    parts, labels : ndarray of int, shape (R,)
        The 4-connected piece that each ring belongs to, and that piece's label.
    """

    rows: Ints
    cols: Ints
    bounds: Ints
    parts: Ints
    labels: Ints


@kernel
def _trace(
    parts: Ints, width: int, seen: Bools, corners: Ints, firsts: Ints, bounds: Ints
) -> int:
    """Walk each border with its part on the right; return the number of rings.

    `parts` is flat and padded, and a corner has the index of the pixel below and
    right of it. Turning left wherever possible keeps a ring from touching itself
    where its part meets itself diagonally. A corner is kept where the neighbour
    changes too, so that adjoining polygons share all their points.
    """
    steps = (1, width, -1, -width)
    to_corner = (0, 1, width + 1, width)
    n_rings = n_corners = 0
    for first in range(width, len(parts) - width):
        part = parts[first]
        if part == 0 or parts[first - width] == part or seen[first]:
            continue
        pixel, heading, start = first, 0, n_corners
        while True:
            if heading == 0:
                seen[pixel] = True
            ahead, left = pixel + steps[heading], steps[(heading + 3) & 3]
            beside, was_heading = parts[pixel + left], heading
            if parts[ahead + left] == part:
                pixel, heading = ahead + left, (heading + 3) & 3
            elif parts[ahead] == part:
                pixel = ahead
            else:
                heading = (heading + 1) & 3
            if heading != was_heading or parts[ahead + left] != beside:
                corners[n_corners] = pixel + to_corner[heading]
                n_corners += 1
            if pixel == first and heading == 0:
                break
        corners[n_corners] = corners[start]
        n_corners += 1
        firsts[n_rings] = first
        n_rings += 1
        bounds[n_rings] = n_corners
    return n_rings


def trace_rings(labels: Ints) -> Rings:
    """Return the outlines and holes of every piece of the non-zero labels."""
    parts = np.pad(connected_regions(labels), 1)
    width = parts.shape[1]
    n_down = np.count_nonzero(parts[:, 1:] != parts[:, :-1])
    n_across = np.count_nonzero(parts[1:] != parts[:-1])
    # Each pixel edge is walked at most twice, and a ring has two level edges or more.
    corners = np.empty(2 * n_down + 3 * n_across, np.int64)
    firsts, bounds = np.zeros((2, n_across + 1), np.int64)
    seen = np.zeros(parts.size, bool)
    count = _trace(parts.ravel(), width, seen, corners, firsts, bounds)
    rows, cols = np.divmod(corners[: bounds[count]] - width - 1, width)
    first_pixels = np.divmod(firsts[:count] - width - 1, width)
    owners = parts.ravel()[firsts[:count]]
    return Rings(rows, cols, bounds[: count + 1], owners, labels[first_pixels])
