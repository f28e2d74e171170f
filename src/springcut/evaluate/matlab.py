"""The MATLAB files of the BSDS500 benchmark."""

import struct
import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import loadmat, matfile_version

from springcut.core.arrays import Array, Ints
from springcut.io.paths import ContentError, PathLike, reading

_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15  # Types of element
_CELL, _STRUCT, _OBJECT, _SPARSE, _OPAQUE = 1, 2, 3, 5, 17  # Classes of matrix
_MOST_BYTES = 2**29  # In one variable: the ucm2 of 16 megapixels, in doubles.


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
        if (version := matfile_version(path, appendmat=False)[0]) != 1:
            name = "v7.3" if version else "v4"
            raise ContentError(f"MATLAB's {name} format is not read; save -v7")
        data = memoryview(Path(path).read_bytes())
        _check_sizes(data[_HEADER:], "<" if data[_HEADER - 2] == ord("I") else ">")
        variables = loadmat(path, appendmat=False, variable_names=names)
    for name in names:
        if isinstance(variables.get(name), np.ndarray):
            return name, variables[name]
    raise ValueError(f"{path} holds no array named {' or '.join(names)}")


def _check_sizes(data: memoryview, order: str) -> None:
    """Refuse sizes that the bytes do not back, since SciPy allocates on trust."""
    for kind, body in _elements(data, order):
        if kind == _COMPRESSED:
            inflated = zlib.decompressobj().decompress(body, _MOST_BYTES)
            if len(inflated) == _MOST_BYTES:
                raise ContentError(
                    f"a variable is past the limit of {_MOST_BYTES:,} bytes"
                )
            _check_sizes(memoryview(inflated), order)
        elif kind == _MATRIX and body:
            parts = [part for _, part in _elements(body, order)]
            of_class = struct.unpack_from(order + "I", parts[0])[0] & 0xFF
            is_nested = of_class in (_CELL, _STRUCT, _OBJECT)
            if of_class not in (_SPARSE, _OPAQUE):
                size = prod(np.frombuffer(parts[1], order + "u4").tolist())
                if size > len(parts if is_nested else body):
                    raise ValueError(f"an array claims {size:,} elements")
            _check_sizes(body, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while len(data) >= 8:
        kind, size = struct.unpack_from(order + "II", data)
        if kind >> 16:  # Up to four bytes share the eight of their tag.
            yield kind & 0xFFFF, data[4:8]
            size = 0
        elif size > len(data) - 8:
            raise ValueError(f"an element claims {size:,} bytes")
        else:
            yield kind, data[8 : 8 + size]
        data = data[8 + size + (kind != _COMPRESSED) * (-size % 8) :]


def _whole_numbers(image: Any, path: PathLike) -> Ints:
    """MATLAB keeps labels as doubles unless told otherwise."""
    image = np.ascontiguousarray(image)
    if image.dtype.kind in "bui":
        return image
    if image.dtype.kind == "f" and np.isfinite(image).all() and not (image % 1).any():
        return image.astype(np.int64)
    raise ValueError(f"{path}: labels must be whole numbers")
