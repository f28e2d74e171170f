"""Small regions whose borders follow every ridge of a boundary map."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel

_SMOOTHING = 0.8
_DIMPLE_PERIOD = 16
_DIMPLE_DEPTH = 2e-3


@kernel
def _drain(relief: Floats, width: int, basin: Ints, path: Ints) -> None:
    """Follow each pixel's steepest way down, in a relief walled with infinity."""
    n_basins = 0
    for source in range(len(relief)):
        if basin[source] or np.isinf(relief[source]):
            continue
        here, length = source, 0
        while basin[here] == 0:
            path[length] = lowest = here
            length += 1
            for step in (-width, -1, 1, width):
                if relief[here + step] < relief[lowest]:
                    lowest = here + step
            if lowest == here:
                n_basins += 1
                basin[here] = n_basins
            here = lowest
        for index in range(length):
            basin[path[index]] = basin[here]


def drainage_basins(boundary: Floats, valid: Bools) -> Ints:
    """Return the watershed of a map in [0, 1]: 4-connected, from 1, 0 if masked."""
    relief = ndimage.gaussian_filter(boundary, _SMOOTHING, truncate=2.5)
    # Faint dimples part a plain into even cells, where it would drain into one.
    relief += _dimples(*relief.shape)
    relief = np.pad(np.where(valid, relief, np.inf), 1, constant_values=np.inf)
    basin = np.zeros(relief.shape, np.int32)
    _drain(
        relief.ravel(), relief.shape[1], basin.ravel(), np.empty(relief.size, np.int32)
    )
    return basin[1:-1, 1:-1].copy()


def _dimples(height: int, width: int) -> Floats:
    """Return bowls with slanting rims: level ones would look like tiles' seams."""
    rows, cols = np.indices((_DIMPLE_PERIOD, _DIMPLE_PERIOD)) / _DIMPLE_PERIOD
    bowls = np.square((rows + cols) % 1 - 0.5) + np.square((rows - cols) % 1 - 0.5)
    repeats = height // _DIMPLE_PERIOD + 1, width // _DIMPLE_PERIOD + 1
    return np.tile((_DIMPLE_DEPTH * bowls).astype(np.float32), repeats)[:height, :width]
