"""Volumes, time points and positions, with their strokes, labels and hierarchies."""

from dataclasses import replace
from pathlib import Path

import dask.array
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rasters import read_in_windows

import springcut
from springcut import io, large, read_image
from springcut.io import hierarchy, tiff_output
from springcut.io.units import METRES
from springcut.large import files

RNG = np.random.default_rng(0)
TZYX = RNG.integers(1, 256, (2, 5, 30, 40), np.uint8)
VOLUME = TZYX[0]
SCALE = {"pixel_size": [2.0, 0.25, 0.5], "unit": "µm"}


def save_imagej(path, pixels, axes):
    about = {"axes": axes, "spacing": 2, "unit": "um"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 4), metadata=about)
    return path


def save_ome_tiff(path, pixels, axes):
    sizes = {"X": 0.5, "Y": 0.25, "Z": 2000, "ZUnit": "nm"}
    about = {"axes": axes} | {f"PhysicalSize{k}": v for k, v in sizes.items()}
    tifffile.imwrite(path, pixels, ome=True, metadata=about, compression="zlib")
    return path


def save_ome_zarr(path, pixels, axes):
    group = zarr.create_group(path)
    group.create_array("0", data=pixels)
    steps = [{"type": "scale", "scale": [1, 2, 0.25, 0.5][-len(axes) :]}]
    pyramid = {
        "axes": [{"name": name, "unit": "micrometer"} for name in axes.lower()],
        "datasets": [{"path": "0", "coordinateTransformations": steps}],
    }
    group.attrs["ome"] = {"multiscales": [pyramid]}
    return path


@pytest.mark.parametrize("save", [save_imagej, save_ome_tiff, save_ome_zarr])
def test_a_file_that_says_z_gives_a_volume_for_each_time_point(tmp_path, save):
    path = save(tmp_path / "a", TZYX, "TZYX")
    listed = io.list_images(path)
    assert [(each.index, each.shape) for each in listed] == [
        ({"time": t}, VOLUME.shape) for t in (1, 2)
    ]
    for each, expected in zip(listed, TZYX, strict=True):
        file = io.open_raster(path, each.options)
        assert SCALE.items() <= file.metadata.items()
        assert_array_equal(file.image().pixels, expected)
    assert_array_equal(read_in_windows(large.open_image(file))[0][..., 0], TZYX[1])
    assert read_image(path, plane=7).metadata["pixel_size"] == [0.25, 0.5]
    assert_array_equal(read_image(path, plane=7).pixels, TZYX[1, 1])
    part = read_image(path, time=2, plane=range(2, 5), volume=True)
    assert_array_equal(part.pixels, TZYX[1, 1:4])
    planes = io.list_images(path, io.ReadOptions(plane=[2, 9]))
    assert [each.index for each in planes] == [{"plane": 2}, {"plane": 9}]
    with pytest.raises(ValueError, match=r"2 time points.*--time"):
        read_image(path)


def test_the_fields_of_a_plate_are_separate_images(tmp_path):
    plate = zarr.create_group(tmp_path / "a.zarr")
    plate.attrs["ome"] = {"plate": {"wells": [{"path": "A/1"}, {"path": "B/1"}]}}
    for well, pixels in zip(("A/1", "B/1"), TZYX, strict=True):
        plate.create_group(well).attrs["ome"] = {"well": {"images": [{"path": "0"}]}}
        save_ome_zarr(tmp_path / "a.zarr" / well / "0", pixels, "ZYX")
    assert len(io.list_images(tmp_path / "a.zarr")) == 2
    assert_array_equal(read_image(tmp_path / "a.zarr", series=2).pixels, TZYX[1])


def test_a_stack_saved_a_page_at_a_time_or_as_channels_can_be_a_volume(tmp_path):
    for plane in VOLUME:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    tifffile.imwrite(tmp_path / "b.tif", VOLUME, imagej=True)
    tifffile.imwrite(
        tmp_path / "c.tif", VOLUME[:3], photometric="rgb", planarconfig="separate"
    )
    for name, depth in ("a.tif", 5), ("b.tif", 5), ("c.tif", 3):
        image = read_image(tmp_path / name, volume=True, pixel_size="2x.25x.5um")
        assert_array_equal(image.pixels, VOLUME[:depth])
        assert image.metadata == SCALE


@pytest.mark.parametrize("save", [np.save, tifffile.imwrite])
def test_a_cube_is_not_guessed_at(tmp_path, save):
    save(path := tmp_path / "a.npy", cube := RNG.random((29, 29, 40)))
    for options in ({}, {"bands": [1, 2]}):
        with pytest.raises(ValueError, match=r"--volume.*--channel-axis"):
            read_image(path, **options)
    assert_array_equal(read_image(path, channel_axis=-1).pixels, cube)
    assert read_image(path, channel_axis=0, bands=[2, 1]).pixels.shape == (29, 40, 2)
    assert read_image(path, volume=True).valid.shape == cube.shape


def test_numbered_slices_go_by_their_numbers(tmp_path, monkeypatch):
    for number, plane in enumerate(VOLUME, 8):
        PIL.Image.fromarray(plane).save(tmp_path / f"scan2_{number}.png")
    PIL.Image.new("L", (3, 3)).save(tmp_path / "scan2_preview.png")
    assert_array_equal(read_image(tmp_path, volume=True).pixels, VOLUME)
    assert_array_equal(
        read_image(tmp_path, volume=True, plane=[2, 3]).pixels, VOLUME[1:3]
    )
    part = read_image(tmp_path, volume=True, plane=[2, 3])
    assert_array_equal(io.read_mask(tmp_path, part), np.ones((2, 30, 40)))
    monkeypatch.setitem(files._LONGEST_CHUNK, 3, 16)
    source = large.open_image(io.open_raster(tmp_path, io.ReadOptions(volume=True)))
    assert_array_equal(read_in_windows(source)[0][..., 0], VOLUME)
    (tmp_path / "scan2_10.png").unlink()
    with pytest.raises(ValueError, match=r"missing after scan2_9\.png"):
        read_image(tmp_path, volume=True)
    with pytest.raises(OSError, match="--volume"):
        read_image(tmp_path)


def test_a_stack_of_strokes_follows_the_images_planes(tmp_path):
    path, strokes = (
        save_imagej(tmp_path / "a.tif", TZYX, "TZYX"),
        TZYX // 250 * (TZYX % 3),
    )
    tifffile.imwrite(tmp_path / "all.tif", strokes.reshape(10, 30, 40))
    save_imagej(tmp_path / "one.tif", strokes[1], "ZYX")
    for options, index in (
        ({"time": 2}, np.s_[:]),
        ({"plane": 8}, 2),
        ({"time": 2, "plane": [2, 3], "volume": True}, np.s_[1:3]),
    ):
        image = read_image(path, **options)
        for name in ("all.tif", "one.tif"):
            assert_array_equal(
                io.read_markers(tmp_path / name, image), strokes[1][index]
            )
    tifffile.imwrite(tmp_path / "flat.tif", strokes[0, 0])
    assert_array_equal(
        io.read_mask(tmp_path / "flat.tif", image), [strokes[0, 0] > 0] * 2
    )
    with pytest.raises(ValueError, match="one plane, and the volume has 2"):
        io.read_markers(tmp_path / "flat.tif", image)
    with pytest.raises(ValueError, match="10 planes, and the image has 1"):
        io.read_mask(tmp_path / "all.tif", (30, 40))


@pytest.mark.parametrize("highest", [9, 70_000])
@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_label_stacks_keep_their_spacing(tmp_path, monkeypatch, name, highest):
    monkeypatch.setattr(tiff_output, "_SLAB", 2500)
    labels = RNG.integers(highest, size=(3, 30, 40))
    io.write_labels(tmp_path / name, labels, SCALE, class_names={})
    assert_array_equal(io.read_labels(tmp_path / name), labels)
    assert read_image(tmp_path / name).metadata == SCALE
    if name == "a.tif":
        with tifffile.TiffFile(tmp_path / name) as file:
            assert (file.series[0].axes, file.imagej_metadata["spacing"]) == ("ZYX", 2)


@pytest.mark.parametrize("shape", [(3, 20, 30, 2), (20, 30, 1), (700, 600, 2)])
def test_bands_of_floats_round_trip(tmp_path, monkeypatch, shape):
    monkeypatch.setattr(tiff_output, "MAX_PIXELS", 1000)
    values = RNG.random(shape, np.float32)
    io.write_bands(
        tmp_path / "a.tif", dask.array.from_array(values, max(shape) // 2), SCALE
    )
    image = read_image(tmp_path / "a.tif")
    assert_array_equal(image.bands, values)
    size = np.multiply(image.metadata["pixel_size"], METRES[image.metadata["unit"]])
    assert_allclose(size * 1e6, SCALE["pixel_size"][1 - len(shape) :])


def test_the_labels_of_a_slide_are_a_pyramid_with_its_scale(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_output, "MAX_PIXELS", 1000)
    labels = np.indices((600, 1100)).sum(axis=0) // 300
    io.write_labels(tmp_path / "a.tif", labels, SCALE, class_names={})
    assert_array_equal(io.read_labels(tmp_path / "a.tif"), labels)
    assert read_image(tmp_path / "a.tif").metadata == {
        "pixel_size": [25e-6, 50e-6],
        "unit": "cm",
    }
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert [page.imagewidth for page in file.pages] == [1100, 550, 275]


def test_ome_zarr_reads_our_labels(tmp_path):
    from ome_zarr.io import parse_url
    from ome_zarr.reader import Label, Reader

    labels = np.indices((601, 1030)).sum(axis=0) // 700
    scale = {"pixel_size": [0.25, 0.5], "unit": "µm"}
    io.write_labels(tmp_path / "a.zarr", labels, scale, class_names={1: "tumour"})
    node = next(Reader(parse_url(tmp_path / "a.zarr"))())
    assert any(isinstance(spec, Label) for spec in node.specs)
    for level, pixels in enumerate(node.data):
        assert_array_equal(pixels, labels[:: 2**level, :: 2**level])
        step = node.metadata["coordinateTransformations"][level][0]
        assert_allclose(step["scale"], np.multiply(scale["pixel_size"], 2**level))
    assert (level, node.metadata["properties"][1]["name"]) == (2, "tumour")


def test_a_version_2_hierarchy_of_a_volume_opens_whole_or_in_chunks(
    tmp_path, monkeypatch
):
    tree = springcut.read_hierarchy(Path(__file__).with_name("version2.hierarchy.npz"))
    expected = [[[1, 1, 0], [0, 1, 0]], [[0, 0, 2], [0, 0, 2]]]
    assert (tree.cut().tolist(), tree.has_ground) == (expected, True)
    empty = replace(
        tree, leaves=0 * tree.leaves, merges=tree.merges[:0], levels=tree.levels[:0]
    )
    springcut.write_hierarchy(tmp_path / "empty.npz", empty)
    assert not springcut.read_hierarchy(tmp_path / "empty.npz").cut().any()

    springcut.write_hierarchy(tmp_path / "a.npz", tree)
    for name, value in ("MAX_VOXELS", 6), ("_SLAB", 6), ("_CHUNK_SIDE", 2):
        monkeypatch.setattr(hierarchy, name, value)
    springcut.write_hierarchy(
        tmp_path / "b.npz", springcut.read_hierarchy(tmp_path / "a.npz")
    )
    chunked = springcut.read_hierarchy(tmp_path / "b.npz")
    assert (chunked.cut().read().tolist(), chunked.areas.tolist()) == (
        expected,
        [0, 2, 1, 2],
    )


def test_no_data_in_a_stack_leaves_it_a_volume(tmp_path):
    nodata = [(42113, "s", 0, str(VOLUME[0, 0, 0]), False)]
    about = {"imagej": True, "metadata": {"axes": "ZYX"}, "extratags": nodata}
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, **about)
    assert_array_equal(read_image(tmp_path / "a.tif").valid, VOLUME[0, 0, 0] != VOLUME)


def test_an_ome_set_with_a_file_for_each_plane(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(5)
    )
    for z, plane in enumerate(VOLUME):
        notes = (
            f'<OME UUID="urn:uuid:{z}"><Image><Pixels Type="uint8" '
            'DimensionOrder="XYZCT" SizeX="40" SizeY="30" SizeZ="5" SizeC="1" '
            f'SizeT="1">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(
            tmp_path / f"{z}.ome.tif", plane, description=notes, metadata=None
        )
    assert_array_equal(read_image(tmp_path / "0.ome.tif").pixels, VOLUME)
    source = large.open_image(tmp_path / "3.ome.tif")
    assert_array_equal(read_in_windows(source)[0][..., 0], VOLUME)
    (tmp_path / "4.ome.tif").unlink()
    with pytest.raises(ValueError, match="a page is missing"):
        read_image(tmp_path / "0.ome.tif")


def test_imagej_is_told_the_names_of_bands(tmp_path):
    io.write_bands(tmp_path / "a.tif", np.ones((2, 8, 9, 2)), names=["pore", "鉄"])
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.imagej_metadata["Labels"] == ["pore", "鉄"] * 2
