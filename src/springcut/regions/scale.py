"""What a pixel measures on the specimen or the ground, from an image's metadata."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from springcut.core.arrays import Floats

_MILLIMETRES = {"inch": 25.4, "cm": 10.0}
_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669438  # WGS 84
_WEB_MERCATOR = re.compile(r"^EPSG:(3857|900913)$|(Web|Pseudo).Mercator")


class Scale(NamedTuple):
    """A pixel's sides, shape (N, n), and its area or volume, (N,), at N places."""

    spacing: Floats
    size: Floats
    unit: str


def stated_scale(metadata: Mapping[str, Any], centroids: Floats) -> Scale:
    """Return the scale that the file states, or else 1 "px"."""
    count, ndim = centroids.shape
    spacing, unit = np.ones(ndim), "px"
    if "pixel_size" in metadata and metadata.get("unit") != "degree":
        spacing = np.array(metadata["pixel_size"], float)
        unit = metadata.get("unit") or "unit"
        if spacing.shape != (ndim,) or not all(0 < side < np.inf for side in spacing):
            raise ValueError(
                f"the pixel size must be {ndim} numbers above 0, got {spacing.tolist()}"
            )
    size = spacing.prod()
    if unit != "px" and "transform" in metadata and ndim == 2:
        a, b, _, d, e, _ = metadata["transform"][:6]
        size *= abs(a * e - b * d) / (np.hypot(a, d) * np.hypot(b, e))  # For shear.
    if unit in _MILLIMETRES:  # TIFF's own units suit neither scans nor micrographs.
        is_fine = spacing.min() * _MILLIMETRES[unit] <= 0.01
        factor = _MILLIMETRES[unit] * (1000 if is_fine else 1)
        spacing, size = spacing * factor, size * factor**ndim
        unit = "um" if is_fine else "mm"
    unit = unit.replace("µ", "u")
    return Scale(np.tile(spacing, (count, 1)), np.full(count, size), unit)


def ground_scale(metadata: Mapping[str, Any], centroids: Floats) -> Scale | None:
    """Return the true scale at each centroid, on maps whose own would mislead."""
    if "transform" not in metadata or centroids.shape[1] != 2:
        return None
    _, y = to_map(metadata["transform"], *(centroids.T + 0.5))
    if metadata.get("unit") == "degree":
        latitude = np.radians(y)
        north = np.full(len(y), np.radians(_EQUATOR_RADIUS))
        east = north * np.cos(latitude)
    elif _WEB_MERCATOR.search(metadata.get("crs", "")):
        latitude = np.arctan(np.sinh(y / _EQUATOR_RADIUS))
        east = north = np.cos(latitude)
    else:
        return None
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    east, north = east / squash**0.5, north * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    a, b, _, d, e, _ = metadata["transform"][:6]
    spacing = np.hypot(np.outer(east, (b, a)), np.outer(north, (e, d)))
    return Scale(spacing, abs(a * e - b * d) * east * north, "m")


def to_map(transform: Sequence[float], rows: Any, cols: Any) -> tuple[Any, Any]:
    """Return x and y for positions measured from the image's top left corner."""
    a, b, c, d, e, f = map(float, transform[:6])
    return a * cols + b * rows + c, d * cols + e * rows + f
