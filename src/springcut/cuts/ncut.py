"""The Normalized Cut criterion."""

from typing import Any

import numpy as np
from scipy import sparse

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.spectral.rows import Rows


def ncut_cost(weights: Any, labels: Ints) -> float:
    """Return the sum over groups A of cut(A, V − A) / assoc(A, V).

    `weights` is a symmetric (N, N) matrix and `labels` has N entries, in any shape.
    For two groups this is the usual NCut. A group with no links adds nothing.
    """
    links = sparse.coo_array(weights)
    groups = np.unique(np.ravel(labels), return_inverse=True)[1]
    if links.shape != (len(groups), len(groups)):
        raise ValueError(
            f"{len(groups)} labels need a square matrix of that side, got {links.shape}"
        )
    source = groups[links.row]
    association = np.bincount(source, links.data)
    cut = np.bincount(source, links.data * (source != groups[links.col]))
    return float(np.sum(cut[association > 0] / association[association > 0]))


@kernel
def _add_by_bin(rows: Rows, degree: Floats, bins: Ints, sums: Floats) -> None:
    """Sum each bin's edges to higher bins less those to lower, and its degrees."""
    for i in range(bins.size):
        own, total = bins[i], 0.0
        for edge in range(rows.indptr[i], rows.indptr[i + 1]):
            other = bins[rows.indices[edge]]
            total += rows.data[edge] * ((other > own) - (other < own))
        sums[0, own] += total
        sums[1, own] += degree[i]


def best_threshold(
    rows: Rows, degree: Floats, vector: Floats, values: Floats
) -> tuple[float, Bools]:
    """Return the least NCut over ascending thresholds, and the nodes above that one.

    The cost is infinite if each threshold leaves one side empty.
    """
    bins, sums = values.searchsorted(vector), np.zeros((2, values.size + 1))
    _add_by_bin(rows, degree, bins, sums)
    # Summed from the lighter side, a cut is not lost in the heavier's rounding.
    below, above = sums.cumsum(axis=1)[:, :-1], sums[:, ::-1].cumsum(axis=1)[:, -2::-1]
    cut = np.where(below[1] < above[1], below[0], -above[0])
    with np.errstate(divide="ignore", invalid="ignore"):
        costs = np.fmin(cut / below[1] + cut / above[1], np.inf)
    best = costs.argmin()
    return costs[best], bins > best
