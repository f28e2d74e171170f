"""Label images: their connected regions and which of these touch."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from springcut.core.arrays import Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_items


@kernel
def _number_regions(labels: Ints, parent: Ints, regions: Ints) -> None:
    """Give runs of equal labels an id, join those that touch, and renumber."""
    height, width = labels.shape
    n_runs = 0
    for row in range(height):
        for col in range(width):
            label = labels[row, col]
            if label == 0:
                continue
            continues = col > 0 and labels[row, col - 1] == label
            if not continues:
                n_runs += 1
                parent[n_runs] = n_runs
            regions[row, col] = n_runs
            if row == 0 or labels[row - 1, col] != label:
                continue
            if not continues or labels[row - 1, col - 1] != label:
                a, b = n_runs, regions[row - 1, col]
                while parent[a] != a:
                    parent[a] = parent[parent[a]]
                    a = parent[a]
                while parent[b] != b:
                    parent[b] = parent[parent[b]]
                    b = parent[b]
                parent[max(a, b)] = min(a, b)
    count = parent[0] = 0
    for run in range(1, n_runs + 1):
        if parent[run] == run:
            count += 1
            parent[run] = count
        else:
            parent[run] = parent[parent[run]]
    for row in range(height):
        for col in range(width):
            regions[row, col] = parent[regions[row, col]]


def connected_regions(labels: Ints) -> Ints:
    """Number the 4-connected parts of each label from 1, in reading order; 0 stays."""
    labels = np.require(labels, np.int32, ["C", "W"])
    regions = np.zeros(labels.shape, np.int32)
    _number_regions(labels, np.empty(labels.size + 1, np.int32), regions)
    return regions


def touching_pairs(labels: Ints) -> tuple[Ints, Ints]:
    """Return the sorted (E, 2) pairs of non-zero labels that touch, and how much."""
    base = np.int64(labels.max()) + 1

    def crack_keys(sides: tuple[Ints, Ints]) -> Ints:
        differ = sides[0] != sides[1]
        one, other = sides[0][differ], sides[1][differ]
        return np.minimum(one, other) * base + np.maximum(one, other)

    sides = (labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])
    keys = map_items(crack_keys, sides)
    found, length = np.unique(np.concatenate(keys), return_counts=True)
    unmasked = found >= base
    return np.stack(np.divmod(found[unmasked], base), axis=1), length[unmasked]


def linked_groups(n_nodes: int, links: Ints) -> Ints:
    """Return each node's group under (E, 2) links, numbered by their first nodes."""
    graph = sparse.coo_array(
        (np.ones(len(links), bool), tuple(links.T)), shape=(n_nodes, n_nodes)
    )
    return connected_components(graph, directed=False)[1]
