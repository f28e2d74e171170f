"""Giving the small pieces of a labelling to their neighbours."""

import numpy as np

from springcut.core.arrays import Array, Bools, Ints
from springcut.regions.labels import connected_regions, touching_pairs


def without_specks(labels: Ints, min_size: int, keep: Ints | None = None) -> Ints:
    """Give each piece of under `min_size` pixels to the neighbour it touches most.

    Pieces that hold one of the flat indices in `keep` stay, and so does the largest
    piece on each island of the mask.
    """
    if min_size == 1:
        return labels
    parts, islands = connected_regions(labels), connected_regions(labels.clip(0, 1))
    area = np.bincount(parts.ravel())
    label, island = np.zeros((2, len(area)), labels.dtype)
    label[parts], island[parts] = labels, islands
    small = area < min_size
    by_size = np.argsort(-area, kind="stable")
    small[by_size[np.unique(island[by_size], return_index=True)[1]]] = False
    if keep is not None:
        small[parts.flat[keep]] = False
    return label[adopt_strays(parts, small)][parts]


def adopt_strays(parts: Ints, stray: Bools) -> Ints:
    """Return each part's owner: itself or, if stray, whoever it touches most."""
    if not stray.any():
        return np.arange(len(stray))
    return adopt_across(*touching_pairs(parts), stray)


def adopt_across(pairs: Ints, length: Array, stray: Bools) -> Ints:
    """Do as `adopt_strays`, given the pairs that touch and their borders' lengths."""
    owner, stray = np.arange(len(stray)), stray.copy()
    pairs = pairs[np.argsort(-length, kind="stable")]
    pairs = np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)
    while len(offers := pairs[stray[pairs[:, 0]] & ~stray[pairs[:, 1]]]):
        adopted, first = np.unique(offers[:, 0], return_index=True)
        owner[adopted], stray[adopted] = owner[offers[first, 1]], False
    return owner
