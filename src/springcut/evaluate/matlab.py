"""The MATLAB files of the BSDS500 benchmark."""

from typing import Any

import numpy as np
from scipy.io import loadmat

from springcut.core.arrays import Array, Ints
from springcut.io.paths import ContentError, PathLike, reading


def read_bsds_truths(path: PathLike) -> list[Ints]:
    """Return each person's label image from a `groundTruth` file."""
    people = _load(path, ["groundTruth"])[1]
    try:
        images = [person["Segmentation"].item() for person in people.ravel()]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path}: groundTruth must be a cell of structs with a Segmentation"
        ) from error
    return [_whole_numbers(image, path) for image in images]


def read_bsds_prediction(path: PathLike) -> Array | list[Ints]:
    """Return a file's `ucm2` as one float array, or its `segs` as label images."""
    name, value = _load(path, ["ucm2", "segs"])
    if name == "segs":
        cells = value.ravel() if value.dtype == object else [value]
        return [_whole_numbers(image, path) for image in cells]
    if value.dtype.kind not in "buif":
        raise ValueError(f"{path}: ucm2 must be a matrix of numbers")
    return value if value.dtype.kind == "f" else value.astype(np.float64)


def _load(path: PathLike, names: list[str]) -> tuple[str, Any]:
    """Return the first of `names` that the file holds, and its value."""
    with reading(path):
        try:
            variables = loadmat(path, appendmat=False, variable_names=names)
        except NotImplementedError:
            raise ContentError("MATLAB's v7.3 format is not read; save -v7") from None
    for name in names:
        if isinstance(variables.get(name), np.ndarray):
            return name, variables[name]
    raise ValueError(f"{path} holds no array named {' or '.join(names)}")


def _whole_numbers(image: Any, path: PathLike) -> Ints:
    """MATLAB keeps labels as doubles unless told otherwise."""
    image = np.ascontiguousarray(image)
    if image.dtype.kind in "bui":
        return image
    if image.dtype.kind == "f" and np.isfinite(image).all() and not (image % 1).any():
        return image.astype(np.int64)
    raise ValueError(f"{path}: labels must be whole numbers")
