"""The region graph of an image too large to filter at once, joined from tiles.

Each tile is filtered with a halo, so both sides of a seam see the same basins. The
parts of a basin are joined again, and every figure of the graph is a sum, so the
joined graph is that of the whole image.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2, prod
from typing import Any, NamedTuple

import numpy as np

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.grid import Grid, Window, padded, rims, whole, within
from springcut.learned.agglomeration import Agglomeration, Judge
from springcut.learned.network import STRIDE, Responses
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.graph import (
    COL,
    ROW,
    RegionGraph,
    crack_figures,
    gather_borders,
    region_graph,
)
from springcut.regions.labels import connected_regions, linked_groups

TILE_SIZE = 512
_HALO = 96  # Beyond this, the filters hardly respond. A multiple of STRIDE.
_LONE_TILE = 1.5  # An image of this many tiles' area is smaller than one with its halo.

# An image with more working pixels than this has its basins merged in their tiles,
# into patches that grow with it, so that the joined graph grows far more slowly.
_MOST_UNMERGED = 3_000_000
_SMALLEST_PATCH_LIMIT = 400
_N_FULL_PATCHES = 50_000
_FIRST_LEVEL, _LAST_LEVELS, _RISE_PER_DOUBLING = 0.04, (0.12, 0.3), 0.02


class Rim(NamedTuple):
    """The line of pixels along one side of a tile."""

    labels: Ints
    goes_on: Bools  # Whether the pixel beyond is in the same basin
    chances: Floats
    views: Floats  # (pixels, views, 3)


class Piece(NamedTuple):
    """What is kept of a tile. One that is masked out has no graph and no rims."""

    leaves: Packed
    graph: RegionGraph | None = None
    rims: Sequence[Rim] = ()


@dataclass(frozen=True)
class Tiling:
    """How an image of this working shape is split into tiles and joined again."""

    shape: tuple[int, ...]
    side: int = TILE_SIZE

    @property
    def grid(self) -> Grid:
        """The tiles, without their halos."""
        fits_in_one = prod(self.shape) <= _LONE_TILE * self.side**2
        most = max(self.shape) if fits_in_one else self.side
        return Grid.over(whole(self.shape), most, STRIDE)

    def with_halo(self, tile: Window) -> Window:
        """Return the window that must be filtered for a tile."""
        return padded(tile, _HALO, self.shape)

    def cut_out(
        self,
        tile: Window,
        basins: Ints,
        chances: Floats,
        views: Sequence[Floats],
        cues: Sequence[Responses],
        judge: Judge,
    ) -> Piece:
        """Measure the tile's share of what was found in it and its halo."""
        window = self.with_halo(tile)
        core, leaves = within(tile, window), np.zeros_like(basins)
        leaves[core] = connected_regions(basins[core])
        if not leaves.any():
            return Piece(Packed.of(leaves[core]))
        graph = region_graph(leaves, chances, views, cues)
        corner = [part.start for part in window]
        graph.shapes[:, [ROW, COL]] += np.outer(graph.area, corner)
        # What lies on a seam is only part of a basin, and cannot be judged yet.
        on_seam = np.zeros(len(graph.area) + 1, bool)
        on_seam[np.concatenate(rims(leaves[core]))] = True
        group, graph = self._coarsen(graph, judge, on_seam[1:], joined=False)
        labels = np.append(0, group + 1)[leaves[core]]
        ring = np.pad(basins, 1)[tuple(slice(p.start, p.stop + 2) for p in core)]
        beyond = ring[0, 1:-1], ring[-1, 1:-1], ring[1:-1, 0], ring[1:-1, -1]
        goes_on = map(np.equal, rims(basins[core]), beyond)
        seen = rims(np.stack([view[core] for view in views], axis=2))
        sides = map(Rim, rims(labels), goes_on, rims(chances[core]), seen)
        return Piece(Packed.of(labels), graph, list(sides))

    def join(
        self, pieces: Sequence[Piece], judge: Judge
    ) -> tuple[ChunkedLabels, RegionGraph]:
        """Return the leaves of the whole image, numbered from 1, and their graph."""
        leaves = ChunkedLabels.numbered(self.grid, [piece.leaves for piece in pieces])
        names = [patch.names for patch in leaves.patches]
        sides = [
            [rim._replace(labels=table[rim.labels]) for rim in piece.rims]
            for piece, table in zip(pieces, names, strict=True)
        ]
        seams = [_seam(one, other) for one, other in self.grid.seams(sides)]
        graph = _side_by_side([p.graph for p in pieces if p.graph is not None], seams)
        links = np.concatenate([np.empty((0, 2), int), *(seam.links for seam in seams)])
        basin = linked_groups(len(graph.area), links)
        on_seam = np.zeros(basin.max() + 1, bool)
        for rim in (rim for each in sides for rim in each):
            on_seam[basin[rim.labels[rim.labels > 0] - 1]] = True
        graph = graph.merged(basin)
        group, graph = self._coarsen(graph, judge, on_seam, joined=True)
        return leaves.renamed(np.append(0, group[basin] + 1)), graph

    def _coarsen(
        self, graph: RegionGraph, judge: Judge, on_seam: Bools, *, joined: bool
    ) -> tuple[Ints, RegionGraph]:
        """Merge weak borders: those off the seams or, once `joined`, those on them."""
        group: Ints = np.arange(len(graph.area))
        if (size := prod(self.shape)) <= _MOST_UNMERGED:
            return group, graph
        largest = max(size / _N_FULL_PATCHES, _SMALLEST_PATCH_LIMIT)
        doublings = log2(largest / _SMALLEST_PATCH_LIMIT)
        last = min(_LAST_LEVELS[0] + _RISE_PER_DOUBLING * doublings, _LAST_LEVELS[1])
        merging = Agglomeration.start(graph)
        for level in np.linspace(_FIRST_LEVEL, last, 3 + round(1.5 * doublings)):
            if len(merging.graph.pairs) == 0:
                break
            is_due = on_seam[merging.graph.pairs].any(axis=1) == joined
            chances = np.where(is_due, judge(merging.graph), np.inf)
            step = merging.merge_round(chances, level, largest)
            group, on_seam = step[group], np.bincount(step, on_seam) > 0
        return group, merging.graph


class _Seam(NamedTuple):
    """Between two tiles: the regions that are one basin, and the borders."""

    links: Ints
    pairs: Ints
    figures: Floats


def _seam(one: Rim, other: Rim) -> _Seam:
    def in_a_row(first: Any, second: Any) -> Array:
        """Lay out the facing pixels in pairs, with a masked pixel after each."""
        triples = np.stack([first, second, np.zeros_like(first)], axis=1)
        return triples.reshape(1, -1, *first.shape[1:])

    labels, _, chances, views = map(in_a_row, one, other)
    ends, figures = crack_figures(labels, chances, list(np.moveaxis(views, 2, 0)))
    same = one.goes_on & other.goes_on & (one.labels > 0)
    links = np.stack([one.labels[same], other.labels[same]], axis=1) - 1
    return _Seam(
        np.unique(links, axis=0), *gather_borders(ends - 1, figures, int(labels.max()))
    )


def _side_by_side(graphs: list[RegionGraph], seams: list[_Seam]) -> RegionGraph:
    """Return one graph of all the regions; `merged` will put its borders in order."""
    starts = np.cumsum([0, *(len(graph.area) for graph in graphs)])
    pairs = [graph.pairs + start for graph, start in zip(graphs, starts, strict=False)]
    n_columns = graphs[0].borders.shape[1]
    figures = [
        np.pad(seam.figures, ((0, 0), (0, n_columns - seam.figures.shape[1])))
        for seam in seams
    ]
    return RegionGraph(
        np.concatenate([graph.shapes for graph in graphs]),
        np.concatenate([graph.looks for graph in graphs]),
        np.concatenate([*pairs, *(seam.pairs for seam in seams)]),
        np.concatenate([*(graph.borders for graph in graphs), *figures]),
    )
