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
def _cheapest(
    rows: Rows, degree: Floats, bins: Ints, sums: Floats
) -> tuple[float, int]:
    """Return the least NCut between the bins up to one and the rest, and that bin."""
    for i in range(bins.size):
        own, rising = bins[i], 0.0
        for edge in range(rows.indptr[i], rows.indptr[i + 1]):
            other = bins[rows.indices[edge]]
            rising += rows.data[edge] * ((other > own) - (other < own))
        sums[own, 0] += rising
        sums[own, 1] += degree[i]
    for top in range(len(sums) - 2, -1, -1):
        for k in range(2):
            sums[top, 2 + k] = sums[top + 1, 2 + k] + sums[top + 1, k]
    least, best, rising, below = np.inf, 0, 0.0, 0.0
    for top in range(len(sums) - 1):
        rising, below, above = rising + sums[top, 0], below + sums[top, 1], sums[top, 3]
        # Summed from the lighter side, a cut is not lost in the heavier's rounding.
        cut = rising if below < above else -sums[top, 2]
        if min(below, above) > 0 and cut / below + cut / above < least:
            least, best = cut / below + cut / above, top
    return least, best


def best_threshold(
    rows: Rows, degree: Floats, vector: Floats, values: Floats
) -> tuple[float, Bools]:
    """Return the least NCut over ascending thresholds, and the nodes above that one.

    The cost is infinite if each threshold leaves one side empty.
    """
    bins = values.searchsorted(vector)
    cost, best = _cheapest(rows, degree, bins, np.zeros((values.size + 1, 4)))
    return cost, bins > best
