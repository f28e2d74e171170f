"""Windows of files equal the files read whole, and the command works in tiles."""

import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from click.testing import CliRunner
from large_images import covering, fields

import springcut
from springcut import large
from springcut.cli import job as large_command
from springcut.cli import main
from springcut.core.grid import Grid, whole
from springcut.large import files, overlays

RNG = np.random.default_rng(0)
RGB = RNG.integers(256, size=(70, 90, 3), dtype=np.uint8)
RGBA = np.dstack([RGB, np.uint8(255) * (RGB[..., 0] > 50)])
FLOATS = np.where(RGB[..., 0] > 20, RGB[..., 1], np.nan).astype(np.float32)
TILED = {"tile": (32, 48), "compression": "zlib"}


def turned(orientation):
    return {"extratags": [(274, "H", 1, orientation, True)], **TILED}


def assert_reads_alike(path, **options):
    expected = springcut.read_image(path, **options)
    file = springcut.io.open_raster(path, springcut.io.ReadOptions(**options))
    source = large.open_image(file)
    assert (source.shape, source.metadata) == (expected.valid.shape, expected.metadata)
    for window in Grid.over(whole(source.shape), max(source.shape) // 2 + 9).windows:
        block = source.read(window).compute()
        np.testing.assert_array_equal(block.bands, expected.bands[window])
        np.testing.assert_array_equal(block.valid, expected.valid[window])


def run(*arguments):
    return CliRunner().invoke(main, ["segment", *map(str, arguments)])


@pytest.mark.parametrize(
    ("pixels", "written", "options"),
    [
        (RGB, {}, {}),
        (RGB, TILED, {"bands": [3, 1]}),
        (RGB, {"tile": (32, 32), "compression": "jpeg"}, {}),
        (RGB, {"rowsperstrip": 3, "compression": "lzw"}, {}),
        (RGB.astype(np.uint16), {"byteorder": ">"}, {}),
        (
            RGB.transpose(2, 0, 1),
            {"planarconfig": "separate", "photometric": "rgb", **TILED},
            {},
        ),
        (RGB.transpose(2, 0, 1), {"photometric": "minisblack", **TILED}, {"plane": 2}),
        (
            RGB.transpose(2, 0, 1),
            {"ome": True, "metadata": {"axes": "CYX"}, **TILED},
            {},
        ),
        (RGB[..., 0], {"colormap": RNG.integers(2**16, size=(3, 256), dtype="u2")}, {}),
        (RGB[..., 0] > 99, {}, {}),
        (RGBA, TILED, {}),
        (np.dstack([RGB, RGB[::-1, :, 0]]), TILED, {}),
        (np.dstack([RGB, RGB]), {"compression": "zlib"}, {}),
        (FLOATS, TILED, {}),
        (
            RGB.T,
            {"photometric": 1, "rowsperstrip": 9, "compression": 8},
            {"volume": True},
        ),
        (np.stack([RGB] * 5), TILED, {"volume": True, "crop": (3, 5, 60, 80)}),
        (RGB.T, {"photometric": 1, "tile": (2, 32, 32), "volumetric": True}, {}),
        *((RGB, turned(orientation), {}) for orientation in range(2, 9)),
    ],
)
def test_tiff_windows(tmp_path, pixels, written, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **written)
    assert_reads_alike(tmp_path / "a.tif", **options)


def test_a_pyramid_is_read_at_full_size(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", bigtiff=True) as file:
        file.write(RGB, subifds=1, **TILED)
        file.write(RGB[::2, ::2], subfiletype=1, **TILED)
    assert_reads_alike(tmp_path / "a.tif")


def test_long_strips_are_copied_to_scratch_and_cleared_away(tmp_path):
    wide = np.tile(RGBA, (5, 50, 1))
    tifffile.imwrite(tmp_path / "a.tif", wide, rowsperstrip=7, compression="zlib")
    assert_reads_alike(tmp_path / "a.tif")
    source = large.open_image(tmp_path / "a.tif", scratch=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
    del source
    assert len(list(tmp_path.iterdir())) == 1


def add_array(group, name, values, **options):
    array = group.create_array(name, shape=values.shape, dtype=values.dtype, **options)
    array[...] = values


def test_npy_and_png(tmp_path):
    np.save(tmp_path / "a.npy", FLOATS)
    springcut.io.write_labels(tmp_path / "a.png", RGB[..., 0])
    assert_reads_alike(tmp_path / "a.npy")
    assert_reads_alike(tmp_path / "a.png")


def write_ome_zarr(path, version):
    group = zarr.create_group(path, zarr_format=version)
    planes = np.stack([RGB * 0, RGB]).transpose(3, 0, 1, 2)[None]
    add_array(group, "full", planes, chunks=(1, 1, 1, 32, 32))
    add_array(group, "half", planes[..., ::2, ::2])
    scale = [{"type": "scale", "scale": [1, 1, 1, 0.5, 0.25]}]
    pyramid = {
        "axes": [
            {"name": n, **({"unit": "micrometer"} if n > "w" else {})} for n in "tczyx"
        ],
        "datasets": [
            {"path": "full", "coordinateTransformations": scale},
            {"path": "half"},
        ],
    }
    notes = {
        "multiscales": [pyramid],
        "omero": {"channels": [{"label": n} for n in "abc"]},
    }
    group.attrs.update({"ome": notes} if version == 3 else notes)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    write_ome_zarr(tmp_path / "a.zarr", version)
    image = springcut.read_image(tmp_path / "a.zarr", plane=2, bands=[3, 1])
    np.testing.assert_array_equal(image.pixels, RGB[..., [2, 0]])
    assert image.metadata == {
        "pixel_size": [0.5, 0.25],
        "unit": "µm",
        "band_names": ["c", "a"],
        "stack": {
            "frame": 1,
            "n_frames": 1,
            "time": 1,
            "planes": [2, 2],
            "n_planes": 2,
        },
    }
    assert_reads_alike(tmp_path / "a.zarr", plane=2)
    assert large.open_image(tmp_path / "a.zarr").shape == (2, 70, 90)


def test_plain_zarr(tmp_path):
    group = zarr.create_group(tmp_path / "a.zarr")
    add_array(group, "x", np.arange(90))
    add_array(group, "one", RGB.T, dimension_names=["band", "x", "y"])
    np.testing.assert_array_equal(springcut.read_image(tmp_path / "a.zarr").pixels, RGB)
    add_array(group, "two", RGB)
    np.testing.assert_array_equal(
        springcut.read_image(tmp_path / "a.zarr/two").pixels, RGB
    )
    with pytest.raises(ValueError, match="it holds one, two"):
        springcut.read_image(tmp_path / "a.zarr")


@pytest.fixture
def scene(tmp_path):
    """A placed scene, wider than a tile of the labels, with GDAL's own mask."""
    pixels = fields((150, 600), 100).compute()
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    path = tmp_path / "scene.tif"
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(
            path, "w", "GTiff", 600, 150, 3, dtype="uint8", tiled=True, **place
        ) as file,
    ):
        file.write(np.moveaxis(pixels, 2, 0))
        file.write_mask(np.indices((150, 600)).sum(axis=0) > 60)
    return path


def test_the_command_keeps_placement_and_measures_regions(scene, tmp_path):
    mask = np.indices((150, 600))[1] < 550
    springcut.io.write_labels(tmp_path / "mask.png", mask)
    options = "--mask", tmp_path / "mask.png", "--segments", 6, "--save", "all"
    assert run(scene, "-o", tmp_path / "out", "--tiled", *options).exit_code == 0

    with (
        rasterio.open(tmp_path / "out/scene.labels.tif") as file,
        rasterio.open(scene) as like,
    ):
        assert (file.crs, file.transform, file.nodata) == (like.crs, like.transform, 0)
        assert file.block_shapes == [(512, 512)]
        labels = file.read(1)
    image = springcut.read_image(scene)
    np.testing.assert_array_equal(labels > 0, image.valid & mask)
    assert covering(labels, springcut.segment(image, mask=mask, n_segments=6)) > 0.9
    with (tmp_path / "out/scene.regions.csv").open() as file:
        header, *rows = csv.reader(file)
    table = springcut.io.region_table(labels, replace(image, valid=labels > 0))
    assert header == list(table)
    np.testing.assert_allclose(np.array(rows, float).T, list(table.values()))


def test_the_overlay_is_reduced(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(overlays, "_MOST_PIXELS", 10_000)
    assert run(scene, "-o", tmp_path / "out", "--tiled").exit_code == 0
    overlay = springcut.read_image(tmp_path / "out/scene.overlay.png").pixels
    assert overlay.shape == (50, 200, 3)
    assert np.ptp(overlay[:8, :8]) == 0 < np.ptp(overlay[-8:, -8:])


def test_zarr_in_a_folder_to_zarr_and_again(tmp_path):
    pixels = zarr.create_array(
        tmp_path / "in/a.zarr", data=fields((90, 120), 50).compute()
    )
    arguments = tmp_path / "in", "-o", tmp_path / "out", "--zarr", "--skip-finished"
    for count in (3, 4):
        assert run(*arguments, "--segments", count).exit_code == 0
        assert zarr.open_array(tmp_path / "out/a.labels.zarr/0")[:].max() == count
    assert "Skipping 1" in run(*arguments, "--segments", 4).output
    pixels[:30] = 0
    assert "Skipping" not in run(*arguments, "--segments", 4).output
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["a.labels.zarr", "a.overlay.png", "springcut.jsonl"]


def test_a_small_store_needs_no_tiles(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=RGB)
    assert run(tmp_path / "a.zarr", "-o", tmp_path, "--classes", 2).exit_code == 0
    assert springcut.io.read_labels(tmp_path / "a.labels.png").shape == (70, 90)


def test_past_the_limit_the_command_turns_to_tiles(tmp_path, monkeypatch):
    for module in (files, large_command):
        monkeypatch.setattr(module, "MAX_PIXELS", 1000)
    tifffile.imwrite(tmp_path / "a.tif", RGB)
    tifffile.imwrite(tmp_path / "m.tif", RGB[..., 0] > 9, **TILED)
    assert (
        run(tmp_path / "a.tif", "-o", tmp_path, "--mask", tmp_path / "m.tif").exit_code
        == 0
    )
    labels = tifffile.imread(tmp_path / "a.labels.tif")
    np.testing.assert_array_equal(labels > 0, RGB[..., 0] > 9)
    assert (
        json.loads((tmp_path / "springcut.jsonl").read_text())["regions"]
        == labels.max()
    )


@pytest.fixture
def huge(tmp_path):
    zarr.create_array(tmp_path / "huge.zarr", shape=(9000, 9000), dtype="u1")
    return tmp_path / "huge.zarr"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--method", "rgb"), "too large to hold in memory"),
        (("--save", "html"), "in tiles"),
    ],
)
def test_what_tiles_cannot_do_is_refused_at_once(huge, tmp_path, options, cause):
    result = run(huge, "-o", tmp_path / "out", *options)
    assert result.exit_code == 1
    assert options[0] in result.output
    assert cause in result.output


def test_without_the_extra_the_refusal_says_how_to_get_it(huge, tmp_path, monkeypatch):
    for missing in ("dask", "zarr"):
        monkeypatch.setitem(sys.modules, missing, None)
        for options in ((), ("--scheduler", "inproc://unused")):
            result = run(huge, "-o", tmp_path / "out", *options)
            assert result.exit_code == 1
            assert "pip install '.[large]'" in result.output


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-900], lambda b: b[:-900] + bytes(900)]
)
def test_a_damaged_file_leaves_nothing(tmp_path, damage):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, **TILED)
    path.write_bytes(damage(path.read_bytes()))
    result = run(path, "-o", tmp_path / "out", "--tiled")
    assert result.exit_code == 1
    assert "truncated" in result.output
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_an_interrupted_write_leaves_nothing(tmp_path, name):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    labels = large.analyse(np.zeros((2100, 8))).segment()
    with pytest.raises(KeyboardInterrupt):
        large.write_labels(tmp_path / name, labels, progress=interrupt)
    assert list(tmp_path.iterdir()) == []
