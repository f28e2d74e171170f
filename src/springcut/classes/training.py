"""Classes from strokes, on any number of images."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg

from springcut.classes.classifier import (
    Classifier,
    Embedding,
    are_apart,
    by_tone,
    squared_distances,
)
from springcut.classes.features import NETWORK, Features
from springcut.classes.model import Classes
from springcut.classes.samples import Appearance, pool
from springcut.core.arrays import Floats, Ints
from springcut.core.threads import serial_blas

MOST_TRAINED = 400

# Each group's share of the distance. Halving or doubling any costs about 0.005 in mean
# IoU on the sets that they were chosen on.
_WEIGHTS = {
    **{"own tone": 1.5, "near tone": 0.8, "own contrast": 1.3, "near contrast": 1},
    **{"own energy": 0.6, "own hue": 0.6, "own shape": 1.1},
    **{"near energy": 0.5, "near hue": 0.4, "near shape": 0.8, "near direction": 0.4},
    **{"wide energy": 0.55, "wide hue": 0.3, "wide shape": 0.9},
    **{f"{NETWORK} descriptor": 0.8, f"{NETWORK} context": 1, "maps": 3},
}
# A column's spread counts as at least this share of its group's, and for tones of the
# pixels' noise, so that one which holds only noise is not amplified.
_OF_GROUP, _OF_LEARNED_GROUP, _OF_GRAIN = 0.22, 0.55, 0.5
_LEAST_TEXTURE_SPREAD = 0.05
# The groups that do not depend on an object's size or place, and a small gap in them.
_MATERIAL = "own tone", "near tone", "wide energy", "wide hue", "near direction", "maps"
_MATERIAL_GAP, _OBJECT_GAP = 0.1, 0.5
_MOST_UNMARKED = 1600
_UNMARKED_WEIGHT = 0.4
_N_ROUNDS = 3
_PRIOR, _RARE = 0.05, 0.03  # The weight of a class's log share, and the least share.
_LEAST_SHARE = 0.2  # Of an even one: a single click must hold against long strokes.


def learn_classes(examples: Iterable[Appearance | None]) -> Classes:
    """Return the classes of the strokes in some images.

    A first classifier labels superpixels drawn from all over the images, and these join
    the examples. Such self-training adds what strokes lack: how common each class is,
    and what it looks like beside a border.
    """
    if not (images := list(filter(None, examples))):
        raise ValueError(
            "markers are all 0, or all lie outside the mask: mark at least one pixel"
        )
    ids = np.unique(np.concatenate([image.samples.ids for image in images]))
    if len(ids) > MOST_TRAINED:
        raise ValueError(f"markers have {len(ids)} ids; at most {MOST_TRAINED} classes")
    with serial_blas:
        frame, samples = pool(images, len(ids), _MOST_UNMARKED)
        unmarked = samples.at(samples.drawn[:, 0])
        embedding = Embedding.of(_standardising(unmarked), unmarked)
        points, others = embedding(samples.at(samples.marked)), embedding(unmarked)
    labels = np.searchsorted(ids, samples.ids)
    weights = _balanced(samples.weights, labels)
    guesses = Classifier.fit(points, labels, weights)(others).argmax(axis=1)
    points, spare = np.vstack([points, others]), np.full(len(others), 1 / len(others))
    weights = np.append((1 - _UNMARKED_WEIGHT) * weights, _UNMARKED_WEIGHT * spare)
    for _ in range(_N_ROUNDS):
        scores = Classifier.fit(points, np.append(labels, guesses), weights)(others)
        shares = np.bincount(guesses, spare, len(ids))
        guesses = np.argmax(scores + _PRIOR * np.log(shares + _RARE), axis=1)
    labels, plain = np.append(labels, guesses), by_tone(unmarked)
    tones = plain(samples.at(np.append(samples.marked, samples.drawn[:, 0])))
    # Where tone alone tells the classes, what surrounds them here must not count.
    if "maps" not in unmarked and are_apart(tones, labels, weights):
        embedding, points = plain, tones
    return Classes(ids, frame, embedding, points, labels, weights)


def likeness_of_ids(classes: Classes, n_strokes: Ints) -> Floats:
    """Return how alike the materials of each two classes are, from 0 to 1.

    Two ids with one stroke each may well name objects, so they are alike more readily.
    """
    matrices = classes.embedding.matrices
    axes = np.vstack([matrices[name] for name in _MATERIAL if name in matrices]).any(0)
    members = np.eye(classes.n_classes)[classes.labels].T * classes.weights
    means = members @ classes.points[:, axes] / members.sum(axis=1, keepdims=True)
    gap = np.where(np.outer(n_strokes, n_strokes) == 1, _OBJECT_GAP, _MATERIAL_GAP)
    likeness = np.exp(-squared_distances(means, means) / gap**2)
    return likeness * (1 - np.eye(len(likeness)))


def _standardising(sample: Features) -> dict[str, Floats]:
    """Return the matrices that give each group its weight, on axes of its own."""
    grain, gains = np.median(sample["grain"]), {}
    for name in filter(sample.__contains__, _WEIGHTS):
        variances = sample[name].var(axis=0, dtype=float)
        is_learned = name.startswith((NETWORK, "maps"))
        floor = variances.mean() * (_OF_LEARNED_GROUP if is_learned else _OF_GROUP) ** 2
        if name.endswith(("tone", "contrast")):
            floor += (_OF_GRAIN * grain) ** 2
        elif not is_learned:
            floor += _LEAST_TEXTURE_SPREAD**2
        floored = variances + floor + 1e-8
        # Each band that holds a tone of its own adds to the weight of tone.
        shared = max(np.sum(variances / floored), 1) ** (0.1 if "tone" in name else 0.5)
        gains[name] = _WEIGHTS[name] / shared / np.sqrt(floored)
    matrix = linalg.block_diag(*map(np.diag, gains.values()))
    edges = np.cumsum([len(gain) for gain in gains.values()])
    return dict(zip(gains, np.split(matrix, edges[:-1]), strict=True))


def _balanced(weights: Floats, labels: Ints) -> Floats:
    totals = np.bincount(labels, weights)
    shares = np.maximum(totals / totals.sum(), _LEAST_SHARE / len(totals))
    return weights * (shares / shares.sum() / totals)[labels]
