"""A direct cut into k parts from one set of modes."""

import numpy as np

from springcut.core.arrays import Ints
from springcut.features.kmeans import kmeans
from springcut.spectral import Modes

_N_STARTS = 5  # One start may put two centres in one cluster.


def kway_cut(modes: Modes, n_parts: int, *, rng: int = 0) -> Ints:
    """Run k-means on the unit-length rows of the first `n_parts` modes.

    Returns each node's part, from 1. Parts need not be connected in an image, and
    nodes with equal rows are never parted, so there may be fewer than asked for.

    Examples
    --------
    >>> from springcut.spectral import normal_modes
    >>> weights = np.kron(np.eye(2), np.ones((2, 2))) + 0.01
    >>> kway_cut(normal_modes(weights, 2), 2).tolist()
    [1, 1, 2, 2]
    """
    n_modes = modes.vectors.shape[1]
    if not 1 <= n_parts <= n_modes:
        raise ValueError(
            f"n_parts must be from 1 to the number of modes, {n_modes}, got {n_parts}"
        )
    embedding = modes.vectors[:, :n_parts]
    lengths = np.linalg.norm(embedding, axis=1, keepdims=True)
    directions = embedding / np.where(lengths > 0, lengths, 1)
    labels = kmeans(directions, n_parts, n_starts=_N_STARTS, rng=rng).labels
    first_nodes = np.unique(labels, return_index=True)[1]
    return first_nodes.argsort().argsort()[labels] + 1
