"""Sparse matrices as bare arrays, which kernels take and which cost nothing to make."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats, Ints
from springcut.core.threads import map_items

Result = TypeVar("Result")

HEADROOM = 1e8
"""Entries stay this far above underflow, so that no edge of a graph is ever lost."""
ONE = np.uint64(1)
"""Keeps an index unsigned, so that Numba does not test it for wrapping around."""

# A span should outlast a hand-over between threads, and few edges should leave it.
_SPAN_ENTRIES = 100_000
_MAX_SPANS = 32  # Enough for any laptop's cores.
# Multiples of the golden ratio fall in step with no pattern of rows.
_SAMPLE = np.sort(np.arange(1024) * (5**0.5 - 1) / 2 % 1)


def map_spans(
    work: Callable[[int, int], Result], n_rows: int, n_entries: int
) -> list[Result]:
    """Return `work(start, stop)` for fixed spans of rows, computed on the pool."""
    count = min(n_entries // _SPAN_ENTRIES, _MAX_SPANS, n_rows) // 2 * 2
    if count == 0:
        return [work(0, n_rows)]
    ends = (n_rows * span // count for span in range(count + 1))
    return map_items(lambda span: work(*span), pairwise(ends))


class Rows(NamedTuple):
    """A CSR matrix. Its indices are uint32, in any order, and may repeat."""

    indptr: Ints
    indices: Ints
    data: Floats

    @property
    def n_rows(self) -> int:
        return self.indptr.size - 1

    def map_spans(self, work: Callable[[int, int], Result]) -> list[Result]:
        """Return `work(start, stop)` for fixed spans of this matrix's rows."""
        return map_spans(work, self.n_rows, self.data.size)

    def entry_rows(self) -> Ints:
        """Return the row of each entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.indptr))

    def sample(self) -> tuple[Ints, Ints, Floats]:
        """Return the rows, columns and values of entries spread evenly over all."""
        entries = (_SAMPLE * self.data.size).astype(np.uint32)
        rows = np.searchsorted(self.indptr, entries, "right") - 1
        return rows, self.indices[entries], self.data[entries]

    def trimmed(self) -> "Rows":
        """Return the matrix without the room that a kernel left unused."""
        used = slice(self.indptr[-1])
        return Rows(self.indptr, self.indices[used], self.data[used])

    def to_sparse(self) -> sparse.csr_array:
        """Return a square matrix as SciPy's."""
        parts = self.data, self.indices.view(np.int32), self.indptr.view(np.int32)
        return sparse.csr_array(parts, (self.n_rows, self.n_rows))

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


def stack_rows(parts: list[Rows]) -> Rows:
    """Return the matrices one below the other."""
    lengths = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])
    return Rows(
        np.cumsum(lengths, dtype=np.uint32),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.data for part in parts]),
    )
