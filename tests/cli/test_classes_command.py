import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from command_line import listing, rows, run, stripes

import springcut
from springcut.io import read_labels


def paint(path, materials, ids=(1, 2, 3)):
    """Save a stroke across the image, with gaps where the materials meet."""
    strokes = np.zeros(materials.shape, np.uint8)
    inside = (materials == np.roll(materials, 3, 1)) & (
        materials == np.roll(materials, -3, 1)
    )
    strokes[22:26] = (np.take(ids, materials) * inside)[22:26]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(strokes).save(path)
    return strokes


@pytest.fixture
def layouts():
    found = {"a": stripes("in/a.png"), "b": stripes("in/b.png", (2, 0), (16, 48))}
    paint("strokes/a.png", found["a"])
    return found


def test_painted_markers_give_their_ids_and_fractions():
    stripes("a.png", (0, 1, 0), (16, 32, 16))
    image, markers = springcut.read_image("a.png"), np.zeros((48, 64), int)
    markers[10:40, [5, 6, 55, 56]], markers[10:40, 30:33] = 3, 4
    painted = image.pixels.copy()
    painted[markers == 3], painted[markers == 4] = (0, 0, 255), (255, 255, 0)
    PIL.Image.fromarray(painted).save("strokes.png")

    output = run("segment a.png -o out --markers strokes.png --save labels,csv")

    expected = springcut.segment(image, markers=markers)
    np.testing.assert_array_equal(read_labels("out/a.labels.png"), expected)
    assert f"{np.mean(expected == 4):.1%}" in output
    assert [row["class"] for row in rows("out/a.regions.csv")] == ["3", "4", "3"]


def test_a_material_has_one_class_in_every_image():
    layouts = {
        "=a": stripes("in/=a.png", (0, 1, 2, 0), (16, 16, 16, 16)),
        "b": stripes("in/b.png", (2, 1), (16, 48)),
        "c": stripes("in/c.png", (1, 0), (32, 32)),
    }
    Path("in/bad.png").write_text("not an image")
    assert run("segment in -o out --classes 3", 1).count("bad.png") == 1

    ids = read_labels("out/=a.labels.png")[24, [8, 24, 40]]
    assert sorted(ids) == [1, 2, 3]
    table = {(r["image"], int(r["class"])): r for r in rows("out/classes.csv")}
    for name, materials in layouts.items():
        labels = read_labels(f"out/{name}.labels.png")
        assert np.mean(labels == ids[materials]) > 0.95
        for number in ids:
            share = table[name.replace("=", "'="), number]["area_fraction"]
            assert float(share) == pytest.approx(np.mean(labels == number))


def test_trained_classes_apply_to_other_images_with_their_names(layouts):
    run("train in --markers strokes -o new/s.classes.npz --names red,=green,blue")
    output = run("segment in/b.png -o out --classes new/s.classes.npz --save all")

    labels = read_labels("out/b.labels.png")
    assert np.mean(labels == layouts["b"] + 1) > 0.97
    assert "=green" in output
    fractions = {
        r["class_name"]: float(r["area_fraction"]) for r in rows("out/classes.csv")
    }
    assert fractions == pytest.approx(
        {"red": 0.75, "'=green": 0, "blue": 0.25}, abs=0.02
    )
    assert [row["class_name"] for row in rows("out/b.regions.csv")] == ["blue", "red"]
    probabilities = springcut.read_image("out/b.probabilities.tif")
    assert np.mean(probabilities.pixels.argmax(axis=2) + 1 == labels) > 0.97
    unsure = springcut.read_image("out/b.uncertainty.png").pixels / 65535
    second, best = np.moveaxis(np.sort(probabilities.pixels)[..., 1:], 2, 0)
    np.testing.assert_allclose(unsure, 1 - (best - second), atol=1e-3)


def test_strokes_on_some_images_classify_all(layouts):
    run("segment in -o out --markers strokes --save labels")
    for name, materials in layouts.items():
        assert np.mean(read_labels(f"out/{name}.labels.png") == materials + 1) > 0.97
    again = "segment in -o out --markers strokes --save labels --skip-finished"
    assert "Skipping 2" in run(again)
    paint("strokes/a.png", layouts["a"], ids=(3, 2, 1))
    run(again)
    assert np.mean(read_labels("out/b.labels.png") == 3 - layouts["b"]) > 0.97

    Path("truth").mkdir()
    for name, materials in layouts.items():
        springcut.io.write_labels(f"truth/{name}.png", materials + 1)
    scores = json.loads(run("evaluate out truth --as classes --json"))
    assert scores["paired_mean_iou"] > 0.9 > scores["mean_iou"]
    assert "IoU of class 3" in run("evaluate out truth --as classes")


@pytest.mark.parametrize("command", ["segment in -o out", "train in -o out"])
def test_one_stroke_file_is_not_laid_on_other_images(layouts, command):
    assert "springcut train IMAGE" in run(f"{command} --markers strokes/a.png", 1)
    assert not Path("out").exists()


def test_names_for_other_ids_are_refused(layouts):
    paint("strokes/a.png", layouts["a"], ids=(3, 4, 4))
    command = "train in --markers strokes -o s.npz --names"
    assert "--names 3=...,4=..." in run(f"{command} red,other", 1)
    run(f"{command} '3=red, other'")
    assert springcut.read_classes("s.npz").names == {3: "red", 4: "other"}


def test_strokes_go_only_to_the_image_in_their_own_subfolder():
    paint("strokes/x/a.png", stripes("in/x/a.png"))
    other = stripes("in/y/a.png", (2, 1, 0))
    run("segment in -o out --markers strokes")
    assert np.mean(read_labels("out/y_a.labels.png") == other + 1) > 0.97


def test_classes_without_strokes_can_be_saved_too(layouts):
    run("train in --classes 3 -o s.npz")
    run("segment in -o saved --classes s.npz")
    run("segment in -o fitted --classes 3")
    for name in layouts:
        first, second = (
            read_labels(f"{f}/{name}.labels.png") for f in ("saved", "fitted")
        )
        np.testing.assert_array_equal(first, second)


def test_training_replaces_only_classes_and_only_on_success(layouts):
    before = Path("in/b.png").read_bytes()
    assert "not a classes file" in run("train in --markers strokes -o in/b.png", 1)
    assert Path("in/b.png").read_bytes() == before
    PIL.Image.new("L", (5, 5), 1).save("strokes/b.png")
    assert "was not written" in run("train in --markers strokes -o s.npz", 1)
    assert not Path("s.npz").exists()


def test_time_points_share_classes_and_have_their_index():
    edges = (16, 32, 48)
    frames = np.array([np.tile(np.arange(64) >= edge, (48, 1)) for edge in edges], "u1")
    strokes = np.zeros_like(frames)
    strokes[1] = paint("one.png", frames[1])
    for name, stack in {"a.tif": frames * 100 + 50, "strokes.tif": strokes}.items():
        tifffile.imwrite(name, stack, imagej=True, metadata={"axes": "TYX"})

    assert "train IMAGE --time N" in run("segment a.tif -o out --markers one.png", 1)
    run("segment a.tif -o out --markers strokes.tif --save labels,csv")

    assert listing(pattern="*.labels.*") == [f"a_time{n}.labels.png" for n in (1, 2, 3)]
    for table in ("classes", "summary"):
        dark = [row for row in rows(f"out/{table}.csv") if row["class"] == "1"]
        shares = {row["time"]: float(row["area_fraction"]) for row in dark}
        assert shares == pytest.approx({"1": 0.25, "2": 0.5, "3": 0.75}, abs=0.01)
