"""The graph of small regions. All its figures are sums, so regions merge by adding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.jit import kernel
from springcut.learned.network import DESCRIPTOR_SIZE, Responses

_BINS = 12  # Of each opponent channel's value encoding.
_BIN_RANGE = np.array([2, 1.6, 1.6], np.float32)

# Columns of RegionGraph.shapes. The swings, one for each mode, are added later.
AREA, ROW, COL, INTERIOR, SWINGS = range(5)
# Columns of RegionGraph.borders. Those from COMPLETION on are 0 until the modes exist.
LENGTH, CHANCE, NEAR_CHANCE, WIDE_CHANCE, CHANCE_ROOT, CHANCE_SQUARE, COLOUR_STEP = (
    range(7)
)
COMPLETION, STRETCH, SHAKEN = range(7, 10)
# Column ranges of RegionGraph.looks, for each view
_SIZES = DESCRIPTOR_SIZE, DESCRIPTOR_SIZE, 1, 3, 3, 3 * _BINS
DESCRIPTOR, WIDE, DESCRIPTOR_SQUARE, COLOUR, COLOUR_SQUARE, HISTOGRAM = (
    slice(*ends) for ends in pairwise(accumulate(_SIZES, initial=0))
)


@kernel
def _add_rows(rows: Floats, group: Ints, sums: Floats) -> None:
    for index in range(len(rows)):
        row, total = rows[index], sums[group[index]]
        for k in range(len(row)):
            total[k] += row[k]


def sum_by_group(rows: Floats, group: Ints, n_groups: int) -> Floats:
    """Return the float32 sum of the rows in each group."""
    sums = np.zeros((n_groups, *rows.shape[1:]), np.float32)
    if len(rows):
        flat = np.ascontiguousarray(rows, np.float32).reshape(len(rows), -1)
        _add_rows(flat, group.astype(np.int32, copy=False), sums.reshape(n_groups, -1))
    return sums


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """N regions, numbered from 0, and the E borders between them."""

    shapes: Floats  # (N, 4) sums over pixels
    looks: Floats  # (N, views, columns) sums over pixels
    pairs: Ints  # (E, 2), the lower number first, sorted
    borders: Floats  # (E, columns) sums over the cracks between pixels

    @property
    def area(self) -> Floats:
        """Each region's number of pixels."""
        return self.shapes[:, AREA]

    @property
    def centres(self) -> Floats:
        """Each region's mean (row, col)."""
        return self.shapes[:, [ROW, COL]] / self.area[:, None]

    def means(self, columns: slice) -> Floats:
        """Return part of each region's mean look, of shape (N, views, columns)."""
        return self.looks[..., columns] / self.area[:, None, None]

    def merged(self, group: Ints) -> "RegionGraph":
        """Return the graph in which region i has become part of `group[i]`."""
        n_groups = int(group.max()) + 1
        return RegionGraph(
            sum_by_group(self.shapes, group, n_groups),
            sum_by_group(self.looks, group, n_groups),
            *gather_borders(group[self.pairs], self.borders, n_groups),
        )


def gather_borders(ends: Ints, figures: Floats, n_regions: int) -> tuple[Ints, Floats]:
    """Return the distinct pairs among (M, 2) `ends`, and the sums of their figures."""
    one, other = ends.T
    keys = np.minimum(one, other).astype(np.int64) * n_regions + np.maximum(one, other)
    apart = one != other
    keys, border = np.unique(keys[apart], return_inverse=True)
    pairs = np.stack(np.divmod(keys, n_regions), axis=1).astype(np.int32)
    return pairs, sum_by_group(figures[apart], border, len(keys))


@kernel
def _add_coarse_map(labels: Ints, maps: Floats, shift: int, sums: Floats) -> None:
    """Add to each label the map's value under its pixels, one run at a time."""
    height, width = labels.shape
    for row in range(height):
        run = np.float32(0)
        for col in range(width):
            run += np.float32(1)
            last = col + 1 == width or (col + 1) >> shift != col >> shift
            if last or labels[row, col + 1] != labels[row, col]:
                cell, total = maps[row >> shift, col >> shift], sums[labels[row, col]]
                for k in range(len(cell)):
                    total[k] += run * cell[k]
                run = np.float32(0)


@kernel
def _add_colours(labels: Ints, view: Floats, reach: Floats, sums: Floats) -> None:
    """Add each channel, its square, and its share of the two nearest bins."""
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            total = sums[labels[row, col]]
            for channel in range(3):
                value = view[row, col, channel]
                total[channel] += value
                total[3 + channel] += value * value
                place = (
                    min(max(value / reach[channel] + 1, 0), 1.9999) * (_BINS - 1) / 2
                )
                low = 6 + channel * _BINS + int(place)
                total[low] += 1 - (place - int(place))
                total[low + 1] += place - int(place)


def region_graph(
    labels: Ints, chances: Floats, views: Sequence[Floats], cues: Sequence[Responses]
) -> RegionGraph:
    """Measure the regions of `labels`, numbered from 1, and their borders."""
    size = int(labels.max()) + 1
    rows, cols = np.indices(labels.shape, np.float32)
    pixels = np.stack([np.ones_like(rows), rows, cols, chances[..., 0]], axis=2)
    shapes = sum_by_group(pixels.reshape(-1, 4), labels.ravel(), size)
    looks = [_looks(labels, *pair, size) for pair in zip(views, cues, strict=True)]
    ends, figures = crack_figures(labels, chances, views)
    pairs, borders = gather_borders(ends - 1, figures, size)
    borders = np.pad(borders, ((0, 0), (0, SHAKEN + 1 - COMPLETION)))
    return RegionGraph(shapes[1:], np.stack(looks, axis=1)[1:], pairs, borders)


def crack_figures(
    labels: Ints, chances: Floats, views: Sequence[Floats]
) -> tuple[Ints, Floats]:
    """Return the labels astride each crack between two regions, and its figures."""
    width = labels.shape[1]
    across = np.zeros(labels.shape, bool)
    across[:, :-1] = labels[:, :-1] != labels[:, 1:]
    left, upper = np.flatnonzero(across), np.flatnonzero(labels[:-1] != labels[1:])
    pixels = np.array([np.r_[left, upper], np.r_[left + 1, upper + width]])
    ends = labels.take(pixels)
    unmasked = (ends[0] > 0) & (ends[1] > 0)
    (one, other), ends = pixels[:, unmasked], ends[:, unmasked]
    chances = chances.reshape(labels.size, -1)
    astride: Array = (
        np.take(chances, one, axis=0) + np.take(chances, other, axis=0)
    ).T / 2
    flat = [view.reshape(-1, 3) for view in views]
    steps = [
        abs(v.take(one, 0) - v.take(other, 0)) @ np.ones(3, np.float32) for v in flat
    ]
    powers = np.sqrt(astride[0]), np.square(astride[0])
    figures = np.ones_like(astride[0]), *astride, *powers, np.max(steps, axis=0)
    return ends.T, np.stack(figures, axis=1)


def _looks(labels: Ints, view: Floats, cues: Responses, size: int) -> Floats:
    def pooled(maps: Floats, shift: int) -> Floats:
        sums = np.zeros((size, maps.shape[2]), np.float32)
        _add_coarse_map(labels, np.ascontiguousarray(maps), shift, sums)
        return sums

    colours = np.zeros((size, 6 + 3 * _BINS), np.float32)
    _add_colours(labels, np.ascontiguousarray(view), _BIN_RANGE, colours)
    squares = np.einsum("ijk,ijk->ij", cues.descriptors, cues.descriptors)
    return np.hstack(
        [
            pooled(cues.descriptors, 1),
            pooled(cues.wide_descriptors, 2),
            pooled(squares[..., None], 1),
            colours,
        ]
    )
