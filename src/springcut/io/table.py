"""The table of regions, and tables as CSV files."""

import csv
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array
from springcut.core.grid import whole
from springcut.core.image import Image, ImageLike, spacing_metadata
from springcut.io.inputs import Given
from springcut.io.labels import as_labels
from springcut.io.paths import PathLike, atomic, reading
from springcut.io.placement import plain_metadata
from springcut.regions.labelled import blank_image, image_under
from springcut.regions.measurements import (
    Measurements,
    Table,
    class_pairs,
    region_classes,
)

_ROWS_AT_ONCE = 10_000


def region_table(
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    classes: ArrayLike | None = None,
    metadata: Mapping[str, Any] | None = None,
    spacing: Sequence[float] | None = None,
) -> Table:
    """Measure the size, shape, place and values of every region.

    Parameters
    ----------
    labels : array of int, shape (H, W) or (D, H, W)
    image : array_like, Image, path or DataArray, optional
        Adds each band's mean and standard deviation and, from its metadata, real units
        and places.
    classes : array of int, shaped as `labels`, optional
        Adds each region's class, which must be the same all over the region.
    metadata : mapping, optional
        Pixel size and placement, if not the image's own.
    spacing : sequence of float, optional
        A pixel's side along each axis, in place of the metadata's `pixel_size`.

    Returns
    -------
    columns : dict of ndarray
        One row for each non-zero label; `pandas.DataFrame` takes it as it is.

    Examples
    --------
    >>> region_table([[1, 1, 2]])["area_px"].tolist()
    [2, 1]
    """
    image, labels, classes = unwrapped(image, labels, classes)
    labels, metadata = as_labels(labels), plain_metadata(metadata or metadata_of(image))
    metadata |= spacing_metadata(spacing)
    if classes is not None:
        classes = as_labels(classes)
        if classes.shape != labels.shape:
            raise ValueError(
                f"classes must have shape {labels.shape}, got {classes.shape}"
            )
        classes = region_classes(class_pairs(labels, classes))
    image = blank_image(labels.shape) if image is None else image_under(labels, image)
    window = whole(labels.shape)
    return Measurements.of(labels, image, window, window).table(metadata, classes)


def write_regions(
    path: PathLike,
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    classes: ArrayLike | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Save `region_table` as CSV."""
    write_table(path, region_table(labels, image, classes=classes, metadata=metadata))


def unwrapped(image: Any, *labels: Any) -> tuple[Any, ...]:
    """Read a path, Pillow image or DataArray; return it, then labels on its axes."""
    if any(isinstance(each, str | os.PathLike) for each in labels):
        raise ValueError("labels must be an array: use read_labels for a file")
    given = Given.of(image)
    return given.image, *map(given.mask, labels)


def metadata_of(image: ImageLike | None) -> Mapping[str, Any]:
    """Return what an image's file said of it; an array has nothing to say."""
    return image.metadata if isinstance(image, Image) else {}


def write_table(path: PathLike, columns: Mapping[str, ArrayLike]) -> None:
    """Save columns of numbers or text as UTF-8 CSV, with NaN as an empty cell."""
    arrays = [np.asarray(column) for column in columns.values()]
    texts = [columns, *(set(each) for each in arrays if each.dtype.kind in "OU")]
    # Excel needs a byte order mark for anything else, but it trips plain readers.
    is_ascii = all(str(cell).isascii() for cells in texts for cell in cells)
    encoding = "ascii" if is_ascii else "utf-8-sig"
    with (
        atomic(path) as draft,
        draft.open("w", encoding=encoding, errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_as_text, columns))
        for start in range(0, max(map(len, arrays), default=0), _ROWS_AT_ONCE):
            parts = (_cells(each[start : start + _ROWS_AT_ONCE]) for each in arrays)
            writer.writerows(zip(*parts, strict=True))


def read_table(path: PathLike) -> Table:
    """Return the columns of a file from `write_table`, as numbers where they are."""
    with reading(path), Path(path).open(encoding="utf-8-sig", newline="") as file:
        columns = zip(*csv.reader(file), strict=True)
        return {name: _parsed(name, cells) for name, *cells in columns}


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def cell_values(column: Array) -> list[Any]:
    """Return a column as plain values, with None for what is not a finite number."""
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        return np.ma.masked_invalid(column).tolist()
    return column.tolist()


def _cells(column: Array) -> list[Any]:
    if column.dtype.kind not in "OU":
        return cell_values(column)
    return [
        _as_text(cell) if isinstance(cell, str) else cell for cell in column.tolist()
    ]


def _parsed(name: str, cells: list[str]) -> Array:
    if name not in ("image", "class_name"):  # These may look like numbers.
        for kind in (int, float):
            with suppress(ValueError):
                return np.array([kind(cell or "nan") for cell in cells], kind)
    return np.array(cells, object)
