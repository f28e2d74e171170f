"""Arithmetic on blocks: C-ordered (N, width) arrays that hold one vector a column."""

from collections.abc import Sequence

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.simd import VECTOR, load, store
from springcut.core.threads import map_blocks
from springcut.spectral.rows import Rows

Run = tuple[int, ...]

# Kernels are compiled for each length of run, so wide blocks take several runs.
_LONGEST_RUN = 4 * VECTOR
# Rows in a chunk of dense work: few enough to stay in cache.
_CHUNK = 2048
# And in a chunk that is passed over only once.
_LONG_CHUNK = 16384


def block_width(n_vectors: int) -> int:
    """Return the least width that holds `n_vectors` and is a whole number of runs."""
    step = VECTOR * -(-n_vectors // _LONGEST_RUN)
    return -(-n_vectors // step) * step


def run_of(block: Floats) -> Run:
    """Return a tuple whose length tells a kernel how many columns to take at once."""
    n_runs = -(-block.shape[1] // _LONGEST_RUN)
    return (0,) * (block.shape[1] // n_runs)


def empty_block(n_rows: int, width: int, dtype: np.dtype) -> Floats:
    """Return an unfilled block that starts on a cache line."""
    memory = np.empty(n_rows * width + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + n_rows * width].reshape(n_rows, width)


def clear(block: Floats) -> None:
    """Fill with zeros, on the pool: memory is slow to touch for the first time."""
    map_blocks(lambda start, stop: block[start:stop].fill(0), len(block), _LONG_CHUNK)


def widened(block: Floats, factor: float) -> Floats:
    """Return `block * factor` in float64."""
    out = np.empty(block.shape)

    def scale_chunk(start: int, stop: int) -> None:
        np.multiply(block[start:stop], np.float64(factor), out=out[start:stop])

    map_blocks(scale_chunk, len(block), _LONG_CHUNK)
    return out


@kernel
def _apply(
    matrix: Rows, block: Floats, out: Floats, add: bool, run: Run, start: int, stop: int
) -> None:
    indptr, indices, data = matrix
    for column in range(0, block.shape[1], len(run)):
        first = load(block, 0, column, run)
        for i in range(start, stop):
            total = load(out, i, column, run) if add else first - first
            for entry in range(indptr[i], indptr[i + 1]):
                total += data[entry] * load(block, indices[entry], column, run)
            store(out, i, column, total)


def apply(matrix: Rows, block: Floats, out: Floats, *, add: bool = False) -> None:
    """Write `matrix @ block` to `out`, or add it."""
    matrix.map_spans(lambda *span: _apply(matrix, block, out, add, run_of(out), *span))


@kernel
def _copy_scaled(
    block: Floats, scale: Floats, out: Floats, offset: int, run: Run
) -> None:
    for i in range(scale.size):
        for column in range(0, block.shape[1], len(run)):
            store(out, i, offset + column, scale[i] * load(block, i, column, run))


def inner_products(blocks: Sequence[Floats], n_left: int, scale: Floats) -> Floats:
    """Return Lᵀ·diag(scale²)·B, where B joins all blocks and L the first `n_left`."""
    width, run = blocks[0].shape[1], run_of(blocks[0])

    def chunk_products(start: int, stop: int) -> Floats:
        joined = np.empty((stop - start, len(blocks) * width), scale.dtype)
        for place, block in enumerate(blocks):
            rows = slice(start, stop)
            _copy_scaled(block[rows], scale[rows], joined, place * width, run)
        return joined[:, : n_left * width].T @ joined

    return np.sum(map_blocks(chunk_products, scale.size, _chunk(blocks[0])), 0, float)


@kernel
def _column_dots(
    left: Floats, right: Floats, scale: Floats, out: Floats, run: Run
) -> None:
    for column in range(0, left.shape[1], len(run)):
        total = load(out, 0, column, run)
        for i in range(scale.size):
            scaled = scale[i] * load(left, i, column, run)
            total += scaled * (scale[i] * load(right, i, column, run))
        store(out, 0, column, total)


def column_dots(left: Floats, right: Floats, scale: Floats) -> Floats:
    """Return the diagonal of leftᵀ·diag(scale²)·right."""

    def chunk_dots(start: int, stop: int) -> Floats:
        rows, out = slice(start, stop), np.zeros((1, left.shape[1]), left.dtype)
        _column_dots(left[rows], right[rows], scale[rows], out, run_of(left))
        return out[0]

    return np.sum(map_blocks(chunk_dots, scale.size, _LONG_CHUNK), 0, float)


def recombine(
    blocks: Sequence[Floats], mix: Floats, change: Floats | None = None
) -> None:
    """Replace the first block by [blocks] @ mix; the others' part goes to `change`."""
    first = blocks[0]
    parts = mix.astype(first.dtype).reshape(len(blocks), -1, mix.shape[1])

    def recombine_chunk(start: int, stop: int) -> None:
        rows = slice(start, stop)
        own, *others = map(np.matmul, (block[rows] for block in blocks), parts)
        if others:
            rest = sum(others[1:], others[0])
            own += rest
            if change is not None:
                change[rows] = rest
        first[rows] = own

    map_blocks(recombine_chunk, len(first), _chunk(first))


def _chunk(block: Floats) -> int:
    """Return the rows in a chunk; a small block is not worth sharing out."""
    return _CHUNK if block.size > 200_000 else len(block)
