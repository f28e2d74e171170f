"""Texture too fine for the working size, kept as bands that survive reduction."""

from functools import partial
from itertools import product

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.grid import Shape, Window, padded, shape_of, within
from springcut.core.jit import kernel
from springcut.core.morphology import opened
from springcut.core.reduction import MARGIN, Reduction
from springcut.core.resampling import LINEAR, resample
from springcut.core.scene import Scene
from springcut.core.threads import map_items

_LEAST_FACTOR = 1.2  # A slighter reduction loses nothing worth keeping.
_FAINTEST = 0.025  # Amplitude below which fine texture is a sensor's noise.
_LINE_WIDTH = 5  # Energy along a narrower line of working pixels is an edge.
_DOMINANCE = 3  # Lost texture matters where it is this much stronger than the rest,
_LEAST_SHARE = 0.03  # in this share of the image.


def lost_amplitudes(reduction: Reduction, window: Window, full: Scene) -> Floats:
    """Return a window's amplitudes in each direction, at each octave that is lost.

    `full` is the scene that the window needs.
    """
    shrinkage = np.max(np.divide(reduction.full_shape, reduction.shape))
    n_octaves = int(np.log2(shrinkage / _LEAST_FACTOR) + 1)
    if n_octaves < 1:
        return np.empty((*shape_of(window), 0), np.float32)
    outer = padded(window, MARGIN, reduction.shape)
    return _amplitudes(full, shape_of(outer), n_octaves)[within(window, outer)]


def hides_texture(small: Scene, amplitudes: Floats) -> bool:
    """Tell whether reduction has wiped out the main texture of part of the image."""
    lost = amplitudes.max(axis=-1, initial=0)
    kept = _amplitudes(small, small.shape, n_octaves=1).max(axis=-1)
    hidden = lost > np.maximum(_DOMINANCE * kept, _FAINTEST)
    return bool(hidden[small.valid].mean() > _LEAST_SHARE)


def fine_bands(amplitudes: Floats) -> Floats:
    """Return the amplitudes on a scale of about [0, 1], to be seen as colours."""
    return np.log1p(amplitudes / _FAINTEST) / 4


def _amplitudes(full: Scene, shape: Shape, n_octaves: int) -> Floats:
    # Towards each neighbour across a face or an edge, but not its opposite.
    steps = np.array(list(product((0, 1, -1), repeat=len(shape))))
    leading = steps[np.arange(len(steps)), (steps != 0).argmax(axis=1)]
    steps = steps[(leading > 0) & (abs(steps).sum(axis=1) <= 2)]
    planes: list[Floats] = []
    for octave in range(n_octaves):
        full = full.reduced(2) if octave else full
        planes += map_items(partial(_amplitude, full.values, shape), steps)
    return np.stack(planes, axis=-1)


@kernel
def _square_bends(before: Floats, here: Floats, after: Floats, out: Floats) -> None:
    for index in range(len(out)):
        bend = before[index] + after[index] - np.float32(2) * here[index]
        out[index] = bend * bend


def _amplitude(values: Floats, shape: Shape, step: Ints) -> Floats:
    """Return the size of the second difference along `step`, pooled to `shape`."""
    if min(values.shape[:-1]) < 3:
        return np.zeros(shape, np.float32)
    energy, flat = np.empty(values.shape, np.float32), values.ravel()
    reach = int(step @ energy.strides[:-1]) // energy.itemsize
    inner = slice(reach, -reach)
    _square_bends(flat, flat[inner], flat[2 * reach :], energy.ravel()[inner])
    for axis in np.flatnonzero(step):  # The outermost pixels have no such neighbours.
        layers = np.moveaxis(energy, axis, 0)
        layers[0], layers[-1] = layers[1], layers[-2]
    mean = np.full(values.shape[-1], 1 / values.shape[-1], np.float32)
    pooled = resample(energy, shape, LINEAR) @ mean
    return opened(np.sqrt(pooled) / 3, _LINE_WIDTH // 2, _LINE_WIDTH // 2)
