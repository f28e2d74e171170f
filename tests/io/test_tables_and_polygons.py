import csv
import json

import numpy as np
import pytest
import rasterio
import shapely
from rasterio import features, warp
from rasterio.transform import Affine
from scipy import ndimage

import springcut
from springcut import io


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
    collection, polygons = read_polygons(tmp_path / "a.geojson")
    shapes = [(polygon, label) for label, polygon in polygons.items()]
    drawn = features.rasterize(shapes, labels.shape, transform=transform)
    np.testing.assert_array_equal(drawn, labels)
    assert all(polygon.is_valid for polygon in polygons.values())
    assert shapely.coverage_is_valid(list(polygons.values()))
    whole = shapely.union_all(list(polygons.values()))
    assert whole.exterior.distance(shapely.Point(transform.c, transform.f)) < 1e-6
    assert not whole.interiors

    x, y = [transform.c], [transform.f]
    named = collection["crs"]["properties"]["name"]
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
