"""The convex hulls of regions in a plane, which join across tiles.

A hull is held as points (chain, row, x), in that order. Chain 2·label is the left
side, with x the column; chain 2·label + 1 is the right side, with x minus the column.
"""

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.regions.sums import Runs


@kernel
def _keep_corners(points: Ints) -> int:
    """Move each chain's corners to the front, and count them (Andrew's algorithm)."""
    count = 0
    for index in range(len(points)):
        chain, y, x = points[index, 0], points[index, 1], points[index, 2]
        if count and points[count - 1, 0] == chain and points[count - 1, 1] == y:
            count -= 1
            x = min(x, points[count, 2])
        while count > 1 and points[count - 2, 0] == chain:
            y0, x0 = points[count - 2, 1], points[count - 2, 2]
            y1, x1 = points[count - 1, 1], points[count - 1, 2]
            if (x1 - x0) * (y - y0) < (x - x0) * (y1 - y0):
                break
            count -= 1
        points[count, 0], points[count, 1], points[count, 2] = chain, y, x
        count += 1
    return count


def hull_corners(points: Ints) -> Ints:
    """Return the corners among points in any order, such as those of several tiles."""
    order = np.argsort(points[:, 0] * 2**31 + points[:, 1], kind="stable")
    points = points[order]
    return points[: _keep_corners(points)].copy()


def hulls_of(runs: Runs) -> Ints:
    """Return the hulls of the pixel centres of each non-zero label."""
    labels = runs.labels[runs.ids].astype(np.int64)
    rows, cols = runs.starts.T
    left = np.stack([2 * labels, rows, cols], axis=1)
    right = np.stack([2 * labels + 1, rows, 1 - cols - runs.lengths], axis=1)
    return hull_corners(np.concatenate([left[labels > 0], right[labels > 0]]))


@kernel
def _around_pixels(centres: Ints) -> Ints:
    """Return the chain around the middles of the pixels' edges, in half pixels."""
    points = np.zeros((3 * len(centres), 3), np.int64)
    for index in range(len(points)):
        step = index % 3 - 1
        points[index, 1] = 2 * centres[index // 3, 1] + step
        points[index, 2] = 2 * centres[index // 3, 2] - (step == 0)
    return points[: _keep_corners(points)]


@kernel
def _first_pixels_inside(chain: Ints) -> Ints:
    """Return the outermost pixel centre in each row of a chain in half pixels."""
    top, corner = (chain[0, 1] + 1) // 2, 0
    centres = np.zeros(((chain[-1, 1] - chain[0, 1]) // 2, 3), np.int64)
    for index in range(len(centres)):
        y = 2 * (top + index)
        while chain[corner + 1, 1] < y:
            corner += 1
        y0, x0 = chain[corner, 1], chain[corner, 2]
        down, across = chain[corner + 1, 1] - y0, chain[corner + 1, 2] - x0
        centres[index, 1] = top + index
        centres[index, 2] = -((-x0 * down - across * (y - y0)) // (2 * down))
    return centres


@kernel
def _calipers(ys: Floats, xs: Floats) -> tuple[float, float]:
    """Return the greatest and least width of a convex polygon."""
    greatest, least = 0.0, np.inf
    for i in range(len(ys)):
        down, across, depth = ys[i - 1] - ys[i], xs[i - 1] - xs[i], 0.0
        for j in range(len(ys)):
            y, x = ys[j] - ys[i], xs[j] - xs[i]
            greatest = max(greatest, y * y + x * x)
            depth = max(depth, abs(y * across - x * down))
        if down != 0 or across != 0:
            least = min(least, depth / np.sqrt(down * down + across * across))
    return np.sqrt(greatest), least


@kernel
def _measure(corners: Ints, bounds: Ints, spacing: Floats, found: Floats) -> None:
    for region in range(len(found)):
        start, middle, stop = bounds[2 * region : 2 * region + 3]
        left = _first_pixels_inside(_around_pixels(corners[start:middle]))
        right = _first_pixels_inside(_around_pixels(corners[middle:stop]))
        for row in range(len(left)):
            found[region, 0] += 1 - left[row, 2] - right[row, 2]
        left, right = _around_pixels(left), _around_pixels(right)
        ring = np.zeros((2, len(left) + len(right)))
        for index in range(ring.shape[1]):
            is_left = index < len(left)
            point = left[index] if is_left else right[len(left) - 1 - index]
            ring[0, index] = point[1] * spacing[region, 0] / 2
            ring[1, index] = point[2] * spacing[region, 1] / (2 if is_left else -2)
        found[region, 1], found[region, 2] = _calipers(ring[0], ring[1])


def measure_hulls(corners: Ints, spacing: Floats) -> Floats:
    """Return the pixels in each hull, and its greatest and least Feret diameter.

    As in scikit-image, the hull passes through the middles of the pixels' edges, and
    the diameters are those of the pixels inside it. `spacing` has shape (N, 2).
    """
    bounds = np.flatnonzero(np.diff(corners[:, 0], prepend=-1, append=-1))
    found = np.zeros((len(spacing), 3))
    _measure(corners, bounds, np.array(spacing, np.float64, order="C"), found)
    return found.T
