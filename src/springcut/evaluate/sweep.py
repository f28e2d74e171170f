"""Each kind of prediction as a series of boundary maps and of segmentations.

A series yields None where nothing has changed since the last threshold.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.evaluate.overlap import Overlap
from springcut.evaluate.thinning import label_edges
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import linked_groups

Prediction: TypeAlias = Hierarchy | Array | Sequence[Array]
Thresholds: TypeAlias = int | Sequence[float] | Floats

N_THRESHOLDS = 99
MAX_THRESHOLDS = 10_000


class Sweep(NamedTuple):
    """A prediction at every threshold. A boundary map has no `overlaps`."""

    kind: str
    thresholds: Floats
    edges: Iterator[Bools | None]
    overlaps: Iterator[Overlap | None] | None


def as_thresholds(thresholds: Thresholds) -> Floats:
    """Check a list of thresholds, or space a number of them evenly within (0, 1)."""
    if isinstance(thresholds, Integral):
        if not 1 <= (count := int(thresholds)) <= MAX_THRESHOLDS:
            raise ValueError(
                f"thresholds must number from 1 to {MAX_THRESHOLDS:,}, got {count}"
            )
        # MATLAB's rounding, which decides whether grey level 85 of 255 reaches 1/3.
        first = 1 / (count + 1)
        return first + np.arange(count) * (1 - first - first) / max(count - 1, 1)
    values = np.unique(np.asarray(thresholds, np.float64))
    if not (1 <= len(values) <= MAX_THRESHOLDS and 0 <= values[0] <= values[-1] <= 1):
        raise ValueError(
            f"thresholds must be a count or values in [0, 1], got {thresholds}"
        )
    return values


def as_label_images(labels: Array | Sequence[Array], name: str) -> list[Array]:
    """Check one label image or several of one size."""
    is_single = isinstance(labels, np.ndarray) and labels.ndim <= 2
    images = [np.asarray(image) for image in ([labels] if is_single else labels)]
    if not images:
        raise ValueError(f"{name} holds no label image")
    for image in images:
        if image.ndim != 2 or image.size == 0 or image.dtype.kind not in "bui":
            raise ValueError(
                f"{name} must be integer labels of shape (H, W), "
                f"got {image.dtype} of shape {image.shape}"
            )
        if image.shape != images[0].shape:
            raise ValueError(
                f"{name} has labels of two sizes: {images[0].shape} and {image.shape}"
            )
    return images


def sweep(
    prediction: Prediction,
    truths: Sequence[Array],
    thresholds: Floats,
    ignore: int | None,
) -> Sweep:
    """Tell the kind of a prediction from its type and shape, and check it."""
    height, width = shape = truths[0].shape
    if isinstance(prediction, Hierarchy):
        _check_shape(prediction.leaves, shape)
        tree, contours = prediction, prediction.ucm()
    elif isinstance(prediction, np.ndarray) and prediction.dtype.kind == "f":
        _check_strengths(prediction)
        if prediction.shape != (2 * height + 1, 2 * width + 1):
            _check_shape(prediction, shape)
            edges = _edges_above(prediction, thresholds)
            return Sweep("boundaries", thresholds, edges, None)
        tree, contours = _tree_of_contours(prediction, thresholds[0]), prediction
    else:
        images = as_label_images(prediction, "prediction")
        _check_shape(images[0], shape)
        return Sweep(
            "labels",
            np.arange(1.0, len(images) + 1),
            map(label_edges, images),
            (Overlap.tally(_from_zero(image), truths, ignore) for image in images),
        )
    leaf_table = Overlap.tally(tree.leaves, truths, ignore)
    edges = _edges_above(contours[2::2, 2::2], thresholds)
    return Sweep("hierarchy", thresholds, edges, _cuts(tree, leaf_table, thresholds))


def _check_shape(prediction: Array, shape: tuple[int, ...]) -> None:
    if prediction.shape != shape:
        raise ValueError(
            f"sizes differ: the prediction has shape {prediction.shape} "
            f"and the truth {shape}"
        )


def _check_strengths(strengths: Floats) -> None:
    if not 0 <= strengths.min() <= strengths.max() <= 1:
        raise ValueError(
            "boundary strengths must lie in [0, 1], and labels must be integers; "
            f"got real numbers from {strengths.min():g} to {strengths.max():g}"
        )


def _from_zero(labels: Array) -> Ints:
    """Renumber labels in order and without gaps."""
    flat = labels.ravel()
    names = np.unique(flat[np.append(True, flat[1:] != flat[:-1])])
    return np.searchsorted(names, labels)


def _edges_above(strengths: Floats, thresholds: Floats) -> Iterator[Bools | None]:
    strengths = np.ascontiguousarray(strengths)
    # Compared at the map's own precision, a stored 0.7 reaches the threshold 0.7.
    last_count = None
    for threshold in thresholds.astype(strengths.dtype):
        edges = strengths >= threshold
        count = np.count_nonzero(edges)
        yield None if count == last_count else edges
        last_count = count


def _cuts(
    tree: Hierarchy, table: Overlap, thresholds: Floats
) -> Iterator[Overlap | None]:
    """Merge each cut's table into the next one's, so the work shrinks as it goes."""
    groups: Ints = np.arange(tree.n_leaves + 1)
    # Single precision, as in `Hierarchy.ucm`, makes a tree and its map score alike.
    levels = tree.levels.astype(np.float32)
    n_merged = np.searchsorted(levels, thresholds.astype(np.float32), side="right")
    for start, stop in pairwise([None, *n_merged]):
        if start == stop:
            yield None
            continue
        step = linked_groups(groups.max() + 1, groups[tree.merges[start:stop]])
        groups, table = step[groups], table.merged(step)
        yield table


def _tree_of_contours(contours: Floats, lowest: float) -> Hierarchy:
    """Rebuild the part of a tree above `lowest` from its `ucm2` map."""
    if contours[1::2, 1::2].any():
        raise ValueError(
            "the prediction is twice the truth's size but is not a ucm2: "
            "the cells that stand for pixels must be 0"
        )
    is_open = contours[1:-1, 1:-1] <= contours.dtype.type(lowest)
    is_open[1::2, 1::2] = False
    leaves = np.ascontiguousarray(ndimage.label(is_open)[0][::2, ::2])
    sides, strengths = [], []
    for labels, plane in ((leaves, contours), (leaves.T, contours.T)):
        differ = labels[:, :-1] != labels[:, 1:]
        sides.append(np.stack([labels[:, :-1][differ], labels[:, 1:][differ]], axis=1))
        strengths.append(plane[1::2, 2:-1:2][differ])
    pairs, levels = np.sort(np.concatenate(sides), axis=1), np.concatenate(strengths)
    order = np.argsort(levels, kind="stable")
    keys = pairs[order, 0] * np.int64(leaves.size + 1) + pairs[order, 1]
    weakest = order[np.unique(keys, return_index=True)[1]]
    return Hierarchy.from_borders(leaves, pairs[weakest], levels[weakest], lowest)
