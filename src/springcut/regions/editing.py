"""Corrections by hand. Each returns the pixels that change, and their new label."""

from itertools import pairwise

import numpy as np

from springcut.core.arrays import Bools, Ints
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import linked_groups


def merge_along(labels: Ints, path: Ints) -> tuple[Bools, int]:
    """Give every region that a (K, ndim) line crosses the label of the first."""
    steps = [
        np.linspace(start, end, abs(end - start).max() + 1)
        for start, end in pairwise(path)
    ]
    crossed = labels[tuple(np.rint(np.vstack([path[:1], *steps])).astype(int).T)]
    crossed = crossed[crossed > 0]
    if len(np.unique(crossed)) < 2:
        raise ValueError("to merge, drag across two or more regions")
    return np.isin(labels, crossed[crossed != crossed[0]]), int(crossed[0])


def split_between(
    labels: Ints, tree: Hierarchy, start: Ints, end: Ints
) -> tuple[Bools, int]:
    """Split a region at the strongest border between two of its pixels.

    If the hierarchy knows of none, the region is cut straight across, half way.
    """
    label = labels[tuple(start)]
    if not label or label != labels[tuple(end)] or (start == end).all():
        raise ValueError("to split a region, drag from one of its parts to another")
    region = labels == label
    ends = tree.leaves[tuple(np.stack([start, end]).T)]
    (merge,) = tree.joining_merges(ends[None])
    if merge >= 0:
        others = tree.merges[np.arange(len(tree.merges)) != merge]
        sides = linked_groups(tree.n_leaves + 1, others)
        region[region] = sides[tree.leaves[region]] == sides[ends[1]]
    else:
        region[region] = (np.argwhere(region) - (start + end) / 2) @ (end - start) > 0
    return region, int(labels.max()) + 1
