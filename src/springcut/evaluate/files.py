"""Scores of predictions and truth that are kept in files."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL.ImageColor import getcolor

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.threads import map_items
from springcut.evaluate.kinds import is_plain_picture, plain_picture_kind
from springcut.evaluate.matlab import read_bsds_prediction, read_bsds_truths
from springcut.evaluate.pairing import KINDS, Pair, pair_files, role_of
from springcut.evaluate.pooled import (
    IOU_THRESHOLDS,
    ClassScores,
    ObjectScores,
    score_class_pairs,
    score_object_pairs,
)
from springcut.evaluate.score import ImageScore, score_image
from springcut.evaluate.summary import Summary, summarise
from springcut.evaluate.sweep import N_THRESHOLDS, Prediction, Thresholds, as_thresholds
from springcut.io import read_hierarchy, read_image, read_labels
from springcut.io.labels import is_grey
from springcut.io.paths import PathLike
from springcut.io.reading import read_raster

_IGNORED = np.int64(-(2**63))  # Stands in for the user's ignore value or colour.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A set's `summary`, with each image's files in `pairs` and result in `scores`."""

    summary: Summary
    pairs: list[Pair]
    scores: list[ImageScore]

    def as_dict(self) -> dict[str, Any]:
        """Return what `springcut evaluate --json` prints."""
        images = map(_describe_image, self.pairs, self.scores)
        return asdict(self.summary) | {"images": list(images)}


def score_files(
    predictions: PathLike,
    truth: PathLike,
    *,
    kind: str | None = None,
    thresholds: Thresholds = N_THRESHOLDS,
    ignore: int | str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Evaluation:
    """Score a file or a folder of predictions against the truth, on every core.

    Parameters
    ----------
    predictions, truth : str or path
        Files, or folders whose files are paired by name.
    kind : {"hierarchy", "labels", "boundaries"}, optional
        Which of `springcut segment`'s files to score, or what plain pictures hold.
    thresholds : int or sequence of float
        How many, evenly spaced within (0, 1), or which.
    ignore : int or str, optional
        The value, or a colour such as "#9b9b9b", of unlabelled pixels in the truth.
    progress : callable, optional
        Called after each image with the number done and the number in all.

    Examples
    --------
    >>> score_files("out", "BSDS500/groundTruth/val").summary.ods_f
    """
    if kind is not None and kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}; got {kind!r}")
    levels = as_thresholds(thresholds)
    pairs = pair_files(Path(predictions), Path(truth), kind)
    plain = [pair.prediction for pair in pairs if is_plain_picture(pair.prediction)]
    plain_kind = kind or plain_picture_kind(plain)
    n_done, lock = 0, Lock()

    def score(pair: Pair) -> ImageScore:
        nonlocal n_done
        prediction = _read_prediction(pair.prediction, plain_kind)
        result = _score_pair(pair, prediction, levels, ignore)
        with lock:
            n_done += 1
            if progress is not None:
                progress(n_done, len(pairs))
        if kind not in (None, result.kind) and pair.prediction.suffix.lower() == ".mat":
            raise ValueError(f"{pair.prediction} holds {result.kind}, not {kind}")
        return result

    scores = map_items(score, pairs)
    _check_same_thresholds(pairs, scores)
    return Evaluation(summarise(scores), pairs, scores)


def score_object_files(
    predictions: PathLike, truth: PathLike, *, ignore: int | str | None = None
) -> ObjectScores:
    """Return `score_objects` of label files. The arguments are `score_files`'s."""
    images = _label_pairs(predictions, truth, ignore)
    return score_object_pairs(images, IOU_THRESHOLDS, int(_IGNORED))


def score_class_files(
    predictions: PathLike, truth: PathLike, *, ignore: int | str | None = None
) -> ClassScores:
    """Return `score_classes` of label files; a colour's id is 0xRRGGBB."""
    images = _label_pairs(predictions, truth, ignore)
    return score_class_pairs(images, int(_IGNORED))


def _label_pairs(
    predictions: PathLike, truth: PathLike, ignore: int | str | None
) -> Iterator[tuple[Ints, Ints]]:
    for pair in pair_files(Path(predictions), Path(truth), "labels"):
        labels = _with_colour_ids(pair.prediction, read_labels(pair.prediction))
        for path in pair.truths:
            for true in _read_truths(path, ignore):
                if true.shape != labels.shape:
                    raise ValueError(
                        f"sizes differ: {pair.prediction} has shape {labels.shape} "
                        f"and {path} {true.shape}"
                    )
                yield labels, _with_colour_ids(path, true)


def _with_colour_ids(path: Path, labels: Ints) -> Ints:
    """Give a colour one id in all files, whichever other colours each holds."""
    if labels.ndim > 2 or path.suffix.lower() == ".mat" or not _is_colour_coded(path):
        return labels
    bands = read_raster(path).bands[..., :3].astype(np.int64)
    ids = bands @ 256 ** np.arange(bands.shape[2])[::-1]
    return np.where(labels > 0, ids, labels)


def _score_pair(
    pair: Pair, prediction: Prediction, thresholds: Floats, ignore: int | str | None
) -> ImageScore:
    truths = [truth for path in pair.truths for truth in _read_truths(path, ignore)]
    try:
        if ignore is None:
            return score_image(prediction, truths, thresholds=thresholds)
        return score_image(
            prediction, truths, thresholds=thresholds, ignore=int(_IGNORED)
        )
    except ValueError as error:
        against = ", ".join(map(str, pair.truths))
        raise ValueError(f"{pair.prediction} against {against}: {error}") from None


def _check_same_thresholds(pairs: list[Pair], scores: list[ImageScore]) -> None:
    example = {
        f"{len(score.thresholds)} segmentations"
        if score.kind == "labels"
        else "a map to threshold": pair.prediction
        for pair, score in zip(pairs, scores, strict=True)
        if not score.is_single
    }
    if len(example) > 1:
        unlike = " but ".join(f"{path} holds {what}" for what, path in example.items())
        raise ValueError(f"{unlike}: a set must share its thresholds")


def _read_prediction(path: Path, plain_kind: str) -> Prediction:
    if path.suffix.lower() == ".mat":
        return read_bsds_prediction(path)
    if path.suffix.lower() == ".npz":
        return read_hierarchy(path)
    if (role_of(path) or plain_kind) == "labels":
        return read_labels(path)
    return _read_strengths(path)


def _read_strengths(path: Path) -> Floats:
    """Read a grey picture with white as 1, unless it holds only 0 and 1."""
    image = read_image(path)
    if not is_grey(image.bands):
        raise ValueError(f"{path}: a boundary map must be grey, and this has colour")
    values = image.bands[..., 0].copy()
    values[~image.valid] = 0
    if values.dtype.kind == "f":
        return values
    return values / (np.iinfo(values.dtype).max if values.max() > 1 else 1)


def _read_truths(path: Path, ignore: int | str | None) -> list[Ints]:
    is_matlab = path.suffix.lower() == ".mat"
    truths = read_bsds_truths(path) if is_matlab else [read_labels(path)]
    if ignore is None:
        return truths
    if isinstance(ignore, str):
        if is_matlab:
            raise ValueError(f"{path} has no colours: give the value to ignore")
        return [np.where(_has_colour(path, ignore), _IGNORED, truths[0])]
    if ignore != 0 and not is_matlab and _is_colour_coded(path):
        raise ValueError(
            f"{path} is colour-coded: give the colour to ignore, such as '#ffffff'"
        )
    return [np.where(t == ignore, _IGNORED, t.astype(np.int64)) for t in truths]


def _is_colour_coded(path: Path) -> bool:
    raster = read_raster(path)
    return raster.indices is None and not is_grey(raster.bands)


def _has_colour(path: Path, name: str) -> Bools:
    colour: Array = np.array(getcolor(name, "RGB"))
    bands = read_raster(path).bands
    if bands.dtype.kind != "u" or bands.shape[2] not in (1, 3):
        raise ValueError(f"{path} has no colours: give the value to ignore")
    return (bands == colour * (np.iinfo(bands.dtype).max // 255)).all(axis=2)


def _describe_image(pair: Pair, score: ImageScore) -> dict[str, Any]:
    """Give each measure at the image's own best threshold."""
    alone = asdict(summarise([score]))
    return {
        "name": pair.name,
        "prediction": str(pair.prediction),
        "kind": score.kind,
        "truths": list(map(str, pair.truths)),
        **{key[4:]: value for key, value in alone.items() if key.startswith("ods_")},
        "best_covering": alone["best_covering"],
    }
