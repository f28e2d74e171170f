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
from springcut.core.threads import map_blocks, serial_blas

WIDTHS = (16, 32, 48, 64, 64)  # Filters at each scale, finest first.
DEPTHS = (1, 2, 2, 2, 2)  # Residual layers at each scale on the way down.
N_INPUTS = 5
DESCRIPTOR_SIZE = 12
_COARSEST = 2 ** (len(WIDTHS) - 1)
STRIDE = 2 * _COARSEST  # A shift by this many pixels only shifts the responses.

_GAIN_WINDOW = 7
_GAIN_FLOOR = 0.02
_BLOCK_PIXELS = 4096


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
def _convolve_rows(
    source: Floats, weights: Floats, start: int, stop: int, window: Floats, out: Floats
) -> None:
    """Gather each pixel's 3×3 neighbourhood into a row of `window`, and multiply."""
    width, depth = len(window), source.shape[2]
    span = np.uint64(3 * depth)
    for row in range(start, stop):
        for tap in range(3):
            line = source[row + tap].reshape(-1)
            for col in range(width):
                first, to = np.uint64(col * depth), np.uint64(tap) * span
                for k in range(span):
                    window[col, to + k] = line[first + k]
        np.dot(window, weights, out[row + 1, 1:-1])


@kernel
def _rectify_rows(
    out: Floats, bias: Floats, carried: Floats, carries: bool, start: int, stop: int
) -> None:
    depth = out.shape[2]
    for row in range(start + 1, stop + 1):
        line, extra = out[row].reshape(-1)[depth:], carried[row].reshape(-1)[depth:]
        if carries:
            for k in range(len(bias)):
                line[k] = max(line[k] + bias[k] + extra[k], np.float32(0))
        else:
            for k in range(len(bias)):
                line[k] = max(line[k] + bias[k], np.float32(0))


@kernel
def _average_quads(source: Floats, out: Floats) -> None:
    for row in range(1, out.shape[0] - 1):
        upper, lower = source[2 * row - 1], source[2 * row]
        for col in range(1, out.shape[1] - 1):
            for k in range(out.shape[2]):
                left = upper[2 * col - 1, k] + lower[2 * col - 1, k]
                out[row, col, k] = (left + upper[2 * col, k] + lower[2 * col, k]) / 4


@kernel
def _add_doubled(source: Floats, out: Floats) -> None:
    for row in range(1, out.shape[0] - 1):
        for col in range(1, out.shape[1] - 1):
            coarse, fine = source[(row + 1) // 2, (col + 1) // 2], out[row, col]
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
    spare = (0, -height % _COARSEST), (0, -width % _COARSEST), (0, 0)
    # Every map below keeps a frame of zeros, one pixel wide, for the kernels to read.
    maps = np.pad(stack_inputs(opponents), spare, "symmetric")
    maps = np.pad(maps, ((1, 1), (1, 1), (0, 0)))
    pyramid = []
    with serial_blas:
        for scale, depth in enumerate(DEPTHS):
            maps = _layer(_halve(maps) if scale else maps, weights, f"down{scale}")
            for step in range(depth):
                maps = _layer(maps, weights, f"down{scale}_{step}", residual=True)
            pyramid.append(maps)
        for scale in reversed(range(len(DEPTHS) - 1)):
            _add_doubled(maps @ weights[f"lift{scale}"], pyramid[scale])
            maps = _layer(pyramid[scale], weights, f"up{scale}", residual=True)
            if scale == 1:
                descriptors = maps[1:, 1:] @ weights["descriptor"]
        logits = maps[1:, 1:] @ weights["boundary"] + weights["boundary_bias"]
    return special.expit(logits[:height, :width]), descriptors


def _layer(
    source: Floats, weights: Mapping[str, Floats], name: str, residual: bool = False
) -> Floats:
    filters = weights[name]
    height, width = source.shape[0] - 2, source.shape[1] - 2
    bias = np.tile(weights[f"{name}_bias"], width)
    out = np.zeros((height + 2, width + 2, filters.shape[1]), np.float32)

    def fill(start: int, stop: int) -> None:
        window = np.empty((width, len(filters)), np.float32)
        _convolve_rows(source, filters, start, stop, window, out)
        _rectify_rows(out, bias, source, residual, start, stop)

    map_blocks(fill, height, max(1, min(_BLOCK_PIXELS // width, height // 2)))
    return out


def _halve(source: Floats) -> Floats:
    height, width, depth = source.shape
    out = np.zeros((height // 2 + 1, width // 2 + 1, depth), np.float32)
    _average_quads(source, out)
    return out
