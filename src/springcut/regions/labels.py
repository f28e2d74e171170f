"""Label images and volumes: their connected regions, and where regions touch."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from springcut.core.arrays import Array, Ints
from springcut.core.jit import kernel
from springcut.core.lookup import look_up
from springcut.core.threads import map_blocks


def as_volume(values: Array, n_axes: int) -> Array:
    """Give an image a depth of 1, so that one kernel serves images and volumes."""
    return values if n_axes == 3 else values[None]


@kernel
def _join_runs(
    line: Ints, runs: Ints, other: Ints, other_runs: Ints, parent: Ints
) -> None:
    """Join the runs of equal labels in two lines that lie side by side."""
    one = two = 0
    for col in range(len(line)):
        if line[col] != other[col] or line[col] == 0:
            continue
        if runs[col] != one or other_runs[col] != two:
            a, b = one, two = runs[col], other_runs[col]
            while parent[a] != a:
                parent[a] = parent[parent[a]]
                a = parent[a]
            while parent[b] != b:
                parent[b] = parent[parent[b]]
                b = parent[b]
            parent[max(a, b)] = min(a, b)


@kernel
def _number_regions(lines: Ints, height: int, parent: Ints, regions: Ints) -> None:
    """Give runs of equal labels an id, join those that touch, and renumber."""
    n_runs = 0
    for row in range(len(lines)):
        line, runs, last = lines[row], regions[row], 0
        for col in range(len(line)):
            if line[col] != 0:
                if line[col] != last:
                    n_runs += 1
                    parent[n_runs] = n_runs
                runs[col] = n_runs
            last = line[col]
        if row % height:
            _join_runs(line, runs, lines[row - 1], regions[row - 1], parent)
        if row >= height:
            _join_runs(line, runs, lines[row - height], regions[row - height], parent)
    count = parent[0] = 0
    for run in range(1, n_runs + 1):
        if parent[run] == run:
            count += 1
            parent[run] = count
        else:
            parent[run] = parent[parent[run]]
    for row in range(len(lines)):
        for col in range(lines.shape[1]):
            regions[row, col] = parent[np.uint32(regions[row, col])]


def connected_regions(labels: Ints) -> Ints:
    """Number each label's parts, connected by faces, from 1 in C order; 0 stays."""
    lines = np.require(labels, np.int32, ["C", "W"]).reshape(-1, labels.shape[-1])
    regions, parent = np.zeros_like(lines), np.empty(labels.size + 1, np.int32)
    _number_regions(lines, labels.shape[-2], parent, regions)
    return regions.reshape(labels.shape)


def relabelled(labels: Ints, table: Ints) -> Ints:
    """Return `table[labels]` as int32, without NumPy's copy of the labels as int64.

    The table must have an entry for every label.
    """
    labels, table = (np.require(x, np.int32, ["C", "W"]) for x in (labels, table))
    out = np.empty_like(labels)
    old, new = labels.ravel(), out.ravel()
    map_blocks(lambda a, b: look_up(table, old[a:b], new[a:b]), len(old), 2**20)
    return out


def cracks(labels: Ints) -> Ints:
    """Return the (2, M) flat indices of adjacent pixels in different regions.

    Label 0 is no region. This is the one scan for adjacent labels.
    """
    flat, found = labels.ravel(), []
    for axis in reversed(range(labels.ndim)):
        step, differ = labels[(0,) * (axis + 1)].size, np.zeros(labels.shape, bool)
        np.not_equal(flat[:-step], flat[step:], out=differ.ravel()[:-step])
        np.moveaxis(differ, axis, 0)[-1] = False
        found.append(np.flatnonzero(differ) + np.array([[0], [step]]))
    pixels = np.concatenate(found, axis=1)
    return pixels if flat.all() else pixels.compress(flat[pixels].all(axis=0), axis=1)


@kernel
def _number_pairs(ends: Ints, n_regions: int, pairs: Ints, number: Ints) -> int:
    """Sort pairs by two counting sorts, list the distinct ones and count them."""
    order, result = np.arange(len(ends)), np.empty(len(ends), np.int64)
    for by_lower in (False, True):
        starts, keys = np.zeros(n_regions + 1, np.int64), np.empty(len(ends), np.uint32)
        for index in range(len(ends)):
            a, b = ends[index, 0], ends[index, 1]
            keys[index] = min(a, b) if by_lower else max(a, b)
            starts[keys[index] + 1] += 1
        for key in range(n_regions):
            starts[key + 1] += starts[key]
        for item in order:
            result[starts[keys[item]]] = item
            starts[keys[item]] += 1
        order, result = result, order
    count = 0
    for item in order:
        a, b = ends[item, 0], ends[item, 1]
        a, b = min(a, b), max(a, b)
        if a != b and (
            not count or pairs[count - 1, 0] != a or pairs[count - 1, 1] != b
        ):
            pairs[count, 0], pairs[count, 1] = a, b
            count += 1
        number[item] = count - 1 if a != b else -1
    return count


def distinct_pairs(ends: Ints, n_regions: int) -> tuple[Ints, Ints]:
    """Return the sorted, distinct pairs among (M, 2) `ends`, the lower number first.

    Also returns the place of each of `ends` among them: -1 if its two are equal.
    """
    ends = np.require(ends, np.int32, ["C", "W"])
    pairs, number = np.empty_like(ends), np.empty(len(ends), np.int32)
    return pairs[: _number_pairs(ends, int(n_regions), pairs, number)].copy(), number


def touching_pairs(labels: Ints) -> tuple[Ints, Ints]:
    """Return the sorted (E, 2) pairs of non-zero labels that touch, and how much."""
    ends = labels.take(cracks(labels).T)
    pairs, number = distinct_pairs(ends, int(ends.max(initial=0)) + 1)
    return pairs, np.bincount(number, minlength=len(pairs))


def linked_groups(n_nodes: int, links: Ints) -> Ints:
    """Return each node's group under (E, 2) links, numbered by their first nodes."""
    graph = sparse.coo_array(
        (np.ones(len(links), bool), tuple(links.T)), shape=(n_nodes, n_nodes)
    )
    return connected_components(graph, directed=False)[1]
