"""Scores over a set of images, gathered as the BSDS500 benchmark gathers them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.evaluate.score import ImageScore, RegionScores

_STEPS_BETWEEN_THRESHOLDS = 100
_RECALL_STEP = 0.01


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The measures of a set of images; None where one does not apply.

    `ods_*` is at the one threshold that is best for the set, found for each measure
    apart and given in `ods_thresholds`. `ois_*` lets every image have its own.
    `curves` holds "threshold" and the value of each measure at each.
    """

    n_images: int
    ods_f: float | None = None
    ods_precision: float | None = None
    ods_recall: float | None = None
    ois_f: float | None = None
    ois_precision: float | None = None
    ois_recall: float | None = None
    ap: float | None = None
    ods_covering: float | None = None
    ois_covering: float | None = None
    best_covering: float | None = None
    ods_pri: float | None = None
    ois_pri: float | None = None
    ods_vi: float | None = None
    ois_vi: float | None = None
    ods_accuracy: float | None = None
    ois_accuracy: float | None = None
    ods_mean_iou: float | None = None
    ois_mean_iou: float | None = None
    ods_thresholds: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict, repr=False)


def summarise(scores: Iterable[ImageScore]) -> Summary:
    """Gather the results of `score_image`, which must share their thresholds.

    A single label image among hierarchies counts the same at every threshold.
    """
    scores = list(scores)
    if not scores:
        raise ValueError("there are no scores to summarise")
    swept = [s.thresholds for s in scores if not s.is_single] or [scores[0].thresholds]
    thresholds = swept[0]
    if not all(np.array_equal(other, thresholds) for other in swept):
        raise ValueError("the images were scored at different thresholds")
    found: dict[str, Any] = {
        "ods_thresholds": {},
        "curves": {"threshold": thresholds.tolist()},
    }
    matches = [score.matches for score in scores if score.matches is not None]
    if len(matches) == len(scores):
        _add_boundary_measures(found, _stack(matches), thresholds)
    regions = [score.regions for score in scores if score.regions is not None]
    if len(regions) == len(scores):
        _add_region_measures(found, regions, thresholds)
    return Summary(n_images=len(scores), **found)


def f_measure(precision: Floats, recall: Floats) -> Floats:
    """Return the harmonic mean, or 0 where both are 0."""
    total = precision + recall
    return 2 * precision * recall / np.where(total > 0, total, 1)


def _stack(curves: Sequence[Array]) -> Array:
    return np.array(np.broadcast_arrays(*curves))


def _precision_recall(matches: Ints) -> tuple[Floats, Floats]:
    recall, precision = (matches[..., ::2] / np.maximum(matches[..., 1::2], 1)).T
    return precision.T, recall.T


def _add_boundary_measures(
    found: dict[str, Any], matches: Ints, thresholds: Floats
) -> None:
    """Pool the counts of shape (images, thresholds, 4) before dividing them."""
    precision, recall = _precision_recall(matches.sum(axis=0))
    found["curves"] |= {
        "precision": precision.tolist(),
        "recall": recall.tolist(),
        "f": f_measure(precision, recall).tolist(),
    }
    # The best point may lie between two thresholds.
    knots = np.arange(len(thresholds))
    between = np.linspace(0, knots[-1], knots[-1] * (_STEPS_BETWEEN_THRESHOLDS - 1) + 1)
    fine = np.array([np.interp(between, knots, y) for y in (precision, recall)])
    best = f_measure(*fine).argmax()
    found["ods_thresholds"]["f"] = float(np.interp(between[best], knots, thresholds))
    own_best = f_measure(*_precision_recall(matches)).argmax(axis=1)
    own_counts = matches[np.arange(len(matches)), own_best].sum(axis=0)
    for scale, point in ("ods", fine[:, best]), ("ois", _precision_recall(own_counts)):
        found[f"{scale}_precision"], found[f"{scale}_recall"] = map(float, point)
        found[f"{scale}_f"] = float(f_measure(*point))
    if len(thresholds) > 1:
        found["ap"] = _average_precision(precision, recall)


def _average_precision(precision: Floats, recall: Floats) -> float:
    """Return the area under the curve, over only the recalls that it reaches."""
    reached, last = np.unique(recall[::-1], return_index=True)
    if len(reached) < 2:
        return 0.0
    grid = np.linspace(0, 1, round(1 / _RECALL_STEP) + 1)
    heights = np.interp(grid, reached, precision[::-1][last], left=0, right=0)
    return float(heights.sum() * _RECALL_STEP)


def _add_region_measures(
    found: dict[str, Any], regions: Sequence[RegionScores], thresholds: Floats
) -> None:
    pixels = [image.weight for image in regions]
    for name in ("covering", "pri", "vi", "accuracy", "mean_iou"):
        values = _stack([getattr(image, name) for image in regions])
        weights = pixels if name == "covering" else None
        curve = np.average(values, axis=0, weights=weights)
        best = curve.argmin() if name == "vi" else curve.argmax()
        own_best = values.min(axis=1) if name == "vi" else values.max(axis=1)
        found["curves"][name] = curve.tolist()
        found["ods_thresholds"][name] = float(thresholds[best])
        found[f"ods_{name}"] = float(curve[best])
        found[f"ois_{name}"] = float(np.average(own_best, weights=weights))
    best_coverings = [image.best_covering for image in regions]
    found["best_covering"] = float(np.average(best_coverings, weights=pixels))
