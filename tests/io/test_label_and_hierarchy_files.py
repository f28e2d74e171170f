from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

import springcut
from springcut import io

VERSION_1 = Path(__file__).with_name("version1.hierarchy.npz")


@pytest.mark.parametrize(
    ("count", "suffix"), [(9, "png"), (300, "png"), (70000, "tif")]
)
def test_labels_round_trip(tmp_path, count, suffix):
    labels = np.arange(270 * 260).reshape(270, 260) % (count + 1)
    path = tmp_path / f"a.{suffix}"
    assert io.label_suffix(labels, {}) == path.suffix
    io.write_labels(path, labels)
    np.testing.assert_array_equal(io.read_labels(path), labels)
    np.testing.assert_array_equal(PIL.Image.open(path), labels)


@pytest.mark.parametrize(
    ("name", "labels", "cause"),
    [
        ("a.png", [[70000]], "use .tif"),
        ("a.jpg", [[1]], ".png or .tif"),
        ("a.png", [[-1]], "from 0"),
        ("a.png", [[0.5]], "integers"),
    ],
)
def test_labels_are_never_written_with_loss(tmp_path, name, labels, cause):
    with pytest.raises(ValueError, match=cause):
        io.write_labels(tmp_path / name, labels)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "area_column", "area"),
    [
        ({"resolution": (20000, 40000), "resolutionunit": "CENTIMETER"}, "um", 0.125),
        ({"resolution": (508, 508), "resolutionunit": "INCH"}, "mm", 0.0025),
        (
            {"resolution": (2, 4), "imagej": True, "metadata": {"unit": "um"}},
            "um",
            0.125,
        ),
        (
            {"ome": True, "metadata": {"PhysicalSizeX": 3, "PhysicalSizeXUnit": "nm"}},
            "nm",
            9,
        ),
    ],
)
def test_pixel_size_reaches_labels_and_table(tmp_path, options, area_column, area):
    labels = np.ones((6, 7), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", labels, **options)
    image = springcut.read_image(tmp_path / "a.tif")
    path = tmp_path / f"b{io.label_suffix(labels, image.metadata)}"
    io.write_labels(path, labels, image.metadata)
    kept = springcut.read_image(path).metadata
    assert kept["unit"] == image.metadata["unit"]
    assert kept["pixel_size"] == pytest.approx(image.metadata["pixel_size"])
    table = io.region_table(labels, image)
    assert table[f"area_{area_column}2"] == pytest.approx([42 * area])


def test_screen_resolution_is_not_a_pixel_size(tmp_path):
    picture = PIL.Image.new("L", (4, 3))
    for name, dpi in (("a.tif", 72), ("b.tif", 300), ("a.png", 96), ("a.jpg", 300)):
        picture.save(tmp_path / name, dpi=(dpi, dpi))
        metadata = springcut.read_image(tmp_path / name).metadata
        assert "pixel_size" not in metadata
    io.write_labels(tmp_path / "b.png", [[1]], metadata)
    assert PIL.Image.open(tmp_path / "b.png").info["dpi"] == pytest.approx(
        (300, 300), 1e-3
    )


def test_labels_by_palette_and_by_colour(tmp_path):
    ids = np.array([[0, 3, 3], [7, 7, 1]], np.uint8)
    picture = PIL.Image.fromarray(ids)
    picture.putpalette([0, 0, 0, 0, 9, 0, *[0] * 3, 200, 0, 0, *[0] * 9, 0, 0, 50])
    picture.save(tmp_path / "palette.png")
    picture.convert("RGB").save(tmp_path / "colour.png")
    picture.convert("RGB").save(tmp_path / "lossy.jpg")
    np.testing.assert_array_equal(io.read_labels(tmp_path / "palette.png"), ids)
    assert io.read_labels(tmp_path / "colour.png").tolist() == [[0, 3, 3], [1, 1, 2]]
    with pytest.raises(ValueError, match=r"lossy\.jpg: lossy"):
        io.read_labels(tmp_path / "lossy.jpg")


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), io.atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(p, p.read_text()) for p in tmp_path.iterdir()] == [(path, "old")]


def test_version_1_stays_readable_and_round_trips(tmp_path):
    old = springcut.read_hierarchy(VERSION_1)
    metadata = io.read_hierarchy_metadata(VERSION_1)
    springcut.write_hierarchy(tmp_path / "no suffix", old, metadata)
    for tree in (old, springcut.read_hierarchy(tmp_path / "no suffix")):
        assert tree.cut().tolist() == [[1, 1, 2, 2], [0, 3, 3, 3]]
        assert tree.cut(level=0.5).tolist() == [[1, 1, 1, 1], [0, 2, 2, 2]]
    assert io.read_hierarchy_metadata(tmp_path / "no suffix") == metadata
    assert metadata == {"pixel_size": [0.5, 0.25], "unit": "µm"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"springcut_hierarchy": 3}, "version 3"),
        ({"merges": [[3, 4], [1, 2], [2, 5]]}, "does not exist"),
        ({"merges": [[3, 4], [1, 2], [2, 1]]}, "already joined"),
        ({"levels": [0.1, 0.4]}, "one level"),
        ({"levels": [0.4, 0.1, 0.9]}, "ascend"),
        ({"levels": [0.1, np.nan, 0.9]}, "ascend"),
        ({"leaves": [[1, 1, 2, 2], [0, 4, 4, 4]]}, "without gaps"),
        ({"leaves": [[1, 1, 2, 2], [-1, 3, 3, 4]]}, "without gaps"),
        ({"leaves": [1, 2, 3, 4]}, "shape"),
        ({"leaves": np.array([[None]])}, "integers"),
        ({"levels": np.array([None])}, "pickle"),
    ],
)
def test_an_unsound_hierarchy_is_refused(tmp_path, change, cause):
    with np.load(VERSION_1) as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **change})
    with pytest.raises(ValueError, match=rf"bad\.npz: .*{cause}"):
        springcut.read_hierarchy(tmp_path / "bad.npz")
