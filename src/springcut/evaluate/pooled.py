"""Scores of objects and of classes, with the counts of a whole set pooled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

import numpy as np
from scipy import ndimage, sparse
from scipy.optimize import linear_sum_assignment

from springcut.core.arrays import Array, Ints
from springcut.evaluate.overlap import shared_runs

LabelImages: TypeAlias = Array | Iterable[Array]

IOU_THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class ObjectScores:
    """Counts of objects, and the scores at each IoU threshold, by that threshold."""

    n_images: int
    n_predicted: int
    n_true: int
    precision: dict[float, float]
    recall: dict[float, float]
    f1: dict[float, float]
    mean_f1: float


@dataclass(frozen=True)
class ClassScores:
    """Scores with the ids as they are, and under the best one-to-one `pairing`.

    `iou` and `paired_iou` are by true class. `pairing` gives a true class its
    predicted one, and holds for the whole set.
    """

    n_images: int
    accuracy: float
    mean_iou: float
    iou: dict[int, float]
    paired_accuracy: float
    paired_mean_iou: float
    paired_iou: dict[int, float]
    pairing: dict[int, int]


def score_objects(
    predictions: LabelImages,
    truths: LabelImages,
    *,
    thresholds: Sequence[float] = IOU_THRESHOLDS,
    ignore: int | None = None,
) -> ObjectScores:
    """Count the objects that match a true one with an IoU above each threshold.

    Parameters
    ----------
    predictions, truths : ndarray of int, or iterables of these
        An array is one image or volume. 0 is the ground. In a mask, which has one
        other value, each connected piece is an object.
    thresholds : sequence of float
        From 0.5, above which an object can match only one other, to 1.
    ignore : int, optional
        The value of unlabelled pixels in the truths.

    Examples
    --------
    >>> score_objects(np.array([[1, 1, 0, 2, 3]]), np.array([[5, 5, 5, 0, 0]])).f1[0.5]
    0.5
    """
    if not len(thresholds) or not all(0.5 <= each < 1 for each in thresholds):
        raise ValueError(f"thresholds must be from 0.5 to below 1, got {thresholds}")
    return score_object_pairs(_pairs(predictions, truths), thresholds, ignore)


def score_object_pairs(
    pairs: Iterable[Sequence[Array]], thresholds: Sequence[float], ignore: int | None
) -> ObjectScores:
    """Return `score_objects` of checked pairs of a prediction and its truth."""
    ious, counts = [], np.zeros(2, int)
    for images in pairs:
        labels, truth = _as_objects(images[0], None), _as_objects(images[1], ignore)
        found, true, table = _contingency(*shared_runs(labels, truth, ignore))
        rows, cols = table.coords
        union = table.sum(axis=1)[rows] + table.sum(axis=0)[cols] - table.data
        ious.append((table.data / union)[(found[rows] != 0) & (true[cols] != 0)])
        counts += np.count_nonzero(found), np.count_nonzero(true)
    n_predicted, n_true = counts.tolist()
    hits = (np.concatenate(ious)[:, None] > thresholds).sum(axis=0)

    def share(total: float) -> dict[float, float]:
        # Finding nothing is right only where there is nothing.
        shares = hits / total if total else np.full(len(hits), float(not counts.any()))
        return dict(zip(map(float, thresholds), shares.tolist(), strict=True))

    f1 = share((n_predicted + n_true) / 2)
    mean_f1 = sum(f1.values()) / len(f1)
    return ObjectScores(
        len(ious), n_predicted, n_true, share(n_predicted), share(n_true), f1, mean_f1
    )


def score_classes(
    predictions: LabelImages, truths: LabelImages, *, ignore: int | None = None
) -> ClassScores:
    """Return the accuracy and each true class's IoU, over all the set's pixels.

    The parameters are those of `score_objects`. 0 is a class, unless it is ignored.

    Examples
    --------
    >>> score_classes(np.array([[1, 1, 1, 2]]), np.array([[1, 1, 2, 2]])).accuracy
    0.75
    """
    return score_class_pairs(_pairs(predictions, truths), ignore)


def score_class_pairs(
    pairs: Iterable[Sequence[Array]], ignore: int | None
) -> ClassScores:
    """Return `score_classes` of checked pairs of a prediction and its truth."""
    cells = []
    for labels, truth in pairs:
        found, true, table = _contingency(*shared_runs(labels, truth, ignore))
        cells.append((found[table.row], true[table.col], table.data))
    found, true, table = _contingency(*map(np.concatenate, zip(*cells, strict=True)))
    if not table.nnz:
        raise ValueError("every pixel of the truth is ignored")
    if max(table.shape) > _MOST_CLASSES:
        raise ValueError(
            f"{max(table.shape):,} ids are too many for classes (the limit is "
            f"{_MOST_CLASSES:,}): score them as objects"
        )
    counts = table.toarray()
    ious = counts / (counts.sum(axis=0) + counts.sum(axis=1)[:, None] - counts)

    def scores(rows: Ints, cols: Ints) -> tuple[float, float, dict[int, float]]:
        iou = np.bincount(cols, ious[rows, cols], len(true))
        accuracy = float(counts[rows, cols].sum() / counts.sum())
        by_class = dict(zip(true.tolist(), iou.tolist(), strict=True))
        return accuracy, float(iou.mean()), by_class

    rows, cols = linear_sum_assignment(counts, maximize=True)
    pairing = dict(zip(true[cols].tolist(), found[rows].tolist(), strict=True))
    equal = np.nonzero(found[:, None] == true)
    return ClassScores(len(cells), *scores(*equal), *scores(rows, cols), pairing)


def _pairs(predictions: LabelImages, truths: LabelImages) -> Iterator[list[Array]]:
    sets = [[s] if isinstance(s, np.ndarray) else s for s in (predictions, truths)]
    images = None
    for pair in zip_longest(*sets):
        if any(each is None for each in pair):
            raise ValueError("there must be as many predictions as truths")
        labels, truth = images = [np.asarray(each) for each in pair]
        are_whole = all(each.dtype.kind in "bui" for each in images)
        if labels.shape != truth.shape or labels.ndim < 2 or not are_whole:
            raise ValueError(
                "a prediction and its truth must be integer images of one shape, got "
                f"{labels.dtype} {labels.shape} and {truth.dtype} {truth.shape}"
            )
        yield images
    if images is None:
        raise ValueError("there are no images to score")


def _as_objects(labels: Array, ignore: int | None) -> Array:
    """Number the connected pieces of a mask; leave other labels as they are."""
    inside = (labels != 0) & (labels != ignore) if ignore else labels != 0
    values = labels[inside]
    if not values.size or values.min() != values.max():
        return labels
    pieces = ndimage.label(inside)[0].astype(np.int64)
    return np.where(inside, pieces + max(ignore or 0, 0), labels)


def _contingency(
    labels: Array, truth: Array, counts: Ints
) -> tuple[Ints, Ints, sparse.coo_array]:
    """Return the distinct ids of each side, and the table of their shared counts."""
    found, rows = np.unique(labels.astype(np.int64), return_inverse=True)
    true, cols = np.unique(truth.astype(np.int64), return_inverse=True)
    table = sparse.coo_array((counts, (rows, cols)), shape=(len(found), len(true)))
    table.sum_duplicates()
    return found, true, table
