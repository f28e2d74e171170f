"""Classes without strokes: a K-way normalized cut of like superpixels in a batch."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np
from scipy import linalg

from springcut.classes.classifier import (
    Embedding,
    are_apart,
    by_tone,
    squared_distances,
)
from springcut.classes.metric import coherence_of_direction, texture_metric
from springcut.classes.model import Classes
from springcut.classes.samples import Appearance, Samples, pool
from springcut.core.arrays import Floats, Ints
from springcut.core.threads import serial_blas
from springcut.features.kmeans import kmeans

MOST_CLASSES = 255

_MOST_DRAWN = 6000
_N_NODES = 192
_N_STARTS = 10
_LEAST_PHASE = 0.004  # A rarer tone is a glint or a speck of dust.
_MOST_PLAIN_COHERENCE = 2  # Bars in two directions have 2.7, and large blobs 1.
_LIKENESS_WIDTH = 0.7  # Of the Gaussian, as a share of the points' variance.
_MINGLING = 0.3  # The share of the links that comes from lying side by side.
_LOOSE = 0.2


def check_n_classes(n_classes: int) -> None:
    """Refuse a number of classes that cannot be met."""
    if not (isinstance(n_classes, Integral) and 1 <= n_classes <= MOST_CLASSES):
        raise ValueError(
            f"n_classes must be a whole number from 1 to {MOST_CLASSES}, "
            f"got {n_classes!r}"
        )


def fit_classes(appearances: Iterable[Appearance], n_classes: int) -> Classes:
    """Find the classes that several images share.

    Parameters
    ----------
    appearances : iterable of Appearance
        What `Analysis.appearance` returns for each image, in any order. The images
        must have the same bands, and should have the same pixel size.
    n_classes : int
        How many to find in all. An image need not have every one.

    Returns
    -------
    classes : Classes
        For `segment`, on these images or on others like them. Ids run from 1, darkest
        first.

    Examples
    --------
    >>> import skimage, springcut
    >>> coins = skimage.data.coins()
    >>> halves = [springcut.analyse(half) for half in (coins[:150], coins[150:])]
    >>> classes = springcut.fit_classes([half.appearance() for half in halves], 2)
    >>> int(halves[0].segment(classes=classes).max())
    2
    """
    check_n_classes(n_classes)
    images = list(appearances)
    if not images or not all(isinstance(image, Appearance) for image in images):
        raise ValueError("fit_classes needs the appearance() of one or more analyses")
    with serial_blas:
        frame, samples = pool(images, n_classes, _MOST_DRAWN)
        weights = np.bincount(samples.drawn.ravel()).astype(float)
        plain = _plain_phases(samples, weights, n_classes)
        found = plain or _materials(samples, weights, n_classes)
    embedding, points, group = found
    brightness = np.bincount(group, weights * samples.features["own tone"][:, 0])
    rank = np.argsort(np.argsort(brightness / np.bincount(group, weights)))
    ids = np.arange(1, len(rank) + 1, dtype=np.int32)
    return Classes(ids, frame, embedding, points, rank[group], weights)


def _plain_phases(
    samples: Samples, weights: Floats, n_classes: int
) -> tuple[Embedding, Floats, Ints] | None:
    """Return the samples' points and classes if tone alone parts them clearly."""
    features = samples.features
    if "maps" in features or coherence_of_direction(samples) > _MOST_PLAIN_COHERENCE:
        return None
    embedding = by_tone(features)
    points = embedding(features).round(2)
    group = kmeans(points, n_classes, weights=weights, n_starts=_N_STARTS).labels
    mass = np.bincount(group, weights) / weights.sum()
    is_plain = mass.min() > _LEAST_PHASE and are_apart(points, group, weights)
    return (embedding, points, group) if is_plain and len(mass) == n_classes else None


def _materials(
    samples: Samples, weights: Floats, n_classes: int
) -> tuple[Embedding, Floats, Ints]:
    """Return the samples' points and classes, by tone and texture."""
    embedding = Embedding.of(texture_metric(samples), samples.at(samples.drawn[:, 0]))
    embedding = replace(embedding, is_bounded=True)
    points = embedding(samples.features).round(3)
    nodes = kmeans(points, max(_N_NODES, n_classes + 64), weights=weights)
    cut = _normalized_cut(nodes.centres, nodes.labels[samples.drawn], n_classes)
    return embedding, points, cut[nodes.labels]


def _normalized_cut(centres: Floats, pairs: Ints, n_classes: int) -> Ints:
    """Return the class, from 0, of each node, given the nodes that walks joined.

    Nodes are linked by likeness, and where they mingle in the images with no boundary
    between them. The eigenvectors are rounded as by Ng, Jordan and Weiss (2001). One
    more is taken and the weaker count less, so that two may swap without a jump.
    """
    size = len(centres)
    if size <= n_classes:
        return np.arange(size)
    mingling = np.bincount(pairs @ [size, 1], minlength=size**2).reshape(size, size)
    mingling = (mingling + mingling.T) / pairs.size
    mass, gaps = mingling.sum(axis=1), squared_distances(*[centres.astype(float)] * 2)
    likeness = np.exp(-gaps / (_LIKENESS_WIDTH * (mass @ gaps @ mass) / 2))
    density = likeness @ mass
    likeness *= np.outer(mass / np.sqrt(density), mass / np.sqrt(density))
    weights = _MINGLING * mingling + (1 - _MINGLING) * likeness / likeness.sum()
    # Weak links between all nodes, the more for a speck, keep it from taking a class.
    loose = mass * (_LOOSE + _LEAST_PHASE / 2 / density)
    weights += np.outer(loose, loose) / loose.sum()
    scale, last = weights.sum(axis=1) ** -0.5, [size - n_classes - 1, size - 1]
    values, vectors = linalg.eigh(
        weights * np.outer(scale, scale), subset_by_index=last
    )
    vectors *= values**2
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return kmeans(vectors, n_classes, weights=np.sqrt(mass), n_starts=_N_STARTS).labels
