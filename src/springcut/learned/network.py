"""The fitted filter stack: a boundary chance and a point descriptor for each pixel.

It is Belongie and Malik's first stage with learned filters: 3×3 kernels and
rectifiers at five scales, down a pyramid and up again.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import ndimage, special

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.scene import resize
from springcut.core.threads import serial_blas
from springcut.learned.convolution import filter_layer

WIDTHS = (16, 32, 48, 64, 64)  # Filters at each scale, finest first.
DEPTHS = (1, 2, 2, 2, 2)  # Residual layers at each scale on the way down.
N_INPUTS = 5
DESCRIPTOR_SIZE = 12
COARSEST = 2 ** (len(WIDTHS) - 1)
STRIDE = 2 * COARSEST  # A shift by this many pixels only shifts the responses.

_GAIN_WINDOW = 7
_GAIN_FLOOR = 0.02


class Responses(NamedTuple):
    """The stack's output for an image of shape (H, W), or a little more."""

    # The chance of a boundary at each pixel, within two pixels, and at half size
    chances: Floats  # (H, W, 3)
    descriptors: Floats  # (H/2, W/2, DESCRIPTOR_SIZE)
    wide_descriptors: Floats  # (H/4, W/4, DESCRIPTOR_SIZE), of the half-size image


def stack_inputs(opponents: Floats) -> Floats:
    """Add gain-controlled brightness and its gain to three opponent channels."""
    brightness = opponents[..., 0]
    detail = brightness - ndimage.uniform_filter(brightness, _GAIN_WINDOW)
    energy = ndimage.uniform_filter(detail * detail, _GAIN_WINDOW)
    gain = np.sqrt(energy + _GAIN_FLOOR**2)
    return np.dstack([opponents, detail / gain, np.log(gain * 8)])


@kernel
def _average_quads(source: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        upper, lower = source[2 * row], source[2 * row + 1]
        for col in range(out.shape[1]):
            for k in range(out.shape[2]):
                left = upper[2 * col, k] + lower[2 * col, k]
                right = upper[2 * col + 1, k] + lower[2 * col + 1, k]
                out[row, col, k] = (left + right) / np.float32(4)


@kernel
def _add_doubled(source: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            coarse, fine = source[row // 2, col // 2], out[row, col]
            for k in range(len(fine)):
                fine[k] += coarse[k]


def stack_responses(opponents: Floats, weights: Mapping[str, Floats]) -> Responses:
    """Run the stack on opponent channels of shape (H, W, 3), and at half that size.

    The second look costs a quarter more, and sees textures twice as coarse.
    """
    height, width = opponents.shape[:2]
    even = np.pad(opponents, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    shape = even.shape[0], even.shape[1]
    half = [resize(even[..., k], (shape[0] // 2, shape[1] // 2)) for k in range(3)]
    chances, descriptors = run_stack(opponents, weights)
    wide, wide_descriptors = run_stack(np.dstack(half), weights)
    wide = resize(wide[..., 0], shape, PIL.Image.Resampling.BILINEAR)
    chances = np.dstack([chances, wide[:height, :width]])
    return Responses(chances, descriptors, wide_descriptors)


def run_stack(
    opponents: Floats, weights: Mapping[str, Floats]
) -> tuple[Floats, Floats]:
    """Return the chances and the descriptors of one pass."""
    height, width = opponents.shape[:2]
    spare = (0, -height % COARSEST), (0, -width % COARSEST), (0, 0)
    maps, pyramid = np.pad(stack_inputs(opponents), spare, "symmetric"), []

    def layer(maps: Floats, name: str, residual: bool = False) -> Floats:
        return filter_layer(maps, weights[name], weights[f"{name}_bias"], residual)

    with serial_blas:
        for scale, depth in enumerate(DEPTHS):
            maps = layer(_halve(maps) if scale else maps, f"down{scale}")
            for step in range(depth):
                maps = layer(maps, f"down{scale}_{step}", residual=True)
            pyramid.append(maps)
        for scale in reversed(range(len(DEPTHS) - 1)):
            _add_doubled(maps @ weights[f"lift{scale}"], pyramid[scale])
            maps = layer(pyramid.pop(scale), f"up{scale}", residual=True)
            if scale == 1:
                descriptors = maps @ weights["descriptor"]
        logits = maps @ weights["boundary"] + weights["boundary_bias"]
    return special.expit(logits[:height, :width]), descriptors


def _halve(source: Floats) -> Floats:
    height, width, depth = source.shape
    out = np.empty((height // 2, width // 2, depth), np.float32)
    _average_quads(source, out)
    return out
