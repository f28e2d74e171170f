"""The inter-group distance: how far a spring stretches as its graph vibrates."""

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.spectral import Modes

# A part with no springs to the rest has eigenvalue 0, and would swing without bound.
_LEAST_EIGENVALUE = 1e-7


def mode_amplitudes(modes: Modes) -> Floats:
    """Return each node's swing in each mode, v_k / √λ_k, as (N, K).

    This gives every mode the same energy. A mode that moves all nodes alike gets 0.
    """
    moves = np.ptp(modes.vectors, axis=0) > 1e-4 * np.abs(modes.vectors).max(axis=0)
    gains = moves / np.sqrt(np.maximum(modes.values, _LEAST_EIGENVALUE))
    return modes.vectors * gains.astype(modes.vectors.dtype)


def intergroup_distance(modes: Modes, pairs: Ints) -> Floats:
    """Return Σ_k |v_k[i] − v_k[j]| / √λ_k for each (E, 2) pair of nodes (i, j).

    Equation 4 of Belongie and Malik. Zero eigenvalues give large, finite distances.
    """
    swings = mode_amplitudes(modes)
    return np.abs(swings[pairs[:, 0]] - swings[pairs[:, 1]]).sum(axis=1)
