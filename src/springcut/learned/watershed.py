"""The watershed: superpixels whose borders follow every ridge of a boundary map."""

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import Shape, whole
from springcut.core.jit import kernel

# A Gaussian of 0.8 pixels leaves about 2,000 basins in a photograph of 321×481.
_CENTRE, _NEAR, _FAR = np.array([0.4991, 0.2285, 0.02193], np.float32)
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
    # Faint dimples part a plain into even cells, where it would drain into one.
    relief = _smoothed(boundary) + _dimples(boundary.shape)
    relief = np.pad(np.where(valid, relief, np.inf), 1, constant_values=np.inf)
    basin, path = np.zeros(relief.shape, np.int32), np.empty(relief.size, np.int32)
    steps = np.array(basin.strides) // basin.itemsize
    _drain(relief.ravel(), np.append(-steps, steps[::-1]), basin.ravel(), path)
    return basin[(slice(1, -1),) * basin.ndim].copy()


def _smoothed(values: Floats) -> Floats:
    """Filter as `ndimage.gaussian_filter` does, in a quarter of its time."""
    padded = np.pad(values.astype(np.float32, order="C", copy=False), 2, "symmetric")
    flat = padded.ravel()
    for step in np.array(padded.strides) // padded.itemsize:
        a, b, c, d, e = (flat[k * step : len(flat) - (4 - k) * step] for k in range(5))
        c[:] = (a + e) * _FAR + (b + d) * _NEAR + c * _CENTRE
    return padded[(slice(2, -2),) * values.ndim]


def _dimples(shape: Shape) -> Floats:
    """Return bowls with slanting rims: level ones would look like tiles' seams."""
    *depth, rows, cols = np.indices([_DIMPLE_PERIOD] * len(shape)) / _DIMPLE_PERIOD
    slants = rows + cols, rows - cols, *(planes + rows for planes in depth)
    bowls = _DIMPLE_DEPTH * np.square(np.array(slants) % 1 - 0.5).sum(axis=0)
    repeats = [side // _DIMPLE_PERIOD + 1 for side in shape]
    return np.tile(bowls.astype(np.float32), repeats)[whole(shape)]
