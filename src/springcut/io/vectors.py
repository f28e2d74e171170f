"""Masks and markers as shapes: GeoPackage, Shapefile, GeoJSON, QuPath's annotations."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from springcut.core.arrays import Array
from springcut.core.grid import Shape, Window, corner_of, shape_of
from springcut.io.paths import ContentError, PathLike, reading, require_extra, signature
from springcut.io.placement import NOT_PLACED, Target, as_crs, bounds_in, moved
from springcut.io.raster import Raster, RasterFile

Mark: TypeAlias = tuple[Any, int]  # A geometry and its id.

_SUFFIXES = ".gpkg", ".shp", ".geojson", ".json", ".fgb"
# OGR would also take a file by such a name that points to other sources.
_SIGNATURES = b"SQLite format 3\0", b"\0\0\x27\x0a", b"fgb\x03fgb\0", b"fgb\x03fgb\x01"
_QUPATH_CLASS = "classification"


@dataclass(frozen=True)
class Shapes:
    """A file's geometries as GeoJSON mappings, with a value of each field for each."""

    geometries: list[Any]
    fields: dict[str, list[Any]]
    crs: str | None
    in_pixels: bool = False

    def classes(self, field: str | None) -> list[Any]:
        """Return each shape's class as a number or text; None where it has none."""
        if field is None and (self.in_pixels or len(self.fields) == 1):
            field = _QUPATH_CLASS if self.in_pixels else next(iter(self.fields))
        if field not in self.fields and self.geometries:
            problem = (
                f"it has no field {field!r}" if field else "its classes need a field"
            )
            raise ContentError(
                f"{problem}: name one with --field (field= in Python); it has "
                f"{', '.join(self.fields) or 'none'}"
            )
        values = [_plain(value) for value in self.fields.get(field or "", ())]
        if any(isinstance(value, str) for value in values):
            return [None if value is None else str(value) for value in values]
        for value in values:
            if value is not None and not (isinstance(value, int) and 0 < value < 2**31):
                raise ContentError(
                    f"field {field!r} holds {value}, and class numbers are whole and "
                    "start at 1: 0 means unmarked"
                )
        return values


def _plain(value: Any) -> Any:
    """Return a number, even one that was typed as text, or text, or None if blank."""
    if isinstance(value, Mapping):  # QuPath's class, which may be derived.
        value = value.get("name") or ": ".join(value.get("names", ()))
    if isinstance(value, float):
        return None if np.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, int | None):
        return value
    text = str(value).strip()
    return int(text) if text.isdecimal() and int(text) > 0 else text or None


def is_vector(path: PathLike) -> bool:
    """Whether a file is, by its suffix, one of shapes."""
    return Path(path).suffix.lower() in _SUFFIXES


def class_names(paths: Iterable[PathLike], field: str | None = None) -> dict[int, str]:
    """Number the classes that vector files give as text, alphabetically from 1.

    Rasters and numeric fields have ids of their own, and give no names.
    """
    values: set[Any] = set()
    for path in filter(is_vector, dict.fromkeys(paths)):
        shapes = read_shapes(path)
        with reading(path):
            values.update(shapes.classes(field))
    return _numbered(values)


def _numbered(values: Iterable[Any]) -> dict[int, str]:
    found = set(values) - {None}
    is_text = any(isinstance(value, str) for value in found)
    return dict(enumerate(sorted(set(map(str, found))), 1)) if is_text else {}


def read_shapes(path: PathLike) -> Shapes:
    """Read a vector file's one layer."""
    with reading(path):
        if signature(path, 16).startswith(_SIGNATURES):
            return _read_layer(Path(path).absolute())
        return _read_geojson(json.loads(Path(path).read_bytes()))


def _read_layer(path: Path) -> Shapes:
    require_extra("geo", "reading it", "pyogrio", "shapely")
    import pyogrio
    import shapely

    layers = [name for name, kind in pyogrio.list_layers(path) if kind is not None]
    if len(layers) != 1:
        names = ", ".join(layers) or "none"
        raise ContentError(f"one layer of shapes is needed, and it has {names}")
    about, _, encoded, columns = pyogrio.raw.read(path, layer=layers[0], force_2d=True)
    shapes = shapely.from_wkb(encoded)
    kept = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
    fields = zip(
        about["fields"], (each[kept].tolist() for each in columns), strict=True
    )
    geometries = [shape.__geo_interface__ for shape in shapes[kept]]
    return Shapes(geometries, dict(fields), about["crs"])


def _read_geojson(content: Any) -> Shapes:
    """OGR refuses QuPath's bare lists, and would fetch a linked reference system."""
    content = {"features": content} if isinstance(content, list) else content
    features = [
        each if "geometry" in each else {"geometry": each}
        for each in content.get("features", [content])
    ]
    features = [
        each
        for each in features
        if (shape := each["geometry"])
        and (shape.get("coordinates") or shape["type"] == "GeometryCollection")
    ]
    rows = [each.get("properties") or {} for each in features]
    names = dict.fromkeys(name for row in rows for name in row)
    fields = {name: [row.get(name) for row in rows] for name in names}
    crs = content.get("crs") and content["crs"]["properties"].get("name")
    if content.get("crs") and not crs:
        raise ContentError(
            "its reference system is a link, and only local files are read"
        )
    in_pixels = not crs and not names.keys().isdisjoint(
        ("objectType", "object_type", _QUPATH_CLASS)
    )
    return Shapes(
        [each["geometry"] for each in features], fields, crs or None, in_pixels
    )


def shape_ids(
    shapes: Shapes, field: str | None, names: Mapping[int, str] | None
) -> list[int]:
    """Return each shape's id, or 0; `names` numbers the classes that are text."""
    values = shapes.classes(field)
    ids = {name: number for number, name in (names or _numbered(values)).items()}
    if not ids:
        return [value or 0 for value in values]
    if unknown := sorted({str(each) for each in values if each} - set(ids)):
        raise ContentError(f"its class {unknown[0]!r} is none of {', '.join(ids)}")
    return [0 if value is None else ids[str(value)] for value in values]


def burn(
    path: PathLike, shapes: Shapes, ids: Sequence[int], target: Target | None
) -> RasterFile:
    """Return shapes as a raster on an image's pixels. Later ones cover earlier ones."""
    if target is None:
        raise ContentError("shapes need an image to be drawn on")
    shape, metadata = target.shape, target.metadata or {}
    marks = [pair for pair in zip(shapes.geometries, ids, strict=True) if pair[1]]
    if "transform" in metadata and not shapes.in_pixels:
        transform = metadata["transform"]
        marks = _reprojected(marks, shapes.crs, shape, metadata)
    elif shapes.crs is None:
        top, left = metadata.get("crop", {}).get("origin", (0, 0))
        transform = [1, 0, left, 0, 1, top]
    else:
        raise ContentError(NOT_PLACED)
    planes = np.full(len(marks), np.nan)
    if shapes.in_pixels:
        planes[:] = [_plane_of(geometry, metadata) for geometry, _ in marks]
    decode = partial(_burn_window, marks, _boxes(marks), planes, transform)
    return RasterFile(path, shape, (1,) * len(shape), 1, {}, decode)


def _boxes(marks: list[Mark]) -> Array:
    from rasterio.features import bounds

    return np.reshape([bounds(geometry) for geometry, _ in marks], (-1, 4))


def _meeting(boxes: Array, box: Array) -> Array:
    meets = (boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2])
    return meets[:, 0] & meets[:, 1]


def _plane_of(geometry: Any, metadata: Mapping[str, Any]) -> int:
    """Return the image's plane, from 0, on which QuPath drew it; it may be outside."""
    stack = metadata.get("stack", {"time": 1, "planes": [1]})
    place = geometry.get("plane", {})
    is_now = place.get("t", 0) == stack["time"] - 1
    return place.get("z", 0) + 1 - stack["planes"][0] if is_now else -1


def _reprojected(
    marks: list[Mark], crs: str | None, shape: Shape, metadata: Mapping[str, Any]
) -> list[Mark]:
    """Return what lies near the image, in its system, which may fail far from it."""
    from rasterio.warp import transform_geom

    boxes = _boxes(marks)
    # GeoJSON is in degrees unless it says otherwise, or plainly is not.
    if crs is None and np.abs(boxes).max(initial=0) <= 180:
        crs = "OGC:CRS84"
    if crs is None or "crs" not in metadata or as_crs(crs) == as_crs(metadata["crs"]):
        return marks
    box = np.array(bounds_in(shape, metadata, crs))
    if np.isfinite(box).all() and box[0] < box[2]:  # It is not across the date line.
        box += np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
        inside = (boxes[:, :2] >= box[:2]) & (boxes[:, 2:] <= box[2:])
        near = (
            marks[n] if inside[n].all() else (_clipped(marks[n][0], box), marks[n][1])
            for n in np.flatnonzero(_meeting(boxes, box))
        )
        marks = [mark for mark in near if mark[0] is not None]
    placed = transform_geom(as_crs(crs), as_crs(metadata["crs"]), [g for g, _ in marks])
    return [(each, number) for each, (_, number) in zip(placed, marks, strict=True)]


def _clipped(geometry: Any, box: Array) -> Any:
    require_extra("geo", "reading it", "shapely")
    import shapely

    part = shapely.clip_by_rect(shapely.geometry.shape(geometry), *box)
    return None if part.is_empty else part.__geo_interface__


def _burn_window(
    marks: list[Mark],
    boxes: Array,
    planes: Array,
    transform: Sequence[float],
    window: Window,
) -> Raster:
    """Burn each shape on its plane, or on all where that is NaN."""
    from rasterio import Affine
    from rasterio.features import rasterize

    sides = shape_of(window)
    grid = moved({"transform": transform}, *corner_of(window[-2:]))
    is_near = _meeting(boxes, np.array(bounds_in(sides, grid, None)))
    ids = np.zeros(sides, np.int32)
    first = window[0].start if len(window) == 3 else 0
    for z, out in enumerate(ids.reshape(-1, *sides[-2:]), first):
        is_here = is_near & ((planes == z) | np.isnan(planes))
        if here := [marks[n] for n in np.flatnonzero(is_here)]:
            rasterize(here, out=out, transform=Affine(*grid["transform"]))
    return Raster(ids[..., None], np.ones(sides, bool))
