"""Saving label images and other rasters without loss."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Ints
from springcut.core.blocks import Progress, quietly
from springcut.core.image import is_dask
from springcut.io.labels import as_labels
from springcut.io.output import Output
from springcut.io.paths import PathLike, atomic
from springcut.io.placement import has_placement, plain_metadata
from springcut.io.png import write_png
from springcut.io.zarr_output import write_ome_zarr

_PNG_MOST = 2**16 - 1


def label_suffix(labels: Ints, metadata: Mapping[str, Any]) -> str:
    """Return ".png", or ".tif" where PNG cannot hold the labels or the metadata."""
    calibrated = "pixel_size" in metadata and "dpi" not in metadata
    fits = labels.ndim == 2 and labels.max() <= _PNG_MOST
    return ".png" if fits and not (calibrated or has_placement(metadata)) else ".tif"


def write_labels(
    path: PathLike,
    labels: ArrayLike,
    metadata: Mapping[str, Any] | None = None,
    *,
    class_names: Mapping[int, str] | None = None,
) -> None:
    """Write labels as PNG, TIFF or OME-Zarr, in 8, 16 or 32 bits.

    Parameters
    ----------
    path : str or path
        Ends in .png, .tif, .tiff or .zarr. `label_suffix` says when PNG will do.
    labels : array of int, shape (H, W) or (D, H, W)
    metadata : mapping, optional
        The image's metadata, whose pixel size and placement the file keeps. It may
        hold rasterio's `transform` and `crs`.
    class_names : mapping of int to str, optional
        Even if empty, makes it a class map: TIFF and OME-Zarr get colours.

    Examples
    --------
    >>> springcut.io.write_labels("scene.labels.tif", labels, image.metadata)
    """
    labels, metadata = as_labels(labels), plain_metadata(metadata)
    dtype = np.min_scalar_type(labels.max())
    if Path(path).suffix.lower() != ".png":
        read = labels.__getitem__
        write_output(path, Output(labels.shape, dtype, read, metadata, (), class_names))
    elif label_suffix(labels, metadata) == ".png":
        write_png(path, labels.astype(dtype), metadata.get("dpi"))
    else:
        raise ValueError(
            f"{path}: PNG holds one plane of labels up to {_PNG_MOST:,}, and no "
            "placement or unit; use .tif"
        )


def write_bands(
    path: PathLike,
    values: Any,
    metadata: Mapping[str, Any] | None = None,
    *,
    names: Sequence[str] | None = None,
    progress: Progress = quietly,
) -> None:
    """Write a NumPy or Dask array ([D,] H, W, bands) as a TIFF of float32.

    It keeps the pixel size and placement in `metadata`, and the bands' `names`.
    """
    if values.ndim not in (3, 4) or Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise ValueError(
            f"{path}: values of shape ([D,] H, W, bands) are saved as .tif"
        )
    names = names or [f"band{n + 1}" for n in range(values.shape[-1])]
    dtype, read = np.dtype(np.float32), values.__getitem__
    output = Output(
        values.shape[:-1], dtype, read, plain_metadata(metadata), names, None, progress
    )
    with _spooled(output, values, Path(path).parent) as ready:
        write_output(path, ready)


@contextmanager
def _spooled(output: Output, values: Any, folder: Path) -> Iterator[Output]:
    """Compute a lazy volume once, to disk: each of its chunks spans many pages."""
    if not (is_dask(values) and values.ndim == 4):
        yield output
        return
    with TemporaryFile(dir=folder) as file:
        spool = np.memmap(file, output.dtype, "w+", shape=values.shape)
        for window, block in output.in_steps(values.chunksize[:-1]):
            spool[window] = np.moveaxis(block, 0, -1)
        yield replace(output, read=spool.__getitem__)


def write_output(path: PathLike, output: Output) -> None:
    """Write a TIFF or an OME-Zarr, as the suffix asks."""
    from springcut.io.tiff_output import write_tiff  # Slow to import.

    suffix = Path(path).suffix.lower()
    if suffix not in (".tif", ".tiff", ".zarr"):
        raise ValueError(f"{path}: labels are saved as .png or .tif, or as .zarr")
    with atomic(path) as draft:
        (write_ome_zarr if suffix == ".zarr" else write_tiff)(draft, output)
