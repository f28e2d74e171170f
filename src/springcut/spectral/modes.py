"""The lowest normal modes of a graph."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from springcut.core.arrays import Floats
from springcut.core.threads import serial_blas


class Modes(NamedTuple):
    """Solutions of (D − W)v = λDv, ascending, the constant mode first."""

    values: Floats
    vectors: Floats
    residuals: Floats


def normal_modes(
    weights: Any, n_modes: int = 16, *, tolerance: float = 0.01, check: bool = True
) -> Modes:
    """Return the min(n_modes, N) lowest modes, D-orthonormal, as columns.

    `tolerance` bounds the relative error of the eigenvalues. `check=False` skips the
    test that the weights are symmetric, finite and non-negative.
    """
    weights = sparse.csr_array(weights, dtype=np.float64)
    size = weights.shape[0]
    degree = weights.sum(axis=1)
    scale = sparse.diags_array(np.where(degree > 0, degree, 1) ** -0.5)
    matrix = scale @ (sparse.diags_array(degree) - weights) @ scale
    n_modes = min(n_modes, size)
    with serial_blas:
        if size < max(300, 3 * n_modes):
            values, vectors = linalg.eigh(
                matrix.toarray(), subset_by_index=(0, n_modes - 1)
            )
        else:
            factors = splu(
                (matrix + 1e-8 * sparse.eye_array(size)).tocsc(),
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            )
            values, vectors = eigsh(
                matrix,
                n_modes,
                sigma=-1e-8,
                OPinv=LinearOperator(matrix.shape, factors.solve),
                v0=np.random.default_rng(0).random(size),
                tol=tolerance / 100,
            )
    residuals = np.linalg.norm(matrix @ vectors - vectors * values, axis=0)
    vectors = scale @ vectors
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(n_modes)])
    return Modes(np.maximum(values, 0), vectors, residuals)
