"""How textured the surroundings of each pixel are."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Floats
from springcut.core.scene import Scene
from springcut.features.windows import window_mean

# These were chosen on BSDS500 train and on generated mosaics.
_EDGE_STEP = 0.03  # A change between neighbours that counts as an edge.
_HIGH_DEVIATION = 0.04  # Colours that vary by this much may be a texture.
_LEAST_WINDOW = 13  # The side of a point filter.
_EDGE_WIDTH = 6  # The widest blur of an edge that is still no texture.


def texture_amount(scene: Scene, grain: int = 1) -> Floats:
    """Return the report's α, (H, W) from 0 (plain) to 1 (textured).

    It is the product of the density of edges and the variance of colour around a
    pixel, each capped at 1. A lone edge raises both, but only in a band as wide as
    the window, so such bands are eroded. The window is two thirds of `grain`, the
    side of the coarsest texture's sample, and at least 13 pixels.
    """
    window = max(_LEAST_WINDOW, grain * 2 // 3 | 1)
    values, n_bands = scene.values, scene.values.shape[2]

    def mean_square(vectors: Floats) -> Floats:
        return np.einsum("rcb,rcb->rc", vectors, vectors) / n_bands

    down, along = (np.diff(values, axis=n, prepend=values.take([0], n)) for n in (0, 1))
    edges = mean_square(down) + mean_square(along) > _EDGE_STEP**2
    planes = np.dstack([edges, mean_square(values), values])
    means = window_mean(planes, window, scene.valid)
    density = means[..., 0] * window  # One edge through the window gives 1.
    variance = (means[..., 1] - mean_square(means[..., 2:])) / _HIGH_DEVIATION**2
    amount = np.where(scene.valid, density.clip(0, 1) * variance.clip(0, 1), 1)
    cores = ndimage.minimum_filter(amount, window + _EDGE_WIDTH) * scene.valid
    return ndimage.maximum_filter(cores, _EDGE_WIDTH + 3) * scene.valid
