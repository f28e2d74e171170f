"""What an xarray or Zarr array's attributes say, by the conventions of CF and GDAL."""

import struct
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

import numpy as np

from springcut.core.arrays import Array
from springcut.io.placement import describe_coordinates, describe_placement

_MISSING = "_FillValue", "nodata", "nodatavals", "missing_value"
_NEAR_THE_LIMIT = 3e38  # Of float32.
_SYSTEMS = "crs_wkt", "spatial_ref", "crs", "_CRS"


def missing_values(attributes: Mapping[str, Any]) -> list[Any]:
    """Return the values that stand for no data."""
    values = []
    for key in _MISSING:
        value = attributes.get(key)
        if isinstance(value, str) and len(value) == 12 and value.endswith("="):
            value = struct.unpack("<d", b64decode(value))[0]  # xarray's, in Zarr 3.
        values += [n for n in np.ravel([value]).tolist() if isinstance(n, int | float)]
    return values


def is_missing(values: Any, nodata: float) -> Any:
    """Mark the values that equal no-data, which may be a rounded limit."""
    if values.dtype.kind == "f" and abs(nodata) > _NEAR_THE_LIMIT:
        return values < -_NEAR_THE_LIMIT if nodata < 0 else values > _NEAR_THE_LIMIT
    return values == nodata


def masked(values: Array, nodata: float | None) -> Array:
    """Return values with any no-data masked."""
    return (
        values
        if nodata is None
        else np.ma.array(values, mask=is_missing(values, nodata))
    )


def describe_array(
    attributes: Mapping[str, Any],
    centres: Mapping[str, tuple[str, Array]],
    n_bands: int,
) -> dict[str, Any]:
    """Return the placement and the scaling of values.

    `centres` may hold, under "Y" and "X", a coordinate's name and values. They outrank
    a stated transform, which is stale once the array has been sliced.
    """
    crs = next((attributes[key] for key in _SYSTEMS if attributes.get(key)), None)
    crs = crs.get("wkt") if isinstance(crs, Mapping) and "wkt" in crs else crs
    transform = attributes.get("transform")
    if "GeoTransform" in attributes:
        c, a, b, f, d, e = map(float, attributes["GeoTransform"].split())
        transform = a, b, c, d, e, f
    metadata: dict[str, Any] = {}
    if "Y" in centres and "X" in centres:
        if crs is None and centres["X"][0].lower().startswith("lon"):
            crs = "EPSG:4326"
        if crs is not None:
            metadata = describe_coordinates(centres["Y"][1], centres["X"][1], crs)
    elif transform is not None:
        metadata = describe_placement(transform, crs)
    scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
    if np.ndim(scale) == np.ndim(offset) == 0 and (scale, offset) != (1, 0):
        metadata["band_scales"] = [float(scale)] * n_bands
        metadata["band_offsets"] = [float(offset)] * n_bands
    return metadata
