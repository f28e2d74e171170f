"""The page, used in a real browser."""

import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import springcut
from springcut.cli import main
from springcut.regions.labels import connected_regions

TITLE = "<script>document.title='run'</script> $a & b"
BAND = "</script><b>band</b>"
PIXEL = 25, 45
EVERY_STOP = """() => {
  const slider = document.getElementById("slider"), seen = [];
  for (let stop = 0; stop <= slider.max; stop++) {
    slider.value = stop;
    slider.dispatchEvent(new Event("input"));
    seen.push([Number(document.getElementById("count").value),
               ...["command", "level"].map((id) => document.getElementById(id).textContent),
               Array.from(state.layer.cellAt, (cell) => labelOf[cell])]);
  }
  return seen;
}"""  # noqa: E501
DRAWN = """async () => {
  await new Promise(requestAnimationFrame);
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let bright = 0, dark = 0;
  for (let at = 0; at < data.length; at += 4) {
    if (data[at + 3] > 200) data[at] ? bright++ : dark++;
  }
  return [bright, dark];
}"""  # noqa: E501


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def scene():
    """A grid of leaves of many sizes, one masked; some borders are tied or close."""
    rng = np.random.default_rng(0)
    grid = np.arange(30, dtype=np.int32).reshape(5, 6)
    leaves = grid.repeat([4, 16, 10, 6, 24], 0).repeat([5, 20, 15, 10, 4, 26], 1)
    across = np.stack([grid[:, :-1].ravel(), grid[:, 1:].ravel()], 1)
    pairs = np.vstack([across, np.stack([grid[:-1].ravel(), grid[1:].ravel()], 1)])
    pairs = pairs[pairs.min(1) > 0]
    levels = rng.random(len(pairs)).round(1) + rng.integers(3, size=len(pairs)) * 1e-5
    tree = springcut.Hierarchy.from_borders(leaves, pairs, levels.clip(0, 1), 0.3)
    metadata = {"band_names": [BAND], "pixel_size": [0.5, 0.5], "unit": "µm"}
    pixels = 32000 + 75 * rng.random(leaves.shape)
    return tree, springcut.Image(pixels, leaves > 0, metadata)


@pytest.fixture
def visit(browser, tmp_path):
    """Write a page and open it. No script may fail, and nothing else may be loaded."""
    contexts, faults = [], []

    def visit(*args, screen=(1000, 600), touch=False, **options):
        springcut.io.write_html(tmp_path / "a.html", *args, **options)
        viewport = dict(zip(("width", "height"), screen, strict=True))
        contexts.append(browser.new_context(viewport=viewport, has_touch=touch))
        contexts[-1].grant_permissions(["clipboard-read"])
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.endswith("/a.html") or faults.append(r.url))
        page.goto((tmp_path / "a.html").as_uri())
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def on_screen(page, row, col):
    """Find a pixel by where the browser has put the picture."""
    page.evaluate("new Promise(requestAnimationFrame)")
    box = page.locator("img").bounding_box()
    scale = box["width"] / page.evaluate("document.images[0].naturalWidth")
    return box["x"] + (col + 0.5) * scale, box["y"] + (row + 0.5) * scale


def figures(page):
    names, values = (page.locator(tag).all_text_contents() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def number(text):
    return float(text.split()[0].replace(",", ""))


def enter(page, field, value):
    page.fill(field, str(value))
    page.press(field, "Enter")


@pytest.mark.parametrize(
    ("min_size", "particles"), [(1, False), (150, False), (150, True)]
)
def test_each_command_and_level_gives_what_is_shown(
    visit, scene, tmp_path, min_size, particles
):
    tree, image = scene
    if particles:  # Some are lone and small, and join the ground.
        tree = replace(
            tree, merges=tree.merges[:-8], levels=tree.levels[:-8], has_ground=True
        )
    stored, output = tmp_path / "my a.hierarchy.npz", tmp_path / "cut"
    springcut.write_hierarchy(stored, tree)
    command = ["springcut", "cut", str(stored), "-o", str(output)]

    stops = visit(tree, image, min_size=min_size, command=command).evaluate(EVERY_STOP)

    assert stops[0][0] == tree.cut(level=1, min_size=min_size).max()
    assert stops[-1][0] == tree.cut(level=0, min_size=min_size).max()
    assert sum(bool(level) for _, _, level, _ in stops) > len(stops) / 2
    for count, words, level, shown in stops:
        result = CliRunner().invoke(main, shlex.split(words)[1:])
        assert result.exit_code == 0, result.output
        labels = springcut.io.read_labels(next(output.glob("*.labels.*")))
        assert (labels.max(), labels.ravel().tolist()) == (count, shown)
        if level:
            by_level = tree.cut(level=float(level.split()[1]), min_size=min_size)
            np.testing.assert_array_equal(by_level, labels)


def test_a_long_hierarchy_is_cut_short_and_says_so(visit):
    leaves = np.arange(1, 2501, dtype=np.int32)[None]
    pairs = np.stack([leaves[0, :-1], leaves[0, 1:]], 1)
    levels = np.random.default_rng(0).random(len(pairs))
    tree = springcut.Hierarchy.from_borders(leaves, pairs, levels, 0.9)
    page = visit(tree, leaves)
    enter(page, "#count", 2400)
    assert page.input_value("#count") == "2000"
    assert tree.cut(level=float(page.text_content("#level").split()[1])).max() == 2000
    assert "up to 2,000 regions" in page.text_content("aside")


def test_a_pinned_region_follows_a_typed_count_and_is_copied(visit, scene):
    tree, image = scene
    page = visit(tree, image, n_segments=5, min_size=30, title=TITLE)
    assert (page.text_content("h1"), page.title()) == (TITLE, TITLE)
    assert page.text_content("#status") == "The saved result."

    page.mouse.click(*on_screen(page, *PIXEL))
    page.mouse.move(*on_screen(page, 59, 0))
    enter(page, "#count", 9)

    labels = tree.cut(n_segments=9, min_size=30)
    region = labels == labels[PIXEL]
    mean, shown = image.pixels[region].mean(), figures(page)
    assert page.text_content("#status") == "Not the saved result."
    assert page.text_content("#command") == "hierarchy.cut(n_segments=9, min_size=30)"
    assert shown["Region"] == str(labels[PIXEL])
    assert shown["Area"] == f"{region.sum() / 4:,g} µm²"
    assert number(shown[f"Mean {BAND}"]) == round(mean, 1)
    page.click("#copy-figures")
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    copied = {cells[0]: cells[1] for cells in (line.split("\t") for line in lines)}
    assert copied["Pixels"] == str(region.sum())
    assert float(copied[f"Mean {BAND}"]) == pytest.approx(mean, rel=1e-12)


def test_it_opens_on_saved_classes(visit, scene):
    tree, image = scene
    classes = np.where(np.arange(80) % 40 < 13, 7, 2) * image.valid
    labels = connected_regions(classes) * 10
    page = visit(tree, image, labels=labels, classes=classes, names={7: BAND})
    assert "saved classes" in page.text_content("#status")
    assert page.is_hidden("#command")

    page.press("#slider", "ArrowRight")
    assert page.text_content("#status") == "Not the saved result."
    page.click("#saved")
    page.mouse.move(*on_screen(page, *PIXEL))

    shown = figures(page)
    assert (shown["Region"], shown["Class"]) == (str(labels[PIXEL]), f"7 ({BAND})")
    assert (shown["Pixels"], page.input_value("#count")) == ("780", "4")


@pytest.mark.parametrize(
    ("crs", "unit", "step", "top"),
    [("EPSG:3857", "m", 10, 2_875_000), ("EPSG:4326", "degree", 1e-4, 52)],
)
def test_areas_are_those_on_the_ground(visit, scene, crs, unit, step, top):
    tree, image = scene
    place = {"crs": crs, "unit": unit, "pixel_size": [step, step]}
    place["transform"] = [step, 0, 0, 0, -step, top]
    image = springcut.Image(image.pixels, image.valid, place)
    page = visit(tree, image, n_segments=3)
    enter(page, "#pinned", 1)
    table = springcut.io.region_table(tree.cut(n_segments=3), image)
    area = figures(page)["Area"]
    assert area.endswith(" m²")
    assert number(area) == pytest.approx(table["ground_area_m2"][0], rel=1e-5)


def test_zoom_pan_and_outlines(visit, scene):
    tree, image = scene
    page = visit(tree, image, level=0)
    assert min(page.evaluate(DRAWN)) > 1000
    page.uncheck("#outlines")
    assert page.evaluate(DRAWN) == [0, 0]

    x, y = on_screen(page, *PIXEL)
    page.mouse.move(x, y)
    page.mouse.wheel(0, -600)
    page.wait_for_function("document.images[0].getBoundingClientRect().width > 2000")
    assert on_screen(page, *PIXEL) == pytest.approx((x, y), abs=4)
    page.mouse.down()
    page.mouse.move(x - 100, y + 50)
    page.mouse.up()
    assert on_screen(page, *PIXEL) == pytest.approx((x - 100, y + 50), abs=4)
    assert page.input_value("#pinned") == ""
    page.mouse.move(*on_screen(page, 31, 50))
    assert figures(page)["Region"] == str(tree.cut(level=0)[31, 50])


def test_the_keyboard_reaches_every_region(visit, scene):
    page = visit(*scene, n_segments=3)
    page.keyboard.press("Tab")
    reached = []
    for key in ("n", "n", "n", "n", "p", "Escape"):
        page.keyboard.press(key)
        reached.append(figures(page).get("Region"))
    assert reached == ["1", "2", "3", "1", "3", None]


def test_a_tap_on_a_phone_shows_all_the_figures(visit, scene):
    page = visit(*scene, screen=(375, 620), touch=True)
    page.touchscreen.tap(*on_screen(page, *PIXEL))
    box = page.locator("#figures").bounding_box()
    assert figures(page)["Region"] == str(scene[0].cut()[PIXEL])
    assert box["y"] + box["height"] <= 620
    assert box["x"] + box["width"] <= 375


def test_after_back_the_controls_match_the_picture(visit, scene):
    page = visit(*scene, n_segments=5)
    opening = page.input_value("#slider"), page.evaluate(DRAWN)
    page.press("#slider", "End")
    page.select_option("#tint", "1")
    page.uncheck("#outlines")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#slider"), page.evaluate(DRAWN)) == opening
    assert (page.input_value("#count"), page.input_value("#tint")) == ("5", "0")
    assert page.is_checked("#outlines")


def test_a_picture_without_objects(visit):
    none = np.zeros((20, 30), np.int32)
    tree = springcut.Hierarchy(none, np.empty((0, 2), np.int32), np.empty(0), 0.5)
    page = visit(tree, np.ones(none.shape))
    page.mouse.click(*on_screen(page, 5, 5))
    page.keyboard.press("n")
    assert (page.input_value("#count"), figures(page)) == ("0", {})
    assert page.text_content("#command") == "hierarchy.cut()"


def test_the_page_needs_no_other_file(tmp_path, scene):
    springcut.io.write_html(tmp_path / "a.html", *scene, title=TITLE)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert page.count("</script>") == 1
