"""No result is lost, and none contradicts another."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from command_line import COMMAND, listing, rows, run, stripes

import springcut
from springcut.cli import batch
from springcut.io import read_labels

STORED = Path(__file__).parent / "folder-0.1.0"


def contents(folder="out"):
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.is_file()}


def test_equal_names_keep_their_own_results():
    for number, path in enumerate(["x/a.png", "x/a.tif", "y/A.png", "y/b.png"]):
        stripes(path, widths=(20, 16, 20 + number))
    run("segment x y x/a.png -o out")
    names = ["x_a.png", "a.tif", "y_A", "b"]
    assert len(listing(pattern="*.labels.png")) == 4
    for number, name in enumerate(names):
        assert read_labels(f"out/{name}.labels.png").shape == (48, 56 + number)


def test_equal_names_keep_their_own_results_in_separate_runs():
    for number, path in enumerate(["x/a.png", "x/a.tif", "y/a.png"] * 2):
        stripes(path, widths=(20, 16, 20 + number))
        run(f"segment {path} -o out")
    widths = {p.name: read_labels(p).shape[1] for p in Path("out").glob("*.labels.png")}
    assert widths == {
        "a.labels.png": 59,
        "a.tif.labels.png": 60,
        "a.png.labels.png": 61,
    }


@pytest.mark.parametrize("output", ["in", "in/out"])
def test_results_are_not_taken_as_inputs(output):
    stripes("in/a.png")
    run(f"segment in -o {output} --save all")
    first = listing(output)
    run(f"segment in -o {output} --save all")
    run(f"segment {' '.join(map(str, Path('in').rglob('*.png')))} -o {output}")
    assert listing(output) == first


def test_an_input_is_never_overwritten():
    stripes("a.png")
    PIL.Image.new("L", (64, 48), 255).save("a.labels.png")
    before = Path("a.labels.png").read_bytes()
    run("segment a.png -o . --mask a.labels.png")
    assert Path("a.labels.png").read_bytes() == before
    assert Path("a.png.labels.png").exists()


def test_only_work_that_is_still_valid_is_skipped():
    for name in "abc":
        stripes(f"in/{name}.png")
    run("segment in -o out")
    assert "Skipping 3" in run("segment in -o out --skip-finished")
    stripes("in/a.png", order=(2, 1, 0))
    Path("out/b.overlay.png").unlink()
    output = run("segment in -o out --skip-finished")
    assert ["a.png" in output, "b.png" in output, "c.png" in output] == [1, 1, 0]
    assert "Skipping" not in run("segment in -o out --skip-finished --segments 2")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_only_whole_results(stop):
    stripes("in/0.png")
    for number in range(1, 400):
        shutil.copy("in/0.png", f"in/{number}.png")
    process = subprocess.Popen(
        [*COMMAND, "segment", "in", "-o", "out"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("out/springcut.jsonl").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)

    assert process.wait() == 130
    lines = Path("out/springcut.jsonl").read_text().splitlines()
    recorded = {file for line in lines for file in json.loads(line)["files"]}
    assert recorded < set(listing())
    assert len(listing()) < 800
    for name in set(listing()) - {"springcut.jsonl"}:
        assert springcut.read_image(Path("out", name)).valid.shape == (48, 64)


@pytest.mark.parametrize(
    "parts",
    [
        ["--plane 1", "--plane 2"],
        ["--plane 1 --bands 1", "--plane 1 --bands 2"],
        ["--plane 1 --crop 0,0,48,30", "--plane 1 --crop 0,30,48,64"],
    ],
)
def test_parts_of_one_file_keep_their_own_results(parts):
    stripes("a.png")
    pixels = np.asarray(PIL.Image.open("a.png"))
    tifffile.imwrite("a.tif", np.array([pixels, pixels[:, ::-1]]))
    for count in (1, 2):
        for part in parts:
            run(f"segment a.tif -o out {part} --segments {count}")
        found = [read_labels(path).max() for path in Path("out").glob("*.labels.*")]
        assert found == [count, count]


def test_an_image_keeps_its_name_in_any_company():
    stripes("x/a.png")
    stripes("y/a.png")
    for inputs in ("x", "x y", "y"):
        run(f"segment {inputs} -o out --save labels")
    assert listing(pattern="*.png") == ["a.labels.png", "y_a.labels.png"]


def test_a_command_that_runs_meanwhile_takes_other_names(monkeypatch):
    stripes("x/a.png", (0, 1), (16, 48))
    stripes("y/a.png", (0, 1), (32, 20))
    publish = batch.publish

    def after_another_command(*arguments):
        monkeypatch.setattr(batch, "publish", publish)
        run("segment y -o out --save labels,csv")
        publish(*arguments)

    monkeypatch.setattr(batch, "publish", after_another_command)
    run("segment x -o out --save labels,csv")
    widths = {p.name: read_labels(p).shape[1] for p in Path("out").glob("*.labels.*")}
    assert widths == {"a.labels.png": 64, "a.png.labels.png": 52}
    assert [row["image"] for row in rows("out/summary.csv")] == ["a", "a.png"]


def test_cut_and_segment_spare_each_others_images():
    for width, folder in enumerate("xyz", 20):
        stripes(f"{folder}/a.png", widths=(20, 16, width))
    run("segment y -o trees --save hierarchy")
    run("segment x -o out")
    for _ in range(2):
        run("cut trees/a.hierarchy.npz -o out")
        run("segment z -o out")
    widths = [read_labels(path).shape[1] for path in Path("out").glob("*.labels.*")]
    assert sorted(widths) == [56, 57, 58]


def test_a_cut_in_place_keeps_the_hierarchy_and_is_itself_kept():
    stripes("a.png")
    run("segment a.png -o out --save labels,overlay,csv,hierarchy,boundaries")
    output = run("cut out/a.hierarchy.npz -o out --segments 2")
    assert "a.regions.csv" in output
    assert listing(pattern="a.*") == [
        "a.boundaries.png",
        "a.hierarchy.npz",
        "a.labels.png",
    ]
    run("segment a.png -o out --segments 3")
    assert read_labels("out/a.labels.png").max() == 3
    assert read_labels("out/replaced/a.labels.png").max() == 2


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ("", ["hierarchy.npz", "labels.png", "overlay.png", "regions.csv"]),
        ("--segments 1", ["hierarchy.npz", "labels.png", "overlay.png"]),
        ("--pixel-size 2um", ["labels.tif", "overlay.png"]),
    ],
)
def test_a_rerun_leaves_just_the_files_that_still_hold(change, left):
    stripes("in/a.png")
    stripes("in/b.png")
    run("segment in -o out --save labels,csv,hierarchy")
    run(f"segment in -o out {change}")
    assert [name[2:] for name in listing(pattern="a.*")] == left
    assert Path("out/objects.csv").exists() == ("regions.csv" in left)


def test_fractions_follow_reruns_and_deletions():
    for name in "abc":
        stripes(f"in/{name}.png")
    run("segment in -o out --classes 2 --save labels")
    Path("out/b.labels.png").unlink()
    run("segment in/a.png -o out")
    assert {row["image"] for row in rows("out/classes.csv")} == {"c"}


def test_the_users_own_files_stay_as_they_are():
    stripes("in/a.png")
    stripes("in/b.png")
    Path("out").mkdir()
    for name in ("classes.csv", "summary.csv", "a.labels.png", "b.html"):
        Path("out", name).write_text("mine")
    mine = contents()
    for _ in range(2):
        run("segment in -o out --classes 2 --save labels,csv")
    assert mine.items() <= contents().items()
    assert listing(pattern="classes*") == ["classes-2.csv", "classes.csv"]
    assert {row["image"] for row in rows("out/classes-2.csv")} == {"a.png", "b"}


def test_an_edited_result_is_set_aside_but_a_copied_one_is_replaced():
    stripes("a.png")
    run("segment a.png -o first --save labels,csv")
    shutil.copytree("first", "out", copy_function=shutil.copy)
    table = Path("out/a.regions.csv")
    table.write_bytes(edited := table.read_bytes().replace(b"label", b"notes"))
    assert "moved a.regions.csv" in run("segment a.png -o out --segments 1")
    assert contents("out/replaced") == {"a.regions.csv": edited}


def test_links_are_followed_and_what_is_passed_over_is_counted():
    stripes("in/a.png")
    stripes("elsewhere/b.png")
    Path("in/notes.txt").write_text("not meant as an image")
    for name, target in {"more": "../elsewhere", "up": ".", "loop": "loop"}.items():
        Path("in", name).symlink_to(target)
    output = run("segment in -o out")
    assert listing(pattern="*.labels.*") == ["a.labels.png", "b.labels.png"]
    for part in ("broken link (loop)", "1 other file (notes.txt)", "folder (up)"):
        assert part in output


@pytest.mark.parametrize(
    "tail", ['{"name": "b", "sou', "[1]\n", '{"format": 2, "name": null}', "\0\0\0"]
)
def test_a_damaged_line_of_the_manifest_costs_no_other(tail):
    stripes("in/a.png")
    run("segment in -o out")
    with Path("out/springcut.jsonl").open("a") as file:
        file.write(tail)
    stripes("in/b.png")
    assert "Skipping 1" in run("segment in -o out --skip-finished")
    assert "Skipping 2" in run("segment in -o out --skip-finished")


@pytest.fixture
def folder_of_version_1():
    """What 0.1.0 left, with the file times that version control does not keep."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    for entry in map(json.loads, Path("out/springcut.jsonl").read_text().splitlines()):
        for file, stamp in {entry["source"]: entry["stamp"], **entry["files"]}.items():
            os.utime(Path("out", file), ns=(stamp[1], stamp[1]))


def test_finished_work_of_version_1_is_skipped(folder_of_version_1):
    before = listing()
    options = "-o out --segments 2 --skip-finished --save labels"
    assert "Skipping 1" in run(f"segment in/a.png {options},hierarchy")
    assert "Skipping 1" in run(f"segment in/stack.tif --plane 2 {options}")
    assert listing() == before
    run(f"segment in/stack.tif --plane 1 {options}")
    assert read_labels("out/stack.labels.png")[0, 20] == 1
    assert read_labels("out/stack_plane1.labels.png")[0, 20] == 2


def test_a_folder_of_version_1_is_carried_on(folder_of_version_1):
    before = rows("out/classes.csv")
    run("segment in/d.png -o out --classes 2 --save labels")
    assert rows("out/classes.csv")[:4] == before
    assert len(rows("out/classes.csv")) == 6
    assert listing(pattern="d.*") == ["d.labels.png"]
    run("cut out/a.hierarchy.npz -o out --segments 1")
    assert listing(pattern="a.*") == ["a.hierarchy.npz", "a.labels.png"]
    assert read_labels("out/a.labels.png").max() == 1
