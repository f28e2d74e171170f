"""Counts along each region's outline, which add up across the tiles of an image."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.regions.hulls import hull_corners, hulls_of
from springcut.regions.labels import cracks
from springcut.regions.sums import Runs, reduce_by_label

HALO = 2  # A pixel's share of the perimeter depends on its neighbours' neighbours.
OUTSIDE = -1  # Stands for pixels that are masked out or beyond the image.
_SIXTHS = 6  # Every share of a step is a whole number of these.


class Outlines(NamedTuple):
    """One row for each non-zero label, in ascending order; then what has no rows.

    Attributes
    ----------
    labels : ndarray of int, shape (N,)
    exits : ndarray of int, shape (N, directions)
        The pixels whose neighbour in each of the `directions` has another label.
    steps : ndarray of shape (N, 3)
        The outline's steps down, across and diagonally, in sixths; 0 in a volume.
    at_edge : ndarray of bool, shape (N,)
    pairs : ndarray of int
        The labels that touch, each pair as lower · 2³¹ + higher.
    hulls : ndarray of int, shape (M, 3)
        As in `regions.hulls`; none in a volume.
    """

    labels: Ints
    exits: Ints
    steps: Floats
    at_edge: Bools
    pairs: Ints
    hulls: Ints

    @classmethod
    def of(cls, runs: Runs, framed: Ints) -> "Outlines":
        """Count one tile, whose labels are `framed` by a `HALO`."""
        labels, size = _shifted(framed, [0] * framed.ndim), len(runs.labels)
        ids = np.repeat(runs.ids, runs.lengths).reshape(labels.shape)
        exits = [
            np.bincount(ids[labels != _shifted(framed, step)], minlength=size)
            for step in directions(framed.ndim)
        ]
        at_edge = np.zeros(size, bool)
        if (outside := framed == OUTSIDE).any():
            for step in _faces(framed.ndim):
                at_edge[ids[_shifted(outside, step)]] = True
        is_flat = framed.ndim == 2
        steps = _count_steps(framed, ids, size) if is_flat else np.zeros((size, 3))
        hulls = hulls_of(runs) if is_flat else np.zeros((0, 3), np.int64)
        # Labels may be sparse and huge, so they are sorted rather than counted.
        onward = framed[(slice(HALO, 1 - HALO),) * framed.ndim].clip(0)
        ends = onward.take(cracks(onward)).astype(np.int64)
        pairs = _distinct(ends.min(axis=0) * 2**31 + ends.max(axis=0))
        return cls(runs.labels, np.stack(exits, axis=1), steps, at_edge, pairs, hulls)

    @classmethod
    def total(cls, parts: Iterable["Outlines"]) -> "Outlines":
        """Add up the parts."""
        rows = cls(*map(np.concatenate, zip(*parts, strict=True)))
        ways = np.minimum, np.add, np.add, np.logical_or
        labels, exits, steps, at_edge = (
            reduce_by_label(way, column, rows.labels)
            for way, column in zip(ways, rows[:4], strict=True)
        )
        pairs, hulls = _distinct(rows.pairs), hull_corners(rows.hulls)
        return cls(labels, exits, steps, at_edge, pairs, hulls)

    def n_neighbours(self) -> Ints:
        """Return how many other regions share a pixel's side with each."""
        ends = np.searchsorted(self.labels, np.divmod(self.pairs, 2**31))
        return np.bincount(ends.ravel(), minlength=len(self.labels))

    def perimeter(self, spacing: Floats) -> Floats:
        """Return the length of the path through the centres of the outermost pixels."""
        lengths = np.column_stack([spacing, np.hypot(*spacing.T)])
        return (self.steps * lengths).sum(axis=1) / _SIXTHS

    def crofton(self, spacing: Floats) -> Floats:
        """Return the perimeter or surface area from how often lines cross the outline.

        Each direction stands for those that are nearest to it, given (N, n) `spacing`.
        """
        from scipy.spatial import SphericalVoronoi  # Slow to import.

        if not len(spacing):
            return np.zeros(0)
        steps = directions(spacing.shape[1])
        lines = np.vstack([steps, -steps]) * np.median(spacing, axis=0)
        lines /= np.linalg.norm(lines, axis=1, keepdims=True)
        cells = SphericalVoronoi(lines, threshold=1e-12).calculate_areas()[: len(steps)]
        lengths = np.sqrt(np.einsum("ni,ki->nk", spacing**2, steps**2))
        shadows = self.exits * spacing.prod(axis=1, keepdims=True) / lengths
        # Cauchy: the mean shadow is 1/π of a perimeter, and a quarter of a surface.
        factor = np.pi if spacing.shape[1] == 2 else 4
        return factor * (shadows * cells).sum(axis=1) / cells.sum()


@cache
def directions(ndim: int) -> Ints:
    """Return one of each two opposite steps to a neighbour: 4 or, in a volume, 13."""
    return np.array(list(product((-1, 0, 1), repeat=ndim)))[3**ndim // 2 + 1 :]


def _distinct(keys: Ints) -> Ints:
    keys = np.sort(keys)  # Faster than the hashing of `np.unique`.
    return keys[np.diff(keys, prepend=-1) > 0]


def _faces(ndim: int) -> Ints:
    return np.vstack([np.eye(ndim, dtype=int), -np.eye(ndim, dtype=int)])


def _shifted(framed: Array, step: Sequence[int] | Ints, halo: int = HALO) -> Array:
    sides = zip(step, framed.shape, strict=True)
    return framed[tuple(slice(halo + by, side - halo + by) for by, side in sides)]


def _count_steps(framed: Ints, ids: Ints, size: int) -> Floats:
    """Sum the steps of each outermost pixel, by which of its neighbours are so too."""
    labels = _shifted(framed, (0, 0), 1)
    differs = [labels != _shifted(framed, step, 1) for step in _faces(2)]
    rim = labels * np.logical_or.reduce(differs)
    rows, cols = np.divmod(np.flatnonzero(rim[1:-1, 1:-1] > 0), ids.shape[1])
    places = (rows + 1) * rim.shape[1] + cols + 1
    own, pattern = rim.take(places), np.zeros(len(places), np.uint8)
    for step in np.vstack([directions(2), -directions(2)]) @ (rim.shape[1], 1):
        pattern = 2 * pattern + (rim.take(places + step) == own)
    owners = ids[rows, cols]
    return np.stack([np.bincount(owners, w[pattern], size) for w in _steps()], axis=1)


@cache
def _steps() -> Floats:
    """Return the sixths of a step down, across and diagonally, for each pattern.

    These are the weights of Benkrid and Crookes, which scikit-image uses, split by
    direction so that pixels need not be square.
    """
    present = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    kinds = np.tile(abs(directions(2)) @ (1, 2), 2)
    down, across, slant = (present[:, kinds == kind].sum(axis=1) for kind in (1, 2, 3))
    straight = down + across
    is_straight = np.isin(straight, (2, 3)) & (slant <= 2)
    is_slant = (straight == 0) & (slant == 2) | (straight == 1) & (slant == 3)
    is_bend = (straight == 1) & np.isin(slant, (1, 2))
    share = (_SIXTHS * is_straight + _SIXTHS / 2 * is_bend) / np.maximum(straight, 1)
    return np.array([down * share, across * share, _SIXTHS * (is_slant + is_bend / 2)])
