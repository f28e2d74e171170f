"""The region graph of a working image, joined from those of its tiles.

Each tile is seen with a halo, so both sides of a seam find the same basins. The parts
of a basin are joined again, and every feature is a sum, so the joined graph is that of
the whole image. A small image is a single tile.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log2, prod
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import (
    Grid,
    Shape,
    Window,
    faces,
    padded,
    whole,
    within,
)
from springcut.learned.agglomeration import Agglomeration, EdgeClassifier
from springcut.learned.model import Model
from springcut.learned.oversegmentation import Evidence
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.graph import Features, RegionGraph
from springcut.regions.labels import connected_regions, linked_groups
from springcut.regions.snapping import snapped

TILE_SIZE = 768  # With its halo, a tile's feature maps take about 0.3 GB.
TILE_STEP = 32  # Tiles start on whole cells of the network, so that they agree.
BOUNDARY_STEPS = 255  # The root of the boundary probability is kept in these steps.
_LONE_TILE = 2  # An image of up to this many tiles' area is not split.
_VOLUME_SHRINKAGE = 6  # A cube of this much shorter sides takes like memory.
_VOLUME_HALO = 32  # Three axes vote, so less context does; more would cost severalfold.
_DRAINAGE = 8  # Voxels beyond a tile that decide which basin its own belong to.

# An image with more working pixels than this has its basins merged in their tiles, up
# to a size and a level that grow with it, so that the joined graph grows far slower.
_MOST_UNMERGED = 3_000_000
_LEAST_LIMIT, _N_FULL_REGIONS = 400, 50_000
_FIRST_LEVEL, _LAST_LEVELS, _RISE_PER_DOUBLING = 0.04, (0.12, 0.3), 0.02


class Face(NamedTuple):
    """The layer of a tile's pixels on one side of a seam."""

    labels: Ints
    goes_on: Bools  # Whether the pixel beyond is in the same basin
    cracks: Features  # Towards the pixels beyond; only the earlier tile has them


class Tile(NamedTuple):
    """What is kept of a tile. `faces` are keyed by axis, and 0 or 1 for its ends."""

    leaves: Packed
    boundary: Packed
    graph: RegionGraph | None  # None if all is masked out
    faces: dict[tuple[int, int], Face]


@dataclass(frozen=True, eq=False)
class Tiling:
    """How a working image is split into tiles for a model, and joined again."""

    model: Model
    classify: EdgeClassifier
    shape: Shape
    spacing: Sequence[float] = (1, 1)
    side: int = TILE_SIZE

    @cached_property
    def grid(self) -> Grid:
        """The tiles, without their halos."""
        side = self.side
        if len(self.shape) == 3:
            side = max(side // _VOLUME_SHRINKAGE // TILE_STEP, 1) * TILE_STEP
        fits_in_one = prod(self.shape) <= _LONE_TILE * side ** len(self.shape)
        most = max(self.shape) if fits_in_one else side
        return Grid.over(whole(self.shape), most, TILE_STEP)

    def with_halo(self, tile: Window) -> Window:
        """Return the window that the network must see for a tile."""
        halo = self.model.halo if len(self.shape) == 2 else _VOLUME_HALO
        return padded(tile, halo, self.shape)

    def oversegment(self, tile: Window, seen: tuple[list[Floats], Bools]) -> Tile:
        """Find and measure a tile's superpixels, given the views and mask around it."""
        (views, valid), window = seen, self.with_halo(tile)
        if not valid[within(tile, window)].any():
            return Tile(Packed.blank(), Packed.blank(), None, {})
        kept = window if len(tile) == 2 else padded(tile, _DRAINAGE, self.shape)
        evidence = Evidence.of(self.model, views, self.spacing, within(kept, window))
        basins = evidence.superpixels(self.model, valid[within(kept, window)])
        if len(tile) == 3 and self.model.foreground is None:
            # The planes of three axes agree on a surface only to a voxel or two.
            basins = snapped(basins, evidence.views[0], self.spacing)
        core, leaves = within(tile, kept), basins
        if tile != kept:
            leaves = np.zeros_like(basins)
            leaves[core] = connected_regions(basins[core])
        graph = evidence.graph(leaves)
        sides = _faces(core, basins, leaves, evidence)
        # What lies on a seam is only part of a basin, and cannot be classified yet.
        on_seam = np.zeros(len(graph.area) + 1, bool)
        for face in sides.values():
            on_seam[face.labels] = True
        group, graph = self._coarsen(graph, on_seam[1:], joined=False)
        table = np.append(0, group + 1).astype(np.int32)
        root = np.sqrt(evidence.probabilities[core][..., 0])
        return Tile(
            Packed.of(leaves[core]).renamed(table),
            Packed.of((root * BOUNDARY_STEPS + 0.5).astype(np.int32)),
            graph,
            {
                at: face._replace(labels=table[face.labels])
                for at, face in sides.items()
            },
        )

    def join(self, tiles: Sequence[Tile]) -> tuple[ChunkedLabels, RegionGraph]:
        """Return the leaves of the whole image, numbered from 1, and their graph."""
        leaves = ChunkedLabels.numbered(self.grid, [tile.leaves for tile in tiles])
        graph = RegionGraph.joined([tile.graph for tile in tiles if tile.graph])
        sizes = [len(tile.graph.area) if tile.graph else 0 for tile in tiles]
        starts = np.cumsum([0, *sizes])
        seams = [
            _seam(tiles[a].faces[axis, 1], tiles[b].faces[axis, 0], starts[[a, b]] - 1)
            for a, b, axis in self.grid.seams()
            if sizes[a] and sizes[b]
        ]
        if not seams:
            return leaves, graph
        ends, same, features = zip(*seams, strict=True)
        pairs = np.concatenate(ends)
        if len(self.shape) == 3:
            same = tuple(map(_matched, ends, same))
        basin = linked_groups(len(graph.area), pairs[np.concatenate(same)])
        cracks = {
            k: np.concatenate([each[k] for each in features]) for k in graph.borders
        }
        graph = graph.with_cracks(pairs, cracks).merged(basin)
        on_seam = np.bincount(basin[pairs.ravel()], minlength=len(graph.area)) > 0
        group, graph = self._coarsen(graph, on_seam, joined=True)
        return leaves.renamed(np.append(0, group[basin] + 1)), graph

    def _coarsen(
        self, graph: RegionGraph, on_seam: Bools, *, joined: bool
    ) -> tuple[Ints, RegionGraph]:
        """Merge weak borders: those off the seams or, once `joined`, those on them."""
        group: Ints = np.arange(len(graph.area))
        if (size := prod(self.shape)) <= _MOST_UNMERGED:
            return group, graph
        largest = max(size / _N_FULL_REGIONS, _LEAST_LIMIT)
        doublings = log2(largest / _LEAST_LIMIT)
        last = min(_LAST_LEVELS[0] + _RISE_PER_DOUBLING * doublings, _LAST_LEVELS[1])
        largest **= len(self.shape) / 2
        merging = Agglomeration.start(graph)
        for level in np.linspace(_FIRST_LEVEL, last, 3 + round(1.5 * doublings)):
            if len(merging.graph.pairs) == 0:
                break
            is_due = on_seam[merging.graph.pairs].any(axis=1) == joined
            probabilities = np.where(is_due, self.classify(merging.graph), np.inf)
            step = merging.merge_round(probabilities, level, largest)
            group, on_seam = step[group], np.bincount(step, on_seam) > 0
        return group, merging.graph


def _faces(
    core: Window, basins: Ints, leaves: Ints, evidence: Evidence
) -> dict[tuple[int, int], Face]:
    """Return the faces of a tile that have another tile beyond them."""
    found: dict[tuple[int, int], Face] = {}
    if core == whole(basins.shape):
        return found
    places = np.arange(basins.size, dtype=np.int32).reshape(basins.shape)
    for axis, both in enumerate(faces(places[core])):
        step = prod(basins.shape[axis + 1 :])
        has_beyond = core[axis].start > 0, core[axis].stop < basins.shape[axis]
        for end in np.flatnonzero(has_beyond).tolist():
            pixels = np.stack([both[end], both[end] + (step if end else -step)])
            cracks = evidence.at_cracks(pixels) if end else {}
            goes_on = np.equal(*basins.take(pixels))
            found[axis, end] = Face(leaves.take(both[end]), goes_on, cracks)
    return found


def _seam(one: Face, other: Face, offsets: Ints) -> tuple[Ints, Bools, Features]:
    """Return the regions astride a seam, whether each two are one basin, and cracks."""
    meet = (one.labels > 0) & (other.labels > 0)
    ends = np.stack([one.labels[meet], other.labels[meet]], axis=1) + offsets
    cracks = {name: values[meet] for name, values in one.cracks.items()}
    return ends, (one.goes_on & other.goes_on)[meet], cracks


def _matched(ends: Ints, same: Bools) -> Bools:
    """Keep the links across a seam between regions that mostly face each other.

    With a short halo, two tiles find basins that differ a little, and links between
    all that overlap would chain into one sheet along the seam.
    """

    def repeats(keys: Ints) -> Ints:
        _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[place]

    one, other = ends.T
    overlap = repeats(one * (other.max(initial=0) + 1) + other)
    return same & (2 * overlap > np.maximum(repeats(one), repeats(other)))
