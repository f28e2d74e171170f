"""The region adjacency graph. Its features are sums, so regions merge by adding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import TypeAlias

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.jit import kernel
from springcut.regions.labels import as_volume, cracks, distinct_pairs

Features: TypeAlias = Mapping[str, Floats]
# Takes the (2, M) flat indices of the pixels astride cracks; returns (M, ...) values.
CrackMeasure: TypeAlias = Callable[[Ints], Features]


@kernel
def _add_rows(rows: Floats, group: Ints, sums: Floats) -> None:
    for index in range(len(rows)):
        if group[index] >= 0:
            for k in range(rows.shape[1]):
                sums[np.uint32(group[index]), k] += rows[index, k]


def sum_by_group(rows: Floats, group: Ints, n_groups: int) -> Floats:
    """Return the float32 sum of the rows in each group; group -1 is left out."""
    sums = np.zeros((n_groups, *rows.shape[1:]), np.float32)
    if rows.size and n_groups:
        flat = np.ascontiguousarray(rows, np.float32).reshape(len(rows), -1)
        _add_rows(flat, group.astype(np.int32, copy=False), sums.reshape(n_groups, -1))
    return sums


@kernel
def _add_map(labels: Ints, values: Floats, shifts: Ints, sums: Floats) -> None:
    """Add to each label the values under its pixels, one run at a time."""
    width, shift = labels.shape[2], shifts[2]
    for plane in range(len(labels)):
        for row in range(labels.shape[1]):
            line = labels[plane, row]
            cells, run = values[plane >> shifts[0], row >> shifts[1]], np.float32(0)
            for col in range(width):
                run += np.float32(1)
                last = col + 1 == width or (col + 1) >> shift != col >> shift
                if last or line[col + 1] != line[col]:
                    label, cell = np.uint32(line[col]), np.uint32(col >> shift)
                    for k in range(sums.shape[1]):
                        sums[label, k] += run * cells[cell, k]
                    run = np.float32(0)


def sum_map(labels: Ints, values: Array, n_regions: int) -> Floats:
    """Return the (N, ...) sums of a map over the regions 1 to N.

    Along any axis, a cell of the map may cover 2, 4, 8 or more pixels.
    """
    labels, n_axes = np.require(labels, np.int32, ["C", "W"]), labels.ndim
    sides, depth = values.shape[:n_axes], values.shape[n_axes:]
    cells = np.require(values, np.float32, ["C", "W"]).reshape(*sides, -1)
    labels, cells = as_volume(labels, n_axes), as_volume(cells, n_axes)
    ratios = zip(labels.shape, cells.shape, strict=False)
    shifts = np.array([((many - 1) // few).bit_length() for many, few in ratios])
    sums = np.zeros((n_regions + 1, prod(depth)), np.float32)
    _add_map(labels, cells, shifts, sums)
    return sums[1:].reshape(n_regions, *depth)


def astride(values: Array, pixels: Ints, n_axes: int) -> Array:
    """Return a map's (2, M, ...) values at the two sides of cracks."""
    return values.reshape(-1, *values.shape[n_axes:]).take(pixels, axis=0)


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """N regions of an image or a volume, numbered from 0, and their E borders.

    Attributes
    ----------
    area : ndarray of shape (N,)
        The pixels in each region.
    pairs : ndarray of int, shape (E, 2)
        The regions that touch, sorted, the lower number first.
    length : ndarray of shape (E,)
        The cracks between pixels that make up each border.
    regions, borders : mapping of str to ndarray of shape (N, ...) and (E, ...)
        Features by name, summed over those pixels and cracks.
    n_axes : int
    """

    area: Floats
    pairs: Ints
    length: Floats
    regions: Features = field(default_factory=dict)
    borders: Features = field(default_factory=dict)
    n_axes: int = 2

    @classmethod
    def of(
        cls,
        labels: Ints,
        regions: Mapping[str, Array] | None = None,
        borders: Mapping[str, Array] | CrackMeasure | None = None,
    ) -> "RegionGraph":
        """Return the graph of labels 1 to N; label i is region i − 1, and 0 is none.

        `regions` are maps to sum as `sum_map` does. `borders` are maps whose mean
        over the two sides of each crack is summed, or a function of the cracks.
        """
        area = np.bincount(labels.ravel())[1:].astype(float)
        pixels = cracks(labels)
        if callable(borders):
            along = borders(pixels)
        else:
            along = {
                name: astride(values, pixels, labels.ndim).mean(axis=0)
                for name, values in (borders or {}).items()
            }
        inside = {
            name: sum_map(labels, values, len(area))
            for name, values in (regions or {}).items()
        }
        ends, ones = labels.take(pixels.T) - 1, np.ones(pixels.shape[1])
        return cls(area, ends, ones, inside, along, labels.ndim).tidied()

    @classmethod
    def joined(cls, graphs: Sequence["RegionGraph"]) -> "RegionGraph":
        """Return several graphs as one, each numbered on from the one before."""
        starts = np.cumsum([0, *(len(graph.area) for graph in graphs)], dtype=np.int32)
        shifted = zip(graphs, starts, strict=False)
        return cls(
            np.concatenate([graph.area for graph in graphs]),
            np.concatenate([graph.pairs + start for graph, start in shifted]),
            np.concatenate([graph.length for graph in graphs]),
            _concatenated([graph.regions for graph in graphs]),
            _concatenated([graph.borders for graph in graphs]),
            graphs[0].n_axes,
        )

    def mean(self, name: str) -> Floats:
        """Return the mean of a feature over each region."""
        return _divided(self.regions[name], self.area)

    def along(self, name: str) -> Floats:
        """Return the mean of a feature along each border."""
        return _divided(self.borders[name], self.length)

    def with_features(
        self, regions: Features | None = None, borders: Features | None = None
    ) -> "RegionGraph":
        """Return the graph with more sums."""
        return replace(
            self,
            regions={**self.regions, **(regions or {})},
            borders={**self.borders, **(borders or {})},
        )

    def with_cracks(self, ends: Ints, borders: Features) -> "RegionGraph":
        """Return the graph with more cracks, given their (M, 2) regions and values."""
        return replace(
            self,
            pairs=np.concatenate([self.pairs, ends]),
            length=np.append(self.length, np.ones(len(ends))),
            borders=_concatenated([self.borders, borders]),
        ).tidied()

    def merged(self, group: Ints) -> "RegionGraph":
        """Return the graph in which region i is part of `group[i]`; -1 removes it."""
        count, ends = int(group.max(initial=-1)) + 1, group.take(self.pairs)
        if group.min(initial=0) < 0:
            ends[(ends < 0).any(axis=1)] = 0
        area = np.bincount(group + 1, self.area, count + 1)[1:].astype(float)
        regions = {k: sum_by_group(v, group, count) for k, v in self.regions.items()}
        return replace(self, area=area, pairs=ends, regions=regions).tidied()

    def tidied(self) -> "RegionGraph":
        """Sort the borders, sum those of one pair, and drop those inside a region."""
        pairs, number = distinct_pairs(self.pairs, max(len(self.area), 1))
        length = np.bincount(number + 1, self.length, len(pairs) + 1)[1:].astype(float)
        sums = {k: sum_by_group(v, number, len(pairs)) for k, v in self.borders.items()}
        return RegionGraph(self.area, pairs, length, self.regions, sums, self.n_axes)


def _concatenated(parts: Sequence[Features]) -> Features:
    return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}


def _divided(sums: Floats, counts: Floats) -> Floats:
    return sums / counts.astype(np.float32).reshape(-1, *[1] * (sums.ndim - 1))
