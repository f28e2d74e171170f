"""Resizing an image or a volume, or any box of one, without aliasing."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.jit import kernel


class Filter(NamedTuple):
    """A pixel's weight at each distance, which is 0 from `reach` on."""

    weight: Callable[[Floats], Floats]
    reach: float


LANCZOS = Filter(lambda x: np.sinc(x) * np.sinc(x / 3), 3)
LINEAR = Filter(lambda x: 1 - x, 1)
BOX = Filter(np.ones_like, 0.501)


@kernel
def _mix_layers(source: Floats, starts: Ints, weights: Floats, out: Floats) -> None:
    """Filter along the middle axis of three."""
    for outer in range(len(out)):
        for index in range(len(starts)):
            layers, total = source[outer, starts[index] :], out[outer, index]
            if len(total) < 8:  # Too short to vectorise across.
                for k in range(len(total)):
                    value = np.float32(0)
                    for tap in range(weights.shape[1]):
                        value += weights[index, tap] * layers[np.uint64(tap), k]
                    total[k] = value
                continue
            total[:] = 0
            for tap in range(weights.shape[1]):
                weight, layer = weights[index, tap], layers[tap]
                for k in range(len(total)):
                    total[k] += weight * layer[k]


def resample(
    values: Array,
    shape: Sequence[int],
    method: Filter = LANCZOS,
    box: Sequence[tuple[float, float]] | None = None,
) -> Floats:
    """Return float32 values whose leading axes have `shape`.

    `box` gives the start and stop, along each of these axes, of the part to show.
    """
    values = np.require(values, np.float32, ["C", "W"])
    for axis, length in enumerate(shape):
        before, present = values.shape[:axis], values.shape[axis]
        start, stop = box[axis] if box else (0, present)
        if (start, stop) == (0, present) and length == present:
            continue
        out = np.empty((*before, length, *values.shape[axis + 1 :]), np.float32)
        _mix_layers(
            values.reshape(prod(before), present, -1),
            *_taps(present, start, stop, length, method),
            out.reshape(prod(before), length, -1),
        )
        values = out
    return values


@lru_cache(64)  # The planes of a volume all need the same.
def _taps(
    length: int, start: float, stop: float, count: int, method: Filter
) -> tuple[Ints, Floats]:
    """Return the first pixel that counts for each new one, and the weights."""
    edges = np.linspace(start, stop, count + 1)
    centres, scale = (edges[:-1] + edges[1:] - 1) / 2, max(edges[1] - edges[0], 1)
    n_taps = min(int(2 * method.reach * scale) + 1, length)
    starts = np.ceil(centres - method.reach * scale).clip(0, length - n_taps)
    distances = abs(starts[:, None] + np.arange(n_taps) - centres[:, None]) / scale
    weights = np.where(distances < method.reach, method.weight(distances), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return starts.astype(np.int64), weights.astype(np.float32)
