"""Any graph to a given number of clusters."""

from typing import Any, Literal

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.threads import serial_blas
from springcut.cuts.kway import cluster_embedding, in_order_of_appearance
from springcut.cuts.ncut import best_threshold
from springcut.cuts.recursive import Part
from springcut.spectral.fiedler import fiedler_vector
from springcut.spectral.modes import solve_modes
from springcut.spectral.rows import Rows
from springcut.spectral.subspace import ROUGH
from springcut.spectral.weights import read_weights, row_sums

Strategy = Literal["kway", "recursive"]

# What error is left at this tolerance is too fine-grained to move a cluster's border.
_TOLERANCE = 0.02
# High eigenvalues, as of a broad kernel, lie close together for their size.
_FINE_TOLERANCE = 0.001
_N_THRESHOLDS = 256  # All are tried in one pass over the graph.


def cluster_graph(
    weights: Any, n_clusters: int, strategy: Strategy, n_modes: int, rng: int
) -> Ints:
    """Return each node's cluster from 0, in the order in which they first appear.

    A directed graph is added to its transpose. Self-loops are ignored, or each outlier
    under a kernel would be a cluster. A node with no edges can go anywhere at no cost,
    so it joins the largest cluster, unless that would leave a cluster empty.
    """

    def cut(rows: Rows, degree: Floats) -> Ints:
        if strategy == "recursive":
            return _bisect_repeatedly(rows, n_clusters)
        modes = solve_modes(rows, degree, n_modes, _TOLERANCE)
        if modes.values[-1] > ROUGH:
            modes = solve_modes(rows, degree, n_modes, _FINE_TOLERANCE)
        return cluster_embedding(modes, degree, n_clusters, rng)

    rows = read_weights(weights, check=True, directed=True)
    degree = row_sums(rows, loops=False)
    if degree.all() or np.count_nonzero(degree) < n_clusters:
        return in_order_of_appearance(cut(rows, degree))
    nodes = np.flatnonzero(degree)
    linked = read_weights(rows.to_sparse()[nodes][:, nodes], check=False)
    found = cut(linked, degree[nodes])
    labels = np.full(degree.size, np.bincount(found).argmax())
    labels[nodes] = found
    return in_order_of_appearance(labels)


def _bisect_repeatedly(rows: Rows, n_clusters: int) -> Ints:
    """Split the part with the cheapest cut, until there are enough."""
    parts = sorted(Part.whole(rows).components(), key=lambda part: -part.nodes.size)
    # Components beyond the number of clusters keep the largest one's label, 0.
    parts, labels = parts[:n_clusters], np.zeros(rows.n_rows, np.intp)
    cuts: list[tuple[float, Bools]] = []
    with serial_blas:
        while len(parts) < n_clusters:
            cuts += map(_cheapest_cut, parts[len(cuts) :])
            chosen = int(np.argmin([cost for cost, _ in cuts]))
            parts += _connected_halves(parts.pop(chosen), cuts.pop(chosen)[1])
    for label, part in enumerate(parts):
        labels[part.nodes] = label
    return labels


def _cheapest_cut(part: Part) -> tuple[float, Bools]:
    if part.nodes.size < 2:
        return np.inf, np.zeros(1, bool)
    degree = row_sums(part.rows, loops=False)
    vector = fiedler_vector(part.rows, degree)
    values = np.linspace(vector.min(), vector.max(), _N_THRESHOLDS, endpoint=False)
    return best_threshold(part.rows, degree, vector, values)


def _connected_halves(part: Part, side: Bools) -> list[Part]:
    """Split in exactly two: the smaller components of a side go to the other."""
    while len(found := Part.whole(part.rows).components(side)) > 2:
        found.sort(key=lambda each: each.nodes.size)
        first = side[found[0].nodes[0]]
        same = [each.nodes for each in found if side[each.nodes[0]] == first]
        other = [each.nodes for each in found if side[each.nodes[0]] != first]
        side[np.concatenate(same[:-1] or other[:-1])] ^= True
    return [each._replace(nodes=part.nodes[each.nodes]) for each in found]
