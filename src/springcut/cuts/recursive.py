"""Recursive two-way normalized cuts.

They follow Belongie and Malik's "Finding Boundaries in Natural Images", or the report
"Image segmentation based on the normalized cut framework".
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.checks import check_choice
from springcut.core.threads import serial_blas
from springcut.cuts.ncut import best_threshold
from springcut.spectral import Modes
from springcut.spectral.fiedler import fiedler_vector
from springcut.spectral.ordering import breadth_first
from springcut.spectral.rows import Rows
from springcut.spectral.weights import read_weights, row_sums

Thresholds = Literal["spaced", "central"]

_N_SPACED = 10  # Belongie and Malik, section 5.1.


class Part(NamedTuple):
    """A subgraph, and the numbers that its nodes have in the whole."""

    rows: Rows
    nodes: Ints

    @classmethod
    def whole(cls, rows: Rows) -> "Part":
        data = rows.data.astype(np.float64, copy=False)
        return cls(rows._replace(data=data), np.arange(rows.n_rows))

    def components(self, side: Bools | None = None) -> list["Part"]:
        """Return the connected components, once the two sides are cut apart."""
        (indptr, indices, data), order, bounds = breadth_first(self.rows, side)
        nodes, parts = self.nodes[order], []
        for a, b in pairwise(bounds):
            first, end = indptr[a], indptr[b]
            rows = Rows(
                indptr[a : b + 1] - first, indices[first:end] - a, data[first:end]
            )
            parts.append(Part(rows, nodes[a:b]))
        return parts


def recursive_cut(
    weights: Any,
    *,
    max_ncut: float,
    modes: Modes | Callable[[sparse.csr_array], Floats] | None = None,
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
    modes : Modes or function, optional
        The modes of one solve, which each part tries in order (Belongie and Malik,
        section 5.1). Or what finds the vector to split a part's own sub-matrix by.
        By default that is its Fiedler vector (the report, section 2.5).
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
    check_choice("thresholds", thresholds, "central", "spaced")
    whole = Part.whole(read_weights(weights, check=True))
    size = whole.nodes.size
    areas = np.ones(size) if areas is None else np.asarray(areas, float)
    if len(areas) != size or (isinstance(modes, Modes) and len(modes.vectors) != size):
        raise ValueError(f"areas and modes must have a row for each of {size} nodes")
    labels, n_parts = np.zeros(size, np.int32), 0
    waiting = [(part, 1) for part in whole.components()]
    with serial_blas:
        while waiting:
            part, first = waiting.pop()
            own_areas = areas[part.nodes]
            may_split = own_areas.size > 1 and own_areas.sum() >= min_area
            degree = row_sums(part.rows)
            vectors: Any = _vectors(part, degree, modes, first) if may_split else []
            for index, vector in enumerate(vectors, first):
                values = _thresholds(vector, own_areas, thresholds)
                cost, side = best_threshold(part.rows, degree, vector, values)
                if cost <= max_ncut:
                    # The same mode may hold another cut, so the halves start with it.
                    waiting += [(half, index) for half in part.components(side)]
                    break
            else:
                labels[part.nodes] = n_parts = n_parts + 1
    return labels


def _vectors(part: Part, degree: Floats, modes: Any, first: int) -> Floats:
    """Return the vectors, one a row, that a part tries in turn."""
    if isinstance(modes, Modes):
        return modes.vectors[part.nodes, first:].T
    if modes is None:
        return fiedler_vector(part.rows, degree)[None]
    return modes(part.rows.to_sparse().sorted_indices())[None]


def _thresholds(vector: Floats, areas: Floats, thresholds: Thresholds) -> Floats:
    """Return the values to try, ascending."""
    if thresholds == "spaced":
        return np.linspace(vector.min(), vector.max(), _N_SPACED + 2)[1:-1]
    order = vector.argsort()
    below = areas[order].cumsum()
    median = vector[order[below.searchsorted(below[-1] / 2)]]
    return np.array(sorted([0, vector @ areas / below[-1], median]))
