"""Sparse matrices as bare arrays, which kernels take and which cost nothing to make."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_items

Result = TypeVar("Result")

HEADROOM = 1e8
"""Entries stay this far above underflow, so that no edge of a graph is ever lost."""

# A span should outlast a hand-over between threads, and few edges should leave it.
_SPAN_ENTRIES = 100_000
_MAX_SPANS = 32
# Up to this length of row, a loose bound on a product's size wastes little.
_SHORT_ROW = 4


class Rows(NamedTuple):
    """A CSR matrix. Its indices are uint32, in any order, and may repeat."""

    indptr: Ints
    indices: Ints
    data: Floats

    @property
    def n_rows(self) -> int:
        return self.indptr.size - 1

    def map_spans(self, work: Callable[[int, int], Result]) -> list[Result]:
        """Return `work(start, stop)` for fixed spans of rows, computed on the pool."""
        count = min(self.data.size // _SPAN_ENTRIES, _MAX_SPANS) // 2 * 2
        if count == 0:
            return [work(0, self.n_rows)]
        ends = (self.n_rows * span // count for span in range(count + 1))
        return map_items(lambda span: work(*span), pairwise(ends))

    def entry_rows(self) -> Ints:
        """Return the row of each entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.indptr))

    def to_square(self) -> Floats:
        """Return a square matrix as a float64 array."""
        dense = np.zeros(self.n_rows**2)
        places = self.entry_rows() * self.n_rows + self.indices
        np.add.at(dense, places, self.data.astype(np.float64))
        return dense.reshape(self.n_rows, self.n_rows)


def empty_rows(n_rows: int, capacity: int, dtype: np.dtype) -> Rows:
    """Return a matrix for a kernel to fill."""
    indptr = np.zeros(n_rows + 1, np.uint32)
    return Rows(indptr, np.empty(capacity, np.uint32), np.empty(capacity, dtype))


def equal_rows(columns: Ints, values: Floats) -> Rows:
    """Return the matrix whose row i holds `values[i]` at `columns[i]`."""
    indptr = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.uint32)
    return Rows(indptr, columns.ravel(), values.ravel())


@kernel
def _multiply(
    left: Rows,
    diagonal: Floats,
    right: Rows,
    total: Floats,
    last_row: Ints,
    out: Rows,
    start: int,
    stop: int,
) -> None:
    """Gustavson's product. `total` and `last_row` are scratch, one entry a column."""
    indptr, indices, data = left
    right_indptr, right_indices, right_data = right
    ends, columns, values = out
    count, faintest = np.uint64(0), HEADROOM * np.finfo(total.dtype).tiny
    for i in range(start, stop):
        first, end = count, indptr[i + 1]
        for edge in range(indptr[i], end + (diagonal.size > 0)):
            j = indices[edge] if edge < end else np.uint32(i)
            factor = data[edge] if edge < end else diagonal[i]
            if factor == 0:
                continue
            for entry in range(right_indptr[j], right_indptr[j + 1]):
                column = right_indices[entry]
                total[column] += factor * right_data[entry]
                # Always written, but counted only if new: faster than a branch.
                columns[count] = column
                count += np.uint64(last_row[column] != i)
                last_row[column] = i
        for entry in range(first, count):
            value, total[columns[entry]] = total[columns[entry]], 0
            values[entry] = value if abs(value) > faintest else faintest
        ends[i - start + 1] = count


def multiply(
    left: Rows, right: Rows, n_columns: int, diagonal: Floats | None = None
) -> Rows:
    """Return (left + diag(diagonal)) @ right, which has `n_columns` columns."""
    dtype = left.data.dtype
    diagonal = np.empty(0, dtype) if diagonal is None else diagonal
    right_lengths = np.diff(right.indptr)
    longest = int(right_lengths.max())

    def span_product(start: int, stop: int) -> tuple[Ints, Ints, Floats]:
        factors = left.indices[left.indptr[start] : left.indptr[stop]]
        if longest <= _SHORT_ROW:
            n_terms = (factors.size + stop - start) * longest
        else:
            n_terms = int(
                right_lengths[factors].sum() + right_lengths[start:stop].sum()
            )
        out = empty_rows(
            stop - start, min(n_terms, (stop - start) * n_columns + 1), dtype
        )
        total, last_row = np.zeros(n_columns, dtype), np.full(n_columns, -1, np.int32)
        _multiply(left, diagonal, right, total, last_row, out, start, stop)
        count = out.indptr[-1]
        return np.diff(out.indptr), out.indices[:count], out.data[:count]

    spans = left.map_spans(span_product)
    lengths, indices, data = map(np.concatenate, zip(*spans, strict=True))
    indptr = np.zeros(lengths.size + 1, np.uint32)
    np.cumsum(lengths, out=indptr[1:])
    return Rows(indptr, indices, data)
