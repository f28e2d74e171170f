"""A soft boundary map from a tree of regions and the evidence at each pixel."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Floats, Ints
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import cracks

_SOFTENING = 0.6
_SOFTENED_PEAK = 0.7  # The height that softening leaves to a line one pixel wide.
CONTOUR_REACH = 3  # Pixels beyond a window that its contours depend on.


def soft_contours(tree: Hierarchy, leaves: Ints, roots: Floats) -> Floats:
    """Return the geometric mean of each border's level and the boundary probability.

    The level makes lines thin and closed; the probability, given as its `roots`, lets
    them vary along the way. The edge of a ground is a border too.
    """
    lines = np.zeros(leaves.shape, np.float32)
    pixels = cracks(leaves + tree.has_ground)
    levels = tree.border_levels(leaves.take(pixels.T))
    np.maximum.at(lines.ravel(), pixels[0], levels.astype(np.float32))
    lines = ndimage.gaussian_filter(lines, _SOFTENING) / _SOFTENED_PEAK
    return np.sqrt(lines.clip(0, 1)) * roots
