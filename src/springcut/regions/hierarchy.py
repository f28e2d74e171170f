"""A tree of nested regions, its cuts and its contour map."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from springcut.core.arrays import Floats, Ints
from springcut.core.checks import check_number
from springcut.core.jit import kernel
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.graph import RegionGraph
from springcut.regions.labels import linked_groups, relabelled, touching_pairs


@kernel
def _replay(merges: Ints, size: Ints, parent: Ints, joined: Ints, lesser: Ints) -> None:
    """Make the merges in order, noting the size of each one's smaller side."""
    for index in range(len(merges)):
        a, b = merges[index, 0], merges[index, 1]
        while parent[a] != a:
            a = parent[a]
        while parent[b] != b:
            b = parent[b]
        if size[a] < size[b]:  # Joining by size keeps every climb short.
            a, b = b, a
        parent[b], joined[b], lesser[index] = a, index, size[b]
        size[a] += size[b]


@kernel
def _climb(parent: Ints, joined: Ints, pairs: Ints, found: Ints) -> None:
    """Climb from each pair of leaves to the merge that first holds them both."""
    for index in range(len(pairs)):
        a, b, last = pairs[index, 0], pairs[index, 1], -1
        while a != b and last < joined[0]:  # Label 0 never joins.
            if joined[a] > joined[b]:
                a, b = b, a
            last, a = joined[a], parent[a]
        found[index] = last


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Nested segmentations of one image. Every region of every cut is connected.

    Attributes
    ----------
    leaves : ndarray of int32, shape (H, W) or (D, H, W)
        The finest regions, numbered from 1 without gaps; 0 is masked out, or ground.
    merges : ndarray of int32, shape (M, 2)
        Two touching leaves whose regions join, weakest border first.
    levels : ndarray of float, shape (M,)
        The strength in [0, 1] of the border that each merge removes, ascending.
    default_level : float
        The level of the method's own cut.
    has_ground : bool
        Whether the regions are objects on a ground.
    """

    leaves: Ints
    merges: Ints
    levels: Floats
    default_level: float
    has_ground: bool = False

    @classmethod
    def from_borders(
        cls, leaves: Ints, pairs: Ints, levels: Floats, default_level: float
    ) -> "Hierarchy":
        """Build the tree that removes borders from the weakest up.

        `pairs` (E, 2) are distinct touching leaves. Ties go to the earlier pair.
        """
        order = np.argsort(levels, kind="stable")
        size = int(leaves.max()) + 1
        ranks = np.arange(1.0, len(order) + 1)
        ends = tuple(pairs[order].T.astype(np.int32))
        forest = minimum_spanning_tree(sparse.coo_array((ranks, ends), (size, size)))
        kept = order[np.sort(forest.data).astype(np.intp) - 1]
        merges = pairs[kept].astype(np.int32)
        return cls(leaves, merges, levels[kept].astype(np.float64), default_level)

    @cached_property
    def n_leaves(self) -> int:
        """The most regions that a cut can have."""
        return int(self.leaves.max())

    def cut(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int = 1,
        mean_size: float | None = None,
    ) -> Ints:
        """Return labels from 1 (0 = masked out) at one height of the tree.

        Parameters
        ----------
        n_segments : int, optional
            The exact number of regions.
        level : float, optional
            Keep borders stronger than this, in [0, 1]. With neither this nor
            `n_segments`, the method's own cut.
        min_size : int
            Regions of fewer pixels join the neighbour across their weakest border.
            An island of the mask has none, and stays; a particle joins the ground.
        mean_size : float, optional
            Instead of a count or a level, the regions' mean pixels, or the nearest
            that the tree allows.
        """
        groups = self.groups(
            n_segments=n_segments, level=level, min_size=min_size, mean_size=mean_size
        )
        return relabelled(self.leaves, groups)

    def groups(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int = 1,
        mean_size: float | None = None,
        areas: Ints | None = None,
    ) -> Ints:
        """Return the label that `cut` gives to each leaf; entry 0 is 0.

        `areas` are the leaves' sizes, where `leaves` only stands in for their image.
        """
        check_cut(n_segments, level, min_size, mean_size)
        size, optional = self.n_leaves + 1, np.arange(len(self.merges))
        if areas is None and (min_size > 1 or mean_size):
            areas = np.bincount(self.leaves.ravel())
        is_speck, fewest = np.zeros(size, bool), self.n_leaves - len(self.merges)
        if areas is not None and min_size > 1:
            optional = optional[self._replayed(areas)[2] >= min_size]
            if self.has_ground:
                island = linked_groups(size, self.merges)
                is_speck = (np.bincount(island, areas) < min_size)[island] & (
                    island > 0
                )
                fewest -= len(np.unique(island[is_speck]))
        if areas is not None and mean_size:
            wanted = round(areas[1:].sum() / mean_size)
            n_segments = min(max(wanted, fewest), fewest + len(optional))
        if n_segments is None:
            level = self.default_level if level is None else level
            undone = optional[self.levels[optional] > level]
        else:
            _check_count(n_segments, fewest, fewest + len(optional), min_size)
            undone = optional[len(optional) - (n_segments - fewest) :]
        to_ground = np.outer(np.flatnonzero(is_speck), (0, 1))
        return linked_groups(
            size, np.vstack([np.delete(self.merges, undone, 0), to_ground])
        )

    def joining_merges(self, pairs: Ints) -> Ints:
        """Return the merge that joins each (E, 2) pair: -1 if equal, M if none."""
        found = np.empty(len(pairs), np.int64)
        parent, joined, _ = self._replayed(np.ones(self.n_leaves + 1, int))
        _climb(parent, joined, np.array(pairs, np.int64, order="C"), found)
        return found

    def border_levels(self, pairs: Ints) -> Floats:
        """Return the level at which each (E, 2) pair joins; 1 if it never does."""
        return np.concatenate([self.levels, [1, 0]])[self.joining_merges(pairs)]

    def ucm(self) -> Floats:
        """Return the contour map, of shape (2H + 1, 2W + 1), in [0, 1].

        Pixel (r, c) is at (2r + 1, 2c + 1), as in BSDS500's `ucm2` files, and the
        cells between pixels hold the level at which they join. The mask's edge is 1.
        """
        if self.leaves.ndim != 2:
            raise ValueError("a volume has no contour map; use its boundary_map")
        height, width = self.leaves.shape
        contours = np.zeros((2 * height + 1, 2 * width + 1), np.float32)
        for leaves, plane in ((self.leaves, contours), (self.leaves.T, contours.T)):
            differ = leaves[:, :-1] != leaves[:, 1:]
            pairs = np.stack([leaves[:, :-1][differ], leaves[:, 1:][differ]], axis=1)
            cracks = plane[1::2, 2:-1:2]
            cracks[differ] = self.border_levels(pairs)
            for corners in (plane[:-1:2, 2:-1:2], plane[2::2, 2:-1:2]):
                np.maximum(corners, cracks, out=corners)
        return contours

    def on_leaves(
        self, labels: Ints, leaves: Ints, pairs: Ints | None = None
    ) -> "Hierarchy":
        """Return this tree over redrawn leaves.

        `leaves` are connected and numbered from 1, and `labels[leaf]` is the present
        leaf that each stands for. They may have moved, split, gone or been enlarged.
        `pairs` are those that touch, if that is known already.
        """
        pairs = touching_pairs(leaves)[0] if pairs is None else pairs
        joining = self.joining_merges(labels[pairs])
        order = np.argsort(joining, kind="stable")
        levels = np.concatenate([self.levels, [1, 0]])[joining[order]]
        tree = self.from_borders(leaves, pairs[order], levels, self.default_level)
        return replace(tree, has_ground=self.has_ground)

    def _replayed(self, sizes: Ints) -> tuple[Ints, Ints, Ints]:
        """Return each leaf's parent, when they joined, and each merge's lesser size."""
        merges, size = (np.array(x, np.int64, order="C") for x in (self.merges, sizes))
        parent, joined = np.arange(len(size)), np.full(len(size), len(merges))
        lesser = np.empty(len(merges), np.int64)
        _replay(merges, size, parent, joined, lesser)
        return parent, joined, lesser


@dataclass(frozen=True, eq=False)
class ChunkedHierarchy:
    """A `Hierarchy` of any size.

    Attributes
    ----------
    leaves : ChunkedLabels
    areas : ndarray of int
        The pixels in each leaf; entry 0 is 0.
    tree : Hierarchy
        The merges. A row of the leaves' numbers stands in for their image.
    """

    leaves: ChunkedLabels
    areas: Ints
    tree: Hierarchy

    def cut(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int = 1,
        mean_size: float | None = None,
    ) -> ChunkedLabels:
        """Return compressed labels. The options are those of `Hierarchy.cut`."""
        groups = self.tree.groups(
            n_segments=n_segments,
            level=level,
            min_size=min_size,
            mean_size=mean_size,
            areas=self.areas,
        )
        return self.leaves.renamed(groups)

    def in_memory(self) -> Hierarchy:
        """Return the same tree over an array of leaves."""
        return replace(self.tree, leaves=self.leaves.read())

    def on_leaves(
        self, source: Ints, leaves: ChunkedLabels, graph: RegionGraph
    ) -> "ChunkedHierarchy":
        """Return this over redrawn leaves, given their graph and the leaf of each."""
        areas = np.append(0, graph.area).astype(np.int64)
        tree = self.tree.on_leaves(
            np.append(0, source), stand_in(graph), graph.pairs + 1
        )
        return ChunkedHierarchy(leaves, areas, tree)

    def in_reading_order(self) -> "ChunkedHierarchy":
        """Number the leaves, and so every cut's regions, by their first pixels."""
        order = self.leaves.reading_order()
        number = np.argsort(order).astype(np.int32)
        tree = replace(self.tree, merges=number[self.tree.merges])
        return ChunkedHierarchy(self.leaves.renamed(number), self.areas[order], tree)


def stand_in(graph: RegionGraph) -> Ints:
    """Return a row of 0 and the labels of a graph's regions."""
    return np.arange(len(graph.area) + 1, dtype=np.int32)[None]


def check_cut(
    n_segments: int | None,
    level: float | None,
    min_size: int,
    mean_size: float | None = None,
) -> None:
    """Refuse a request that no tree could meet, before any work is done."""
    if n_segments is not None and level is not None:
        raise ValueError("give n_segments or level, not both")
    if mean_size is not None:
        check_number("mean_size", mean_size, 1)
        if n_segments is not None or level is not None:
            raise ValueError("give mean_size without n_segments or level")
    if level is not None and not 0 <= level <= 1:
        raise ValueError(f"level must be between 0 and 1, got {level}")
    for name, count in (("n_segments", n_segments), ("min_size", min_size)):
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"{name} must be a whole number from 1, got {count!r}")


def _check_count(n_segments: int, fewest: int, most: int, min_size: int) -> None:
    if n_segments < fewest:
        raise ValueError(
            f"cannot make {n_segments} connected region(s): there are {fewest} "
            "separate islands or particles; ask for more, or use n_classes"
        )
    if n_segments > most:
        size = f" of {min_size} pixels or more" if min_size > 1 else ""
        raise ValueError(
            f"cannot make {n_segments} regions: this image has at most {most}{size} "
            "at this method's level of detail"
        )
