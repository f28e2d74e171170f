"""Texture too fine for the working size, kept as bands that survive reduction."""

from functools import partial

import numpy as np
import PIL.Image
from scipy import ndimage

from springcut.core.arrays import Floats
from springcut.core.scene import Scene, resize
from springcut.core.threads import map_items

_DIRECTIONS = (0, 1), (1, 1), (1, 0), (1, -1)
_LEAST_FACTOR = 1.2  # A slighter reduction loses nothing worth keeping.
_FAINTEST = 0.025  # Amplitude below which fine texture is a sensor's noise.
_LINE_WIDTH = 5  # Energy along a narrower line of working pixels is an edge.
_DOMINANCE = 3  # Lost texture matters where it is this much stronger than the rest,
_LEAST_SHARE = 0.03  # in this share of the image.
_BLOCK_VALUES = 2**17


def lost_octaves(full_shape: tuple[int, int], shape: tuple[int, int]) -> int:
    """Count the octaves of detail that reduction to `shape` loses."""
    side, count = max(full_shape), 0
    while side >= _LEAST_FACTOR * max(shape):
        side, count = round(side / 2), count + 1
    return count


def fine_amplitudes(
    full: Scene, shape: tuple[int, int], n_octaves: int | None = None
) -> Floats:
    """Return (h, w, n) amplitudes: four directions in each octave lost at `shape`.

    A tile is given the `n_octaves` of its whole image.
    """
    planes: list[Floats] = []
    if n_octaves is None:
        n_octaves = lost_octaves(full.shape, shape)
    for octave in range(n_octaves):
        full = full.reduced(2) if octave else full
        planes += map_items(partial(_amplitude, full.values, shape), _DIRECTIONS)
    return np.dstack(planes) if planes else np.empty((*shape, 0), np.float32)


def hides_texture(small: Scene, amplitudes: Floats) -> bool:
    """Tell whether reduction has wiped out the main texture of part of the image."""
    lost = amplitudes.max(axis=2, initial=0)
    kept = fine_amplitudes(small, small.shape, n_octaves=1).max(axis=2)
    hidden = lost > np.maximum(_DOMINANCE * kept, _FAINTEST)
    return bool(hidden[small.valid].mean() > _LEAST_SHARE)


def fine_bands(amplitudes: Floats) -> Floats:
    """Return the amplitudes on a scale of about [0, 1], to be seen as colours."""
    return np.log1p(amplitudes / _FAINTEST) / 4


def _amplitude(values: Floats, shape: tuple[int, int], step: tuple[int, int]) -> Floats:
    """Return the size of the second difference along `step`, pooled to `shape`."""
    height, width, n_bands = values.shape
    if min(height, width) < 3:
        return np.zeros(shape, np.float32)
    energy = np.empty((height - 2, width - 2), np.float32)
    mean = np.full(n_bands, 1 / n_bands, np.float32)
    n_rows = max(1, _BLOCK_VALUES // values[0].size)
    for start in range(0, len(energy), n_rows):
        rows = values[start : start + n_rows + 2]
        before, here, after = (
            rows[1 + k * step[0] :, 1 + k * step[1] :][: len(rows) - 2, : width - 2]
            for k in (-1, 0, 1)
        )
        bend = before + after
        bend -= here
        bend -= here
        energy[start : start + n_rows] = np.square(bend, out=bend) @ mean
    pooled = resize(energy, shape, PIL.Image.Resampling.BILINEAR)
    return ndimage.grey_opening(np.sqrt(pooled) / 3, _LINE_WIDTH)
