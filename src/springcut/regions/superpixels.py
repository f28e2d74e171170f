"""Compact, even superpixels: a cut of the region graph that weighs size and shape.

The leaves are first split along a grid. The parts then merge by Ward's criterion on
their places, made dearer across strong borders.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.checks import check_number
from springcut.core.grid import Grid, Window, faces, whole
from springcut.core.jit import kernel
from springcut.core.threads import map_items
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.graph import RegionGraph
from springcut.regions.hierarchy import ChunkedHierarchy, Hierarchy
from springcut.regions.labels import connected_regions

MOST_SUPERPIXELS = 8_000_000  # One machine holds a graph of twice as many regions.

# Weights beside the squared distance in superpixels; chosen on BSDS500's training set.
_BORDER_WEIGHT, _SIZE_WEIGHT = 30, 0.5
_CHEAPEST = 0.3  # The share of the borders that may go in one round.
_BLOCK_PIXELS = 2**20
# A block merges alone until it has twice its share of regions, or this many.
_FEWEST_IN_BLOCK = 2000


def superpixel_count(n_segments: int | None, size: float | None, n_pixels: int) -> int:
    """Check a request for superpixels among valid pixels; return how many it means."""
    if size is not None and n_segments is None:
        check_number("size", size, 1)
        n_segments = max(1, round(n_pixels / size))
    elif size is not None or n_segments is None:
        raise ValueError("give either n_segments or size, a superpixel's mean pixels")
    check_number("n_segments", n_segments, 1, whole=True)
    if n_segments > (most := min(n_pixels, MOST_SUPERPIXELS)):
        raise ValueError(
            f"cannot make {n_segments:,} superpixels: this image's limit is {most:,}"
        )
    return int(n_segments)


@kernel
def _pair_up(pairs: Ints, most: int, host: Ints) -> None:
    """Join up to `most` pairs, cheapest first, that are both regions' first choice."""
    chosen = np.zeros(len(host), np.bool_)
    for index in range(len(pairs)):
        one, other = pairs[index, 0], pairs[index, 1]
        if most > 0 and not (chosen[one] or chosen[other]):
            host[other] = one
            most -= 1
        chosen[one] = chosen[other] = True


class _Block(NamedTuple):
    parts: Packed
    graph: RegionGraph
    part_faces: list[tuple[Array, Array]]
    leaf_faces: list[tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class _Merger:
    """Merges regions towards superpixels of `size` pixels, `sides` along each axis."""

    tree: Hierarchy
    size: float
    sides: Floats

    def in_block(self, read: Callable[[Window], Ints], window: Window) -> _Block:
        """Split a block's leaves, and do the merges that need no other block."""
        leaves = read(window)
        parts = self._parts(leaves, window)
        graph = self._graph(parts, leaves, window)
        share = max(ceil(2 * graph.area.sum() / self.size), _FEWEST_IN_BLOCK)
        graph, labels = self.merge(graph, share)
        parts = labels[parts]
        return _Block(Packed.of(parts), graph, faces(parts), faces(leaves))

    def _parts(self, leaves: Ints, window: Window) -> Ints:
        """Return a block's leaves, split into cells of half a superpixel each way."""
        cell = np.maximum(1, np.rint(self.sides / 2)).astype(int)
        while cell.prod() > max(self.size / 2, 1):
            cell[cell.argmax()] -= 1
        colour = sum(  # Of a checkerboard, on which cells that touch differ.
            (along // side % 2).astype(np.int8)
            for along, side in zip(np.ogrid[window], cell, strict=True)
        )
        return connected_regions((4 * leaves + colour) * (leaves > 0))

    def _graph(self, parts: Ints, leaves: Ints, window: Window) -> RegionGraph:
        """Return the parts' graph, with their places and their borders' levels.

        A crack's contact is in proportion to its real length or area.
        """
        places = np.empty((*parts.shape, parts.ndim), np.float32)
        for axis, along in enumerate(np.ogrid[window]):
            places[..., axis] = along / self.sides[axis]

        def contact(cracks: Ints) -> dict[str, Floats]:
            one, other = np.transpose(np.unravel_index(cracks, parts.shape), (1, 2, 0))
            return {"contact": (other - one) @ self.sides}

        graph = RegionGraph.of(parts, {"place": places}, contact)
        leaf = np.zeros(len(graph.area) + 1, np.int32)
        leaf[parts] = leaves
        levels = self.tree.border_levels(leaf[graph.pairs + 1]) * graph.length
        return graph.with_features(borders={"level": levels.astype(np.float32)})

    def merge(self, graph: RegionGraph, count: int) -> tuple[RegionGraph, Ints]:
        """Merge to `count` regions, or islands; also return the new label of each."""
        labels = np.arange(len(graph.area) + 1, dtype=np.int32)
        while len(graph.area) > count and len(graph.pairs):
            costs = self._costs(graph)
            cheap = np.flatnonzero(costs <= np.quantile(costs, _CHEAPEST))
            pairs = graph.pairs[cheap[np.argsort(costs[cheap], kind="stable")]]
            host = np.arange(len(graph.area), dtype=np.int32)
            _pair_up(pairs, ceil((len(host) - count) / 2), host)
            group = (np.cumsum(host == np.arange(len(host)), dtype=np.int32) - 1)[host]
            graph, labels = graph.merged(group), np.insert(group + 1, 0, 0)[labels]
        return graph, labels

    def _costs(self, graph: RegionGraph) -> Floats:
        one, other = graph.area.take(graph.pairs.T) / self.size
        step = np.subtract(*graph.mean("place").take(graph.pairs.T, axis=0))
        distance = np.einsum("ij,ij->i", step, step)
        distance += _BORDER_WEIGHT * graph.along("level")
        distance += _SIZE_WEIGHT * (one + other) ** 2
        # A border that is long for the smaller side makes a rounder whole.
        contact = graph.borders["contact"]
        contact = contact / np.minimum(one, other) ** (1 - 1 / graph.n_axes)
        # Equal costs in a row would let only the first pair of the row join.
        jitter = 1 + 1e-3 * np.random.default_rng(0).random(len(one))
        return one * other / (one + other) * distance / contact * jitter


def cut_superpixels(
    hierarchy: Hierarchy | ChunkedHierarchy,
    n_segments: int | None = None,
    size: float | None = None,
    spacing: Sequence[float] | None = None,
) -> ChunkedLabels:
    """Return that many connected superpixels, or one for each island if those are more.

    They are numbered in reading order, and 0 stays 0.
    """
    read: Callable[[Window], Ints]
    if isinstance(hierarchy, Hierarchy):
        tree, read = hierarchy, hierarchy.leaves.__getitem__
        n_pixels = int(np.count_nonzero(hierarchy.leaves))
    else:
        tree, read = hierarchy.tree, hierarchy.leaves.read
        n_pixels = int(hierarchy.areas.sum())
    count, shape = superpixel_count(n_segments, size, n_pixels), hierarchy.leaves.shape
    size, steps = n_pixels / count, np.ones(len(shape)) * (spacing or 1)
    merger = _Merger(tree, size, (size * steps.prod()) ** (1 / len(shape)) / steps)
    grid = Grid.over(whole(shape), round(_BLOCK_PIXELS ** (1 / len(shape))))
    blocks = map_items(partial(merger.in_block, read), grid.windows)
    parts, graph = _joined(grid, blocks, merger)
    del blocks
    found = parts.renamed(merger.merge(graph, count)[1])
    return found.renamed(np.argsort(found.reading_order()))


def _joined(
    grid: Grid, blocks: Sequence[_Block], merger: _Merger
) -> tuple[ChunkedLabels, RegionGraph]:
    """Return the blocks' parts and their one graph, with the borders along seams."""
    parts = ChunkedLabels.numbered(grid, [block.parts for block in blocks])
    cracks: list[Ints] = [np.zeros((4, 0), np.int32)]
    contacts = [np.zeros(0)]
    for one, other, axis in grid.seams():
        sides = (one, 1), (other, 0)
        ends = [parts.chunks[n].names[blocks[n].part_faces[axis][k]] for n, k in sides]
        both = np.stack(ends + [blocks[n].leaf_faces[axis][k] for n, k in sides])
        cracks.append(both[:, both.all(axis=0)])
        contacts.append(np.full(cracks[-1].shape[1], merger.sides[axis]))
    pairs, leaves = np.split(np.hstack(cracks).T, 2, axis=1)
    graph = RegionGraph.joined([block.graph for block in blocks])
    seams = {"level": merger.tree.border_levels(leaves), "contact": np.hstack(contacts)}
    return parts, graph.with_cracks(pairs - 1, seams)
