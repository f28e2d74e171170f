"""From a user's matrix to checked rows and degrees, in one pass where all is well."""

from typing import Any

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.spectral.rows import Rows

# wᵢⱼ and wⱼᵢ may differ by this fraction, as after rounding in float32.
_ROUNDING = 1e-4
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def read_weights(weights: Any, check: bool, *, directed: bool = False) -> Rows:
    """Return the matrix, sharing its memory where possible.

    If it may be `directed`, one that is not symmetric is added to its transpose.
    """
    matrix = _as_csr(weights)
    rows = _as_rows(matrix)
    if not check or _is_plainly_valid(rows):
        return rows
    if directed and rows.data.min() >= 0:
        return _as_rows((matrix + matrix.T).tocsr())
    return _as_rows(_repair_or_refuse(matrix))


def row_sums(rows: Rows, *, loops: bool = True) -> Floats:
    """Return each node's degree, with or without its self-loop."""
    degree = np.empty(rows.n_rows)
    rows.map_spans(lambda *span: _sum_rows(rows, loops, degree, *span))
    if not degree.max() < np.finfo(float).max / degree.size:
        raise ValueError("weights must be finite and have a finite sum")
    return degree


def _as_csr(weights: Any) -> Any:
    matrix: Any = weights if sparse.issparse(weights) else np.asarray(weights)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise ValueError(
            f"weights must be a square matrix with at least one row, "
            f"got shape {matrix.shape}"
        )
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"weights must be real numbers, got {matrix.dtype}")
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float64)
    if not sparse.issparse(matrix):
        return sparse.csr_array(matrix)
    return matrix.T if matrix.format == "csc" else matrix.tocsr()


def _as_rows(matrix: Any) -> Rows:
    if matrix.nnz >= 2**31:
        raise ValueError(f"weights must have under 2³¹ entries, got {matrix.nnz:,}")
    indptr, indices = (
        np.require(index, np.int32, ["C", "W"]).view(np.uint32)
        for index in (matrix.indptr, matrix.indices[: matrix.nnz])
    )
    return Rows(
        indptr, indices, np.require(matrix.data[: matrix.nnz], None, ["C", "W"])
    )


@kernel
def _sum_rows(rows: Rows, loops: bool, sums: Floats, start: int, stop: int) -> None:
    indptr, indices, data = rows
    for i in range(start, stop):
        total = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            total += data[edge] if loops or indices[edge] != i else 0
        sums[i] = total


@kernel
def _fingerprint(rows: Rows, start: int, stop: int) -> Any:
    """Sum a hash of each entry that changes sign with transposition, modulo 2⁶⁴.

    A weight that is negative or not finite adds a term that nothing cancels.
    """
    indptr, indices, data = rows
    total = np.uint64(0)
    for i in range(start, stop):
        for edge in range(indptr[i], indptr[i + 1]):
            j, weight = indices[edge], np.float64(data[edge])
            # The top half holds 20 bits of the mantissa, so most rounding is ignored.
            bits = np.float64(weight).view(np.uint64) >> np.uint64(32)
            place = np.uint64(i + j) * _GOLDEN
            place ^= place >> np.uint64(29)
            total += bits * place * np.uint64(i - j)
            total += np.uint64(not 0 <= weight < np.inf)
    return total


def _is_plainly_valid(rows: Rows) -> bool:
    return sum(rows.map_spans(lambda *span: _fingerprint(rows, *span))) % 2**64 == 0


def _repair_or_refuse(matrix: Any) -> Any:
    """Name a faulty entry or, if the fault is only rounding, average it away."""
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    entries = matrix.tocoo()
    is_bad = ~np.isfinite(entries.data) | (entries.data < 0)
    if is_bad.any():
        i, j = entries.row[is_bad][0], entries.col[is_bad][0]
        raise ValueError(
            "weights must be finite and non-negative, "
            f"got {matrix[i, j]:g} between nodes {i} and {j}"
        )
    mean = matrix / 2 + matrix.T / 2
    excess = (abs(matrix - mean) - _ROUNDING / 2 * mean).tocoo()
    is_bad = excess.data > np.finfo(matrix.dtype).tiny
    if is_bad.any():
        i, j = excess.row[is_bad][0], excess.col[is_bad][0]
        raise ValueError(
            f"weights must be symmetric, got {matrix[i, j]:g} and {matrix[j, i]:g} "
            f"between nodes {i} and {j}; try weights.maximum(weights.T)"
        )
    return mean
