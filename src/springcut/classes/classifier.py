"""Kernel ridge regression from a superpixel's features to its class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from springcut.classes.features import Features
from springcut.core.arrays import Array, Floats, Ints
from springcut.core.caching import cached_property
from springcut.core.threads import map_blocks, serial_blas

_N_LANDMARKS = 192  # Twice as many gain 0.002 in mean IoU.
_DECAY = 0.5  # Of the Laplacian kernel, where points have a variance of 1.
_RIDGE = 0.0015
_JITTER = 1e-3  # Keeps the system regular where landmarks coincide.
_BOUND = 1.4
_BLOCK = 1024
_PLAIN_GAP = 5  # In standard deviations; parts of one spread are at most 3.5 apart.
_LEAST_GAP = 0.05


@dataclass(frozen=True, eq=False)
class Embedding:
    """A map from groups of features to points, between which distance is unlikeness.

    Attributes
    ----------
    matrices : mapping of str to ndarray of shape (F, P)
        What each group adds to a point.
    means : mapping of str to ndarray of shape (F,)
    is_bounded : bool
        Whether far points are drawn in, so that outliers weigh little.
    """

    matrices: Mapping[str, Floats]
    means: Features
    is_bounded: bool = False

    @classmethod
    def of(cls, matrices: Mapping[str, Floats], sample: Features) -> "Embedding":
        """Scale a linear map so that a sample's points have a variance of 1."""
        means = {n: sample[n].mean(axis=0, dtype=float).astype("f4") for n in matrices}
        gain = 1 / np.sqrt(cls(matrices, means)(sample).var(axis=0).sum() + 1e-2)
        return cls(
            {n: (gain * each).astype("f4") for n, each in matrices.items()}, means
        )

    def __call__(self, features: Features) -> Floats:
        """Return the (N, P) points."""
        means, matrix = self._stacked
        points = np.hstack([features[name] for name in self.matrices])
        points -= means
        points = points @ matrix if matrix.ndim == 2 else points * matrix
        if self.is_bounded:
            length = np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
            points *= _BOUND * np.tanh(length / _BOUND) / length
        return points

    @cached_property
    def _stacked(self) -> tuple[Floats, Floats]:
        """The means and the matrix for all groups; only its diagonal if that is all."""
        matrix = np.vstack(list(self.matrices.values()))
        if np.array_equal(matrix, np.diag(matrix.diagonal())):
            matrix = matrix.diagonal().copy()
        return np.hstack([self.means[name] for name in self.matrices]), matrix

    def without(self, prefix: str) -> tuple["Embedding", Floats]:
        """Leave out some groups; also return 1 for each axis that is left, else 0."""
        kept = {k: v for k, v in self.matrices.items() if not k.startswith(prefix)}
        matrix = np.vstack(list(kept.values()))
        return replace(self, matrices=kept), np.sign(abs(matrix).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores that are near 1 for a point's class and 0 for the others.

    The regression is on a few landmarks, as in the Nyström method. It has one optimum,
    in closed form, so one more example changes it only a little.
    """

    landmarks: Floats
    coefficients: Floats
    bias: Floats

    @classmethod
    def fit(cls, points: Floats, labels: Ints, weights: Floats) -> "Classifier":
        """Learn from (N, P) weighted points, whose labels hold each of 0 to K − 1."""
        weights = weights / weights.sum()
        firsts = np.unique(labels, return_index=True)[1]
        order = np.argsort(firsts[labels], kind="stable")  # The ids' values are moot.
        chosen = order[spread_evenly(weights[order], _N_LANDMARKS)]
        landmarks = points[np.union1d(chosen, firsts)]
        targets = np.eye(labels.max() + 1)[labels]
        with serial_blas:
            likeness = _likeness(points, landmarks).astype(float)
            mean = weights @ likeness
            likeness -= mean
            weighted = likeness.T * weights
            penalty = _likeness(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))
            system = weighted @ likeness + _RIDGE * penalty
            coefficients = np.linalg.solve(system, weighted @ targets)
            bias = weights @ targets - mean @ coefficients
        return cls(landmarks, coefficients.astype(np.float32), bias.astype(np.float32))

    def __call__(self, points: Floats) -> Floats:
        """Return the (N, K) scores."""

        def score(start: int, stop: int) -> Floats:
            return _likeness(points[start:stop], self.landmarks) @ self.coefficients

        with serial_blas:
            return np.vstack(map_blocks(score, len(points), _BLOCK)) + self.bias


def by_tone(features: Features) -> Embedding:
    """Return the embedding for plain phases, whose texture only shows a near border."""
    half = np.eye(features["own tone"].shape[1]) / 2
    return Embedding.of({"own tone": half, "near tone": half}, features)


def are_apart(points: Floats, labels: Ints, weights: Floats) -> bool:
    """Whether each class of weighted points is a tight cluster, far from the others."""
    members = np.eye(labels.max() + 1)[labels].T * weights
    members /= members.sum(axis=1, keepdims=True)
    centres = members @ points
    # Entry (i, j): the variance of class i along the line to class j, by its length.
    along = (points - centres[labels]) @ centres.T
    scatter = members @ np.square(along - along[np.arange(len(labels)), labels, None])
    gaps = squared_distances(centres, centres)
    is_apart = (gaps**2 >= _PLAIN_GAP**2 * scatter) & (gaps > _LEAST_GAP**2)
    return bool((is_apart | np.eye(len(centres), dtype=bool)).all())


def spread_evenly(weights: Array, count: int) -> Ints:
    """Return `count` ascending indices, each as often as its share of the weights."""
    totals = np.cumsum(weights, dtype=float)
    return np.searchsorted(totals, (np.arange(count) + 0.5) * (totals[-1] / count))


def squared_distances(points: Floats, others: Floats) -> Floats:
    """Return the squared distance from each of N points to each of M others."""
    first, second = (np.einsum("np,np->n", each, each) for each in (points, others))
    left = np.column_stack([points, first, np.ones_like(first)])
    right = np.column_stack([-2 * others, np.ones_like(second), second])
    gaps = left @ right.T
    return np.abs(gaps, out=gaps)  # Rounding may make one slightly negative.


def _likeness(points: Floats, landmarks: Floats) -> Floats:
    gaps = squared_distances(points, landmarks)
    np.sqrt(gaps, out=gaps)
    gaps *= -_DECAY
    return np.exp(gaps, out=gaps)
