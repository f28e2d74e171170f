"""The lowest normal modes of a graph: the solver's public face."""

from contextlib import suppress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.threads import serial_blas
from springcut.spectral.dense import dense_modes, laplacian
from springcut.spectral.level import make_level
from springcut.spectral.multilevel import coarsest_size, multilevel_modes
from springcut.spectral.null_space import find_components, null_table
from springcut.spectral.ordering import breadth_first, is_scattered
from springcut.spectral.rows import Rows
from springcut.spectral.subspace import ConvergenceError
from springcut.spectral.weights import read_weights, row_sums

_TIGHTEST = 1e-12  # A hundred times the finest difference that is told apart.
# Up to this many nodes a direct solve is the faster.
_SMALL = 160
# float32 is tried first unless the tolerance or the range of degrees is beyond it.
_SINGLE_TOLERANCE = 1e-4
_SINGLE_RANGE = 1e-40
# Steps without progress before float64 takes over, and before it gives up too.
_SINGLE_PATIENCE, _DOUBLE_PATIENCE = 6, 100
# Degrees with no reciprocal are lifted by a power of two, which changes no value.
_SUBNORMAL, _LIFT = 1e-290, 2.0**200


class Modes(NamedTuple):
    """Solutions of (D − W)v = λDv, in ascending order, the constant mode first.

    Attributes
    ----------
    values : ndarray of float64, shape (K,)
        The eigenvalues λ, in [0, 2].
    vectors : ndarray of float64, shape (N, K)
        One mode a column, with VᵀDV = I and its largest entry positive.
    residuals : ndarray of float64, shape (K,)
        The norm of D^(−1/2)·((D − W)v − λDv) for each mode.
    """

    values: Floats
    vectors: Floats
    residuals: Floats


def normal_modes(
    weights: Any, n_modes: int = 16, *, tolerance: float = 0.01, check: bool = True
) -> Modes:
    """Return the lowest solutions of (D − W)v = λDv, where D holds W's row sums.

    Parameters
    ----------
    weights : sparse array or matrix, or ndarray, of shape (N, N)
        Symmetric, non-negative affinities W, in any format and real dtype.
    n_modes : int
        How many modes, counting the constant one. At most N are returned.
    tolerance : float
        The error allowed in each eigenvalue, as a fraction of it (or 1e-14, if that
        is more). No residual exceeds it either.
    check : bool
        False skips the test that the weights are symmetric and non-negative, for
        callers that built them so.

    Raises
    ------
    ValueError
        If an argument is invalid or, as `ConvergenceError`, the tolerance is not met.

    Notes
    -----
    Each connected component adds a mode of eigenvalue 0. A node with no edges is a
    component, and counts as having degree 1.

    Examples
    --------
    >>> from scipy import sparse
    >>> chain = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(4, 4))
    >>> normal_modes(chain, 3).values.round(3)
    array([0. , 0.5, 1.5])
    """
    if not isinstance(n_modes, Integral) or n_modes < 1:
        raise ValueError(f"n_modes must be an integer of at least 1, got {n_modes!r}")
    if not isinstance(tolerance, Real) or not _TIGHTEST <= tolerance < 1:
        raise ValueError(f"tolerance must be in [{_TIGHTEST}, 1), got {tolerance!r}")
    rows = read_weights(weights, check)
    return solve_modes(rows, row_sums(rows), int(n_modes), float(tolerance))


def solve_modes(rows: Rows, degree: Floats, n_modes: int, tolerance: float) -> Modes:
    """Do the work of `normal_modes`, for weights that have been read."""
    mass, n_modes = np.where(degree > 0, degree, 1.0), min(n_modes, degree.size)
    lift = _LIFT if mass.min() < _SUBNORMAL else 1.0
    if lift > 1:
        rows, mass = rows._replace(data=rows.data * lift), mass * lift
    with serial_blas:
        if mass.size <= max(_SMALL, coarsest_size(n_modes, rows.data.size)):
            modes = _solve_directly(rows, mass, n_modes)
        elif is_scattered(rows):
            modes = _solve_in_order(rows, mass, n_modes, tolerance)
        else:
            modes = _solve_by_levels(rows, mass, n_modes, tolerance)
    _orient(modes.vectors, np.zeros(n_modes), lift**0.5)
    return modes


def _solve_directly(rows: Rows, mass: Floats, n_modes: int) -> Modes:
    weights, root = rows.to_square(), np.sqrt(mass)[:, None]
    component = find_components(rows)
    null = null_table(component, mass, n_modes)[component]
    values, vectors = dense_modes(weights, mass, null, n_modes)
    residuals = laplacian(weights) / root @ vectors - root * vectors * values
    return Modes(
        values, np.ascontiguousarray(vectors), np.linalg.norm(residuals, axis=0)
    )


def _solve_in_order(rows: Rows, mass: Floats, n_modes: int, tolerance: float) -> Modes:
    rows, order, bounds = breadth_first(rows)
    if len(bounds) > n_modes:
        component = np.empty(mass.size, np.intp)
        component[order] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        null = null_table(component, mass, n_modes).take(component, axis=0)
        return Modes(np.zeros(n_modes), null, np.zeros(n_modes))
    modes = _solve_by_levels(rows, mass[order], n_modes, tolerance)
    place = np.empty_like(order)
    place[order] = np.arange(mass.size)
    return modes._replace(vectors=modes.vectors.take(place, axis=0))


def _solve_by_levels(rows: Rows, mass: Floats, n_modes: int, tolerance: float) -> Modes:
    def solve(dtype: type, patience: int) -> Modes:
        level = make_level(rows, 1 / mass, mass, np.dtype(dtype))
        return Modes(*multilevel_modes(level, n_modes, tolerance, patience))

    if tolerance >= _SINGLE_TOLERANCE and mass.min() > _SINGLE_RANGE * mass.max():
        with suppress(ConvergenceError):
            return solve(np.float32, _SINGLE_PATIENCE)
    return solve(np.float64, _DOUBLE_PATIENCE)


@kernel
def _orient(vectors: Floats, peak: Floats, gain: float) -> None:
    """Scale each column by ±gain, so that its largest entry is positive."""
    for i in range(vectors.shape[0]):
        for mode in range(peak.size):
            entry = vectors[i, mode]
            peak[mode] = entry if abs(entry) > abs(peak[mode]) else peak[mode]
    for i in range(vectors.shape[0]):
        for mode in range(peak.size):
            vectors[i, mode] *= gain if peak[mode] > 0 else -gain
