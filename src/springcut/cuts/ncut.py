"""The Normalized Cut criterion."""

from typing import Any

import numpy as np
from scipy import sparse

from springcut.core.arrays import Bools, Floats, Ints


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


def bisection_costs(weights: sparse.csr_array, sides: Bools) -> Floats:
    """Return the NCut of each column of (N, T) `sides`; infinite if a side is empty."""
    inside, outside = sides.astype(np.float64), (~sides).astype(np.float64)
    cut = np.einsum("nt,nt->t", weights @ inside, outside)
    degree = weights @ np.ones(len(sides))
    one, other = (np.einsum("n,nt->t", degree, side) for side in (inside, outside))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((one > 0) & (other > 0), cut / one + cut / other, np.inf)
