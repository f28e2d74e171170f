"""The inter-group distance: the L1 distance between nodes in the spectral embedding."""

import numpy as np
from scipy import sparse

from springcut.core.arrays import Bools, Floats, Ints
from springcut.spectral import Modes

# A component has eigenvalue 0, and would lie infinitely far from the rest.
_LEAST_EIGENVALUE = 1e-7
# Damped Jacobi sweeps, each of which reaches one pixel: enough to cross a superpixel.
_SWEEPS, _DAMPING = 6, 0.8


def mode_amplitudes(modes: Modes) -> Floats:
    """Return the (N, K) spectral embedding: each node's v_k / √λ_k in each mode.

    This gives every mode the same energy. A mode that is constant gets 0.
    """
    varies = np.ptp(modes.vectors, axis=0) > 1e-4 * np.abs(modes.vectors).max(axis=0)
    gains = varies / np.sqrt(np.maximum(modes.values, _LEAST_EIGENVALUE))
    return modes.vectors * gains.astype(modes.vectors.dtype)


def intergroup_distance(modes: Modes, pairs: Ints) -> Floats:
    """Return Σ_k |v_k[i] − v_k[j]| / √λ_k for each (E, 2) pair of nodes (i, j).

    Equation 4 of Belongie and Malik. Zero eigenvalues give large, finite distances.
    """
    embedding = mode_amplitudes(modes)
    return np.abs(embedding[pairs[:, 0]] - embedding[pairs[:, 1]]).sum(axis=1)


def intergroup_map(modes: Modes, valid: Bools) -> Floats:
    """Return each pixel's mean inter-group distance to its four neighbours, (H, W).

    This is Belongie and Malik's figure 12. `modes` has a row for each pixel of the
    (H, W) mask `valid`, in C order.
    """
    index = np.arange(valid.size).reshape(valid.shape)
    sides = [(index[:, :-1], index[:, 1:]), (index[:-1], index[1:])]
    pairs = np.concatenate([np.stack(ends, axis=2).reshape(-1, 2) for ends in sides])
    pairs = pairs[valid.ravel()[pairs].all(axis=1)]
    distances = intergroup_distance(modes, pairs)
    total = np.bincount(pairs.ravel(), distances.repeat(2), valid.size)
    count = np.bincount(pairs.ravel(), minlength=valid.size)
    return (total / count.clip(1)).astype(np.float32).reshape(valid.shape)


def modes_on_pixels(
    modes: Modes, superpixels: Ints, weights: sparse.csr_array
) -> Modes:
    """Carry modes from the (H, W) `superpixels`, numbered from 1, to their pixels.

    A few Jacobi sweeps under the (H·W, H·W) `weights` smooth the steps between
    superpixels, except where the affinities across them are low.
    """
    vectors = modes.vectors.astype(np.float32)[superpixels.ravel() - 1]
    degree = weights.sum(axis=1)[:, None]
    pull = np.divide(_DAMPING, degree, out=np.zeros_like(degree), where=degree > 0)
    for _ in range(_SWEEPS):
        vectors += pull * (weights @ vectors - degree * vectors)
    return modes._replace(vectors=vectors)
