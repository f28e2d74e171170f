"""The product restrict · matrix · prolong, formed one coarse row at a time."""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.spectral.rows import HEADROOM, Rows, empty_rows, map_spans, stack_rows


class Transfer(NamedTuple):
    """The maps between a level and the next coarser one."""

    parent: Ints
    """Each node's aggregate."""
    prolong: Rows
    """Coarse values to fine ones. Rows sum to 1."""
    restrict: Rows
    """Fine values to coarse ones: the transpose, weighted by mass. Rows sum to 1."""


class TooFull(Exception):
    """A product has more entries than it was given room for."""


class _SparseSum(NamedTuple):
    """A row being added up: its values, and a list of the columns that are in use."""

    values: Floats
    is_used: Ints
    columns: Ints


def _empty_sum(size: int, dtype: np.dtype) -> _SparseSum:
    return _SparseSum(
        np.zeros(size, dtype), np.zeros(size, np.uint8), np.empty(size + 1, np.uint32)
    )


@kernel
def _multiply(
    transfer: Transfer,
    matrix: Rows,
    diagonal: Floats,
    fine: _SparseSum,
    coarse: _SparseSum,
    out: Rows,
    start: int,
) -> bool:
    """Fill `out` with the rows from `start` on, and return whether they fitted."""

    def add(total: _SparseSum, count: int, column: int, value: float) -> int:
        total.values[column] += value
        # Always written, but counted only if new: faster than a branch.
        total.columns[np.uint64(count)] = column
        count += 1 - total.is_used[column]
        total.is_used[column] = 1
        return count

    _, up, down = transfer
    faintest = HEADROOM * np.finfo(diagonal.dtype).tiny
    for row in range(out.indptr.size - 1):
        n_fine = n_coarse = 0
        for entry in range(down.indptr[start + row], down.indptr[start + row + 1]):
            i, share = down.indices[entry], down.data[entry]
            n_fine = add(fine, n_fine, i, share * diagonal[i])
            for edge in range(matrix.indptr[i], matrix.indptr[i + 1]):
                if matrix.data[edge] != 0:
                    j = matrix.indices[edge]
                    n_fine = add(fine, n_fine, j, share * matrix.data[edge])
        for j in fine.columns[:n_fine]:
            value, fine.values[j], fine.is_used[j] = fine.values[j], 0, 0
            for entry in range(up.indptr[j], up.indptr[j + 1]):
                column = up.indices[entry]
                n_coarse = add(coarse, n_coarse, column, value * up.data[entry])
        first = out.indptr[row]
        if first + n_coarse > out.data.size:
            return False
        out.indptr[row + 1] = first + n_coarse
        for place in range(n_coarse):
            j = out.indices[first + place] = coarse.columns[place]
            value, coarse.values[j], coarse.is_used[j] = coarse.values[j], 0, 0
            out.data[first + place] = value if abs(value) > faintest else faintest
    return True


def galerkin(transfer: Transfer, matrix: Rows, diagonal: Floats, room: Ints) -> Rows:
    """Return the coarse form of matrix + diag(diagonal).

    Raises `TooFull` if a span of rows has more entries than the sum of their `room`.
    """
    size, dtype = room.size, diagonal.dtype

    def span_product(start: int, stop: int) -> Rows:
        n_rows = stop - start
        out = empty_rows(n_rows, min(int(room[start:stop].sum()), n_rows * size), dtype)
        sums = _empty_sum(diagonal.size, dtype), _empty_sum(size, dtype)
        if not _multiply(transfer, matrix, diagonal, *sums, out, start):
            raise TooFull
        return out.trimmed()

    return stack_rows(map_spans(span_product, size, matrix.data.size))


def overlap(transfer: Transfer) -> Floats:
    """Return restrict · prolong as a dense matrix."""
    n_fine, size = transfer.parent.size, transfer.restrict.n_rows
    ones = np.ones(n_fine, transfer.restrict.data.dtype)
    nothing = empty_rows(n_fine, 0, ones.dtype)
    return galerkin(transfer, nothing, ones, np.full(size, size)).to_square()
