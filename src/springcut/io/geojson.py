"""Polygons and their measurements as GeoJSON, for QGIS and QuPath."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from springcut.core.arrays import Array
from springcut.draw.colours import label_colours
from springcut.io.table import cell_values
from springcut.regions.rings import Polygons

_LOCAL_SYSTEM = 'LOCAL_CS["The coordinates of the source raster",UNIT["unknown",1]]'
_as_json = json.JSONEncoder(separators=(",", ":")).encode


def write_features(
    path: Path,
    batches: Iterable[Polygons],
    table: Mapping[str, Array],
    metadata: Mapping[str, Any],
) -> None:
    """Write a feature for each row of the table."""
    plane, done = _plane_member(metadata), 0
    with path.open("w", encoding="ascii") as file:
        file.write(f'{{"type":"FeatureCollection",{_crs_member(metadata)}"features":[')
        for batch in batches:
            count = len(batch.regions) - 1
            rows = {name: cells[done : done + count] for name, cells in table.items()}
            properties = _properties(rows, in_pixels="transform" not in metadata)
            for found, geometry in zip(properties, _geometries(batch), strict=True):
                file.write(",\n" if done else "\n")
                file.write(f'{{"type":"Feature","properties":{_as_json(found)},')
                file.write(f'"geometry":{{{geometry}{plane}}}}}')
                done += 1
        file.write("\n]}\n")


def _crs_member(metadata: Mapping[str, Any]) -> str:
    """Name the reference system as GDAL does; without one, readers assume degrees."""
    if "transform" not in metadata:
        return ""
    name = metadata.get("crs", _LOCAL_SYSTEM)  # GDAL reads WKT here too.
    if name == "EPSG:4326":  # The same system, with longitude first.
        name = "urn:ogc:def:crs:OGC:1.3:CRS84"
    elif name.startswith("EPSG:"):
        name = name.replace("EPSG:", "urn:ogc:def:crs:EPSG::")
    return f'"crs":{_as_json({"type": "name", "properties": {"name": name}})},'


def _plane_member(metadata: Mapping[str, Any]) -> str:
    """Tell QuPath the plane and time point, from 0; c is -1 for every channel."""
    if (stack := metadata.get("stack")) is None:
        return ""
    plane = {"c": -1, "z": stack["planes"][0] - 1, "t": stack["time"] - 1}
    return f',"plane":{_as_json(plane)}'


def _properties(
    table: Mapping[str, Array], in_pixels: bool
) -> Iterator[dict[str, Any]]:
    """Yield each row's columns, and what QuPath reads."""
    colours = label_colours(table.get("class", table["label"])).tolist()
    measured = [name for name, cells in table.items() if cells.dtype.kind in "iuf"]
    for colour, *row in zip(colours, *map(cell_values, table.values()), strict=True):
        found = dict(zip(table, row, strict=True))
        found = {"objectType": "annotation", "name": str(found["label"])} | found
        if in_pixels:  # QuPath cannot use map coordinates.
            known = (name for name in measured if found[name] is not None)
            found["measurements"] = {name: found[name] for name in known}
        if "class" in found:
            name = found.get("class_name") or f"Class {found['class']}"
            yield found | {"classification": {"name": name, "color": colour}}
        else:
            yield found | {"color": colour}


def _geometries(batch: Polygons) -> Iterator[str]:
    """Yield the members of each label's geometry."""
    x, y = batch.points.T
    halves = np.stack([_as_text(x, "[%.15g,"), _as_text(y, "%.15g],")], axis=1)
    texts = halves.ravel().tolist()
    rings = [
        f"[{''.join(texts[start:stop])[:-1]}]"
        for start, stop in pairwise((2 * batch.rings).tolist())
    ]
    parts = [f"[{','.join(rings[a:b])}]" for a, b in pairwise(batch.parts.tolist())]
    for start, stop in pairwise(batch.regions.tolist()):
        if stop - start == 1:
            yield f'"type":"Polygon","coordinates":{parts[start]}'
        else:
            yield f'"type":"MultiPolygon","coordinates":[{",".join(parts[start:stop])}]'


def _as_text(values: Array, pattern: str) -> Array:
    """Format each distinct value once: an upright grid has few of them."""
    distinct = np.unique(values)
    texts = np.array([pattern % value for value in distinct.tolist()], object)
    return texts[np.searchsorted(distinct, values)]
