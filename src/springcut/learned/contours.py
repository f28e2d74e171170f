"""A soft boundary map from a tree of regions and the evidence at each pixel."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Floats
from springcut.regions.hierarchy import Hierarchy

_SOFTENING = 0.6
_SOFTENED_PEAK = 0.7  # The height that softening leaves to a line one pixel wide.


def soft_contours(tree: Hierarchy, chances: Floats) -> Floats:
    """Return the geometric mean of each border's level and the pixels' `chances`.

    The level makes lines thin and closed; the chances let them vary along the way.
    """
    lines = np.zeros(chances.shape, np.float32)
    for leaves, plane in ((tree.leaves, lines), (tree.leaves.T, lines.T)):
        one, other = leaves[:-1], leaves[1:]
        differ = (one != other) & (one > 0) & (other > 0)
        levels = tree.border_levels(np.stack([one[differ], other[differ]], axis=1))
        plane[:-1][differ] = np.maximum(plane[:-1][differ], levels)
    lines = ndimage.gaussian_filter(lines, _SOFTENING) / _SOFTENED_PEAK
    return np.sqrt(lines.clip(0, 1) * chances)
