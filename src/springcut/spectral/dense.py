"""Direct solutions, for a small graph or for the coarsest level of a hierarchy."""

import numpy as np
from scipy import linalg

from springcut.core.arrays import Bools, Floats

# An entry of a unit eigenvector below this is mostly rounding error.
_NOISE = 1e-12
# A node this much lighter than the heaviest would show that error.
LIGHT = 1e-12
_AVERAGING_STEPS = 8  # Each reaches one edge further into a group of light nodes.


def laplacian(weights: Floats) -> Floats:
    """Return D − W. Self-loops are left out of the sum, not cancelled afterwards."""
    matrix = -weights
    np.fill_diagonal(matrix, 0)
    np.fill_diagonal(matrix, -matrix.sum(axis=1))
    return matrix


def dense_modes(
    weights: Floats,
    mass: Floats,
    null: Floats,
    n_modes: int,
    overlap: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return the lowest values and vectors, starting with the known `null` modes.

    `overlap`, if given, replaces the identity as the mass matrix of the normalised
    problem.
    """
    root = np.sqrt(mass)[:, None]
    known = root * null
    # Moving the null space to −1 keeps it apart from eigenvalues that are nearly 0.
    matrix = laplacian(weights) / root / root.T - known @ known.T
    if 8 * n_modes < mass.size:
        values, units = linalg.eigh(matrix, overlap, subset_by_index=(0, n_modes - 1))
    else:
        values, units = linalg.eigh(matrix, overlap, driver=_full_driver(overlap))
    values, units = np.maximum(values[:n_modes], 0), units[:, :n_modes]
    vectors = units / root
    is_noise = (np.abs(units) < _NOISE) & (mass < LIGHT * mass.max())[:, None]
    if is_noise.any():
        _follow_neighbours(vectors, is_noise, weights)
    vectors[:, : null.shape[1]] = null
    return values, vectors


def _full_driver(overlap: Floats | None) -> str:
    return "evd" if overlap is None else "gvd"


def _follow_neighbours(vectors: Floats, is_noise: Bools, weights: Floats) -> None:
    """Replace entries that the solve cannot resolve by their neighbours' mean."""
    ties = np.maximum(weights, 0)
    totals = ties.sum(axis=1, keepdims=True)
    ties /= np.where(totals > 0, totals, 1)
    vectors[is_noise] = 0
    for _ in range(_AVERAGING_STEPS):
        vectors[is_noise] = (ties @ vectors)[is_noise]
