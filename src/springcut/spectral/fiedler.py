"""The Fiedler vector: the lowest mode of a connected graph, after the constant one.

A recursion asks for it on a hundred small graphs, where the multilevel solver's calls
cost more than its arithmetic. Those are solved by Lanczos's method on the inverse,
whose Cholesky factor is a narrow envelope in breadth-first order.
"""

import numpy as np
from scipy.linalg import lapack

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.spectral.dense import LIGHT
from springcut.spectral.modes import solve_modes
from springcut.spectral.rows import Rows

_TOLERANCE = 0.01  # The default of `normal_modes`.
_STEPS = 10  # Enough to tell the mode from another that lies 10% higher.
_SHIFT = 1e-12  # Keeps the factor clear of rounding, though the matrix is singular.
_MOST_WORK = 5e7  # Squared widths of the factor's rows: the multilevel solver's time.
_START = np.random.default_rng(0).standard_normal(10_000)


@kernel
def _dot(one: Floats, start: int, other: Floats, other_start: int, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += one[np.uint64(start + k)] * other[np.uint64(other_start + k)]
    return total


@kernel
def _factorise(rows: Rows, root: Floats, ends: Ints, factor: Floats) -> None:
    """Factorise the normalised Laplacian; row i is `factor[ends[i] : ends[i + 1]]`.

    Its last entry, on the diagonal, is stored as a reciprocal.
    """
    for i in range(root.size):
        start, last, pivot = ends[i], ends[i + 1] - 1, _SHIFT
        for edge in range(rows.indptr[i], rows.indptr[i + 1]):
            j, weight = rows.indices[edge], rows.data[edge] / root[i]
            pivot += weight / root[i] if j != i else 0.0
            if j < i:
                factor[last - i + j] -= weight / root[j]
        for entry in range(start, last):
            j = i - last + entry
            end = ends[j + 1] - 1
            count = min(entry - start, end - ends[j])
            known = _dot(factor, entry - count, factor, end - count, count)
            factor[entry] = (factor[entry] - known) * factor[end]
            pivot -= factor[entry] * factor[entry]
        factor[last] = 1 / np.sqrt(max(pivot, _SHIFT))


@kernel
def _solve(ends: Ints, factor: Floats, rhs: Floats, solution: Floats) -> None:
    for i in range(rhs.size):
        count = ends[i + 1] - ends[i] - 1
        known = _dot(factor, ends[i], solution, i - count, count)
        solution[i] = (rhs[i] - known) * factor[ends[i] + count]
    for i in range(rhs.size - 1, -1, -1):
        start, count = ends[i], ends[i + 1] - ends[i] - 1
        value = solution[i] = solution[i] * factor[start + count]
        for k in range(count):
            solution[np.uint64(i - count + k)] -= value * factor[np.uint64(start + k)]


@kernel
def _lanczos(ends: Ints, factor: Floats, basis: Floats, products: Floats) -> None:
    """Extend the first two rows of `basis`, the null vector and a start, by solves.

    Column s of `products` holds row s, as it was found, in terms of the finished rows.
    """
    size = basis.shape[1]
    zero = size - size  # A literal would compile `_dot` again.
    for step in range(1, len(basis)):
        vector = basis[step]
        if step > 1:
            _solve(ends, factor, basis[step - 1], vector)
        for turn in range(2 * step):  # Gram–Schmidt, twice.
            other = basis[turn % step]
            share = _dot(other, zero, vector, zero, size)
            products[turn % step, step] += share
            for i in range(size):
                vector[i] -= share * other[i]
        length = products[step, step] = np.sqrt(_dot(vector, zero, vector, zero, size))
        for i in range(size if length > 0 else 0):
            vector[i] /= length


def fiedler_vector(rows: Rows, degree: Floats) -> Floats:
    """Return v₂ of a connected graph with float64 weights, at any scale."""
    size = degree.size
    if size <= _START.size and degree.min() > LIGHT * degree.max():
        lowest = np.minimum.reduceat(rows.indices, rows.indptr[:-1].astype(np.intp))
        widths = np.maximum(np.arange(size) - lowest, 0) + 1
        if widths @ widths < _MOST_WORK:
            vector = _solve_in_envelope(rows, np.sqrt(degree), widths)
            if vector is not None:
                return vector
    return solve_modes(rows, degree, 2, _TOLERANCE).vectors[:, 1]


def _solve_in_envelope(rows: Rows, root: Floats, widths: Ints) -> Floats | None:
    """Return the vector, or None if it has not converged."""
    ends = np.zeros(root.size + 1, np.intp)
    factor = np.zeros(np.cumsum(widths, out=ends[1:])[-1])
    _factorise(rows, root, ends, factor)
    basis = np.empty((min(_STEPS, root.size - 1) + 2, root.size))
    basis[0], basis[1] = root / np.sqrt(root @ root), _START[: root.size]
    products = np.zeros((len(basis), len(basis)))
    _lanczos(ends, factor, basis, products)
    values, mixes, failed = lapack.dsyev(products[1:-1, 2:])  # Its upper triangle.
    if failed or not abs(products[-1, -1] * mixes[-1, -1]) <= _TOLERANCE * values[-1]:
        return None
    # One more solve, which the products already hold, removes the start's roughness.
    return products[1:, 2:] @ mixes[:, -1] @ basis[1:] / root
