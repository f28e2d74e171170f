"""A direct cut into k parts from one set of modes."""

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.features.kmeans import kmeans, nearest_centres
from springcut.spectral import Modes

_N_STARTS = 5  # One start may put two centres in one cluster.
_DRAWS, _DRAWS_EACH = 2000, 100  # A centre is then known to a tenth of its spread.
_LONGEST = 1000  # Times the constant mode: float32 must still tell short rows apart.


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
    return in_order_of_appearance(labels) + 1


def cluster_embedding(modes: Modes, degree: Floats, n_clusters: int, rng: int) -> Ints:
    """Run k-means on the modes' rows as they are, as scikit-learn does; from 0.

    The centres are fitted to a weighted sample, half of it drawn by leverage. That sums
    to about 1 in each cluster, so that a small one is never overlooked.
    """
    vectors, constant = modes.vectors, modes.vectors[0, 0]
    squares = np.einsum("nk,nk->n", vectors, vectors)
    gains = np.minimum(1 / constant, _LONGEST / np.sqrt(squares))
    rows = np.empty(vectors.shape, np.float32)
    np.multiply(vectors, gains[:, None], out=rows, casting="same_kind")
    odds = np.where(degree > 0, degree, 1) * squares / len(modes.values) + 1 / len(rows)
    total, count = odds.cumsum(), _DRAWS + _DRAWS_EACH * n_clusters
    step = total[-1] / count
    drawn = np.unique(total.searchsorted((np.arange(count) + 0.5) * step))
    weights = np.maximum(step / odds[drawn], 1)
    fit = kmeans(rows[drawn], n_clusters, weights=weights, n_starts=_N_STARTS, rng=rng)
    labels = nearest_centres(rows, fit.centres)
    labels[drawn] = fit.labels  # These leave no cluster empty.
    return labels


def in_order_of_appearance(labels: Ints) -> Ints:
    """Renumber labels from 0, by their first nodes."""
    first = np.full(labels.max() + 1, labels.size)
    np.minimum.at(first, labels, np.arange(labels.size))
    return first.argsort().argsort()[labels]
