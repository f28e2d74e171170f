"""K-means that gives the same answer on every run and leaves no cluster empty."""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.threads import map_blocks, serial_blas
from springcut.regions.graph import sum_by_group

# Lloyd's iteration has a long tail in which few samples move. It stops after so many
# rounds, or when one lowers the error by less than this share.
_MAX_ROUNDS, _CONVERGED = 30, 2e-3
_SEED_TRIALS = 4  # scikit-learn's 2 + ln K, for the usual K.
_ROUNDING = 1e-5  # Of a squared length, in a float32 sum of up to hundreds of terms.
_BLOCK = 8192


class Clusters(NamedTuple):
    """Centres (K, D), each sample's cluster from 0, and the mean squared distance."""

    centres: Floats
    labels: Ints
    error: float


def kmeans(
    samples: Floats,
    n_clusters: int,
    *,
    weights: Floats | None = None,
    n_starts: int = 1,
    rng: int | np.random.Generator = 0,
) -> Clusters:
    """Cluster samples by Lloyd's rounds from greedy k-means++ seeds.

    Parameters
    ----------
    samples : ndarray of shape (N, D)
    n_clusters : int
        Fewer come back only when there are fewer distinct samples.
    weights : ndarray of shape (N,), optional
        How much each sample counts; positive.
    n_starts : int
        Keep the best of this many runs.
    rng : int or Generator
        Seed.

    Examples
    --------
    >>> kmeans(np.array([[0.0], [1.0], [10.0]]), 2).labels.tolist()
    [0, 0, 1]
    """
    samples = np.asarray(samples, np.float32)
    if samples.ndim != 2 or not samples.size or not np.isfinite(samples).all():
        raise ValueError(f"samples must be finite, shape (N, D), got {samples.shape}")
    if min(n_clusters, n_starts) < 1:
        raise ValueError(
            f"n_clusters and n_starts must be at least 1, got {n_clusters}, {n_starts}"
        )
    shares = np.ones(len(samples)) if weights is None else np.asarray(weights, float)
    if shares.shape != (len(samples),) or not (shares > 0).all():
        raise ValueError(f"weights must be {len(samples)} positive numbers")
    shares = shares / shares.sum()
    generator = np.random.default_rng(rng)
    origin = samples.mean(axis=0, dtype=np.float64).astype(np.float32)
    samples = samples - origin  # Dot products lose least precision about the mean.
    with serial_blas:
        runs = [
            _lloyd(samples, shares, _seeds(samples, shares, n_clusters, generator))
            for _ in range(n_starts)
        ]
    best = min(runs, key=lambda run: run.error)
    return best._replace(centres=best.centres + origin)


def nearest_centres(samples: Floats, centres: Floats) -> Ints:
    """Return the index of the (K, D) centre nearest to each (N, D) sample."""
    origin = centres.mean(axis=0)
    axes = (centres - origin).T
    reach = np.square(axes).sum(axis=0) / 2
    labels = np.empty(len(samples), np.int32)

    def assign(start: int, stop: int) -> None:
        scores = samples[start:stop] @ axes
        scores -= reach
        labels[start:stop] = scores.argmax(axis=1)

    with serial_blas:
        reach += origin @ axes
        map_blocks(assign, len(samples), _BLOCK)
    return labels


def _squared_lengths(vectors: Floats) -> Floats:
    return np.einsum("nd,nd->n", vectors, vectors)


def _seeds(
    samples: Floats, shares: Floats, n_clusters: int, rng: np.random.Generator
) -> Floats:
    """Draw each seed far from the others, keeping the best of a few draws."""
    lengths, columns = _squared_lengths(samples), np.ascontiguousarray(samples.T)
    # A shorter distance than this is found again by subtracting, so that 0 is exact.
    rounding = np.float32(_ROUNDING) * lengths
    seeds: list[int] = []
    gaps, odds = np.full_like(lengths, np.inf), shares.cumsum()
    while len(seeds) < n_clusters and odds[-1] > 0:
        draws = rng.random(_SEED_TRIALS if seeds else 1) * odds[-1]
        drawn = odds.searchsorted(draws, "right")
        trials = -2 * samples[drawn] @ columns + lengths + lengths[drawn, None]
        trials = np.minimum(trials, gaps)
        best = (trials @ shares).argmin()
        seeds.append(drawn[best])
        close = np.flatnonzero(trials[best] <= rounding)
        exact = _squared_lengths(samples[close] - samples[seeds[-1]])
        trials[best, close] = np.minimum(exact, gaps[close])
        gaps = trials[best]
        odds = (shares * gaps).cumsum()
    return samples[seeds]


def _lloyd(samples: Floats, shares: Floats, centres: Floats) -> Clusters:
    """Alternate between assigning samples and averaging them."""
    weighted, error = samples * shares[:, None].astype(np.float32), np.inf
    variance = float(_squared_lengths(samples) @ shares)
    for _ in range(_MAX_ROUNDS):
        labels = (samples @ centres.T - _squared_lengths(centres) / 2).argmax(axis=1)
        if not np.bincount(labels, minlength=len(centres)).all():
            gaps = _squared_lengths(samples - centres[labels])
            _refill_empty(labels, gaps, len(centres))
        totals = np.bincount(labels, shares).astype(np.float32)[:, None]
        sums = sum_by_group(weighted, labels, len(centres))
        explained = float(np.vdot(centres, 2 * sums - centres * totals))
        previous, error, centres = error, variance - explained, sums / totals
        if error >= previous - _CONVERGED * abs(error):
            break
    error = float(_squared_lengths(samples - centres[labels]) @ shares)
    return Clusters(centres, labels.astype(np.int32), error)


def _refill_empty(labels: Ints, gaps: Floats, n_clusters: int) -> None:
    """Move into each empty cluster the worst-fitted sample that can be spared."""
    counts = np.bincount(labels, minlength=n_clusters)
    for empty in np.flatnonzero(counts == 0):
        moved = np.where(counts[labels] > 1, gaps, -1).argmax()
        counts[labels[moved]] -= 1
        labels[moved] = empty
