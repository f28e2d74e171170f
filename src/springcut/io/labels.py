"""Label images, read and written without loss."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Ints
from springcut.io.paths import ContentError, PathLike, atomic, reading
from springcut.io.png import write_png
from springcut.io.raster import Raster
from springcut.io.reading import read_raster

_PNG_MOST = 2**16 - 1


def read_labels(path: PathLike) -> Ints:
    """Read a label image as integers of shape (H, W).

    Grey values and palette indices are kept. Colours are numbered from 1 in the
    order of their red, green and blue values. Black, transparent and no-data
    pixels are 0.

    Examples
    --------
    >>> labels = springcut.io.read_labels("out/photo.labels.png")
    """
    raster = read_raster(path)
    with reading(path):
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
    """Whether all the bands of an (H, W, bands) array are the same."""
    return all((band == bands[..., 0]).all() for band in np.moveaxis(bands, 2, 0)[1:])


def number_colours(bands: Array) -> Ints:
    """Number the distinct colours in ascending order, from 1; black is 0."""
    ranks = np.zeros(bands.shape[:2], np.int64)
    for band in np.moveaxis(bands, 2, 0):
        values = np.unique(band)
        ranks = ranks * len(values) + np.searchsorted(values, band)
        ranks = np.searchsorted(np.unique(ranks), ranks)
    return (ranks + bool(bands.any(axis=2).all())).astype(np.int32)


def as_labels(labels: ArrayLike) -> Ints:
    """Check that an argument is an image of whole numbers from 0."""
    labels = np.asarray(labels)
    if labels.ndim != 2 or labels.size == 0 or labels.dtype.kind not in "bui":
        raise ValueError(
            "labels must be integers of shape (H, W), "
            f"got {labels.dtype} of shape {labels.shape}"
        )
    if labels.min() < 0 or labels.max() >= 2**31:
        raise ValueError(
            f"labels must be from 0 to 2³¹ − 1, got {labels.min()} to {labels.max()}"
        )
    return np.require(labels, np.int32, ["C", "W"])


def label_suffix(labels: Ints, metadata: Mapping[str, Any]) -> str:
    """Return ".png", or ".tif" where PNG cannot hold the labels or the metadata."""
    calibrated = "pixel_size" in metadata and "dpi" not in metadata
    needs_tiff = labels.max() > _PNG_MOST or calibrated or "geotiff" in metadata
    return ".tif" if needs_tiff else ".png"


def write_labels(
    path: PathLike, labels: ArrayLike, metadata: Mapping[str, Any] | None = None
) -> None:
    """Write labels as a grey PNG or TIFF of 8, 16 or 32 bits.

    Parameters
    ----------
    path : str or path
        Ends in .png, .tif or .tiff. `label_suffix` says when PNG will do.
    labels : array of int, shape (H, W)
    metadata : mapping, optional
        The image's metadata, whose pixel size and placement the file keeps.

    Examples
    --------
    >>> springcut.io.write_labels("scene.labels.tif", labels, image.metadata)
    """
    labels, metadata = as_labels(labels), metadata or {}
    values = labels.astype(np.min_scalar_type(labels.max()))
    suffix = Path(path).suffix.lower()
    if suffix in (".tif", ".tiff"):
        import tifffile  # Slow to import.

        from springcut.io.tiff_tags import placement_options

        with atomic(path) as draft:
            options = placement_options(metadata)
            tifffile.imwrite(draft, values, compression="zlib", **options)
    elif suffix == label_suffix(labels, metadata):
        write_png(path, values, metadata.get("dpi"))
    elif suffix == ".png":
        raise ValueError(
            f"{path}: PNG holds labels up to {_PNG_MOST:,}, and no placement or unit; "
            "use .tif"
        )
    else:
        raise ValueError(f"{path}: labels are saved as .png or .tif")
