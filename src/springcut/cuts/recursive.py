"""Recursive two-way normalized cuts.

They follow Belongie and Malik's "Finding Boundaries in Natural Images", or the report
"Image segmentation based on the normalized cut framework".
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.cuts.ncut import bisection_costs
from springcut.spectral import Modes, normal_modes

Thresholds = Literal["spaced", "central"]

_N_SPACED = 10  # Belongie and Malik, section 5.1.


def second_mode(weights: sparse.csr_array) -> Floats:
    """Return the lowest mode, after the constant one, of a connected graph."""
    return normal_modes(weights, 2, check=False).vectors[:, 1]


def recursive_cut(
    weights: Any,
    *,
    max_ncut: float,
    modes: Modes | Callable[[sparse.csr_array], Floats] = second_mode,
    thresholds: Thresholds = "central",
    min_area: float = 1,
    areas: Array | None = None,
) -> Ints:
    """Split a graph in two, then each part, for as long as the cuts are cheap.

    Parameters
    ----------
    weights : sparse array of shape (N, N)
        Symmetric and non-negative.
    max_ncut : float
        A part stays whole when its best cut has a higher NCut.
    modes : Modes or function
        The modes of one solve, which each part tries in order (Belongie and Malik,
        section 5.1). Or what finds the vector to split a part's own sub-matrix by
        (the report, section 2.5), which is the default.
    thresholds : {"central", "spaced"}
        Where to try splitting a vector: at zero, its mean and its median (the
        report), or at ten evenly spaced values (Belongie and Malik).
    min_area : float
        A part with less area is not split.
    areas : ndarray of shape (N,), optional
        How many pixels each node stands for; by default 1.

    Returns
    -------
    labels : ndarray of int32, shape (N,)
        Each node's part, from 1. Nodes with no path between them are never together.
    """
    weights = sparse.csr_array(weights, dtype=np.float64, copy=True)
    weights.eliminate_zeros()
    size = weights.shape[0]
    areas = np.ones(size) if areas is None else np.asarray(areas)
    if thresholds not in ("central", "spaced"):
        raise ValueError(
            f"thresholds must be 'central' or 'spaced', got {thresholds!r}"
        )
    n_rows = len(modes.vectors) if isinstance(modes, Modes) else size
    if not weights.shape[1] == len(areas) == n_rows == size:
        raise ValueError(
            f"weights must be square and fit the areas and modes, got {weights.shape}"
        )
    labels, n_parts = np.zeros(size, np.int32), 0
    waiting = [(*part, 1) for part in _connected_parts(weights, np.arange(size))]
    while waiting:
        part, nodes, first = waiting.pop()
        n_parts += 1
        labels[nodes] = n_parts
        if len(nodes) < 2 or areas[nodes].sum() < min_area:
            continue
        if isinstance(modes, Modes):
            vectors = modes.vectors[nodes, first:].T
        else:
            vectors = modes(part)[None]
        for index, vector in enumerate(vectors, first):
            cost, side = _best_split(part, vector, areas[nodes], thresholds)
            if cost <= max_ncut:
                for half in (np.flatnonzero(side), np.flatnonzero(~side)):
                    components = _connected_parts(part[half][:, half], nodes[half])
                    # The same mode may hold another cut, so the halves start with it.
                    waiting += [(*component, index) for component in components]
                break
    return np.unique(labels, return_inverse=True)[1].astype(np.int32) + 1


def _connected_parts(
    weights: sparse.csr_array, nodes: Ints
) -> list[tuple[sparse.csr_array, Ints]]:
    """Return the sub-matrix and the nodes of each connected component."""
    count, component = connected_components(weights, connection="strong")
    if count == 1:
        return [(weights, nodes)]
    order = np.argsort(component, kind="stable")
    weights, nodes = weights[order][:, order], nodes[order]
    bounds = pairwise([0, *np.bincount(component).cumsum()])
    return [(weights[a:b, a:b], nodes[a:b]) for a, b in bounds]


def _best_split(
    weights: sparse.csr_array, vector: Floats, areas: Array, thresholds: Thresholds
) -> tuple[float, Bools]:
    """Return the least NCut over the thresholds, and the nodes above that one."""
    if thresholds == "spaced":
        values = np.linspace(vector.min(), vector.max(), _N_SPACED + 2)[1:-1]
    else:
        median = np.quantile(vector, 0.5, weights=areas, method="inverted_cdf")
        values = np.array([0, np.average(vector, weights=areas), median])
    sides = vector[:, None] > values
    costs = bisection_costs(weights, sides)
    return costs.min(), sides[:, costs.argmin()]
