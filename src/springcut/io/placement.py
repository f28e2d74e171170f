"""Where an image lies on a map, as plain metadata. GDAL knows the reference systems."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from math import hypot
from typing import Any, NamedTuple

import numpy as np

from springcut.core.arrays import Array
from springcut.regions.scale import to_map

NOT_PLACED = "it is placed on a map and the image is not, so they cannot be aligned"
# By their size in metres or radians, in millionths. Both kinds of foot are "ft".
_MAP_UNITS = {10**6: "m", 10**9: "km", 304800: "ft", 304801: "ft", 17453: "degree"}
_SAME_SYSTEM = 90  # Below this confidence, PROJ matches a datum by its ellipsoid.
# The GeoTIFF tags that version 1 hierarchy files hold, with their TIFF types.
_GEOTIFF_TAGS = dict(
    zip((33550, 33922, 34264, 34735, 34736, 34737, 50844), "dddHdsd", strict=True)
)
_UNEVEN = 0.05  # Of a pixel: coordinates in single precision stray a little.


class Target(NamedTuple):
    """The image that a mask or markers are to lie on. A bare array has no metadata."""

    shape: tuple[int, ...]
    metadata: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, shape: tuple[int, ...], metadata: Mapping[str, Any]) -> "Target":
        """Return an `Image`'s or a source's."""
        return cls(tuple(shape), plain_metadata(metadata))


def has_placement(metadata: Mapping[str, Any]) -> bool:
    """Whether a transform, control points or a satellite's RPCs place the image."""
    return any(key in metadata for key in ("transform", "gcps", "rpcs"))


def plain_metadata(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return metadata in which rasterio's transform and CRS are plain values."""
    plain = {key: value for key, value in (metadata or {}).items() if value is not None}
    if "geotiff" in plain:
        return _from_geotiff_tags(plain)
    if "transform" not in plain:
        return {key: value for key, value in plain.items() if key != "crs"}
    is_done = isinstance(plain.get("crs", ""), str) and "unit" in plain
    crs = None if is_done else plain.pop("crs", None)
    return describe_placement(plain.pop("transform"), crs) | plain


def describe_placement(transform: Sequence[float], crs: Any) -> dict[str, Any]:
    """Return `transform` and, if there is a system, `crs`, `pixel_size` and `unit`."""
    values = [float(value) for value in transform][:6]
    if len(values) < 6 or values[0] * values[4] == values[1] * values[3]:
        raise ValueError(
            "transform must be rasterio's (a, b, c, d, e, f), with pixels of some "
            f"area, got {tuple(values)}"
        )
    if not crs:
        return {"transform": values}
    a, b, _, d, e, _ = values
    crs = as_crs(crs)
    return {
        "transform": values,
        "crs": crs_name(crs),
        "pixel_size": [hypot(b, e), hypot(a, d)],
        "unit": _MAP_UNITS.get(round(1e6 * crs.units_factor[1]), "map_unit"),
    }


def describe_dataset(dataset: Any) -> dict[str, Any]:
    """Return whatever places an open rasterio dataset."""
    found: dict[str, Any] = {}
    points, crs = dataset.gcps
    if not dataset.transform.is_identity:
        found = describe_placement(dataset.transform, dataset.crs)
    elif points:
        places = [[each.row, each.col, each.x, each.y, each.z] for each in points]
        found["gcps"] = {"points": places, "crs": crs_name(crs) if crs else None}
    if rpcs := dataset.tags(ns="RPC"):
        found["rpcs"] = rpcs
    return found


def moved(metadata: Mapping[str, Any], row: int, col: int) -> dict[str, Any]:
    """Return the metadata of a window whose corner is at this pixel."""
    found = dict(metadata)
    if "transform" in found:
        a, b, _, d, e, _ = found["transform"]
        x, y = to_map(found["transform"], row, col)
        found["transform"] = [a, b, x, d, e, y]
    if "gcps" in found:
        points = [[r - row, c - col, *rest] for r, c, *rest in found["gcps"]["points"]]
        found["gcps"] = found["gcps"] | {"points": points}
    if "rpcs" in found:
        offsets = {"LINE_OFF": row, "SAMP_OFF": col}
        found["rpcs"] = found["rpcs"] | {
            key: str(float(found["rpcs"][key].split()[0]) - by)
            for key, by in offsets.items()
        }
    return found


def offset_on(
    grid: Mapping[str, Any], other: Mapping[str, Any]
) -> tuple[int, int] | None:
    """Return the pixel of a grid at which another starts, if their pixels coincide."""
    if len({each["crs"] for each in (grid, other) if "crs" in each}) > 1:
        return None
    ours, theirs = (
        np.reshape([*m["transform"], 0, 0, 1], (3, 3)) for m in (grid, other)
    )
    between = np.linalg.solve(ours, theirs)
    col, row = corner = np.rint(between[:2, 2])
    is_parallel = np.allclose(between[:2, :2], np.eye(2), rtol=0, atol=1e-7)
    is_whole = np.allclose(between[:2, 2], corner, rtol=0, atol=_UNEVEN)
    return (int(row), int(col)) if is_parallel and is_whole else None


def bounds_in(
    shape: Sequence[int], metadata: Mapping[str, Any], crs: str | None
) -> tuple[float, ...]:
    """Return a placed image's (west, south, east, north) in a reference system."""
    from rasterio.warp import transform_bounds

    xs, ys = to_map(metadata["transform"], *np.meshgrid([0, shape[-2]], [0, shape[-1]]))
    bounds = xs.min(), ys.min(), xs.max(), ys.max()
    if crs is None or metadata.get("crs", crs) == crs:
        return bounds
    return tuple(transform_bounds(as_crs(metadata["crs"]), as_crs(crs), *bounds))


def overlaps(
    shape: Sequence[int],
    metadata: Mapping[str, Any],
    other_shape: Sequence[int],
    other: Mapping[str, Any],
) -> bool:
    """Whether two placed images may share ground."""
    ours = bounds_in(shape, metadata, None)
    theirs = bounds_in(other_shape, other, metadata.get("crs"))
    is_apart = any(ours[n] >= theirs[n + 2] or theirs[n] >= ours[n + 2] for n in (0, 1))
    return not is_apart or theirs[0] > theirs[2]  # Across the date line, it may.


def describe_coordinates(ys: Array, xs: Array, crs: Any) -> dict[str, Any]:
    """Return the placement of pixels with these centres, if they are evenly spaced."""
    down, across = even_step(ys), even_step(xs)
    if not (down and across):
        return {}
    corner = float(xs[0]) - across / 2, float(ys[0]) - down / 2
    return describe_placement([across, 0, corner[0], 0, down, corner[1]], crs)


def even_step(centres: Array) -> float:
    """Return the step between coordinates, or 0 if they have none."""
    if centres.ndim != 1 or len(centres) < 2 or centres.dtype.kind not in "uif":
        return 0.0
    first, last = map(float, centres[[0, -1]])
    even, step = np.linspace(first, last, len(centres), retstep=True)
    return float(step) if np.abs(centres - even).max() <= _UNEVEN * abs(step) else 0.0


def as_crs(given: Any) -> Any:
    """Return rasterio's CRS for a code, WKT or PROJ string, but not for an address."""
    from rasterio.crs import CRS

    from springcut.io.offline import offline

    if isinstance(given, str):
        known = (
            r"\s*([A-Za-z_]+\[|\+|urn:|https?://www\.opengis\.net/def/crs/|\w+:\w+$)"
        )
        if not re.match(known, given):
            raise ValueError(f"{given[:80]!r} does not name a reference system")
    with offline():
        return CRS.from_user_input(given)


def crs_name(crs: Any) -> str:
    """Return "EPSG:n" if that is the very system, and WKT otherwise."""
    code = crs.to_epsg(confidence_threshold=_SAME_SYSTEM)
    return f"EPSG:{code}" if code else str(crs.to_wkt(version="WKT2_2019"))


def _from_geotiff_tags(metadata: dict[str, Any]) -> dict[str, Any]:
    """Have GDAL read the stored tags, in place of what was once derived from them."""
    import rasterio
    import tifffile

    from springcut.io.offline import open_local

    tags = [
        (code, kind, len(value), value, True)
        for code, kind in _GEOTIFF_TAGS.items()
        if (value := metadata["geotiff"].get(str(code)))
    ]
    tifffile.imwrite(buffer := BytesIO(), np.zeros((1, 1), np.uint8), extratags=tags)
    with rasterio.MemoryFile(buffer.getvalue()) as file, open_local(file.name) as tiff:
        placement = describe_dataset(tiff)
    derived = "geotiff", "transform", "crs", "pixel_size", "unit"
    return {k: v for k, v in metadata.items() if k not in derived} | placement
