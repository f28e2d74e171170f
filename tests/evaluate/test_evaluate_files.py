"""Folders as people lay them out, through Python and through the command."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner
from scipy import ndimage
from scipy.io import savemat

from springcut import Hierarchy
from springcut.cli.evaluate import evaluate
from springcut.evaluate import read_bsds_truths, score_files
from springcut.evaluate.thinning import label_edges
from springcut.io import write_hierarchy
from springcut.regions.labels import touching_pairs

ROWS, COLS = np.indices((60, 80))
TRUTH = (1 + (COLS > 30) + 2 * (ROWS > 25)).astype(np.uint8)
HALVES = (1 + (COLS > 30)).astype(np.uint8)
COLOURS = np.array(
    [[0, 0, 0], [255, 0, 0], [0, 90, 0], [9, 9, 200], [155] * 3], np.uint8
)
NOISE = np.random.default_rng(0).random(TRUTH.shape)
LINES = label_edges(TRUTH) * np.where(ROWS > 25, 200, 90).astype(np.uint8)
GLOW = ndimage.gaussian_filter(label_edges(TRUTH) * 1.0, 2) + NOISE / 30


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("out", "truth", "truth/a"):
        (tmp_path / name).mkdir()


def save(path, pixels):
    PIL.Image.fromarray(pixels).save(path)


def cell(items):
    cells = np.empty((1, len(items)), object)
    for index, item in enumerate(items):
        cells[0, index] = item
    return cells


def quadrant_tree():
    leaves = TRUTH.astype(np.int32)
    pairs, _ = touching_pairs(leaves)
    return Hierarchy.from_borders(leaves, pairs, np.array([0.8, 0.3, 0.3, 0.8]), 0.5)


def command(*arguments):
    result = CliRunner().invoke(evaluate, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def our_output(tmp_path):
    for name in ("a", "b.v2"):
        save(f"truth/{name}.png", TRUTH)
        save(f"out/{name}.labels.png", HALVES)
        save(f"out/{name}.boundaries.png", LINES.astype(np.uint16) * 257)
        for extra in ("overlay.png", "sheet.png", "regions.csv", "html"):
            (tmp_path / "out" / f"{name}.{extra}").write_text("not to be read")
    for extra in ("classes.csv", "._a.labels.png"):
        (tmp_path / "out" / extra).write_text("not to be read")
    write_hierarchy("out/a.hierarchy.npz", quadrant_tree())


def test_our_folder_is_scored_by_its_richest_files(our_output):
    images = score_files("out", "truth").as_dict()["images"]

    assert [(one["name"], one["kind"]) for one in images] == [
        ("a", "hierarchy"),
        ("b.v2", "labels"),
    ]
    assert [one["accuracy"] for one in images] == [1, pytest.approx(34 / 60)]


def test_kind_picks_among_our_files(our_output):
    assert score_files("out", "truth", kind="labels").summary.ap is None
    soft = score_files("out", "truth", kind="boundaries").summary
    assert (soft.ods_f, soft.ods_covering) == (1, None)
    with pytest.raises(ValueError, match=r"b\.v2.*no hierarchy"):
        score_files("out", "truth", kind="hierarchy")


@pytest.mark.parametrize(
    ("predictions", "truth"),
    [
        ("out/a.labels.png", "truth"),
        ("out/a.labels.png", "truth/b.v2.png"),
        ("out", "truth/a.png"),
    ],
)
def test_one_file_asks_for_one_image(our_output, predictions, truth):
    assert [pair.name for pair in score_files(predictions, truth).pairs] == ["a"]


@pytest.mark.parametrize("names", [("a_1.png", "a_2.tif"), ("a/ann.png", "a/bo.png")])
def test_several_truths_to_an_image(names):
    save("out/a.png", TRUTH)
    for name, truth in zip(names, (TRUTH, HALVES), strict=True):
        save(f"truth/{name}", truth)

    found = score_files("out", "truth").summary

    assert found.ods_accuracy == pytest.approx((1 + 34 / 60) / 2)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["out/b.png"], "truth has no truth for b"),
        (["truth/c.png"], "out has no prediction for c"),
        (["truth/a_2.png"], "no prediction for a_2"),
        (["out/b.png", "truth/c.png"], "for b; .* for c"),
        (["out/a.tif"], r"a\.png, .*a\.tif are for one image"),
    ],
)
def test_no_name_is_skipped(files, message):
    for path in ("out/a.png", "truth/a.png", *files):
        save(path, TRUTH)

    with pytest.raises(ValueError, match=message):
        score_files("out", "truth")


def test_a_wrong_size_names_both_files():
    save("out/a.png", TRUTH.T)
    save("truth/a.png", TRUTH)

    with pytest.raises(ValueError, match=r"out.a\.png against truth.a\.png: sizes"):
        score_files("out", "truth")


@pytest.mark.parametrize(
    ("pixels", "kind"),
    [
        (TRUTH, "labels"),
        (TRUTH * 60, "labels"),
        ((TRUTH == 1).astype(np.uint8) * 255, "labels"),
        (COLOURS[TRUTH], "labels"),
        (TRUTH.astype(np.float32), "labels"),
        ((NOISE * 4).astype(np.uint8), "labels"),
        ((ROWS // 3 * 27 + COLS // 3).astype(np.uint16), "labels"),
        (np.zeros_like(TRUTH), "labels"),
        (LINES, "boundaries"),
        (np.dstack([LINES] * 3), "boundaries"),
        ((GLOW * 600).astype(np.uint8), "boundaries"),
        ((GLOW * 65535).astype(np.uint16), "boundaries"),
        (GLOW.astype(np.float32), "boundaries"),
    ],
)
def test_pictures_that_show_their_kind_need_no_flag(pixels, kind):
    save("out/a.tif", pixels)
    save("truth/a.png", TRUTH)

    assert score_files("out", "truth").scores[0].kind == kind


@pytest.mark.parametrize("white", [True, np.uint8(1), np.uint8(255)])
def test_plain_lines_need_a_flag(white):
    save("out/a.png", label_edges(TRUTH) * white)
    save("truth/a.png", TRUTH)

    with pytest.raises(ValueError, match=r"a\.png could be either.*--kind"):
        score_files("out", "truth")
    assert score_files("out", "truth", kind="boundaries").summary.ods_f == 1


def test_many_scattered_classes_are_not_taken_for_shading():
    save("out/a.png", (NOISE * 64).astype(np.uint8))
    save("truth/a.png", TRUTH)

    with pytest.raises(ValueError, match="could be either"):
        score_files("out", "truth")


def test_a_folder_holds_one_kind():
    for name, pixels in (("a", LINES), ("b", 0 * LINES)):
        save(f"out/{name}.png", pixels)
        save(f"truth/{name}.png", TRUTH)
    assert [s.kind for s in score_files("out", "truth").scores] == ["boundaries"] * 2

    save("out/b.png", TRUTH)
    with pytest.raises(ValueError, match=r"b\.png looks like labels"):
        score_files("out", "truth")


@pytest.mark.parametrize(
    ("style", "ignore"),
    [("grey", "4"), ("palette", "4"), ("palette", "#9b9b9b"), ("colour", "#9b9b9b")],
)
def test_ignored_pixels_in_each_style_of_truth(style, ignore):
    save("out/a.png", np.where(TRUTH == 4, 1 + ROWS % 3, TRUTH).astype(np.uint8))
    picture = PIL.Image.fromarray(COLOURS[TRUTH] if style == "colour" else TRUTH)
    if style == "palette":
        picture.putpalette(COLOURS.tobytes())
    picture.save("truth/a.png")

    found = json.loads(command("out", "truth", "--json", "--ignore", ignore))

    assert (found["ods_accuracy"], found["ods_f"]) == (1, 1)
    assert score_files("out", "truth").summary.ods_accuracy < 0.8


def test_a_number_cannot_name_a_colour():
    save("out/a.png", TRUTH)
    save("truth/a.png", COLOURS[TRUTH])

    with pytest.raises(ValueError, match="colour-coded"):
        score_files("out", "truth", ignore=255)


@pytest.mark.parametrize(
    "variables",
    [
        {"ucm2": quadrant_tree().ucm()},
        {"segs": cell([TRUTH.astype(float), HALVES])},
        {"segs": TRUTH},
    ],
)
def test_matlab_files(variables):
    savemat("out/a.mat", variables)
    savemat("truth/a.mat", {"groundTruth": cell([{"Segmentation": TRUTH}] * 2)})

    found = score_files("out", "truth").summary

    assert (found.ods_f, found.ods_covering) == (1, 1)


def test_faulty_matlab_files_are_named(tmp_path):
    for name in "ab":
        save(f"truth/{name}.png", TRUTH)
    savemat("out/a.mat", {"segs": cell([TRUTH] * 2)})
    for variables, message in (
        ({"segs": cell([TRUTH] * 3)}, r"b\.mat holds 3 segmentations"),
        ({"segs": cell([NOISE] * 2)}, r"b\.mat: labels must be whole"),
        ({"other": NOISE}, r"b\.mat holds no array named ucm2 or segs"),
    ):
        savemat("out/b.mat", variables)
        with pytest.raises(ValueError, match=message):
            score_files("out", "truth")

    (tmp_path / "out/b.mat").write_text("not MATLAB")
    with pytest.raises(ValueError, match=r"b\.mat: .*damaged"):
        score_files("out", "truth")


def test_json_is_one_object_and_the_same_on_any_number_of_threads(our_output):
    printed = command("out", "truth", "--json", "--thresholds", "0.2,0.5")

    report = json.loads(printed)

    assert {
        "ods_f",
        "ois_f",
        "ap",
        "ods_covering",
        "ods_pri",
        "ods_vi",
    } <= report.keys()
    assert report["curves"]["threshold"] == [0.2, 0.5]
    assert printed == command(
        "out", "truth", "--json", "--thresholds", "0.2,0.5", "--threads", "1"
    )


def test_table_says_what_was_scored(our_output):
    printed = command("out", "truth", "--per-image", "--thresholds", "5")

    assert "1 as hierarchy and 1 as labels, at 5 thresholds" in printed
    rows = [line.split() for line in printed.splitlines()]
    assert ["a", "hierarchy", "1.0000"] in [row[:3] for row in rows]
    assert ["Pixel", "accuracy", "0.7833", "0.7833", "0.1667"] in rows


def test_progress_counts_every_image(our_output):
    calls = []

    score_files("out", "truth", progress=lambda *call: calls.append(call))

    assert calls == [(1, 2), (2, 2)]


def test_plot_is_drawn_but_never_over_an_input(our_output, tmp_path):
    pytest.importorskip("matplotlib")

    command("out", "truth", "--kind", "boundaries", "--plot", "curve.svg")

    assert "F = 1.000" in (tmp_path / "curve.svg").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="among the inputs"):
        command("out", "truth", "--plot", "truth/a.png")


def test_the_command_module_loads_no_numpy():
    check = "import sys, springcut.cli.evaluate; sys.exit('numpy' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_damaged_matlab_file_asks_for_no_more_memory_than_it_holds(tmp_path):
    path, people = tmp_path / "a.mat", cell([{"Segmentation": TRUTH[:2, :2]}] * 2)
    savemat(path, {"groundTruth": people})
    good, refused = path.read_bytes(), 0
    tracemalloc.start()
    for place in range(131, len(good), 4):  # The top byte of every size.
        path.write_bytes(good[:place] + b"\x10" + good[place + 1 :])
        try:
            read_bsds_truths(path)
        except ValueError:
            refused += 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert refused > 20
    assert peak < 10**7
