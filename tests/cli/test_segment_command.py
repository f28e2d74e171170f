import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from click.testing import CliRunner
from command_line import listing, rows, run, stripes
from skimage.draw import disk

import springcut
from springcut.cli import main
from springcut.cli.settings import configured_method
from springcut.io import read_labels
from springcut.methods import METHODS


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
        ("--crop 1,2,3", "four numbers"),
        ("--min-size 0", "from 1"),
        ("--min-size 3ha", "--pixel-size"),
        ("--diameter 9", "goes with --method particles"),
        ("--classes absent.npz", "neither a whole number nor a file"),
        ("--classes black.png", "black.png: not a classes file"),
        ("--save uncertainty", "goes with --classes or --markers"),
        ("--field id", "goes with --markers"),
        ("--simplify 1", "goes with --save geojson"),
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


def test_demo_needs_no_arguments():
    assert "coffee.html" in run("demo")
    assert len(listing("springcut-demo", "*.overlay.png")) == 4
    assert read_labels("springcut-demo/coffee.labels.png").max() > 1


def test_sizes_in_real_units_follow_the_pixel_size():
    stripes("a.png", widths=(30, 4, 30))
    run("segment a.png -o out --pixel-size 2um --min-size '800 µm²' --save csv")
    areas = [float(row["area_um2"]) for row in rows("out/a.regions.csv")]
    assert min(areas) >= 800
    assert sum(areas) == 4 * 48 * 64
    run("segment a.png -o out --pixel-size 2um --mean-size 4096um2 --save csv")
    assert len(rows("out/a.regions.csv")) == 3


@pytest.mark.parametrize(("asked", "same"), [("12", 12), ("128px", 24)])
def test_superpixels_are_those_of_the_library(asked, same):
    stripes("a.png")
    run(f"segment a.png -o out --superpixels {asked}")
    expected = springcut.superpixels(springcut.read_image("a.png"), n_segments=same)
    np.testing.assert_array_equal(read_labels("out/a.labels.png"), expected)


def test_a_reduction_and_a_lone_region_are_told_with_what_to_try():
    stripes("small.png")
    PIL.Image.new("L", (1500, 1000), 90).save("blank.png")
    assert "try" not in run("segment small.png -o out").lower()
    output = run("segment blank.png -o out --save labels")
    assert re.search(r"1 region .*reduced \d", output)
    assert "--set detail=1" in output
    assert "Only one region" in output


def test_a_batch_gets_one_table_a_summary_and_a_histogram():
    stripes("in/a2.png", (0, 1), (16, 48))
    stripes("in/a10.png")
    run("segment in -o out --save csv --pixel-size 0.5um")
    objects, summary = rows("out/objects.csv"), rows("out/summary.csv")
    assert [row.pop("image") for row in objects] == ["a2"] * 2 + ["a10"] * 3
    assert objects == rows("out/a2.regions.csv") + rows("out/a10.regions.csv")
    assert [row["count"] for row in summary] == ["2", "3"]
    median = np.sqrt(4 * 20 * 48 * 0.25 / np.pi)
    assert float(summary[1]["d50_um"]) == pytest.approx(median, rel=0.03)
    assert np.ptp(springcut.read_image("out/size-histogram.png").pixels) > 0


def test_particles_are_counted_and_scored():
    truth = np.zeros((96, 128), np.uint8)
    for number, centre in enumerate([(25, 25), (30, 90), (70, 55)], 1):
        truth[disk(centre, 9)] = number
    PIL.Image.fromarray(truth).save("truth.png")
    PIL.Image.fromarray(np.where(truth, 200, 30).astype("u1")).save("a.png")
    PIL.Image.fromarray(np.indices(truth.shape)[1] < 110).save("mask.png")

    options = "--method particles --pixel-size 0.5um --diameter 9um --mask mask.png"
    assert "3 particles" in run(f"segment a.png -o out {options}")
    run(f"segment a.png -o trees {options} --save hierarchy")
    run("cut trees/a.hierarchy.npz -o again --save csv")
    assert rows("again/summary.csv") == rows("out/summary.csv")

    (summary,) = rows("out/summary.csv")
    assert float(summary["d50_um"]) == pytest.approx(9, rel=0.05)
    share = np.count_nonzero(truth) / (96 * 110)
    assert float(summary["area_fraction"]) == pytest.approx(share, rel=0.1)
    scoring = "evaluate out/a.labels.tif truth.png --as objects"
    assert json.loads(run(f"{scoring} --json"))["f1"]["0.5"] == 1
    assert "3 found, 3 true" in run(scoring)


@pytest.mark.parametrize("save", ["html", "html,hierarchy"])
def test_the_page_shows_a_command_that_gives_the_same_cut(save):
    stripes("my a.png")
    options = "--method rgb --set radius=2 --bands 2,1,3 --crop 0,8,40,64 --segments 3"
    run(f"segment 'my a.png' -o out {options} --save labels,{save}")
    shown = re.search(r'"command":"springcut (.*?)"', Path("out/my a.html").read_text())
    run(f"{shown[1]} --segments 3")
    first, again = (read_labels(f"{f}/my a.labels.png") for f in ("out", "out-cut"))
    np.testing.assert_array_equal(first, again)


@pytest.mark.parametrize(
    ("missing", "options", "extra"),
    [
        ("dask", "--tiled", "large"),
        ("ome_zarr", "--zarr", "large"),
        ("pyogrio", "--save gpkg", "geo"),
        ("shapely", "--save geojson --simplify 1", "geo"),
        ("pyogrio", "--mask area.shp", "geo"),
    ],
)
def test_a_missing_extra_is_named_in_one_line(monkeypatch, missing, options, extra):
    stripes("a.png")
    Path("area.shp").write_bytes((9994).to_bytes(4, "big") + bytes(96))
    monkeypatch.setitem(sys.modules, missing, None)
    (line,) = run(f"segment a.png -o out {options}", 1).splitlines()
    assert line.endswith(f"pip install '.[{extra}]'")
