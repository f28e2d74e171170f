"""Regions as polygons with their measurements, in GeoPackage or GeoJSON."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array
from springcut.core.checks import check_number
from springcut.core.image import ImageLike
from springcut.io.geojson import write_features
from springcut.io.labels import as_labels
from springcut.io.paths import PathLike, atomic, require_extra
from springcut.io.placement import plain_metadata
from springcut.io.table import metadata_of, region_table, unwrapped
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.rings import Polygons, trace_polygons
from springcut.regions.scale import to_map


def write_polygons(
    path: PathLike,
    labels: ArrayLike | ChunkedLabels,
    table: Mapping[str, Array],
    metadata: Mapping[str, Any] | None = None,
    *,
    simplify: float | None = None,
) -> None:
    """Save a polygon for each label, with its row of the table.

    The polygons follow pixel edges, so they are valid and leave no gaps. They are
    in the image's map coordinates if it has any. Otherwise x is the column and y
    the row, from the top left corner, as in QuPath.

    Parameters
    ----------
    path : str or path
        A GeoPackage if it ends in .gpkg, and otherwise GeoJSON.
    labels : array of int, shape (H, W), or a result in tiles
    table : dict of ndarray
        The labels' `region_table`, with any columns of your own.
    metadata : mapping, optional
        The image's, for its placement.
    simplify : float, optional
        Drop corners that add less area than the square of this many pixels.
        Neighbours keep sharing their borders.

    Examples
    --------
    >>> table = region_table(labels, image)
    >>> write_polygons("scene.gpkg", labels, table, image.metadata, simplify=1.5)
    """
    check_polygon_extra(path, simplify)
    metadata = plain_metadata(metadata)
    if not isinstance(labels, ChunkedLabels):
        labels = as_labels(labels)
    if len(labels.shape) != 2:
        raise ValueError(f"polygons need labels of shape (H, W), got {labels.shape}")
    read = labels.read if isinstance(labels, ChunkedLabels) else labels.__getitem__
    batches = trace_polygons(read, labels.shape)
    if simplify:
        batches = _simplified(batches, simplify)
    row, col = metadata.get("crop", {}).get("origin", (0, 0))
    batches = _placed(batches, metadata.get("transform", (1, 0, col, 0, 1, row)))
    table = {name: np.asarray(column) for name, column in table.items()}
    write = _write_geopackage if _is_geopackage(path) else write_features
    with atomic(path) as draft:
        write(draft, _one_for_each_row(batches, table), table, metadata)


def write_geojson(
    path: PathLike,
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    classes: ArrayLike | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Measure the regions with `region_table`, and save them with `write_polygons`.

    Examples
    --------
    >>> springcut.io.write_geojson("scene.regions.geojson", labels, image)
    """
    image, labels, classes = unwrapped(image, labels, classes)
    table = region_table(labels, image, classes=classes, metadata=metadata)
    write_polygons(path, labels, table, metadata or metadata_of(image))


def check_polygon_extra(path: PathLike, simplify: float | None = None) -> None:
    """Refuse, before any work, polygons that cannot be written as asked."""
    if simplify is not None:
        check_number("simplify", simplify, 0)
    if _is_geopackage(path):
        require_extra("geo", "a GeoPackage", "pyogrio", "shapely")
    if simplify:
        require_extra("geo", "simplifying polygons", "shapely")


def _is_geopackage(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gpkg"


def _one_for_each_row(
    batches: Iterable[Polygons], table: Mapping[str, Array]
) -> Iterator[Polygons]:
    labels, count = table.get("label", np.zeros(0)), 0
    for batch in batches:
        count += len(batch.regions) - 1
        if count <= len(labels):
            yield batch
    if count != len(labels) or (np.diff(labels) <= 0).any():
        raise ValueError(
            f"the table must have a row for each of the {count} labels, in ascending "
            f"order of its column 'label'; it has {len(labels)}"
        )


def _placed(
    batches: Iterable[Polygons], transform: Sequence[float]
) -> Iterator[Polygons]:
    a, b, _, d, e, _ = transform
    for batch in batches:
        points, rings = batch.points, batch.rings
        if a * e < b * d:  # On a mirrored grid too, outlines must run anticlockwise.
            mirrors = np.repeat(rings[:-1] + rings[1:] - 1, np.diff(rings))
            points = points[mirrors - np.arange(len(points))]
        placed = to_map(transform, points[:, 1], points[:, 0])
        yield batch._replace(points=np.stack(placed, axis=1))


def _simplified(batches: Iterable[Polygons], tolerance: float) -> Iterator[Polygons]:
    import shapely

    # Thinning each batch's inner borders first keeps the whole coverage small.
    thinned = [
        shapely.coverage_simplify(_shapes(batch), tolerance, simplify_boundary=False)
        for batch in batches
    ]
    if not thinned:
        return
    bounds = np.cumsum([len(each) for each in thinned])[:-1]
    coverage = shapely.coverage_simplify(np.concatenate(thinned), tolerance)
    for shapes in np.split(coverage, bounds):
        _, points, offsets = shapely.to_ragged_array(shapely.orient_polygons(shapes))
        # Shapely leaves the last level out if every label is in one piece.
        yield Polygons(points, *(*offsets, np.arange(len(shapes) + 1))[:3])


def _shapes(batch: Polygons) -> Array:
    import shapely

    kind = shapely.GeometryType.MULTIPOLYGON
    return shapely.from_ragged_array(kind, batch.points, batch[1:])


def _write_geopackage(
    path: Path,
    batches: Iterable[Polygons],
    table: Mapping[str, Array],
    metadata: Mapping[str, Any],
) -> None:
    import pyogrio.raw
    import shapely
    from pyogrio.errors import DataLayerError, DataSourceError

    shapes = [shape for batch in batches for shape in shapely.to_wkb(_shapes(batch))]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            pyogrio.raw.write(
                str(path),
                np.array(shapes, object),
                list(table.values()),
                list(table),
                layer="regions",
                driver="GPKG",
                geometry_type="MultiPolygon",
                crs=metadata.get("crs") if "transform" in metadata else None,
            )
    except (DataLayerError, DataSourceError) as error:
        raise OSError(f"cannot write a GeoPackage in {path.parent}: {error}") from None
