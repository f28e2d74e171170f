"""Label images, read without loss."""

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Ints
from springcut.io.paths import ContentError, PathLike, naming
from springcut.io.raster import Raster
from springcut.io.reading import read_raster


def read_labels(path: PathLike) -> Ints:
    """Read a label image as integers of shape (H, W), or (D, H, W) from a stack.

    Grey values and palette indices are kept. Colours are numbered from 1 in the
    order of their red, green and blue values. Black, transparent and no-data
    pixels are 0.

    Examples
    --------
    >>> labels = springcut.io.read_labels("out/photo.labels.png")
    """
    raster = read_raster(path)
    with naming(path):
        if raster.lossy:
            raise ContentError("lossy compression blurs labels: save as PNG or TIFF")
        return stored_labels(raster)


def stored_labels(raster: Raster) -> Ints:
    """Return the ids that a decoded file holds."""
    values = raster.bands if raster.indices is None else raster.indices[..., None]
    if not raster.valid.all():
        values = np.where(raster.valid[..., None], values, 0)
    if not is_grey(values):
        return number_colours(values)
    values = values[..., 0]
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        raise ContentError("labels must be whole numbers")
    fits = values.min() >= -(2**31) and values.max() < 2**31
    return values.astype(np.int32 if fits else np.int64, order="C")


def is_grey(bands: Array) -> bool:
    """Whether all the bands of an array, on its last axis, are the same."""
    return all((band == bands[..., 0]).all() for band in np.moveaxis(bands, -1, 0)[1:])


def number_colours(bands: Array) -> Ints:
    """Number the distinct colours in ascending order, from 1; black is 0."""
    ranks = np.zeros(bands.shape[:-1], np.int64)
    for band in np.moveaxis(bands, -1, 0):
        values = np.unique(band)
        ranks = ranks * len(values) + np.searchsorted(values, band)
        ranks = np.searchsorted(np.unique(ranks), ranks)
    return (ranks + bool(bands.any(axis=-1).all())).astype(np.int32)


def as_labels(labels: ArrayLike) -> Ints:
    """Check that an argument is an image of whole numbers from 0."""
    labels = np.asarray(labels)
    if labels.ndim not in (2, 3) or labels.size == 0 or labels.dtype.kind not in "bui":
        raise ValueError(
            "labels must be integers of shape (H, W) or (D, H, W), "
            f"got {labels.dtype} of shape {labels.shape}"
        )
    if labels.min() < 0 or labels.max() >= 2**31:
        raise ValueError(
            f"labels must be from 0 to 2³¹ − 1, got {labels.min()} to {labels.max()}"
        )
    return np.require(labels, np.int32, ["C", "W"])
