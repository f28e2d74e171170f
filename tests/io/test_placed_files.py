"""Rasters on a map: GDAL's formats, no-data, band files, aligned masks, label files."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import rasterio
import rasterio.shutil
import rasterio.warp
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasters import GRID, read_in_windows, save_placed

import springcut
from springcut import io, large, read_image
from springcut.io.formats import looks_like_image
from springcut.large import files

pytestmark = pytest.mark.filterwarnings(
    "ignore:Dataset has no geotransform", "ignore:Use `@`"
)

RNG = np.random.default_rng(0)
BANDS = RNG.integers(1, 255, (4, 40, 60), np.uint8)
DEEP = BANDS.astype(np.uint16) * 9
VALID = np.indices((40, 60))[0] >= 16
LOWEST = float(np.finfo("f4").min)
LOSSLESS = {"driver": "JP2OpenJPEG", "REVERSIBLE": "YES", "QUALITY": 100}


def read_both_ways(path, **options):
    image = read_image(path, **options)
    source = large.open_image(io.open_raster(path, io.ReadOptions(**options)))
    bands, valid = read_in_windows(source)
    assert source.metadata == image.metadata
    assert_array_equal(valid, image.valid)
    assert_array_equal(bands[valid], image.bands[valid])
    return image


@pytest.mark.parametrize(
    ("name", "bands", "options"),
    [
        ("a b#1?.tif", BANDS, {}),
        ("a.jp2", BANDS, LOSSLESS),
        ("a.jp2", DEEP[:1], LOSSLESS | {"NBITS": 15}),
        ("a.dat", DEEP, {"driver": "ENVI"}),
        ("a.img", DEEP, {"driver": "HFA"}),
        ("a.nc", DEEP.astype("i2"), {"driver": "netCDF"}),
        ("a.vrt", DEEP, {"driver": "VRT"}),
        ("a.png", BANDS[:3], {"driver": "PNG"}),
    ],
)
def test_every_format_keeps_bands_values_and_placement(tmp_path, name, bands, options):
    path = tmp_path / name
    if options.get("driver") in ("netCDF", "VRT"):
        rasterio.shutil.copy(save_placed(tmp_path / "b.tif", bands), path, **options)
    else:
        save_placed(path, bands, **options)
    assert looks_like_image(path)
    image = read_both_ways(path)
    assert_array_equal(image.bands, np.moveaxis(bands, 0, 2))
    assert_allclose(image.metadata["transform"], GRID[:6])
    assert (image.metadata["crs"], image.metadata["unit"]) == ("EPSG:32633", "m")


@pytest.mark.parametrize(
    ("fill", "options"),
    [
        (LOWEST, {"nodata": -3.40282306073709653e38}),
        (np.nan, {"nodata": np.nan, "driver": "COG", "compress": "lerc"}),
        (
            LOWEST,
            {"nodata": LOWEST, "tiled": True, "blockysize": 16, "sparse_ok": True},
        ),
        (-9999, {"nodata": -9999, "driver": "ENVI"}),
        (-9999, {"nodata": -9999, "driver": "Zarr"}),
    ],
)
def test_no_data_is_what_gdal_says(tmp_path, fill, options):
    values = np.where(VALID, BANDS[0].astype("f4"), fill)
    image = read_both_ways(save_placed(tmp_path / "a", values, **options))
    assert_array_equal(image.valid, VALID)
    assert image.metadata["crs"] == "EPSG:32633"


def test_zarrs_own_fill_of_zero_is_a_value(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=BANDS[0] * VALID)
    assert read_image(tmp_path / "a.zarr").valid.all()


def test_a_world_file_and_a_mask_beside_the_image(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", BANDS[0])
    PIL.Image.fromarray(BANDS[0]).save(tmp_path / "b.png")
    for name in ("a.tfw", "b.pgw"):
        (tmp_path / name).write_text("10\n0\n0\n-10\n500005\n4999995\n")
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False),
        rasterio.open(tmp_path / "a.tif", "r+") as file,
    ):
        file.write_mask(VALID)
    assert_array_equal(read_both_ways(tmp_path / "a.tif").valid, VALID)
    for name in ("a.tif", "b.png"):
        assert read_image(tmp_path / name).metadata == {"transform": list(GRID[:6])}


def test_band_names_scales_and_offsets_follow_the_chosen_bands(tmp_path):
    with rasterio.open(save_placed(tmp_path / "a.tif", DEEP[:2]), "r+") as file:
        file.descriptions = "R&D <1>", "溫度"
        file.scales, file.offsets = (1, 0.02), (0, -273.15)
    metadata = read_image(tmp_path / "a.tif", bands=[2, 1]).metadata
    assert metadata["band_names"] == ["溫度", "R&D <1>"]
    assert (metadata["band_scales"], metadata["band_offsets"]) == (
        [0.02, 1],
        [-273.15, 0],
    )


@pytest.mark.parametrize("driver", ["GTiff", "ENVI"])
def test_a_placed_file_cut_short_is_refused(tmp_path, driver):
    path = save_placed(tmp_path / "a.img", DEEP, driver)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(ValueError, match=r"a\.img: .*truncated"):
        read_image(path)


def test_a_crop_stays_in_place(tmp_path):
    image = read_both_ways(save_placed(tmp_path / "a.tif", DEEP), crop=(5, 7, 30, 999))
    assert_array_equal(image.bands[..., 0], DEEP[0, 5:30, 7:])
    assert image.metadata["transform"] == list((GRID * Affine.translation(7, 5))[:6])
    PIL.Image.fromarray(VALID).save(tmp_path / "mask.png")
    assert_array_equal(io.read_mask(tmp_path / "mask.png", image), VALID[5:30, 7:])
    with pytest.raises(ValueError, match="outside its 40×60"):
        read_image(tmp_path / "a.tif", crop=(40, 0, 50, 9))


def test_band_files_join_on_the_finest_grid(tmp_path):
    ramp = np.tile(np.arange(30, dtype="f4") * 2 + 0.5, (20, 1))
    paths = [
        save_placed(
            tmp_path / "T33_B05.tif", ramp[:, :25], transform=GRID * Affine.scale(2)
        ),
        save_placed(tmp_path / "T33_B02.tif", DEEP[0] * VALID, nodata=0),
        save_placed(tmp_path / "T33_B03.tif", DEEP[1]),
    ]
    image = read_both_ways(paths)
    assert image.metadata["band_names"] == ["B05", "B02", "B03"]
    assert image.metadata["transform"] == list(GRID[:6])
    assert_array_equal(image.valid, VALID & (np.arange(60) < 50))
    assert_allclose(image.bands[20, 1:49, 0], np.arange(1, 49))
    assert_array_equal(read_image(paths, bands=[3]).pixels, DEEP[1])
    far = GRID * Affine.translation(500, 0)
    with pytest.raises(ValueError, match=r"far\.tif: it does not overlap"):
        read_image([*paths, save_placed(tmp_path / "far.tif", DEEP[0], transform=far)])


@pytest.fixture(params=["memory", "tiles"])
def read_mask_and_markers(request, monkeypatch):
    def read(path, scene, **options):
        if request.param == "memory":
            image = read_image(scene)
            return io.read_mask(path, image), io.read_markers(path, image, **options)
        monkeypatch.setattr(files, "MAX_PIXELS", 0)
        source = large.open_image(scene)
        sources = (
            large.open_mask(path, source),
            large.open_markers(path, source, **options),
        )
        return [read_in_windows(each, 35)[0][..., 0] for each in sources]

    return read


@pytest.mark.parametrize("kind", ["shifted", "wider", "coarser", "degrees"])
def test_a_placed_mask_or_markers_are_aligned(tmp_path, read_mask_and_markers, kind):
    scene, expected = save_placed(tmp_path / "a.tif", DEEP), np.zeros((40, 60), "u1")
    expected[10:30, 40:50] = 3
    grid, crs, shape = {
        "shifted": (GRID * Affine.translation(30, 0), "EPSG:32633", (40, 60)),
        "wider": (GRID * Affine.translation(-7, -3), "EPSG:32633", (50, 70)),
        "coarser": (GRID * Affine.scale(2), "EPSG:32633", (20, 30)),
        "degrees": (Affine(2e-5, 0, 15, 0, -2e-5, 45.154), "EPSG:4326", (250, 400)),
    }[kind]
    drawn = np.zeros(shape, "u1")
    rasterio.warp.reproject(
        expected, drawn, GRID, src_crs="EPSG:32633", dst_transform=grid, dst_crs=crs
    )
    path = save_placed(tmp_path / "m.tif", drawn, transform=grid, crs=crs)
    mask, markers = read_mask_and_markers(path, scene)
    assert_array_equal(mask, expected > 0)
    assert_array_equal(markers, expected)


def test_a_placed_mask_is_refused_for_an_unplaced_image(tmp_path):
    image = springcut.Image(BANDS[0], VALID)
    with pytest.raises(ValueError, match=r"m\.tif: .*cannot be aligned"):
        io.read_mask(save_placed(tmp_path / "m.tif", BANDS[0]), image)


def box(top, left, bottom, right, grid=GRID):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return {"type": "Polygon", "coordinates": [[grid * each for each in corners]]}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "fgb", "geojson"])
def test_shapes_are_reprojected_and_burnt(tmp_path, read_mask_and_markers, suffix):
    import pyogrio.raw
    import shapely

    boxes = [box(2, 3, 10, 40), box(20, 30, 38, 55), box(900, 0, 910, 10)]
    boxes = rasterio.warp.transform_geom("EPSG:32633", "EPSG:4326", boxes)
    pyogrio.raw.write(
        path := tmp_path / f"a.{suffix}",
        shapely.to_wkb([shapely.geometry.shape(each) for each in boxes]),
        [np.array([7, 2, 5]), np.array(["water", "forêt", "crop"], object)],
        ["id", "cover"],
        geometry_type="Polygon",
        crs="EPSG:4326",
    )
    scene, expected = save_placed(tmp_path / "a.tif", DEEP), np.zeros((40, 60), int)
    expected[2:10, 3:40], expected[20:38, 30:55] = 7, 2
    mask, markers = read_mask_and_markers(path, scene, field="id")
    assert_array_equal(mask, expected > 0)
    assert_array_equal(markers, expected)
    assert io.class_names([path], "cover") == {1: "crop", 2: "forêt", 3: "water"}
    assert_array_equal(
        read_mask_and_markers(path, scene, field="cover")[1], expected.clip(0, 3)
    )
    assert io.is_placed(path)
    with pytest.raises(ValueError, match=r"--field.*id, cover"):
        io.read_markers(path, read_image(scene))


def test_qupath_annotations_are_in_pixels_and_on_their_planes(tmp_path):
    def annotation(name, z, *sides):
        about = {"objectType": "annotation", "classification": name and {"name": name}}
        shape = box(*sides, grid=Affine.identity()) | ({"plane": {"z": z}} if z else {})
        return {"type": "Feature", "geometry": shape, "properties": about}

    drawn = [
        ("Tumor", 0, 1, 2, 5, 9),
        ("Stroma", 2, 9, 9, 20, 30),
        (None, 0, 30, 0, 40, 9),
    ]
    (path := tmp_path / "a.geojson").write_text(
        json.dumps([annotation(*each) for each in drawn])
    )
    tifffile.imwrite(tmp_path / "a.tif", BANDS, imagej=True, metadata={"axes": "ZYX"})
    expected = np.zeros(BANDS.shape, int)
    expected[0, 1:5, 2:9], expected[2, 9:20, 9:30] = 2, 1
    assert_array_equal(io.read_markers(path, read_image(tmp_path / "a.tif")), expected)
    part = read_image(tmp_path / "a.tif", plane=3, crop=(10, 5, 30, 50))
    assert_array_equal(io.read_markers(path, part), expected[2, 10:30, 5:50])
    assert not io.is_placed(path)


@pytest.mark.parametrize(
    "crs",
    [
        "ESRI:102100",
        "EPSG:2263",
        "+proj=tmerc +x_0=500000 +ellps=clrk80ign +pm=paris",
        "+proj=utm +zone=33 +ellps=intl",
        "+proj=eqearth +lon_0=11 +datum=WGS84",
    ],
)
def test_labels_lie_where_their_image_does(tmp_path, crs):
    image = read_image(save_placed(tmp_path / "a.tif", BANDS[0], crs=crs))
    (tmp_path / "out").mkdir()
    io.write_labels(tmp_path / "out/b.tif", BANDS[0], image.metadata)
    assert all(each.name.startswith("b.tif") for each in (tmp_path / "out").iterdir())
    with (
        rasterio.open(tmp_path / "a.tif") as a,
        rasterio.open(tmp_path / "out/b.tif") as b,
    ):
        assert b.transform == a.transform
        ours, theirs = (
            rasterio.warp.transform(f.crs, "EPSG:4326", [5e5], [5e6]) for f in (a, b)
        )
    assert_allclose(ours, theirs, rtol=0, atol=1e-8)


def test_a_class_map_is_cloud_optimised_with_colours_and_names(tmp_path):
    labels = np.indices((600, 1100))[1] // 400
    metadata = {"transform": GRID, "crs": rasterio.CRS.from_epsg(32633)}
    io.write_labels(
        tmp_path / "a.tif", labels, metadata, class_names={1: "a&b", 2: "水"}
    )
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.transform, file.nodata, file.overviews(1)) == (GRID, 0, [2, 4])
        assert file.tags(1) == {"CLASS_1": "a&b", "CLASS_2": "水"}
        assert (
            list(file.colormap(1)[2][:3])
            == springcut.draw.label_colours([2])[0].tolist()
        )
    assert_array_equal(io.read_labels(tmp_path / "a.tif"), labels)


def test_control_points_reach_the_labels(tmp_path):
    points = [
        GroundControlPoint(r, c, *GRID * (c, r)) for r in (0, 40) for c in (0, 60)
    ]
    path = save_placed(tmp_path / "a.tif", BANDS[0], transform=None, gcps=points)
    io.write_labels(
        tmp_path / "b.tif", BANDS[0, 4:], read_image(path, crop=(4, 0, 40, 60)).metadata
    )
    with rasterio.open(tmp_path / "b.tif") as file:
        kept, crs = file.gcps
    assert (kept[3].row, kept[3].x, crs) == (36, points[3].x, "EPSG:32633")


def test_a_version_1_hierarchy_keeps_its_true_placement(tmp_path):
    metadata = io.read_hierarchy_metadata(
        Path(__file__).with_name("version1.placed.hierarchy.npz")
    )
    io.write_labels(tmp_path / "a.tif", [[1]], metadata)
    paris = "+proj=tmerc +x_0=500000 +ellps=clrk80ign +pm=paris"
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.transform == GRID
        assert_allclose(
            rasterio.warp.transform(file.crs, paris, [5e5], [5e6]), [[5e5], [5e6]]
        )


def test_bands_of_floats_keep_names_and_placement(tmp_path):
    values = RNG.random((40, 60, 2), np.float32)
    io.write_bands(tmp_path / "a.tif", values, {"transform": GRID}, names=["a", "b"])
    image = read_image(tmp_path / "a.tif")
    assert_array_equal(image.pixels, values)
    assert image.metadata == {"transform": list(GRID[:6]), "band_names": ["a", "b"]}


def test_a_worldwide_shape_is_a_mask_for_one_scene(tmp_path):
    image = read_image(save_placed(tmp_path / "a.tif", DEEP))
    (_,), (shore,) = rasterio.warp.transform(
        "EPSG:32633", "EPSG:4326", [5e5], [5e6 - 160]
    )
    ring = [(-180, -90), (180, -90), (180, shore), (-180, shore), (-180, -90)]
    land = {"type": "Polygon", "coordinates": [ring]}
    (tmp_path / "land.geojson").write_text(json.dumps(land))
    assert_array_equal(io.read_mask(tmp_path / "land.geojson", image), VALID)
    far = replace(
        image,
        metadata=image.metadata | {"transform": GRID * Affine.translation(0, -999)},
    )
    assert not io.read_mask(tmp_path / "land.geojson", far).any()
