"""The table of regions: size, place and mean values, in pixels and real units."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.image import Image, ImageLike, as_image
from springcut.io.labels import as_labels
from springcut.io.paths import PathLike, atomic
from springcut.regions.sums import RegionSums, run_starts

_MILLIMETRES = {"inch": 25.4, "cm": 10.0}
_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669438  # WGS 84


def region_table(
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    classes: ArrayLike | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> dict[str, Array]:
    """Measure every region.

    Parameters
    ----------
    labels : array of int, shape (H, W)
    image : array_like or Image, optional
        Adds the mean of each band and, from its metadata, real areas and places.
    classes : array of int, shape (H, W), optional
        Adds each region's class, which must be the same all over the region.
    metadata : mapping, optional
        Pixel size and placement, if not the image's own.

    Returns
    -------
    columns : dict of ndarray
        One row for each non-zero label; `pandas.DataFrame` takes it as it is.

    Examples
    --------
    >>> region_table([[1, 1, 2]])["area_px"].tolist()
    [2, 1]
    """
    labels = as_labels(labels)
    sums = measure(labels, image)
    if classes is not None:
        classes = _classes_of(labels, as_labels(classes))
    return tabulate(sums, metadata or metadata_of(image), classes)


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


def metadata_of(image: ImageLike | None) -> Mapping[str, Any]:
    """Return what an image's file said of it; an array has nothing to say."""
    return image.metadata if isinstance(image, Image) else {}


def measure(labels: Ints, image: ImageLike | None) -> RegionSums:
    """Return the sums of the labels, and of the image's values if there is one."""
    if image is None:
        return RegionSums.measure(labels, np.empty((*labels.shape, 0)))
    image = as_image(image)
    if image.valid.shape != labels.shape:
        raise ValueError(
            f"labels must have the image's shape {image.valid.shape}, "
            f"got {labels.shape}"
        )
    return RegionSums.measure(labels, image.bands)


def tabulate(
    sums: RegionSums, metadata: Mapping[str, Any], classes: Ints | None = None
) -> dict[str, Array]:
    """Return the table's columns, given the sums and perhaps a class for each row."""
    rows, cols = (sums.centres / sums.areas[:, None]).T
    columns: dict[str, Array] = {"label": sums.labels}
    if classes is not None:
        columns["class"] = classes
    columns |= {"area_px": sums.areas, "area_fraction": sums.areas / sums.areas.sum()}
    if area := pixel_area(metadata):
        columns[f"area_{area[1].replace('µ', 'u')}2"] = sums.areas * area[0]
    columns |= {"centroid_row": rows, "centroid_col": cols}
    if "transform" in metadata:
        x, y = to_map(metadata["transform"], rows + 0.5, cols + 0.5)
        columns |= {"centroid_x": x, "centroid_y": y}
        if (ground := _ground_area(metadata, y)) is not None:
            columns["ground_area_m2"] = sums.areas * ground
    corners = np.hstack([sums.starts, sums.stops]).T
    names = "min_row", "min_col", "max_row", "max_col"
    columns |= zip(names, corners, strict=True)
    names_of_bands = band_names(metadata, sums.values.shape[1])
    for name, total in zip(names_of_bands, sums.values.T, strict=True):
        columns[f"mean_{name}"] = total / sums.areas
    return columns


def write_table(path: PathLike, columns: Mapping[str, Array]) -> None:
    """Save columns of numbers as CSV."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    write_csv(path, list(columns), rows)


def write_csv(path: PathLike, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """Save rows as UTF-8 CSV. Text from users must first pass through `as_text`."""
    with (
        atomic(path) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def band_names(metadata: Mapping[str, Any], n_bands: int) -> list[str]:
    """Return a distinct name for each band."""
    names = list(metadata.get("band_names", ()))
    if len(set(names)) == len(names) == n_bands:
        return names
    return [f"band{number + 1}" for number in range(n_bands)]


def pixel_area(metadata: Mapping[str, Any]) -> tuple[float, str] | None:
    """Return one pixel's area and the unit of length, if these are known."""
    unit = metadata.get("unit")
    if unit in (None, "degree"):
        return None
    area = float(np.prod(metadata["pixel_size"]))
    if "transform" in metadata:
        area = _map_area(metadata["transform"])
    if unit in _MILLIMETRES:  # TIFF's own units suit neither scans nor micrographs.
        area *= _MILLIMETRES[unit] ** 2
        return (area, "mm") if area > 1e-4 else (area * 1e6, "µm")
    return area, unit


def to_map(transform: Sequence[float], rows: Array, cols: Array) -> tuple[Array, Array]:
    """Return x and y for positions measured from the image's top left corner."""
    a, b, c, d, e, f = map(float, transform)
    return a * cols + b * rows + c, d * cols + e * rows + f


def _map_area(transform: Sequence[float]) -> float:
    a, b, _, d, e, _ = transform
    return abs(a * e - b * d)


def _ground_area(metadata: Mapping[str, Any], y: Floats) -> Floats | None:
    """Return a pixel's square metres at each y, where map areas would mislead."""
    area = _map_area(metadata["transform"])
    if metadata.get("unit") == "degree":
        latitude = np.radians(y)
        area = area * np.radians(_EQUATOR_RADIUS) ** 2 * np.cos(latitude)
    elif metadata.get("crs") == "EPSG:3857":
        latitude = np.arctan(np.sinh(y / _EQUATOR_RADIUS))
        area = area * np.cos(latitude) ** 2
    else:
        return None
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    return area * (1 - _ECCENTRICITY_SQUARED) / squash**2


def _classes_of(labels: Ints, classes: Ints) -> Ints:
    if classes.shape != labels.shape:
        raise ValueError(
            f"classes must have the labels' shape {labels.shape}, got {classes.shape}"
        )
    firsts = np.union1d(run_starts(labels), run_starts(classes))
    firsts = firsts[labels.ravel()[firsts] > 0]
    pairs = np.unique(
        (labels.ravel()[firsts] * np.int64(2**31)) + classes.ravel()[firsts]
    )
    regions, found = np.divmod(pairs, 2**31)
    if (mixed := regions[1:][np.diff(regions) == 0]).size:
        raise ValueError(f"region {mixed[0]} has pixels of more than one class")
    return found
