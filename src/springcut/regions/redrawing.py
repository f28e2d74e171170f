"""Redrawing a hierarchy's leaves at the image's full size, block by block."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Ints
from springcut.core.grid import Grid, Window, faces, padded, whole, within
from springcut.core.reduction import Reduction, WorkingImage
from springcut.core.scene import Scene
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.graph import RegionGraph
from springcut.regions.hierarchy import ChunkedHierarchy, Hierarchy
from springcut.regions.labels import connected_regions, linked_groups
from springcut.regions.specks import adopt_across
from springcut.regions.upsampling import (
    upsample_labels,
    working_positions,
)

_VOTERS = 3  # Working pixels beyond a block that have a say in it.
_STRAY_CELLS = 6  # A part cut off from its leaf is stray below this working area.


class _Parts(NamedTuple):
    """The graph of the connected parts of leaves, and the leaf that each is part of."""

    graph: RegionGraph
    source: Ints

    @classmethod
    def of(cls, labels: Ints) -> tuple["_Parts", Ints]:
        """Split labels into parts, and return the image of those too."""
        parts = connected_regions(labels)
        source = np.zeros(parts.max() + 1, np.int32)
        source[parts] = labels
        return cls(RegionGraph.of(parts), source[1:]), parts

    def merged(self, owner: Ints) -> tuple["_Parts", Ints]:
        """Join each part to its owner, or to nothing for -1; return the new labels."""
        kept, table = np.unique(np.append(-1, owner), return_inverse=True)
        parts = _Parts(self.graph.merged(table[1:] - 1), self.source[kept[1:]])
        return parts, table.astype(np.int32)

    def tidied(
        self, cell: float, spared: Sequence[Ints] = (), on_ground: bool = False
    ) -> tuple["_Parts", Ints]:
        """Give crumbs to their neighbours, or to the ground; labels `spared` stay.

        `cell` is the area of a working pixel.
        """
        area, largest = self.graph.area, np.zeros(self.source.max(initial=0) + 1)
        np.maximum.at(largest, self.source, area)
        stray = area < np.clip(largest[self.source], cell / 2, _STRAY_CELLS * cell)
        # So is a sliver of any length, as a thin line between two leaves gives.
        ends, cracks = self.graph.pairs.ravel(), self.graph.length.repeat(2)
        thickness = cell ** (1 / self.graph.n_axes)
        is_thin = 2 * area < thickness * np.bincount(ends, cracks, len(area))
        stray |= is_thin & (area < largest[self.source])
        for labels in spared:
            stray[labels[labels > 0] - 1] = False
        owner = adopt_across(self.graph.pairs, self.graph.length, stray)
        return self.merged(np.where(stray[owner] & on_ground, -1, owner))


def upsample_hierarchy(tree: Hierarchy, small: Scene, full: Scene) -> Hierarchy:
    """Return `tree`, found on the reduced scene `small`, at the size of `full`."""
    if small.shape == full.shape:
        return tree
    reduction = Reduction(full.shape, small.shape, full.intensity)
    positions = _positions(reduction, whole(small.shape))
    labels = upsample_labels(
        tree.leaves, tree.groups(), small.values, full.values, positions
    )
    parts, labels = _Parts.of(labels * full.valid)
    parts, table = parts.tidied(reduction.cell)
    source = np.append(0, parts.source)
    return tree.on_leaves(source, table[labels], parts.graph.pairs + 1)


def upsample_chunks(tree: ChunkedHierarchy, working: WorkingImage) -> ChunkedHierarchy:
    """Return a working image's tree at full size, its borders on the image's edges."""
    reduction, grid, jobs = working.reduction, working.grid(whole(working.shape)), []
    if reduction.cell == 1:
        return tree
    regions, on_ground = tree.cut(), tree.tree.has_ground
    for block in grid.windows:
        window = padded(block, _VOTERS, working.shape)
        near = tree.leaves.around(window), regions.around(window)
        jobs.append(working.job(partial(_redraw, block, *near, on_ground), window))
    chunks, parts, rims = zip(*working.blocks.run("Drawing borders", jobs), strict=True)
    edges = (reduction.full_edges(each, axis) for axis, each in enumerate(grid.edges))
    leaves = ChunkedLabels.numbered(Grid(*edges), chunks)
    joined, first = _join(leaves, parts, rims)
    joined, second = joined.tidied(reduction.cell, on_ground=on_ground)
    return tree.on_leaves(joined.source, leaves.renamed(second[first]), joined.graph)


def _positions(reduction: Reduction, window: Window) -> list[Array]:
    sides = reduction.under(window), window, reduction.shape, reduction.full_shape
    return [
        working_positions(np.r_[under], few, many) - part.start
        for under, part, few, many in zip(*sides, strict=True)
    ]


def _redraw(
    block: Window,
    leaves: ChunkedLabels,
    regions: ChunkedLabels,
    on_ground: bool,
    reduction: Reduction,
    window: Window,
    full: Scene,
) -> tuple[Packed, _Parts, list[tuple[Ints, Ints]]]:
    small, seen = reduction.reduce(window, full), leaves.read(window)
    # The ground votes as a leaf does, where the mask abstains.
    names = np.union1d(0, np.concatenate([chunk.names for chunk in leaves.chunks]))
    local = (np.searchsorted(names, seen) + 1) * small.valid
    group = np.zeros(len(names) + 1, np.int32)
    group[local] = regions.read(window)
    read, under, core = reduction.needs(window), *map(reduction.under, (window, block))
    values, positions = full.values[within(under, read)], _positions(reduction, window)
    labels = upsample_labels(local, group, small.values, values, positions)
    labels = labels[within(core, under)]
    if on_ground:
        labels[labels == 1] = 0
    parts, labels = _Parts.of(labels * full.valid[within(core, read)])
    parts = parts._replace(source=names[parts.source - 1])
    # A part on the rim may go on in the next block, so its size is not known yet.
    rim = [layer for both in faces(labels) for layer in both]
    parts, table = parts.tidied(reduction.cell, rim)
    rims = [(table[first], table[last]) for first, last in faces(labels)]
    return Packed.of(labels).renamed(table), parts, rims


def _join(
    labels: ChunkedLabels,
    parts: Sequence[_Parts],
    rims: Sequence[list[tuple[Ints, Ints]]],
) -> tuple[_Parts, Ints]:
    """Join the parts of a leaf that meet at a seam; return their new labels too."""
    graph = RegionGraph.joined([each.graph for each in parts])
    source = np.concatenate([each.source for each in parts])
    starts = np.cumsum([0, *(len(each.source) for each in parts)])
    across = [np.empty((0, 2), int)]
    for one, other, axis in labels.grid.seams():
        facing = np.stack([rims[one][axis][1], rims[other][axis][0]], axis=1)
        across.append(facing[facing.all(axis=1)] + starts[[one, other]] - 1)
    ends = np.concatenate(across)
    part = linked_groups(len(source), ends[np.equal(*source[ends].T)])
    firsts = np.unique(part, return_index=True)[1]
    return _Parts(graph.with_cracks(ends, {}), source).merged(firsts[part])
