"""Regions as GeoJSON polygons, for QGIS and QuPath."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Ints
from springcut.core.image import ImageLike
from springcut.draw.colours import label_colours
from springcut.io.labels import as_labels
from springcut.io.paths import PathLike, atomic
from springcut.io.table import metadata_of, region_table
from springcut.regions.rings import Rings, trace_rings
from springcut.regions.scale import to_map

_PIXEL_COORDINATES = (1, 0, 0, 0, 1, 0)
_LOCAL_SYSTEM = 'LOCAL_CS["The coordinates of the source raster",UNIT["unknown",1]]'


def write_geojson(
    path: PathLike,
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    classes: ArrayLike | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Save a polygon for each label, with the columns of `region_table`.

    The polygons follow pixel edges, so they are valid and leave no gaps. They are
    in the image's map coordinates if it has any. Otherwise x is the column and y
    the row, from the top left corner, as in QuPath.

    Examples
    --------
    >>> springcut.io.write_geojson("scene.regions.geojson", labels, image)
    """
    labels = as_labels(labels)
    metadata = metadata or metadata_of(image)
    features = zip(
        _properties(region_table(labels, image, classes=classes, metadata=metadata)),
        _geometries(labels, metadata.get("transform", _PIXEL_COORDINATES)),
        strict=True,
    )
    with atomic(path) as draft, draft.open("w", encoding="ascii") as file:
        file.write(f'{{"type":"FeatureCollection",{_crs_member(metadata)}"features":[')
        for index, (properties, geometry) in enumerate(features):
            file.write(",\n" if index else "\n")
            file.write(f'{{"type":"Feature","properties":{json.dumps(properties)},')
            file.write(f'"geometry":{geometry}}}')
        file.write("\n]}\n")


def _crs_member(metadata: Mapping[str, Any]) -> str:
    """Name the reference system as GDAL does; without one, readers assume degrees."""
    if "transform" not in metadata:
        return ""
    name = metadata.get("crs", _LOCAL_SYSTEM).replace("EPSG:", "urn:ogc:def:crs:EPSG::")
    if name.endswith("::4326"):  # The same system, with longitude first.
        name = "urn:ogc:def:crs:OGC:1.3:CRS84"
    return f'"crs":{json.dumps({"type": "name", "properties": {"name": name}})},'


def _properties(table: Mapping[str, Array]) -> Iterator[dict[str, Any]]:
    columns = [np.ma.masked_invalid(each).tolist() for each in table.values()]
    colours = label_colours(table.get("class", table["label"])).tolist()
    for colour, *row in zip(colours, *columns, strict=True):
        found = dict(zip(table, row, strict=True))
        # The rest is what QuPath reads.
        found |= {"objectType": "annotation", "name": str(found["label"])}
        if "class" in found:
            name = f"Class {found['class']}"
            yield found | {"classification": {"name": name, "color": colour}}
        else:
            yield found | {"color": colour}


def _geometries(labels: Ints, transform: Sequence[float]) -> Iterator[str]:
    """Yield each label's geometry as JSON, in ascending order of label."""
    rings = trace_rings(labels)
    texts = _ring_texts(rings, transform)
    order = np.lexsort((rings.parts, rings.labels)).tolist()
    label_of, part_of = rings.labels.tolist(), rings.parts.tolist()
    for _, of_label in groupby(order, label_of.__getitem__):
        polygons = [
            f"[{','.join(texts[ring] for ring in of_part)}]"
            for _, of_part in groupby(of_label, part_of.__getitem__)
        ]
        if len(polygons) == 1:
            yield f'{{"type":"Polygon","coordinates":{polygons[0]}}}'
        else:
            yield f'{{"type":"MultiPolygon","coordinates":[{",".join(polygons)}]}}'


def _ring_texts(rings: Rings, transform: Sequence[float]) -> list[str]:
    a, b, _, d, e, _ = transform
    step = 1 if a * e > b * d else -1  # RFC 7946: outlines run anticlockwise.
    x, y = to_map(transform, rings.rows, rings.cols)
    halves = np.stack([_as_text(x, "[%.15g,"), _as_text(y, "%.15g],")], axis=1)
    bounds = rings.bounds.tolist()
    return [
        f"[{''.join(halves[start:stop][::step].ravel().tolist())[:-1]}]"
        for start, stop in pairwise(bounds)
    ]


def _as_text(values: Array, pattern: str) -> Array:
    """Format each distinct value once: an upright grid has few of them."""
    distinct = np.unique(values)
    texts = np.array([pattern % value for value in distinct.tolist()], object)
    return texts[np.searchsorted(distinct, values)]
