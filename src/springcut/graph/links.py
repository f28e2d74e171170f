"""Long springs between small regions, with Belongie and Malik's area completion."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.graph.regions import COLOUR, DESCRIPTOR, RegionGraph

_N_NEIGHBOURS = 36
_N_RAYS = 12
_COLOUR_WEIGHT = 1.6


@kernel
def _link(
    points: Floats, centres: Floats, near: Ints, n_rays: int, weights: Floats
) -> None:
    """Weigh each link, farthest first, and raise it to the best one behind it."""
    best = np.empty(n_rays, np.float32)
    for i in range(len(near)):
        best[:] = 0
        for slot in range(near.shape[1] - 1, -1, -1):
            j, gap = near[i, slot], np.float32(0)
            for k in range(points.shape[1]):
                gap += (points[i, k] - points[j, k]) ** 2
            down, right = centres[j, 0] - centres[i, 0], centres[j, 1] - centres[i, 1]
            ray = (
                int((np.arctan2(down, right) / (2 * np.pi) + 1) * n_rays + 0.5) % n_rays
            )
            weights[0, i, slot] = np.exp(-min(gap, 20))
            weights[1, i, slot] = best[ray] = max(best[ray], weights[0, i, slot])


def region_links(graph: RegionGraph) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the likeness of nearby regions, before and after area completion.

    A region's point descriptor is the mean over its pixels. If it is like one
    farther off, the regions on the ray between them become as like it, so that the
    gaps in a coarse texture join its spots. Both matrices are symmetric, by maximum.
    """
    size, centres = len(graph.area), graph.centres
    points = np.dstack([graph.means(DESCRIPTOR), graph.means(COLOUR) * _COLOUR_WEIGHT])
    count = min(_N_NEIGHBOURS, size - 1)
    near = KDTree(centres).query(centres, np.arange(2, count + 2))[1].astype(np.int32)
    weights = np.empty((2, size, count), np.float32)
    _link(
        points.reshape(size, -1), np.ascontiguousarray(centres), near, _N_RAYS, weights
    )
    starts = np.arange(size + 1, dtype=np.int32) * count
    plain, completed = (
        sparse.csr_array((part.ravel(), near.ravel(), starts), (size, size), copy=True)
        for part in weights
    )
    return plain.maximum(plain.T), completed.maximum(completed.T)
