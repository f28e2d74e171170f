"""From a level to a smaller one with nearly the same low modes: smoothed aggregation.

A node joins only a seed that it is strongly connected to. A group with weak connections
to the rest, however small, therefore keeps a seed of its own, and with it its mode.
"""

from contextlib import suppress

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.spectral.galerkin import TooFull, Transfer, galerkin
from springcut.spectral.level import RESOLUTION, Level, make_level
from springcut.spectral.rows import HEADROOM, Rows, empty_rows, equal_rows

# These four were chosen on pixel and region graphs of BSDS500 train.
_STRONG = 0.15  # of a node's strongest affinity
_DAMPING = 0.7  # of the Jacobi step that smooths the aggregates' outlines
_MAX_SOURCES = 4  # coarse nodes that a node is interpolated from
# The share of a node's affinities that makes an aggregate one of those: more than one
# edge's, which would add much fill and little accuracy, but within these bounds.
_LEAST_SHARES = 0.05, 0.15
# A hub holds this many nodes' worth of its neighbours' affinities; the mean is 1.
_HUB = 2.0
# A giant has this many times the mean number of neighbours. They may lie anywhere, as
# on the rim of a wheel, so they join it only if they have next to nothing else.
_GIANT, _GIANT_APPEAL = 16, 1e-4
# In many dimensions, under this share of the affinities lies inside aggregates, and
# smoothing would mostly fill the coarse graph in. A grid, with short rows, needs it.
_LEAST_INSIDE, _SHORT_ROW = 0.15, 10
# Where neighbours share few neighbours, as in expanders, smoothing fills the coarse
# graph in. Past this growth, which a 3-D grid stays under, it is left out.
_MAX_FILL = 5


def coarsen(level: Level, n_kept: int) -> tuple[Level, Transfer]:
    """Return the Galerkin coarse level, which keeps the `n_kept` most isolated nodes.

    A weakly connected group ends up as one node, which then carries a low mode alone.
    """
    is_kept = np.zeros(level.size, bool)
    is_kept[np.argpartition(level.diagonal, n_kept)[:n_kept]] = True
    parent, n_coarse = _aggregate(level, is_kept)

    n_entries = np.bincount(parent, np.diff(level.affinities.indptr) + 1)
    room = (_MAX_FILL * n_entries).astype(np.int64)

    def coarsen_through(prolong: Rows) -> tuple[Level, Transfer]:
        mass, n_shares = np.zeros(n_coarse), int(np.count_nonzero(prolong.data))
        restrict = empty_rows(n_coarse, n_shares, level.dtype)
        _transpose_by_mass(prolong, level.mass, mass, restrict)
        transfer = Transfer(parent, prolong, restrict)
        affinities = galerkin(transfer, level.affinities, -level.diagonal, room)
        return make_level(affinities, np.ones(n_coarse), mass, level.dtype), transfer

    first, second, affinities = level.affinities.sample()
    inside = affinities[parent[first] == parent[second]].sum()
    is_short = level.affinities.data.size <= _SHORT_ROW * level.size
    if is_short or inside > _LEAST_INSIDE * affinities.sum():
        with suppress(TooFull):
            smooth = _smooth_prolongation(level, parent, n_coarse, is_kept)
            return coarsen_through(smooth)
    return coarsen_through(equal_rows(parent[:, None], np.ones_like(level.diagonal)))


@kernel
def _seed_hubs(
    level: Level, lightness: Floats, appeal: Floats, start: int, stop: int
) -> None:
    """Make a seed of each node that many depend on, or each of those would be one."""
    indptr, indices, data = level.affinities
    for i in range(start, stop):
        dependants = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            dependants += data[edge] * lightness[indices[edge]]
        if dependants * level.mass[i] > _HUB:
            appeal[i] = abs(appeal[i])


@kernel
def _add_seeds(affinities: Rows, order: Ints, appeal: Floats) -> None:
    """In turn, make a seed of each node that is not strongly connected to one."""
    indptr, indices, data = affinities
    zero = data.dtype.type(0)
    for i in order:
        if appeal[i] > 0:
            continue
        strongest = to_seed = zero
        for edge in range(indptr[i], indptr[i + 1]):
            pull = max(data[edge], zero) * appeal[indices[edge]]
            strongest, to_seed = max(strongest, abs(pull)), max(to_seed, pull)
        if to_seed <= _STRONG * strongest:
            appeal[i] = abs(appeal[i])


@kernel
def _join_seeds(
    affinities: Rows, appeal: Floats, seed: Ints, start: int, stop: int
) -> None:
    indptr, indices, data = affinities
    for i in range(start, stop):
        best, strongest = i, data.dtype.type(0)
        if appeal[i] < 0:
            for edge in range(indptr[i], indptr[i + 1]):
                affinity = data[edge] * max(appeal[indices[edge]], data.dtype.type(0))
                if affinity > strongest:
                    best, strongest = indices[edge], affinity
        seed[i] = best


def _aggregate(level: Level, is_kept: Bools) -> tuple[Ints, int]:
    """Return each node's aggregate, and the number of aggregates."""
    affinities = level.affinities
    is_giant = np.diff(affinities.indptr) > _GIANT * affinities.data.size / level.size
    # What an affinity to each node is multiplied by; negative until it is a seed.
    appeal = np.where(is_giant, _GIANT_APPEAL, 2.0 * is_kept - 1).astype(level.dtype)
    # A node that is all but isolated depends on none.
    degree = level.mass * np.maximum(level.divisor, RESOLUTION)
    lightness = 1 / np.maximum(degree, np.finfo(float).tiny)
    affinities.map_spans(lambda *span: _seed_hubs(level, lightness, appeal, *span))
    # Light nodes depend on heavy ones, so those go first. Ranking only by powers of
    # four leaves most nodes in memory order.
    rank = (np.frexp(lightness)[1] // 2).astype(np.int16)
    _add_seeds(affinities, np.argsort(rank, kind="stable"), appeal)
    seed = np.empty(level.size, np.intp)
    affinities.map_spans(lambda *span: _join_seeds(affinities, appeal, seed, *span))
    count = np.cumsum(appeal > 0, dtype=np.uint32)
    return count[seed] - 1, int(count[-1])


@kernel
def _choose_sources(
    level: Level,
    parent: Ints,
    is_kept: Bools,
    ties: Ints,
    touched: Ints,
    sources: Ints,
    shares: Floats,
    start: int,
    stop: int,
) -> None:
    """Give each node its own aggregate, then the others with most affinity to it."""
    indptr, indices, data = level.affinities
    for i in range(start, stop):
        for slot in range(_MAX_SOURCES):
            sources[i, slot], shares[i, slot] = parent[i], slot == 0
        # Integers, unlike floats, add up in one place of memory without a delay.
        unit, total, count = 2.0**22 / level.divisor[i], 0, np.uint64(0)
        for edge in range(indptr[i], indptr[i] if is_kept[i] else indptr[i + 1]):
            if data[edge] > 0:
                source = touched[count] = parent[indices[edge]]
                tie = int(data[edge] * unit) + 1
                count += np.uint64(ties[source] == 0)
                ties[source] += tie
                total += tie
        if total == 0:
            continue
        ties[parent[i]] = 0
        least = 1.5 / (indptr[i + 1] - indptr[i])
        least = total * min(max(least, _LEAST_SHARES[0]), _LEAST_SHARES[1])
        for index in range(count):
            source, slot = touched[index], _MAX_SOURCES - 1
            tie, ties[source] = ties[source], 0
            if tie > least and tie > shares[i, slot]:
                while slot > 1 and tie > shares[i, slot - 1]:
                    sources[i, slot] = sources[i, slot - 1]
                    shares[i, slot] = shares[i, slot - 1]
                    slot -= 1
                sources[i, slot], shares[i, slot] = source, tie
        shares[i, 0] = 1
        for slot in range(1, _MAX_SOURCES):
            shares[i, slot] *= _DAMPING / total
            shares[i, 0] -= shares[i, slot]


def _smooth_prolongation(
    level: Level, parent: Ints, n_coarse: int, is_kept: Bools
) -> Rows:
    sources = np.empty((level.size, _MAX_SOURCES), np.uint32)
    shares = np.empty(sources.shape, level.dtype)

    def choose(*span: int) -> None:
        ties, touched = np.zeros((2, n_coarse + 1), np.uint32)
        _choose_sources(level, parent, is_kept, ties, touched, sources, shares, *span)

    level.affinities.map_spans(choose)
    return equal_rows(sources, shares)


@kernel
def _transpose_by_mass(
    prolong: Rows, mass: Floats, coarse_mass: Floats, out: Rows
) -> None:
    """Share out each node's mass, and fill the rows of `out` from their ends."""
    indptr, sources, shares = prolong
    faintest = HEADROOM * np.finfo(shares.dtype).tiny
    for i in range(mass.size):
        for entry in range(indptr[i], indptr[i + 1]):
            coarse_mass[sources[entry]] += shares[entry] * mass[i]
            out.indptr[sources[entry]] += shares[entry] > 0
    for j in range(coarse_mass.size):
        out.indptr[j + 1] += out.indptr[j]
    for i in range(mass.size - 1, -1, -1):
        for entry in range(indptr[i], indptr[i + 1]):
            j = sources[entry]
            if shares[entry] > 0:
                out.indptr[j] -= 1
                out.indices[out.indptr[j]] = i
                weight = shares[entry] * mass[i] / coarse_mass[j]
                out.data[out.indptr[j]] = max(weight, faintest)
