"""The classes file: NumPy's zip of arrays, with a version and no pickle.

It holds the examples, not a classifier, so that any release can train on them again.
"""

import json
from dataclasses import fields
from typing import Any

import numpy as np

from springcut.classes.classifier import Embedding
from springcut.classes.frame import Frame
from springcut.classes.model import Classes, check_classes
from springcut.classes.units import Units
from springcut.io.archives import open_archive
from springcut.io.paths import ContentError, PathLike, atomic

_VERSION = 1
_VERSION_KEY = "springcut_classes"
_MOST_BYTES = 2**30
_EXAMPLES = "ids", "points", "labels", "weights"
_UNITS = "units", "map_units"


def write_classes(path: PathLike, classes: Classes) -> None:
    """Save classes, by convention as `NAME.classes.npz`.

    Examples
    --------
    >>> import skimage, springcut
    >>> appearance = springcut.analyse(skimage.data.coins()).appearance()
    >>> classes = springcut.fit_classes([appearance], 2)
    >>> springcut.write_classes("coins.classes.npz", classes)
    >>> springcut.read_classes("coins.classes.npz").n_classes
    2
    """
    check_classes(classes)
    frame, embedding = classes.frame, classes.embedding
    header = {
        "names": list(classes.names.items()),
        "network": classes.network,
        "band_names": frame.band_names,
        "pixel_sizes": frame.pixel_sizes,
        "is_solid": frame.is_solid,
        "groups": list(embedding.matrices),
        "is_bounded": embedding.is_bounded,
    }
    arrays: dict[str, Any] = {
        _VERSION_KEY: _VERSION,
        "header": json.dumps(header),
        "usual": frame.usual,
        **{name: getattr(classes, name) for name in _EXAMPLES},
        **{f"matrix {name}": each for name, each in embedding.matrices.items()},
        **{f"mean {name}": each for name, each in embedding.means.items()},
    }
    for kind in _UNITS:
        if units := getattr(frame, kind):
            arrays |= {f"{kind} {name}": each for name, each in vars(units).items()}
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def read_classes(path: PathLike) -> Classes:
    """Load what `write_classes` saved, in this or any earlier release."""
    with open_archive(path, "classes", _VERSION, _MOST_BYTES) as arrays:
        classes = _classes(dict(arrays))
        if not _is_sound(classes):
            raise ContentError("the classes file is damaged: its arrays do not agree")
    return classes


def _classes(arrays: dict[str, Any]) -> Classes:
    header = json.loads(arrays["header"].item())
    units = {
        kind: Units(*(arrays[f"{kind} {field.name}"][()] for field in fields(Units)))
        for kind in _UNITS
        if f"{kind} offset" in arrays
    }
    frame = Frame(
        units["units"],
        units.get("map_units"),
        tuple(map(str, header["band_names"])),
        tuple((float(size), str(unit)) for size, unit in header["pixel_sizes"]),
        header["is_solid"],
        arrays["usual"],
    )
    matrices, means = (
        {name: arrays[f"{kind} {name}"] for name in header["groups"]}
        for kind in ("matrix", "mean")
    )
    embedding = Embedding(matrices, means, header["is_bounded"])
    examples = {name: arrays[name] for name in _EXAMPLES}
    classes = Classes(
        frame=frame, embedding=embedding, network=header["network"], **examples
    )
    return classes.named(dict(header["names"]))


def _is_sound(classes: Classes) -> bool:
    ids, points, embedding = classes.ids, classes.points, classes.embedding
    means = {name: mean[None] for name, mean in embedding.means.items()}
    numbers = [points, classes.weights, *means.values(), *embedding.matrices.values()]
    return bool(
        ids.dtype.kind == classes.labels.dtype.kind == "i"
        and (np.diff(ids, prepend=0) > 0).all()
        and np.array_equal(np.unique(classes.labels), np.arange(len(ids)))
        and classes.labels.shape == classes.weights.shape == points.shape[:1]
        and embedding(means).shape[1:] == points.shape[1:]
        and all(np.isfinite(each).all() for each in numbers)
        and (classes.weights > 0).all()
    )
