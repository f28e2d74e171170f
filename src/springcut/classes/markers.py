"""Marked pixels, and how ids that look alike share an image by its boundaries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.grid import Window, corner_of
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import linked_groups

# Multiples of the default level, and a mark's hold on the region that it is in at each.
_HOLDS = {0: 1, 0.5: 1, 1: 0.7, 2: 0.3, np.inf: 0.1}
_MOST_SEEDS = 20_000
_STROKE_GAP = 8  # Marks within this many pixels are one stroke.


@dataclass(frozen=True, eq=False)
class Marks:
    """Marked pixels: their (M, axes) coordinates, and the id on each."""

    places: Ints
    ids: Ints

    @classmethod
    def read(cls, markers: ArrayLike, valid: Bools) -> "Marks":
        """Check an array of ids, and gather those that the mask does not hide."""
        markers = np.ma.filled(np.asanyarray(markers), 0)
        if markers.shape != valid.shape or markers.dtype.kind not in "buif":
            raise ValueError(
                f"markers must be whole numbers with the image's shape {valid.shape}, "
                f"got {markers.dtype} of shape {markers.shape}; "
                "springcut.io.read_markers reads painted strokes"
            )
        where = np.unravel_index(np.flatnonzero((markers != 0) & valid), valid.shape)
        for value in np.unique(markers[where]).tolist():
            if not (0 < value < 2**63 and value % 1 == 0):
                raise ValueError(
                    f"markers must be whole numbers from 0 (unmarked), got {value}"
                )
        fits = int(markers[where].max(initial=0)) < 2**31
        ids: Array = markers[where].astype(np.int32 if fits else np.int64)
        return cls(np.transpose(where).astype(np.int32), ids)

    @classmethod
    def joined(cls, parts: Sequence["Marks"]) -> "Marks":
        """Return several sets of marks as one."""
        places, ids = zip(*((part.places, part.ids) for part in parts), strict=True)
        return cls(np.vstack(places), np.concatenate(ids))

    def inside(self, window: Window) -> "Marks":
        """Return the marks in a window."""
        stops = [part.stop for part in window]
        kept = ((self.places >= corner_of(window)) & (self.places < stops)).all(axis=1)
        return Marks(self.places[kept], self.ids[kept])

    def count_strokes(self) -> Ints:
        """Return the number of separate places in which each id lies, by id."""
        rank = np.unique(self.ids, return_inverse=True)[1]
        cells = np.column_stack([2 * rank, self.places // _STROKE_GAP])
        sides = cells.max(axis=0) + 1
        keys = np.unique(np.ravel_multi_index(tuple(cells.T), sides))
        cells = np.transpose(np.unravel_index(keys, sides))
        touching = KDTree(cells).query_pairs(1, np.inf, output_type="ndarray")
        firsts = np.unique(linked_groups(len(cells), touching), return_index=True)[1]
        return np.bincount(cells[firsts, 0] // 2)

    def under(self, values: Array, window: Window) -> Array:
        """Return what lies under each mark, in an array over a window."""
        return values[*(self.places - corner_of(window)).T]

    def on(self, labels: Ints, window: Window) -> tuple[Ints, Ints, Ints]:
        """Return each marked region, from 0, with each id in it and its count."""
        ids, rank = np.unique(self.ids, return_inverse=True)
        keys = (self.under(labels, window) - 1).astype(np.int64) * len(ids) + rank
        keys, counts = np.unique(keys, return_counts=True)
        regions, rank = np.divmod(keys, max(len(ids), 1))
        return regions, ids[rank], counts


@dataclass(frozen=True, eq=False)
class Territories:
    """Which mark each place belongs to by the hierarchy alone, as a watershed's seed.

    Attributes
    ----------
    regions : ndarray of int, shape (levels, leaves + 1)
        The region that holds each leaf, at a few levels.
    seeds : Marks
    seed_leaves : ndarray of int
    spacing : ndarray of shape (axes,)
    """

    regions: Ints
    seeds: Marks
    seed_leaves: Ints
    spacing: Floats

    @classmethod
    def of(
        cls, tree: Hierarchy, marks: Marks, leaves: Ints, spacing: Array
    ) -> "Territories":
        """Prepare a tree, given the leaf under each mark."""
        levels = [min(step * max(tree.default_level, 0.05), 1) for step in _HOLDS]
        regions = np.array([tree.groups(level=level) for level in levels])
        regions[0] = np.arange(regions.shape[1])
        regions[-1] = 0  # Islands of the mask are never joined by the tree.
        pairs = np.column_stack([leaves, marks.ids])
        some = np.union1d(
            np.unique(pairs, axis=0, return_index=True)[1],
            np.arange(0, len(leaves), 1 + len(leaves) // _MOST_SEEDS),
        )
        seeds = Marks(marks.places[some], marks.ids[some])
        return cls(regions, seeds, leaves[some], np.asarray(spacing, float))

    def owners(self, places: Ints, leaves: Ints) -> tuple[Ints, Floats]:
        """Return the id of the nearest mark in the smallest region that has one.

        Also returns how firmly it holds each of the (N, axes) places, in these leaves.
        """
        ids, hold = np.empty(len(places), self.seeds.ids.dtype), np.zeros(len(places))
        apart = 4.0 * max(places.max(), self.seeds.places.max(), 1) * self.spacing.max()
        for regions, firmness in zip(self.regions, _HOLDS.values(), strict=True):
            own, marked = regions[leaves], regions[self.seed_leaves]
            here = (hold == 0) & np.isin(own, marked)
            seeds = np.column_stack([apart * marked, self.seeds.places * self.spacing])
            asked = np.column_stack([apart * own[here], places[here] * self.spacing])
            ids[here] = self.seeds.ids[KDTree(seeds).query(asked)[1]]
            hold[here] = firmness
        return ids, hold
