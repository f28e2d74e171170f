"""A layer of 3×3 filters and rectifiers, by Winograd's minimal filtering.

Each 6×6 patch is spread into 36 values, as if evaluating a polynomial at 0, ±1, ±2
and ∞ both ways. One product with each, gathered again, gives a 4×4 tile of the
output, where the plain sum takes 144.
"""

from typing import Any, NamedTuple

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.simd import load, store
from springcut.core.threads import map_blocks, serial_blas

_LANES = 16
_RUN = (0,) * _LANES
_TILES = 6  # Side by side; their sums fill the registers of an AVX2 processor.
_BLOCK_PIXELS = 8192
_LEAST_SHARED = 2**15  # Fewer outputs are done before another thread could wake.

_POINTS = np.array([0, 1, -1, 2, -2])
_SPREAD_TAPS = np.vstack(
    [np.vander(_POINTS, 3, increasing=True) / np.c_[[4, -6, -6, 24, 24]], [0, 0, 1]]
)
_SPREAD_FILTER = np.kron(_SPREAD_TAPS, _SPREAD_TAPS).astype(np.float32)


@kernel
def _spread(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> tuple[Any, ...]:
    even, odd, far_even, far_odd = e - 4 * c, d - 4 * b, e - c, 2 * (d - b)
    first, last = 4 * a - 5 * c + e, 4 * b - 5 * d + f
    return first, even + odd, even - odd, far_even + far_odd, far_even - far_odd, last


@kernel
def _gather(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> tuple[Any, ...]:
    even, odd, far_even, far_odd = b + c, b - c, d + e, d - e
    first, last = a + even + far_even, odd + 8 * far_odd + f
    return first, odd + 2 * far_odd, even + 4 * far_even, last


@kernel
def _six(array: Floats, row: int, down: int, col: int, across: int) -> tuple[Any, ...]:
    """Load six runs, a step of (down, across) apart."""
    return (
        load(array, row, col, _RUN),
        load(array, row + down, col + across, _RUN),
        load(array, row + 2 * down, col + 2 * across, _RUN),
        load(array, row + 3 * down, col + 3 * across, _RUN),
        load(array, row + 4 * down, col + 4 * across, _RUN),
        load(array, row + 5 * down, col + 5 * across, _RUN),
    )


@kernel
def _spread_down(rows: Floats, depth: int, strip: Floats) -> None:
    """Spread six rows into the strip, after its first pixel of zeros."""
    for col in range(0, rows.shape[1], _LANES):
        for i, run in enumerate(_spread(*_six(rows, 0, 1, col, 0))):
            store(strip, i, depth + col, run)


@kernel
def _spread_across(strip: Floats, left: int, depth: int, spread: Floats) -> None:
    # A run may spill into the next tile's place, which is written later.
    for i in range(6):
        for tile in range(_TILES):
            for k in range(0, depth, _LANES):
                runs = _six(strip, i, 0, (left + 4 * tile) * depth + k, depth)
                for j, run in enumerate(_spread(*runs)):
                    store(spread, 6 * i + j, tile * depth + k, run)


@kernel
def _multiply(spread: Floats, filters: Floats, depth: int, products: Floats) -> None:
    """Sum over the channels, at each of the 36 points of each tile."""
    for point in range(36):
        a = b = c = d = e = f = 0 * load(filters, point, 0, _RUN)
        values = spread[point]
        for k in range(depth):
            taps = load(filters, point, k * _LANES, _RUN)
            a += values[np.uint64(k)] * taps
            b += values[np.uint64(k + depth)] * taps
            c += values[np.uint64(k + 2 * depth)] * taps
            d += values[np.uint64(k + 3 * depth)] * taps
            e += values[np.uint64(k + 4 * depth)] * taps
            f += values[np.uint64(k + 5 * depth)] * taps
        for tile, run in enumerate((a, b, c, d, e, f)):
            store(products, point, tile * _LANES, run)


@kernel
def _gather_tiles(products: Floats, first: int, depth: int, out: Floats) -> None:
    """Write a run of each pixel's channels; the top left one starts at `first`."""
    for tile in range(_TILES):
        at = tile * _LANES
        for i in range(6):
            for j, run in enumerate(_gather(*_six(products, 6 * i, 1, at, 0))):
                store(products, 6 * i + j, at, run)
        for j in range(4):
            for i, run in enumerate(_gather(*_six(products, j, 6, at, 0))):
                store(out, i, first + (4 * tile + j) * depth, run)


@kernel
def _rectify(sums: Floats, bias: Floats, carried: Floats, out: Floats) -> None:
    if len(carried):
        for k in range(len(out)):
            out[k] = max(sums[k] + bias[k] + carried[k], np.float32(0))
    else:
        for k in range(len(out)):
            out[k] = max(sums[k] + bias[k], np.float32(0))


@kernel
def _filter_rows(
    source: Floats,
    filters: Floats,
    bias: Floats,
    residual: bool,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    """Filter four rows at a time. `source` and `out` are (H, W × channels)."""
    depth, n_out = filters.shape[2] // _LANES, len(filters) * _LANES
    width = source.shape[1] // depth
    room = width + 4 * _TILES + _LANES
    strip = np.zeros((6, room * depth), np.float32)
    spread = np.empty((36, _TILES * depth + _LANES), np.float32)
    products = np.empty((36, _TILES * _LANES), np.float32)
    sums = np.empty((4, room * n_out), np.float32)
    for top in range(start, stop, 4):
        rows = source[max(top - 1, 0) : top + 5]
        if len(rows) < 6:
            framed = np.zeros((6, source.shape[1]), np.float32)
            for row in range(len(rows)):
                for col in range(source.shape[1]):
                    framed[row + (top == 0), col] = rows[row, col]
            rows = framed
        _spread_down(rows, depth, strip)
        for left in range(0, width, 4 * _TILES):
            _spread_across(strip, left, depth, spread)
            for group in range(len(filters)):
                _multiply(spread, filters[group], depth, products)
                _gather_tiles(products, left * n_out + group * _LANES, n_out, sums)
        for row in range(top, min(top + 4, stop)):
            carried = source[row] if residual else source[row, :0]
            _rectify(sums[row - top], bias, carried, out[row])


class Layer(NamedTuple):
    """A 3×3 convolution with its rectifier; the filters are already spread."""

    filters: Floats
    bias: Floats

    @classmethod
    def of(cls, filters: Floats, bias: Floats) -> "Layer":
        """Prepare filters of shape (3·3·C, K), where K is a multiple of 16."""
        groups = filters.reshape(9, len(filters) // 9, -1, _LANES).transpose(2, 0, 1, 3)
        with serial_blas:
            return cls(_SPREAD_FILTER @ groups.reshape(len(groups), 9, -1), bias)

    def __call__(self, maps: Floats, residual: bool = False) -> Floats:
        """Return max(0, maps ⋆ filters + bias), with zeros beyond the maps' edges.

        `maps` are float32 of shape (H, W, C), where W·C is a multiple of 16. If
        `residual`, they are added before rectifying.
        """
        height, width, _ = maps.shape
        source, bias = maps.reshape(height, -1), np.tile(self.bias, width)
        out = np.empty((height, len(bias)), np.float32)

        def fill(start: int, stop: int) -> None:
            _filter_rows(source, self.filters, bias, residual, start, stop, out)

        n_rows = 4 * max(1, min(_BLOCK_PIXELS // width, height // 2 + 3) // 4)
        map_blocks(fill, height, n_rows if out.size > _LEAST_SHARED else height)
        return out.reshape(height, width, -1)
