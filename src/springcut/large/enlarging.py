"""Carrying leaves onto the full image's pixels, block by block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Ints
from springcut.core.grid import Grid, Window, padded, rims, whole, within
from springcut.core.image import Image
from springcut.large.reduction import Reduction
from springcut.large.sources import Source
from springcut.large.tasks import Progress, run, task
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.graph import gather_borders
from springcut.regions.labels import linked_groups, touching_pairs
from springcut.regions.upsampling import (
    adopt_across,
    enlarge_labels,
    find_strays,
    split_parts,
    working_positions,
)

_VOTERS = 3  # Working pixels beyond a block that have a say in it.


class Parts(NamedTuple):
    """Connected parts of leaves, numbered from 1; entry 0 is the mask."""

    source: Ints  # The leaf at the working size that each is part of
    area: Ints
    pairs: Ints  # Those that touch
    length: Array  # How much they do

    def merged(self, owner: Ints) -> tuple["Parts", Ints]:
        """Return the parts after each has joined its owner, and their new numbers."""
        kept, number = np.unique(owner, return_inverse=True)
        area = np.bincount(number, self.area).astype(np.int64)
        pairs, length = gather_borders(number[self.pairs], self.length, len(kept))
        return Parts(self.source[kept], area, pairs, length), number

    def tidied(self, cell: float, spared: Ints) -> tuple["Parts", Ints]:
        """Give crumbs, other than those `spared`, to their neighbours."""
        stray = find_strays(self.source, self.area, cell)
        stray[spared] = False
        return self.merged(adopt_across(self.pairs, self.length, stray))


def enlarge_leaves(
    source: Source,
    reduction: Reduction,
    leaves: ChunkedLabels,
    groups: Ints,
    full_side: int,
    progress: Progress,
) -> tuple[ChunkedLabels, Parts]:
    """Return connected leaves at full size, with borders drawn to the image's edges.

    `groups` gives the region of each leaf, as for `enlarge_labels`.
    """
    grid, tasks = reduction.blocks(whole(leaves.shape), full_side), []
    regions = leaves.renamed(groups)
    for block in grid.windows:
        window = padded(block, _VOTERS, leaves.shape)
        near = leaves.around(window), regions.around(window)
        image = source.read(reduction.needs(window))
        tasks.append(task(_enlarge_block, reduction, block, window, *near)(image))
    patches, parts, sides = zip(*run("Drawing borders", tasks, progress), strict=True)
    grid = Grid(reduction.full_edges(grid.rows, 0), reduction.full_edges(grid.cols, 1))
    enlarged = ChunkedLabels.numbered(grid, patches)
    joined, first = _join(enlarged, parts, sides)
    joined, second = joined.tidied(reduction.cell, spared=np.empty(0, int))
    return enlarged.renamed(second[first]), joined


def _enlarge_block(
    reduction: Reduction,
    block: Window,
    window: Window,
    leaves: ChunkedLabels,
    regions: ChunkedLabels,
    image: Image,
) -> tuple[Packed, Parts, list[Ints]]:
    full, under = reduction.expose(image), reduction.under(window)
    names, local = np.unique(leaves.read(window), return_inverse=True)
    if names[0] > 0:  # 0 must go on meaning the mask.
        names, local = np.append(0, names), local + 1
    group = np.zeros(len(names), np.int32)
    group[local] = regions.read(window)
    rows, cols = (
        working_positions(np.r_[under[n]], leaves_side, full_side) - window[n].start
        for n, (leaves_side, full_side) in enumerate(
            zip(reduction.shape, reduction.full_shape, strict=True)
        )
    )
    read, core = reduction.needs(window), reduction.under(block)
    small, values = reduction.reduce(window, full), full.values[within(under, read)]
    labels = enlarge_labels(local, group, small.values, values, rows, cols)
    labels = labels[within(core, under)] * full.valid[within(core, read)]
    del full, values
    labels, source, area = split_parts(labels)
    parts = Parts(names[source], area, *touching_pairs(labels))
    # A part on the rim may go on in the next block, so its size is not known yet.
    parts, number = parts.tidied(reduction.cell, spared=np.concatenate(rims(labels)))
    labels = number.astype(np.int32)[labels]
    return Packed.of(labels), parts, rims(labels)


def _join(
    labels: ChunkedLabels, parts: Sequence[Parts], sides: Sequence[list[Ints]]
) -> tuple[Parts, Ints]:
    """Join the parts of a leaf that meet at a seam; return their new numbers too."""
    blocks = list(zip(labels.patches, parts, sides, strict=True))
    source = np.concatenate([[0], *(each.source[1:] for each in parts)])
    area = np.concatenate([[0], *(each.area[1:] for each in parts)])
    borders = [(patch.names[each.pairs], each.length) for patch, each, _ in blocks]
    lines = [[patch.names[line] for line in side] for patch, _, side in blocks]
    borders += [_facing_pairs(one, other) for one, other in labels.grid.seams(lines)]
    pairs, length = map(np.concatenate, zip(*borders, strict=True))
    inner = sum(len(each.pairs) for each in parts)
    links = pairs[inner:][np.equal(*source[pairs[inner:]].T)]
    whole_part = linked_groups(len(source), links)
    firsts = np.unique(whole_part, return_index=True)[1]
    return Parts(source, area, pairs, length).merged(firsts[whole_part])


def _facing_pairs(one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """Return the pairs of non-zero labels that face each other, and how much."""
    facing = np.stack([one, other], axis=1)
    return np.unique(facing[facing.all(axis=1)], axis=0, return_counts=True)
