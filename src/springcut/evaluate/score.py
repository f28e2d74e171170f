"""The score of one image's prediction, at every threshold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.evaluate.matching import BoundaryMatcher
from springcut.evaluate.overlap import Overlap
from springcut.evaluate.sweep import (
    N_THRESHOLDS,
    Prediction,
    Thresholds,
    as_label_images,
    as_thresholds,
    sweep,
)
from springcut.evaluate.thinning import label_edges

# Boundary pixels match within this share of the image's diagonal (Martin et al. 2004).
TOLERANCE = 0.0075

Step = TypeVar("Step")


class RegionScores(NamedTuple):
    """One image's region measures; each array has a value for every threshold.

    `best_covering` lets each true region choose its own threshold. `weight`, the pixels
    labelled in all truths, is the image's say in a set's covering.
    """

    covering: Floats
    reverse_covering: Floats
    pri: Floats
    vi: Floats
    accuracy: Floats
    mean_iou: Floats
    best_covering: float
    weight: float


@dataclass(frozen=True, eq=False)
class ImageScore:
    """What `summarise` needs to know of one image. It is small and holds no pixels.

    Attributes
    ----------
    kind : {"hierarchy", "boundaries", "labels"}
    thresholds : ndarray of shape (T,)
        For label images, their positions from 1.
    matches : ndarray of int, shape (T, 4), or None
        True boundary pixels matched and in all, then predicted ones.
    regions : RegionScores or None
    """

    kind: str
    thresholds: Floats
    matches: Ints | None
    regions: RegionScores | None

    @property
    def is_single(self) -> bool:
        """Whether the prediction is one label image, which no threshold changes."""
        return self.kind == "labels" and len(self.thresholds) == 1


def score_image(
    prediction: Prediction,
    truths: Array | Sequence[Array],
    *,
    thresholds: Thresholds = N_THRESHOLDS,
    ignore: int | None = None,
    boundaries: bool = True,
) -> ImageScore:
    """Score one image's prediction against one or several true segmentations.

    Parameters
    ----------
    prediction : Hierarchy, ndarray or sequence of ndarray
        Integers of shape (H, W) are labels, and several such images stand for several
        thresholds. Floats in [0, 1] are a boundary map if of shape (H, W), and a
        hierarchy's `ucm2` if of shape (2H + 1, 2W + 1).
    truths : ndarray of int, shape (H, W), or sequence of these
    thresholds : int or sequence of float
        How many, evenly spaced within (0, 1), or which. Label images need none.
    ignore : int, optional
        The value that marks unlabelled pixels in the truths.
    boundaries : bool
        False leaves out the boundary measures, which take most of the time.

    Examples
    --------
    >>> truth = np.array([[1, 1, 2, 2]] * 4)
    >>> summarise([score_image(7 - truth, truth)]).ods_covering
    1.0
    """
    truths = as_label_images(truths, "truth")
    if ignore is not None:
        truths = [truth for truth in truths if (truth != ignore).any()]
        if not truths:
            raise ValueError("every pixel of the truth is ignored")
    steps = sweep(prediction, truths, as_thresholds(thresholds), ignore)
    matches = _match_boundaries(steps.edges, truths, ignore) if boundaries else None
    regions = None if steps.overlaps is None else _score_regions(steps.overlaps)
    return ImageScore(steps.kind, steps.thresholds.round(12), matches, regions)


def _measure_each(
    steps: Iterable[Step | None], measure: Callable[[Step], Sequence[float]]
) -> Array:
    """Return a row for each step; a step of None repeats the row before."""
    rows: list[Sequence[float]] = []
    for step in steps:
        rows.append(rows[-1] if step is None else measure(step))
    return np.array(rows)


def _match_boundaries(
    steps: Iterator[Bools | None], truths: Sequence[Array], ignore: int | None
) -> Ints:
    radius = TOLERANCE * float(np.hypot(*truths[0].shape))
    true_edges = [label_edges(truth) for truth in truths]
    if ignore is None:
        return _measure_each(steps, BoundaryMatcher(true_edges, radius).count)
    # An edge counts only where it runs between labelled pixels.
    known = np.array([(t != ignore) & ~label_edges(t == ignore) for t in truths])
    matcher, counted = BoundaryMatcher(list(known & true_edges), radius), known.any(0)
    return _measure_each(steps, lambda edges: matcher.count(edges & counted))


def _score_regions(steps: Iterator[Overlap | None]) -> RegionScores:
    best_ious, area = [], np.empty(0)

    def measure(table: Overlap) -> Sequence[float]:
        nonlocal area
        area = table.region_area
        best_ious.append(table.best_iou)
        return (
            float(np.average(table.best_iou, weights=area)),
            table.reverse_covering(),
            table.rand_index(),
            table.variation_of_information(),
            *table.paired_scores(),
        )

    curves = _measure_each(steps, measure).T
    best_covering = np.average(np.max(best_ious, axis=0), weights=area)
    return RegionScores._make([*curves, float(best_covering), float(area.sum())])
