"""The watershed: superpixels whose borders follow every ridge of a boundary map."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import Shape, whole
from springcut.core.jit import kernel

_SMOOTHING = 0.8  # Leaves about 2,000 basins in a photograph of 321×481.
_DIMPLE_PERIOD = 16  # Divides the steps between tiles, so that they agree.
_DIMPLE_DEPTH = 2e-3  # Fainter than any boundary.


@kernel
def _drain(relief: Floats, steps: Ints, basin: Ints, path: Ints) -> None:
    """Follow each pixel's steepest way down, in a relief walled with infinity."""
    n_basins = 0
    for source in range(len(relief)):
        if basin[source] or np.isinf(relief[source]):
            continue
        here, length = source, 0
        while basin[here] == 0:
            path[length] = lowest = here
            length += 1
            for step in steps:
                if relief[here + step] < relief[lowest]:
                    lowest = here + step
            if lowest == here:
                n_basins += 1
                basin[here] = n_basins
            here = lowest
        for index in range(length):
            basin[path[index]] = basin[here]


def watershed(boundary: Floats, valid: Bools) -> Ints:
    """Return the connected basins of a map in [0, 1], from 1; 0 where not valid."""
    relief = ndimage.gaussian_filter(boundary, _SMOOTHING, truncate=2.5)
    # Faint dimples part a plain into even cells, where it would drain into one.
    relief += _dimples(relief.shape)
    relief = np.pad(np.where(valid, relief, np.inf), 1, constant_values=np.inf)
    basin, path = np.zeros(relief.shape, np.int32), np.empty(relief.size, np.int32)
    steps = np.array(basin.strides) // basin.itemsize
    _drain(relief.ravel(), np.append(-steps, steps[::-1]), basin.ravel(), path)
    return basin[(slice(1, -1),) * basin.ndim].copy()


def _dimples(shape: Shape) -> Floats:
    """Return bowls with slanting rims: level ones would look like tiles' seams."""
    *depth, rows, cols = np.indices([_DIMPLE_PERIOD] * len(shape)) / _DIMPLE_PERIOD
    slants = rows + cols, rows - cols, *(planes + rows for planes in depth)
    bowls = _DIMPLE_DEPTH * np.square(np.array(slants) % 1 - 0.5).sum(axis=0)
    repeats = [side // _DIMPLE_PERIOD + 1 for side in shape]
    return np.tile(bowls.astype(np.float32), repeats)[whole(shape)]
