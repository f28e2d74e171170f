import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pyogrio
import pytest
import rasterio
import tifffile
import zarr
from command_line import listing, rows, run, stripes

import springcut
from springcut.io import read_labels

UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}


def two_halves(shape, edge):
    noise = np.random.default_rng(0).normal(0, 2, shape)
    return (60 + 120 * (np.arange(shape[-1]) >= edge) + noise).astype(np.uint8)


def save_placed(path, pixels, **placement):
    Path(path).parent.mkdir(exist_ok=True)
    size = *pixels.shape[::-1], 1
    with rasterio.open(
        path, "w", "GTiff", *size, dtype="uint8", **UTM | placement
    ) as file:
        file.write(pixels, 1)


def save_boxes(path, **columns_of):
    """Save upright strips of the scene, each from one column to another."""
    features = []
    for name, (left, right) in columns_of.items():
        corners = [(left, 0), (right, 0), (right, 48), (left, 48), (left, 0)]
        ring = [UTM["transform"] * corner for corner in corners]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append(
            {"type": "Feature", "properties": {"cover": name}, "geometry": geometry}
        )
    crs = {"type": "name", "properties": {"name": UTM["crs"]}}
    layer = {"type": "FeatureCollection", "crs": crs, "features": features}
    Path(path).write_text(json.dumps(layer))


@pytest.fixture
def stack():
    voxels = two_halves((8, 40, 48), 12)
    scale = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("a.tif", voxels, imagej=True, resolution=(2, 2), metadata=scale)
    return voxels


def test_a_stack_is_a_volume_with_its_spacing(stack):
    run("segment a.tif -o out --segments 2 --save all")
    expected = springcut.segment(stack, spacing=(2, 0.5, 0.5), n_segments=2)
    np.testing.assert_array_equal(tifffile.imread("out/a.labels.tif"), expected)
    volumes = [float(row["volume_um3"]) for row in rows("out/a.regions.csv")]
    assert volumes == pytest.approx(np.bincount(expected.ravel())[1:] / 2)
    assert not listing(pattern="*.geojson")
    run("cut out/a.hierarchy.npz -o again --segments 2 --save all")
    assert (
        Path("again/a.labels.tif").read_bytes() == Path("out/a.labels.tif").read_bytes()
    )


@pytest.mark.parametrize("kind", ["geojson", "gpkg", "sheet", "html"])
def test_flat_results_of_a_volume_are_refused(stack, kind):
    assert "it is a volume" in run(f"segment a.tif -o out --save labels,{kind}", 1)
    assert not listing()


def test_a_range_of_planes_gives_an_image_each(stack):
    run("segment a.tif -o out --plane 2-3,7 --save csv")
    assert [row["plane"] for row in rows("out/summary.csv")] == ["2", "3", "7"]
    assert listing(pattern="a*") == [f"a_plane{n}.regions.csv" for n in (2, 3, 7)]


def test_two_ranges_of_planes_are_two_volumes(stack):
    for planes in ("2-5", "1-3", "2-5"):
        run(f"segment a.tif -o out --volume --plane {planes} --save labels")
    depths = {p.name: len(read_labels(p)) for p in Path("out").glob("*.labels.*")}
    assert depths == {"a.labels.tif": 4, "a_planes1-3.labels.tif": 3}


@pytest.mark.parametrize("given", ["slices", "slices.npy"])
def test_the_flag_makes_a_volume_of_what_does_not_say(stack, given):
    stack[5:] = 250
    Path("slices").mkdir()
    for number, plane in enumerate(stack, 6):
        PIL.Image.fromarray(plane).save(f"slices/z{number}.png")
    np.save("slices.npy", stack)
    assert "folder" in run("segment slices/z6.png slices/z7.png -o out --volume", 1)
    command = f"segment {given} -o slices/out --volume --segments 3 --skip-finished"
    run(command)
    assert "Skipping 1" in run(command)
    expected = springcut.segment(stack, spacing=(1, 1, 1), n_segments=3)
    np.testing.assert_array_equal(
        tifffile.imread("slices/out/slices.labels.tif"), expected
    )


@pytest.mark.parametrize("tiled", ["", "--tiled"])
def test_band_files_and_polygons_give_a_named_class_map(tiled):
    save_placed("T33_B2.tif", two_halves((48, 64), 24))
    coarse = UTM["transform"] * rasterio.Affine.scale(2)
    save_placed("T33_B11.tif", two_halves((24, 32), 12), transform=coarse)
    save_boxes("training.geojson", water=(8, 14), crops=(40, 50))
    save_boxes("area.geojson", area=(4, 64))
    marks = "--markers training.geojson --field cover --mask area.geojson"

    run(
        f"segment T33_B2.tif T33_B11.tif --stack -o out {marks} --save all,gpkg {tiled}"
    )

    shares = {
        r["class_name"]: float(r["area_fraction"]) for r in rows("out/classes.csv")
    }
    assert shares == pytest.approx({"water": 1 / 3, "crops": 2 / 3}, abs=0.02)
    layer = pyogrio.read_info("out/T33.regions.gpkg")
    assert (layer["crs"], layer["features"]) == (UTM["crs"], 2)
    assert "class_name" in layer["fields"]
    with rasterio.open("out/T33.probabilities.tif") as file:
        assert file.transform == UTM["transform"]
        assert file.descriptions == ("crops", "water")


def test_placed_polygons_on_one_scene_classify_its_neighbour():
    save_placed("in/a.tif", two_halves((48, 64), 24))
    beside = UTM["transform"] * rasterio.Affine.translation(64, 0)
    save_placed("in/b.tif", two_halves((48, 64), 48), transform=beside)
    save_boxes("training.geojson", water=(8, 14), crops=(40, 50))
    run("segment in -o out --markers training.geojson --field cover")
    water = [r for r in rows("out/classes.csv") if r["class_name"] == "water"]
    shares = [float(row["area_fraction"]) for row in water]
    assert shares == pytest.approx([24 / 64, 48 / 64], abs=0.02)


def test_a_tiled_scene_has_the_results_of_one_in_memory():
    save_placed("a.tif", two_halves((48, 64), 24))
    options = "--segments 2 --save all"
    run(f"segment a.tif -o whole {options}")
    run(f"segment a.tif -o out {options} --tiled")
    run("cut out/a.hierarchy.npz -o again --segments 2 --save geojson --image a.tif")
    for folder in ("out", "again"):
        name = "a.regions.geojson"
        assert Path(folder, name).read_bytes() == Path("whole", name).read_bytes()
    assert tifffile.imread("out/a.boundaries.tif").max(axis=0).argmax() in (23, 24)


@pytest.mark.parametrize("image", ["", "--image a.tif"])
def test_a_hierarchy_past_the_limit_is_cut_in_chunks(monkeypatch, image):
    save_placed("a.tif", two_halves((48, 64), 24))
    run("segment a.tif -o out --save hierarchy")
    command = f"cut out/a.hierarchy.npz --segments 2 --save all {image} -o"
    run(f"{command} whole")
    monkeypatch.setattr("springcut.io.hierarchy.MAX_PIXELS", 1000)
    run(f"{command} chunks")
    assert not listing("chunks", "*.html")
    assert rows("chunks/a.regions.csv") == rows("whole/a.regions.csv")
    np.testing.assert_array_equal(
        *(read_labels(f"{f}/a.labels.tif") for f in ("chunks", "whole"))
    )


def test_labels_as_zarr():
    stripes("a.png")
    run("segment a.png -o out --zarr --segments 3")
    assert zarr.open_group("out/a.labels.zarr")["0"][:].max() == 3


def test_a_masked_caption_bar_is_told_and_can_be_kept(data):
    shutil.copy(data / "formats/instruments/test_tiff_Zeiss_SEM_512pix.tif", "a.tif")
    assert "masked a caption bar" in run("segment a.tif -o out --save labels")
    assert not read_labels("out/a.labels.tif")[360].any()
    assert "caption" not in run("segment a.tif -o out --save labels --keep-caption")
    assert read_labels("out/a.labels.tif").all()
