"""Random walks on the region graph, along which features and classes are pooled."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.core.simd import VECTOR, load, store
from springcut.regions.graph import RegionGraph, sum_by_group
from springcut.regions.labels import linked_groups

LEAST_VARIANCE = 1e-5  # Of tones from 0 to 1: about one grey level, squared.

_BOUNDARY_COST = 8  # A sure boundary is crossed e^8 times more seldom,
_TONE_STEP = 2  # and a step of this many standard deviations half as often.
_STAY = 0.15  # The weight of staying, beside 1 for a border that is open all round.
_LEAST_OPEN = 0.05  # No group reaches across a border that is less open.
_WIDE_STEPS, _PARTNER_STEPS = 8, 4
_RUN = (0,) * VECTOR


@kernel
def _step(
    starts: Ints, ends: Ints, shares: Floats, values: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        for k in range(0, out.shape[1], VECTOR):
            total = 0 * load(values, row, k, _RUN)
            for edge in range(starts[row], starts[row + 1]):
                total += shares[edge] * load(values, ends[edge], k, _RUN)
            store(out, row, k, total)


def _pooled(walk: sparse.csr_array, values: Floats, n_steps: int) -> Floats:
    size, width = values.shape
    old, new = np.zeros((2, size, width + -width % VECTOR), np.float32)
    old[:, :width] = values
    starts, ends = walk.indptr.view(np.uint32), walk.indices.view(np.uint32)
    for _ in range(n_steps):
        _step(starts, ends, walk.data, old, new)
        old, new = new, old
    return old[:, :width]


@dataclass(frozen=True, eq=False)
class Walks:
    """Two walks that seldom cross a boundary, as transition matrices.

    The fine one is between superpixels. It also shuns steps in tone, so a speck keeps
    to itself. The wide one is between groups of about four, and blends specks in.
    """

    fine: sparse.csr_array
    wide: sparse.csr_array
    group: Ints

    @classmethod
    def on(cls, graph: RegionGraph, tone: Floats, variance: Floats) -> "Walks":
        """Return the walks on a graph with the borders "width" and "boundary"."""
        (first, second), width = graph.pairs.T, graph.borders["width"]
        around = neighbours_mean(graph, variance)
        step = np.square(tone[first] - tone[second]).sum(axis=1) / _TONE_STEP**2
        step /= (around[first] + around[second]) / 2 + LEAST_VARIANCE
        unbounded = width * np.exp(-_BOUNDARY_COST * graph.along("boundary"))
        conductance = unbounded / (1 + step**2)
        best = np.zeros(len(tone), conductance.dtype)
        np.maximum.at(best, graph.pairs.ravel(), conductance.repeat(2))
        is_best = (conductance == best[first]) | (conductance == best[second])
        links = graph.pairs[is_best & (conductance > _LEAST_OPEN * width)]
        group = linked_groups(len(tone), links)
        coarse = graph.with_features(borders={"open": unbounded}).merged(group)
        wide = _transitions(coarse, coarse.borders["open"])
        return cls(_transitions(graph, conductance), wide, group)

    def near(self, values: Floats, n_steps: int) -> Floats:
        """Return the means of (N, K) values at the end of a fine walk from each."""
        return _pooled(self.fine, values, n_steps)

    def far(self, sums: Floats) -> Floats:
        """Return (N, K) sums from about 20 pixels around each, at any common scale."""
        sums = sum_by_group(sums, self.group, self.wide.shape[0])
        return self.near(_pooled(self.wide, sums, _WIDE_STEPS)[self.group], 1)

    def partners(self, starts: Ints, area: Floats) -> Ints:
        """Return where a wide walk from each of some superpixels ends."""
        walk, rng, at = self.wide, np.random.default_rng(0), self.group[starts]
        totals = np.append(0, np.cumsum(walk.data, dtype=float))
        for _ in range(_PARTNER_STEPS):
            first, stop = walk.indptr[at], walk.indptr[at + 1]
            drawn = np.searchsorted(totals, totals[first] + rng.random(len(at)))
            at = walk.indices[np.clip(drawn - 1, first, stop - 1)]
        members = np.argsort(self.group, kind="stable")
        areas = np.bincount(self.group, area)
        drawn = np.cumsum(areas)[at] - rng.random(len(at)) * areas[at]
        return members[np.searchsorted(np.cumsum(area[members]), drawn)]


def neighbours_mean(graph: RegionGraph, values: Floats) -> Floats:
    """Return the mean of the values across each region's borders."""
    ends, width = graph.pairs.ravel(), graph.borders["width"].repeat(2)
    total = np.bincount(ends, width * values[graph.pairs[:, ::-1]].ravel(), len(values))
    return total / (np.bincount(ends, width, len(values)) + 1e-6)


def _transitions(graph: RegionGraph, conductance: Floats) -> sparse.csr_array:
    (first, second), size = graph.pairs.T, len(graph.area)
    outline = np.bincount(graph.pairs.ravel(), graph.borders["width"].repeat(2), size)
    own = np.arange(size, dtype=np.int32)
    # In this order, each row's columns are sorted already.
    rows = np.concatenate([second, own, first], dtype=np.int32)
    cols = np.concatenate([first, own, second], dtype=np.int32)
    weights = np.concatenate([conductance, _STAY * outline + 1e-6, conductance])
    weights /= np.bincount(rows, weights)[rows]
    return sparse.csr_array((weights.astype(np.float32), (rows, cols)), (size, size))
