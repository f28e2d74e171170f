"""The U-Net: probabilities, such as a boundary's, and descriptors for each pixel."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.resampling import LINEAR, resample
from springcut.core.threads import map_blocks, serial_blas
from springcut.learned.model import Model

N_INPUTS = 5
DESCRIPTOR_SCALES = {"descriptor": 1, "context": 3}  # Of heads that a model may have
_PADDING = 16  # The first convolution takes rows of a multiple of this many pixels.
_BLOCK_PIXELS = 2**15
_GAIN_FLOOR = 0.02  # About one grey level in 200: fainter detail is not amplified.


class Maps(NamedTuple):
    """The network's output for a view of an image or a volume.

    `probabilities` has the view's sides and a last axis of outputs, of which the
    first is high on boundaries. A descriptor's cells cover 2, 4 or more pixels.
    """

    probabilities: Floats
    descriptors: dict[str, Floats]


def _by_rows(work: Callable[[slice], None], shape: tuple[int, ...]) -> None:
    """Work on an even number of rows at a time, few enough to stay in the cache."""
    n_rows = 2 * max(_BLOCK_PIXELS // shape[1] // 2, 4)
    map_blocks(lambda start, stop: work(slice(start, stop)), shape[0], n_rows)


def _window_means(values: Floats) -> Floats:
    """Return the mean of every 7×7 window that fits."""
    for _ in range(2):
        twos = values[:-1] + values[1:]
        values = (twos[:-5] + twos[2:-3] + twos[4:-1] + values[6:]).T
    return values / np.float32(49)


def network_inputs(view: Floats) -> Floats:
    """Add gain-controlled brightness and its gain to three opponent channels."""
    framed = np.pad(view[..., 0], 6, "symmetric")
    inputs = np.empty((*view.shape[:2], N_INPUTS), np.float32)

    def fill(rows: slice) -> None:
        brightness = framed[rows.start : rows.stop + 12]
        detail = brightness[3:-3, 3:-3] - _window_means(brightness)
        gain = np.sqrt(_window_means(detail * detail) + _GAIN_FLOOR**2)
        added = detail[3:-3, 3:-3] / gain, np.log(gain * 8)
        for channel, plane in enumerate([*np.moveaxis(view[rows], 2, 0), *added]):
            inputs[rows, :, channel] = plane

    _by_rows(fill, view.shape)
    return inputs


@kernel
def _average_quads(source: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        upper, lower = source[2 * row], source[min(2 * row + 1, len(source) - 1)]
        for col in range(out.shape[1]):
            odd = min(2 * col + 1, len(upper) - 1)
            for k in range(out.shape[2]):
                left = upper[2 * col, k] + lower[2 * col, k]
                right = upper[odd, k] + lower[odd, k]
                out[row, col, k] = (left + right) / np.float32(4)


@kernel
def _add_doubled(source: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            coarse, fine = source[row // 2, col // 2], out[row, col]
            for k in range(len(fine)):
                fine[k] += coarse[k]


def run_network(model: Model, view: Floats) -> Maps:
    """Return all that a model needs of a view of shape (H, W, 3).

    For the cue "wide", that includes a second pass at half size. It costs a quarter
    more, and sees textures twice as coarse.
    """
    maps = single_pass(model, view)
    if "wide" not in model.cues:
        return maps
    height, width = view.shape[:2]
    even = np.pad(view, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    half = single_pass(model, resample(even, [side // 2 for side in even.shape[:2]]))
    wide = resample(half.probabilities[..., 0], even.shape[:2], LINEAR)
    return Maps(
        np.dstack([maps.probabilities, wide[:height, :width]]),
        {**maps.descriptors, "wide": half.descriptors["descriptor"]},
    )


def single_pass(model: Model, view: Floats) -> Maps:
    """Return the outputs of the U-Net's heads."""
    (height, width), weights = view.shape[:2], model.weights
    maps = unet_maps(model, view)
    descriptors: dict[str, Floats] = {}
    bias = np.tile(weights["boundary_bias"], (width, 1))
    probabilities = np.empty((height, *bias.shape), np.float32)

    def fill(rows: slice) -> None:
        logits = maps[0][rows, :width] @ weights["boundary"] + bias
        probabilities[rows] = 1 / (1 + np.exp(np.minimum(-logits, 80)))

    with serial_blas:
        _by_rows(fill, probabilities.shape)
        for name, scale in DESCRIPTOR_SCALES.items():
            if name in weights:
                inside = maps[scale][: -(-height >> scale), : -(-width >> scale)]
                descriptors[name] = inside @ weights[name]
    return Maps(probabilities, descriptors)


def unet_maps(model: Model, view: Floats) -> list[Floats]:
    """Return the last feature maps of each scale, finest first.

    They cover the view, and up to 15 more pixels at its far ends, in whole cells.
    """
    spare = [(0, -side % _PADDING) for side in view.shape[:2]]
    maps, pyramid = np.pad(network_inputs(view), [*spare, (0, 0)], "symmetric"), []
    for scale, depth in enumerate(model.depths):
        maps = model.layers[f"down{scale}"](_halve(maps) if scale else maps)
        for step in range(depth):
            maps = model.layers[f"down{scale}_{step}"](maps, residual=True)
        pyramid.append(maps)
    with serial_blas:
        for scale in reversed(range(len(pyramid) - 1)):
            _lift(maps, model.weights[f"lift{scale}"], pyramid[scale])
            maps = pyramid[scale] = model.layers[f"up{scale}"](pyramid[scale], True)
    return pyramid


def _halve(source: Floats) -> Floats:
    height, width, depth = source.shape
    out = np.empty((-(-height // 2), -(-width // 2), depth), np.float32)

    def fill(rows: slice) -> None:
        _average_quads(source[2 * rows.start :], out[rows])

    _by_rows(fill, out.shape)
    return out


def _lift(coarse: Floats, weights: Floats, fine: Floats) -> None:
    def add(rows: slice) -> None:
        cells = coarse[rows.start // 2 : (rows.stop + 1) // 2]
        _add_doubled(cells @ weights, fine[rows])

    _by_rows(add, fine.shape)
