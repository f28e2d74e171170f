"""From a level to a smaller one with nearly the same low modes: smoothed aggregation.

A node joins only a seed that it is strongly connected to. A group with weak connections
to the rest, however small, therefore keeps a seed of its own, and with it its mode.
"""

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.spectral.galerkin import TooFull, Transfer, galerkin
from springcut.spectral.level import Level, make_level
from springcut.spectral.rows import HEADROOM, Rows, empty_rows, equal_rows

# The first four were chosen on pixel and region graphs of BSDS500 train.
_STRONG = 0.15  # of a node's strongest affinity
_DAMPING = 0.7  # of the Jacobi step that smooths the aggregates' outlines
_MAX_SOURCES = 4  # coarse nodes that a node is interpolated from
_LEAST_SHARE = 0.05  # of a node's affinities, for an aggregate to be one of those
# A hub holds this many nodes' worth of its neighbours' affinities; the mean is 1.
_HUB = 2.0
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

    try:
        return coarsen_through(_smooth_prolongation(level, parent, n_coarse, is_kept))
    except TooFull:
        ones = np.ones(level.size, level.dtype)
        return coarsen_through(equal_rows(parent[:, None], ones))


@kernel
def _seed_hubs(
    level: Level, lightness: Floats, is_seed: Floats, start: int, stop: int
) -> None:
    """Make a seed of each node that many depend on, or each of those would be one."""
    indptr, indices, data = level.affinities
    for i in range(start, stop):
        dependants = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            dependants += data[edge] * lightness[indices[edge]]
        if dependants * level.mass[i] > _HUB:
            is_seed[i] = 1


@kernel
def _add_seeds(affinities: Rows, order: Ints, is_seed: Floats) -> None:
    """In turn, make a seed of each node that is not strongly connected to one."""
    indptr, indices, data = affinities
    for i in order:
        strongest = to_seed = data.dtype.type(0)
        for edge in range(indptr[i], indptr[i + 1]):
            strongest = max(strongest, data[edge])
            to_seed = max(to_seed, data[edge] * is_seed[indices[edge]])
        if to_seed <= _STRONG * strongest:
            is_seed[i] = 1


@kernel
def _join_seeds(
    affinities: Rows, is_seed: Floats, seed: Ints, start: int, stop: int
) -> None:
    indptr, indices, data = affinities
    for i in range(start, stop):
        best, strongest = i, data.dtype.type(0)
        if not is_seed[i]:
            for edge in range(indptr[i], indptr[i + 1]):
                affinity = data[edge] * is_seed[indices[edge]]
                if affinity > strongest:
                    best, strongest = indices[edge], affinity
        seed[i] = best


def _aggregate(level: Level, is_kept: Bools) -> tuple[Ints, int]:
    """Return each node's aggregate, and the number of aggregates."""
    affinities, is_seed = level.affinities, is_kept.astype(level.dtype)
    lightness = 1 / np.maximum(level.mass * level.divisor, np.finfo(float).tiny)
    affinities.map_spans(lambda *span: _seed_hubs(level, lightness, is_seed, *span))
    # Light nodes depend on heavy ones, so those go first. Ranking only by powers of
    # four leaves most nodes in memory order.
    rank = (np.frexp(lightness)[1] // 2).astype(np.int16)
    _add_seeds(affinities, np.argsort(rank, kind="stable"), is_seed)
    seed = np.empty(level.size, np.intp)
    affinities.map_spans(lambda *span: _join_seeds(affinities, is_seed, seed, *span))
    count = np.cumsum(is_seed > 0, dtype=np.uint32)
    return count[seed] - 1, int(count[-1])


@kernel
def _choose_sources(
    affinities: Rows,
    parent: Ints,
    is_kept: Bools,
    ties: Floats,
    sources: Ints,
    shares: Floats,
    start: int,
    stop: int,
) -> None:
    """Give each node its own aggregate, then the others with most affinity to it."""
    indptr, indices, data = affinities
    for i in range(start, stop):
        for slot in range(_MAX_SOURCES):
            sources[i, slot], shares[i, slot] = parent[i], slot == 0
        total = 0.0
        for edge in range(indptr[i], indptr[i] if is_kept[i] else indptr[i + 1]):
            if data[edge] > 0:
                ties[parent[indices[edge]]] += data[edge]
                total += data[edge]
        if total == 0:
            continue
        ties[parent[i]] = 0
        for edge in range(indptr[i], indptr[i + 1]):
            source, slot = parent[indices[edge]], _MAX_SOURCES - 1
            tie, ties[source] = ties[source], 0
            if tie > _LEAST_SHARE * total and tie > shares[i, slot]:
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
        ties = np.zeros(n_coarse, level.dtype)
        _choose_sources(level.affinities, parent, is_kept, ties, sources, shares, *span)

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
