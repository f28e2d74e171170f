import csv
import json

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from rasterio import features, warp
from rasterio.transform import Affine
from scipy import ndimage

import springcut
from springcut import io
from springcut.core.grid import Grid, whole
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.labels import connected_regions
from springcut.regions.pieces import connected_pieces


def random_labels(seed, shape=(17, 23)):
    """Labels in many pieces, with holes, islands and diagonal contacts."""
    rng = np.random.default_rng(seed)
    noise = rng.integers(0, 2 + seed % 4, shape)
    return 5 * (ndimage.median_filter(noise, 2) if seed % 2 else noise)


def read_polygons(path):
    collection = json.loads(path.read_text())
    return collection, {
        feature["properties"]["label"]: shapely.geometry.shape(feature["geometry"])
        for feature in collection["features"]
    }


def geotiff(path, labels, crs, transform, **tags):
    size = dict(zip(("height", "width"), labels.shape, strict=True))
    with rasterio.open(
        path, "w", count=1, dtype="int32", crs=crs, transform=transform, **size
    ) as file:
        file.update_tags(**tags)
        file.write(labels, 1)
    return springcut.read_image(path)


def test_classes_and_band_names_in_the_table(tmp_path):
    labels = np.array([[1, 2, 3, 0]])
    image = springcut.Image(labels * 2, labels > 0, {"band_names": ['=1+1,"é"']})
    io.write_regions(tmp_path / "a.csv", labels, image, classes=[[7, 3, 7, 0]])
    rows = list(
        csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    )
    assert [row["class"] for row in rows] == ["7", "3", "7"]
    assert [row['mean_=1+1,"é"'] for row in rows] == ["2.0", "4.0", "6.0"]
    with pytest.raises(ValueError, match="region 1 has pixels of more than one class"):
        io.region_table([[1, 1]], classes=[[1, 2]])


@pytest.mark.parametrize("seed", range(12))
def test_polygons_are_valid_and_are_exactly_the_pixels(tmp_path, seed):
    labels = random_labels(seed, [(17, 23), (1, 9), (30, 2)][max(0, seed - 9)])
    io.write_geojson(tmp_path / "a.geojson", labels)
    collection, polygons = read_polygons(tmp_path / "a.geojson")
    assert "crs" not in collection
    for label, polygon in polygons.items():
        assert polygon.is_valid, shapely.is_valid_reason(polygon)
        assert polygon.area == np.sum(labels == label)
        assert all(part.exterior.is_ccw for part in shapely.get_parts(polygon))
    drawn = features.rasterize([(p, n) for n, p in polygons.items()], labels.shape)
    np.testing.assert_array_equal(drawn, labels)


def test_no_regions_give_an_empty_collection(tmp_path):
    io.write_geojson(tmp_path / "a.geojson", np.zeros((3, 4), int))
    assert read_polygons(tmp_path / "a.geojson")[1] == {}


def test_classes_are_named_for_qupath(tmp_path):
    io.write_geojson(tmp_path / "a.geojson", [[1, 2]], classes=[[7, 3]])
    found = read_polygons(tmp_path / "a.geojson")[0]["features"][0]["properties"]
    assert (found["objectType"], found["class"]) == ("annotation", 7)
    assert found["classification"]["name"] == "Class 7"


NORTH_UP = Affine(30, 0, 400_000, 0, -20, 1_500_000)
PLACEMENTS = {
    "utm": ("EPSG:32633", NORTH_UP, "Area"),
    "point": ("EPSG:32633", NORTH_UP, "Point"),
    "rotated point": (
        "EPSG:27700",
        Affine(24, -12, 400_000, -18, -16, 500_000),
        "Point",
    ),
    "south up": ("EPSG:3857", Affine(30, 0, 400_000, 0, 20, 7_000_000), "Area"),
    "degrees": ("EPSG:4326", Affine(1e-4, 0, 10.3, 0, -1e-4, 59.9), "Area"),
} | {
    terms: (f"+proj={terms}", NORTH_UP, "Area")
    for terms in (
        "aea +lat_1=29 +lat_2=45 +lat_0=22 +lon_0=-95 +datum=WGS84",
        "sinu +R=6371007.181",
        "lcc +lat_1=33 +lat_2=44 +lat_0=30 +x_0=2e5 +datum=NAD83 +units=us-ft",
        "lcc +lat_1=40 +lat_0=40 +lon_0=3 +k_0=0.999 +ellps=GRS80",
        "tmerc +lon_0=11 +k=0.9999 +x_0=1000 +ellps=intl +towgs84=-87,-98,-121",
        "stere +lat_0=-90 +lat_ts=-69 +lon_0=12 +datum=WGS84",
        "merc +lat_ts=20 +lon_0=100 +datum=WGS84",
        "laea +lat_0=50 +lon_0=11 +x_0=5 +y_0=9 +datum=WGS84",
        "aeqd +lat_0=50 +lon_0=11 +datum=WGS84",
        "sterea +lat_0=50 +lon_0=11 +k=0.9998 +datum=WGS84",
        "eqc +lat_ts=30 +lon_0=11 +datum=WGS84",
        "utm +zone=35 +south +ellps=clrk66",
    )
}


@pytest.mark.parametrize("kind", PLACEMENTS)
def test_labels_and_polygons_land_where_gdal_puts_the_image(tmp_path, kind):
    crs, transform, raster_type = PLACEMENTS[kind]
    labels = random_labels(2) + 1
    image = geotiff(
        tmp_path / "a.tif", labels, crs, transform, AREA_OR_POINT=raster_type
    )
    io.write_labels(tmp_path / "b.tif", labels, image.metadata)
    io.write_geojson(tmp_path / "a.geojson", labels, image)

    with rasterio.open(tmp_path / "a.tif") as a, rasterio.open(tmp_path / "b.tif") as b:
        assert (b.crs, b.transform, b.nodata) == (a.crs, a.transform, 0)
    polygons = read_polygons(tmp_path / "a.geojson")[1]
    shapes = [(polygon, label) for label, polygon in polygons.items()]
    drawn = features.rasterize(shapes, labels.shape, transform=transform)
    np.testing.assert_array_equal(drawn, labels)
    assert all(polygon.is_valid for polygon in polygons.values())
    assert shapely.coverage_is_valid(list(polygons.values()))
    whole = shapely.union_all(list(polygons.values()))
    assert whole.exterior.distance(shapely.Point(transform.c, transform.f)) < 1e-6
    assert not whole.interiors

    x, y = [transform.c], [transform.f]
    named = pyogrio.read_info(tmp_path / "a.geojson")["crs"]
    expected = warp.transform(crs, "EPSG:4326", x, y)
    np.testing.assert_allclose(
        warp.transform(named, "EPSG:4326", x, y), expected, 0, 1e-8
    )


def test_an_unknown_system_is_not_passed_off_as_degrees(tmp_path):
    labels = np.ones((2, 3), int)
    image = geotiff(tmp_path / "a.tif", labels, "+proj=robin +datum=WGS84", NORTH_UP)
    io.write_geojson(tmp_path / "a.geojson", labels, image)
    named = read_polygons(tmp_path / "a.geojson")[0]["crs"]["properties"]["name"]
    assert not rasterio.CRS.from_user_input(named).is_geographic


@pytest.mark.parametrize("kind", ["degrees", "south up"])
def test_ground_area_matches_an_equal_area_projection(tmp_path, kind):
    crs, transform, _ = PLACEMENTS[kind]
    labels = np.ones((20, 30), int)
    table = io.region_table(labels, geotiff(tmp_path / "a.tif", labels, crs, transform))
    box = shapely.box(*rasterio.transform.array_bounds(20, 30, transform))
    expected = shapely.geometry.shape(warp.transform_geom(crs, "EPSG:6933", box)).area
    assert table["ground_area_m2"] == pytest.approx([expected], 1e-5)
    assert table["centroid_x"] == pytest.approx([box.centroid.x])


def chunked(labels, side):
    grid = Grid.over(whole(labels.shape), side)
    return ChunkedLabels(grid, [Packed.of(labels[window]) for window in grid.windows])


def read_layer(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    table = dict(zip(about["fields"], columns, strict=True))
    return about, shapely.from_wkb(shapes), table


@pytest.mark.parametrize("seed", range(8))
def test_tiles_and_batches_leave_no_trace_in_the_polygons(tmp_path, monkeypatch, seed):
    labels = random_labels(seed)
    table = io.region_table(labels)
    io.write_polygons(tmp_path / "a.geojson", labels, table)
    monkeypatch.setattr("springcut.regions.rings._TILE", [1, 2, 5, 8][seed // 2])
    monkeypatch.setattr("springcut.regions.rings._CORNERS_AT_ONCE", 50)
    io.write_polygons(tmp_path / "b.geojson", chunked(labels, 7), table)
    assert (tmp_path / "a.geojson").read_text() == (tmp_path / "b.geojson").read_text()


@pytest.mark.parametrize("shape", [(17, 23), (7, 8, 9)])
def test_pieces_found_in_tiles_are_the_connected_regions(shape):
    labels = random_labels(2, shape)
    pieces, label_of = connected_pieces(labels.__getitem__, Grid.over(whole(shape), 4))
    np.testing.assert_array_equal(pieces.read(), connected_regions(labels))
    np.testing.assert_array_equal(label_of[pieces.read()], labels)


@pytest.mark.parametrize("kind", ["utm", "degrees", "sinu +R=6371007.181"])
def test_a_geopackage_has_every_column_and_the_very_system(tmp_path, kind):
    crs, transform, _ = PLACEMENTS[kind]
    labels = random_labels(2)
    image = geotiff(tmp_path / "a.tif", labels, crs, transform)
    table = io.region_table(labels, image) | {"class_name": np.array(["é", "=1", "水"])}

    io.write_polygons(tmp_path / "a.gpkg", labels, table, image.metadata)

    about, shapes, found = read_layer(tmp_path / "a.gpkg")
    assert rasterio.CRS.from_user_input(about["crs"]) == rasterio.CRS.from_string(crs)
    np.testing.assert_equal(found, table)
    burned = zip(shapes, found["label"], strict=True)
    drawn = features.rasterize(burned, labels.shape, transform=transform)
    np.testing.assert_array_equal(drawn, labels)


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
@pytest.mark.parametrize("has_ground", [False, True])
def test_simplified_neighbours_share_their_borders(
    tmp_path, monkeypatch, suffix, has_ground
):
    monkeypatch.setattr("springcut.regions.rings._CORNERS_AT_ONCE", 300)
    fields = np.random.default_rng(0).normal(size=(12, 80, 90))
    labels = ndimage.gaussian_filter(fields, (0, 6, 6)).argmax(axis=0)
    labels = labels if has_ground else connected_regions(labels + 1)
    table, layers = io.region_table(labels), []
    for simplify in None, 2:
        io.write_polygons(tmp_path / f"a{suffix}", labels, table, simplify=simplify)
        layers.append(read_layer(tmp_path / f"a{suffix}")[1])
    exact, simple = layers

    assert shapely.is_valid(simple).all()
    assert shapely.coverage_is_valid(simple, gap_width=0 if has_ground else 1)
    assert (
        len(shapely.get_coordinates(simple)) < len(shapely.get_coordinates(exact)) / 3
    )
    assert shapely.area(shapely.difference(simple, exact)).sum() < 0.06 * labels.size


def test_an_empty_geopackage_has_its_columns(tmp_path):
    labels = np.zeros((3, 4), int)
    table = io.region_table(labels)
    io.write_polygons(tmp_path / "a.gpkg", labels, table, simplify=1)
    np.testing.assert_equal(read_layer(tmp_path / "a.gpkg")[2], table)


@pytest.mark.parametrize("other", [[[1, 1]], [[1, 2, 3]]])
def test_the_table_of_other_labels_is_refused(tmp_path, other):
    with pytest.raises(ValueError, match="a row for each of the 2 labels"):
        io.write_polygons(tmp_path / "a.geojson", [[1, 2]], io.region_table(other))
    assert not list(tmp_path.iterdir())


def test_qupath_finds_the_numbers_the_plane_and_the_place_in_the_slide(tmp_path):
    metadata = {"stack": {"time": 2, "planes": [5, 5]}, "crop": {"origin": [10, 20]}}
    io.write_geojson(tmp_path / "a.geojson", [[1, 1]], metadata=metadata)
    collection, polygons = read_polygons(tmp_path / "a.geojson")
    feature = collection["features"][0]
    assert feature["properties"]["measurements"]["area_px"] == 2
    assert feature["geometry"]["plane"] == {"c": -1, "z": 4, "t": 1}
    assert polygons[1].bounds == (20, 10, 22, 11)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "ESRI:102100"])
def test_lengths_on_a_distorted_map_are_true_on_the_ground(crs):
    labels = np.ones((201, 301), int)
    corners = warp.transform("EPSG:4326", crs, [15, 15.03], [60.02, 60])
    (west, east), (north, south) = corners
    transform = rasterio.transform.from_bounds(west, south, east, north, 301, 201)
    metadata = {"transform": transform, "crs": rasterio.CRS.from_string(crs)}
    table = io.region_table(labels, metadata=metadata)
    width, height = np.ptp(warp.transform(crs, "EPSG:32633", *corners), axis=1)
    assert table["feret_diameter_min_m"] == pytest.approx(width, 0.002)
    assert table["axis_major_length_m"] == pytest.approx(height * 2 / 3**0.5, 0.002)
