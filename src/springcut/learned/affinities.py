"""Affinities between superpixels, with Belongie and Malik's area completion."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.regions.graph import RegionGraph

_N_NEIGHBOURS = 36
_N_RAYS = 12
_COLOUR_WEIGHT = 1.6
_FARTHEST = 20  # Squared distance; a weaker weight would underflow when sharpened.


@kernel
def _weigh(points: Floats, near: Ints, weights: Floats) -> None:
    for i in range(len(near)):
        for slot in range(near.shape[1]):
            gap = np.float32(0)
            for k in range(points.shape[1]):
                gap += (points[i, k] - points[near[i, slot], k]) ** 2
            weights[i, slot] = np.exp(-np.minimum(gap, _FARTHEST))


@kernel
def _complete(centres: Floats, near: Ints, weights: Floats) -> None:
    """Raise each link to the best one behind it on its ray; `near` is nearest first."""
    best = np.empty(_N_RAYS, np.float32)
    for i in range(len(near)):
        best[:] = 0
        for slot in range(near.shape[1] - 1, -1, -1):
            j = near[i, slot]
            angle = np.arctan2(
                centres[j, -2] - centres[i, -2], centres[j, -1] - centres[i, -1]
            )
            ray = int((angle / (2 * np.pi) + 1) * _N_RAYS + 0.5) % _N_RAYS
            weights[i, slot] = best[ray] = max(best[ray], weights[i, slot])


def region_affinities(graph: RegionGraph, *, complete: bool = True) -> sparse.csr_array:
    """Return the affinity of each region to its nearest, made symmetric by maximum.

    A region's point descriptor is the mean over its pixels. With area completion, if
    it is like one farther off, the regions on the ray between become as like it, so
    that the gaps in a coarse texture join its spots.
    """
    size, centres = len(graph.area), graph.mean("position")
    points = graph.mean("descriptor"), graph.mean("colour") * _COLOUR_WEIGHT
    count = min(_N_NEIGHBOURS, size - 1)
    near = KDTree(centres).query(centres, np.arange(2, count + 2))[1].astype(np.int32)
    weights = np.empty(near.shape, np.float32)
    _weigh(np.hstack([each.reshape(size, -1) for each in points]), near, weights)
    if complete:
        _complete(centres, near, weights)
    starts = np.arange(size + 1, dtype=np.int32) * count
    links = sparse.csr_array((weights.ravel(), near.ravel(), starts), (size, size))
    return links.maximum(links.T)
