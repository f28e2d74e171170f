"""Which prediction file goes with which truth files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

_SUFFIXES = {
    *(".mat", ".npy", ".png", ".tif", ".tiff", ".bmp", ".gif", ".pbm", ".pgm", ".ppm"),
    *(".npz", ".jpg", ".jpeg", ".jp2", ".webp", ".avif"),
}
# What `springcut segment` puts after an image's name: the richest first.
KINDS = ("hierarchy", "labels", "boundaries")
_NOT_SCORED = ("overlay", "sheet", "probabilities", "uncertainty")
_OF_A_BATCH = re.compile(r"size-histogram(-\d+)?\.png|.*\.classes\.npz")
_NUMBERED = re.compile(r"(.+)[._-]\d+")
_MOST_NAMES_SHOWN = 8


class Pair(NamedTuple):
    """The files of one image."""

    name: str
    prediction: Path
    truths: list[Path]


def pair_files(predictions: Path, truth: Path, kind: str | None) -> list[Pair]:
    """Pair files by name. Between two folders, every name must be on both sides."""
    for path in (predictions, truth):
        path.stat()  # Raises the usual error for a path that is not there.
    offered = _by_name(
        _files_in(predictions) if predictions.is_dir() else [predictions]
    )
    if not offered:
        raise ValueError(f"{predictions} holds no predictions")
    if truth.is_dir():
        truths = _truths_in(truth, offered)
    elif predictions.is_dir():
        truths = {_owner(_name_and_role(truth)[0], offered): [truth]}
    else:
        truths = {name: [truth] for name in offered}
    # Naming one file asks for that image alone.
    no_truth = offered.keys() - truths.keys() if truth.is_dir() else set()
    no_prediction = truths.keys() - offered.keys() if predictions.is_dir() else set()
    faults = [
        f"{place} has no {what} for {list_names(names)}"
        for place, what, names in (
            (truth, "truth", no_truth),
            (predictions, "prediction", no_prediction),
        )
        if names
    ]
    if faults:
        raise ValueError("; ".join(faults))
    return [
        Pair(name, _choose(offered[name], kind), truths[name])
        for name in sorted(offered.keys() & truths.keys())
    ]


def role_of(path: Path) -> str | None:
    """Return "labels" for `photo.labels.png` and so on; None for a plain name."""
    return _name_and_role(path)[1]


def list_names(names: Iterable[object]) -> str:
    """Join names for a message, leaving out the tail of a long list."""
    ordered = sorted(map(str, names))
    n_more = len(ordered) - _MOST_NAMES_SHOWN
    more = f" and {n_more} more" if n_more > 0 else ""
    return ", ".join(ordered[:_MOST_NAMES_SHOWN]) + more


def _name_and_role(path: Path) -> tuple[str, str | None]:
    name, _, role = path.stem.rpartition(".")
    is_ours = name and role in KINDS + _NOT_SCORED
    return (name, role) if is_ours else (path.stem, None)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _files_in(folder: Path) -> list[Path]:
    return [
        path
        for path in _visible(folder)
        if path.suffix.lower() in _SUFFIXES
        and role_of(path) not in _NOT_SCORED
        and not _OF_A_BATCH.fullmatch(path.name)
        and not path.is_dir()
    ]


def _by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[_name_and_role(path)[0]].append(path)
    return dict(groups)


def _owner(name: str, images: Collection[str]) -> str:
    """Return "photo" for "photo_2" if that, and not this, is an image's name."""
    numbered = _NUMBERED.fullmatch(name)
    if name not in images and numbered and numbered[1] in images:
        return numbered[1]
    return name


def _truths_in(folder: Path, images: Collection[str]) -> dict[str, list[Path]]:
    """Find `photo.png`, or else `photo_1.png`, `photo_2.png`, ... or `photo/*.png`."""
    found = _by_name(_files_in(folder))
    truths = defaultdict(list)
    for name, paths in found.items():
        owner = _owner(name, images)
        # Beside `photo.png`, `photo_2.png` may well belong to another image.
        truths[name if owner in found else owner].append(_choose(paths, "labels"))
    for inner in filter(Path.is_dir, _visible(folder)):
        for paths in _by_name(_files_in(inner)).values():
            truths[inner.name].append(_choose(paths, "labels"))
    return dict(truths)


def _choose(paths: list[Path], kind: str | None) -> Path:
    """Pick among one image's files: ours of this kind, or else a plain one."""
    for role in (kind, None) if kind else (*KINDS, None):
        fitting = [path for path in paths if role_of(path) == role]
        if len(fitting) > 1:
            raise ValueError(f"{list_names(fitting)} are for one image: keep one")
        if fitting:
            return fitting[0]
    raise ValueError(f"found {list_names(paths)}, but no {kind} for that image")
