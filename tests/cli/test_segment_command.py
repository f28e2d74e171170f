import csv
import json
import pickle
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
from click.testing import CliRunner

import springcut
from springcut.cli import main
from springcut.cli.job import Request, Settings, segment_file
from springcut.cli.settings import configured_method
from springcut.io import read_labels
from springcut.methods import METHODS

COLOURS = np.array([[200, 40, 40], [40, 180, 60], [40, 50, 200]])
COMMAND = [sys.executable, "-m", "springcut"]


def stripes(path, order=(0, 1, 2), widths=(20, 16, 28)):
    """Save upright bands of three materials, and return which is where."""
    materials = np.tile(np.repeat(order, widths), (48, 1))
    noise = np.random.default_rng(0).integers(-6, 7, (*materials.shape, 3))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray((COLOURS[materials] + noise).astype(np.uint8)).save(path)
    return materials


def run(arguments, status=0):
    result = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def listing(folder="out", pattern="*"):
    return sorted(path.name for path in Path(folder).glob(pattern))


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_loads_nothing_heavy_and_names_every_method():
    command = [sys.executable, "-X", "importtime", "-m", "springcut", "segment", "-h"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "rich", "PIL"}
    assert all(name in done.stdout for name in METHODS)


def test_defaults_write_the_labels_of_the_library_and_an_overlay():
    stripes("a.png")
    run("segment a.png -o out/deeper")
    assert listing("out/deeper") == ["a.labels.png", "a.overlay.png", "springcut.jsonl"]
    expected = springcut.segment(springcut.read_image("a.png"))
    np.testing.assert_array_equal(read_labels("out/deeper/a.labels.png"), expected)


def test_save_all_then_cut_again_keeping_the_pixel_size():
    stripes("a.png")
    pixels = np.asarray(PIL.Image.open("a.png"))
    tifffile.imwrite(
        "a.tif", pixels, resolution=(1e4, 1e4), resolutionunit="CENTIMETER"
    )
    run("segment a.tif -o out --segments 3 --save all")
    assert [name[2:] for name in listing(pattern="a.*")] == [
        "boundaries.png",
        "hierarchy.npz",
        "html",
        "labels.tif",
        "overlay.png",
        "regions.csv",
        "regions.geojson",
        "sheet.png",
    ]
    boundaries = springcut.read_image("out/a.boundaries.png").pixels / 65535
    np.testing.assert_allclose(boundaries, springcut.boundary_map(pixels), atol=1e-5)

    run("cut out/a.hierarchy.npz -o again --segments 2 --save labels,csv")
    expected = springcut.segment(pixels, n_segments=2)
    np.testing.assert_array_equal(read_labels("again/a.labels.tif"), expected)
    areas = [float(row["area_um2"]) for row in rows("again/a.regions.csv")]
    assert areas == pytest.approx(np.bincount(expected.ravel())[1:])

    run("cut out/a.hierarchy.npz -o same --segments 3 --image a.tif --save all")
    for name in ("a.overlay.png", "a.regions.csv", "a.regions.geojson"):
        assert Path("same", name).read_bytes() == Path("out", name).read_bytes()
    assert "need --image" in run("cut out/a.hierarchy.npz -o x --save overlay", 2)
    assert "go with --image" in run("cut out/a.hierarchy.npz -o x --bands 1", 2)
    assert "a.png: not a hierarchy" in run("cut a.png -o x", 1)


def test_plane_bands_and_min_size_reach_the_library():
    stack = np.random.default_rng(0).integers(0, 255, (2, 40, 50, 3), np.uint8)
    tifffile.imwrite("a.tif", stack)
    assert "--plane" in run("segment a.tif -o out", 1)
    run("segment a.tif -o out --plane 2 --bands 2-3 --level 0 --min-size 99")
    expected = springcut.segment(stack[1, ..., 1:], level=0, min_size=99)
    np.testing.assert_array_equal(read_labels("out/a.labels.png"), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--segments 3 --level 0.2", "not both"),
        ("--segments 3 --classes 2", "give --segments or --classes, not both"),
        ("--level 0 --markers black.png", "give --level or --markers, not both"),
        ("--save labels,pdf", "cannot save 'pdf'"),
        ("--bands 1,x", "such as 4,3,2"),
        ("--method slic", "one of auto"),
        ("--set speed=11", "auto has "),
        ("--segments 100000", "a.png: cannot make 100000 regions"),
        ("--mask black.png", "a.png: every pixel is masked"),
        ("--mask small.png", "small.png: it has 3×4 pixels"),
    ],
)
def test_bad_requests_get_a_message_and_write_nothing(arguments, message):
    stripes("a.png")
    PIL.Image.new("L", (64, 48)).save("black.png")
    PIL.Image.new("L", (4, 3), 255).save("small.png")
    words = f"segment a.png -o out {arguments}".split()
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code != 0
    assert message in result.output
    assert not listing()


@pytest.mark.parametrize("name", METHODS)
def test_set_reads_every_field_of_every_method(name):
    method = METHODS[name]()
    settings = [f"{field}={value}" for field, value in vars(method).items()]
    assert configured_method(name, settings) == method
    for field in vars(method):
        with pytest.raises(ValueError, match=f"{field} must be"):
            configured_method(name, [f"{field}=nonsense"])


def test_a_request_can_be_sent_to_another_process(tmp_path):
    stripes("a.png")
    method = configured_method("rgb", ["radius=2"])
    assert method.radius == 2
    settings = Settings(method=method, save=("labels",), n_segments=3)
    request = Request(source=Path("a.png"), name="b", settings=settings)
    outcome = segment_file(pickle.loads(pickle.dumps(request)), tmp_path)
    assert pickle.loads(pickle.dumps(outcome)) == (["b.labels.png"], 3, {})


def test_a_batch_equals_one_by_one_and_survives_bad_files():
    for number in range(4):
        stripes(f"in/{number}.png", widths=(10 + 5 * number, 16, 28))
    Path("in/[bad].png").write_text("not an image")
    Path("in/notes.txt").write_text("not meant as one")
    shutil.copy("in/0.png", "in/bare")

    output = run("segment in missing.png -o out --threads 2 --segments 3", 1)

    assert "[bad].png: not an image" in output
    assert "missing.png: No such file" in output
    assert "2 files failed" in output
    assert len(listing(pattern="*.labels.png")) == 5
    for number in range(4):
        run(f"segment in/{number}.png -o alone --segments 3 --threads 1")
        name = f"{number}.labels.png"
        assert Path("alone", name).read_bytes() == Path("out", name).read_bytes()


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


@pytest.mark.parametrize("folder", ["masks", "in"])
def test_masks_are_matched_by_name_and_subfolder(folder):
    for width, name in enumerate(["x/a", "y/a", "y/lonely"], 30):
        stripes(f"in/{name}.png")
        if "lonely" not in name:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            mask = np.tile(np.arange(64) < width, (48, 1))
            PIL.Image.fromarray(mask).save(f"{folder}/{name}_mask.png")
    assert "no mask named lonely" in run(f"segment in -o out --mask {folder}", 1)
    assert listing(pattern="*.labels.png") == ["x_a.labels.png", "y_a.labels.png"]
    assert np.count_nonzero(read_labels("out/x_a.labels.png")) == 48 * 30
    assert np.count_nonzero(read_labels("out/y_a.labels.png")) == 48 * 31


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


def test_demo_needs_no_arguments():
    assert "coffee.html" in run("demo")
    assert len(listing("springcut-demo", "*.overlay.png")) == 4
    assert read_labels("springcut-demo/coffee.labels.png").max() > 1
