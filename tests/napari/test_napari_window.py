"""The plugin, used with the mouse in a real window. Run under `xvfb-run`."""

import os
import shlex
import sys
import threading
import time
from dataclasses import dataclass

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import springcut
from springcut.cli import main
from springcut.core.threads import map_items
from springcut.methods import Auto

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("no display: use xvfb-run", allow_module_level=True)
napari = pytest.importorskip("napari")

from qtpy.QtCore import QPoint, Qt, QTimer  # noqa: E402
from qtpy.QtTest import QTest  # noqa: E402
from qtpy.QtWidgets import QApplication, QFileDialog  # noqa: E402

from springcut.napari.panel import Panel  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
DIRECT = Qt.FindChildOption.FindDirectChildrenOnly
CENTRES = (30, 30), (40, 90), (85, 50)


def discs(centres=CENTRES):
    places = np.stack(np.indices((120, 130)), axis=-1)
    masks = [np.linalg.norm(places - at, axis=-1) < 15 for at in centres]
    noise = np.random.default_rng(0).normal(0, 5, (120, 130))
    return (60 + 130 * np.any(masks, axis=0) + noise).astype(np.uint8), np.array(masks)


def iou(mask, truth):
    return np.sum(mask & truth) / np.sum(mask | truth)


class User:
    """Works the panel and the canvas, and waits for each result."""

    def __init__(self, viewer, folder, monkeypatch):
        self.viewer, self.folder, self.monkeypatch = viewer, folder, monkeypatch
        self.panel = Panel(viewer)
        self.dock = viewer.window.add_dock_widget(self.panel)

    def wait(self):
        deadline = time.monotonic() + 300
        QTest.qWait(20)
        timers = self.panel.findChildren(QTimer, options=DIRECT)
        while self.panel.jobs.busy or any(timer.isActive() for timer in timers):
            assert time.monotonic() < deadline
            QTest.qWait(20)
        return self.panel.message.text()

    def open(self, pixels, name="a.tif", axes="YX", reading=None, **files):
        path = self.folder / "in" / name
        path.parent.mkdir(exist_ok=True)
        metadata = {"axes": axes, "unit": "um", "spacing": 1.0}
        tifffile.imwrite(
            path, pixels, imagej=True, resolution=(2, 2), metadata=metadata
        )
        self.panel.open([path], reading or {}, **files)
        assert self.wait() == ""
        return path

    def turn_to(self, tab):
        self.panel.pages.setCurrentIndex(self.panel.tabs.index(tab))
        self.wait()
        return tab

    def press(self, tab, text, file=None):
        for dialog in "getSaveFileName", "getOpenFileName":
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(file), ""))
        QTest.mouseClick(tab.buttons[text].native, Qt.MouseButton.LeftButton)
        return self.wait()

    def drag(self, *pixels, button=Qt.MouseButton.LeftButton):
        canvas = self.viewer.window._qt_viewer.canvas
        to_screen = canvas.view.scene.node_transform(canvas._scene_canvas.scene)
        world = [self.panel.document.picture.data_to_world(at) for at in pixels]
        points = [
            QPoint(*np.rint(to_screen.map(at[:-3:-1])[:2]).astype(int)) for at in world
        ]
        QTest.mousePress(canvas.native, button, pos=points[0])
        for point in points[1:]:
            QTest.qWait(30)  # The canvas passes over moves that come faster.
            QTest.mouseMove(canvas.native, point)
        QTest.qWait(30)
        QTest.mouseRelease(canvas.native, button, pos=points[-1])
        return self.wait()

    def sees(self, role):
        layer = self.panel.document.layers[role]
        assert layer.visible
        return layer.data.copy()

    def runs(self, tab):
        """Run the command that a tab shows, and return the first image's labels."""
        self.press(tab, "Copy command")
        result = CliRunner().invoke(
            main, shlex.split(QApplication.clipboard().text())[1:]
        )
        assert result.exit_code == 0, result.output
        return springcut.io.read_labels(next(self.folder.glob("out/a.labels.*")))


@pytest.fixture(scope="module")
def viewer():
    viewer = napari.Viewer()
    viewer.window.resize(1000, 620)
    yield viewer
    viewer.close()


@pytest.fixture
def user(viewer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults = []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: faults.append(error))
    user = User(viewer, tmp_path, monkeypatch)
    yield user
    viewer.layers.clear()
    user.wait()
    viewer.window.remove_dock_widget(user.dock)
    for fault in faults:
        raise fault


def test_the_slider_cuts_and_the_command_gives_the_same(user):
    path = user.open(discs()[0], reading={"crop": (0, 0, 110, 130)})
    tree = springcut.region_hierarchy(springcut.read_image(path, crop=(0, 0, 110, 130)))
    tab = user.panel.regions
    assert tuple(user.panel.document.layers["regions"].scale) == (0.5, 0.5)
    np.testing.assert_array_equal(user.sees("regions"), tree.cut())

    tab.level.value, tab.min_size.value = 0.01, 40
    user.wait()
    np.testing.assert_array_equal(
        user.sees("regions"), tree.cut(level=0.01, min_size=40)
    )
    np.testing.assert_array_equal(user.runs(tab), user.sees("regions"))

    tab.count.value = 99999
    assert "cannot make 99999 regions" in user.wait()
    tab.method.value, tab.diameter.value = "particles", 30
    user.wait()
    assert (tab.count.value, user.sees("regions")[0, 0]) == (3, 0)
    np.testing.assert_array_equal(user.runs(tab), user.sees("regions"))


def test_merge_split_and_undo(user):
    pixels, masks = discs()
    user.open(pixels)
    tab = user.panel.regions
    tab.count.value, tab.tool.value = 4, "merge"
    user.wait()
    before = user.sees("regions")

    user.drag((30, 5), (30, 15), CENTRES[0])
    merged = user.sees("regions")
    assert (merged[CENTRES[0]], len(np.unique(merged))) == (merged[30, 5], 3)
    tab.count.value = 2
    assert "would lose your edits" in user.wait()

    tab.tool.value = "split"
    user.drag((30, 5), (30, 15), CENTRES[0])
    assert iou(user.sees("regions") == 5, masks[0]) > 0.9
    assert "to split a region" in user.drag((30, 5), (30, 15), CENTRES[1])

    user.press(tab, "Undo")
    np.testing.assert_array_equal(user.sees("regions"), merged)
    user.press(tab, "Undo")
    np.testing.assert_array_equal(user.sees("regions"), before)


def test_strokes_train_classes_for_other_images(user, tmp_path):
    (pixels, masks), (other, others) = discs(), discs([(70, 100), (20, 60)])
    user.open(pixels)
    user.open(other, "b.tif")
    tab = user.turn_to(user.panel.classes)
    assert "no classes to save" in user.press(tab, "Save classes…")
    user.drag((110, 10), (110, 60), (70, 120))
    tab.brush.value, tab.name.value = 2, "disc"
    assert user.drag((24, 24), (30, 30), (36, 36)) == ""
    assert iou(user.sees("classes") == 2, masks.any(axis=0)) > 0.85

    user.press(tab, "Save classes…", tmp_path / "my.classes.npz")
    assert springcut.read_classes("my.classes.npz").names[2] == "disc"
    assert np.mean(user.runs(tab) == user.sees("classes")) > 0.999
    user.panel.document.layers["strokes"].undo()
    user.wait()
    assert not user.sees("classes").any()

    user.press(tab, "Load classes…", tmp_path / "my.classes.npz")
    user.panel.images.setCurrentIndex(1)
    user.wait()
    assert iou(user.sees("classes") == 2, others.any(axis=0)) > 0.85
    tab.unsure.value = True
    user.wait()
    expected = springcut.analyse(other).probabilities(
        springcut.read_classes("my.classes.npz")
    )
    doubt = 1 - abs(expected[..., 0] - expected[..., 1])
    np.testing.assert_allclose(user.sees("unsure"), doubt, atol=1e-5)

    user.drag((70, 94), (70, 100), (70, 106))  # Class 1 is only on the first image.
    tab.unsure.value = False
    user.wait()
    assert iou(user.sees("classes") == 2, others.any(axis=0)) > 0.85
    assert "classes file" in user.press(tab, "Load classes…", tmp_path / "in" / "a.tif")


def test_picked_objects_are_measured_and_saved(user, tmp_path):
    pixels, masks = discs()
    path = user.open(pixels)
    tab = user.turn_to(user.panel.selection)
    user.drag(CENTRES[0])
    assert iou(user.sees("selection") > 0, masks[0]) > 0.85
    user.drag((30, 41), button=Qt.MouseButton.RightButton)
    assert not user.sees("selection")[30, 41]
    user.press(tab, "Undo")
    assert user.sees("selection")[30, 41]
    user.press(tab, "Keep object")
    user.drag((25, 75), (40, 90), (55, 105))
    user.press(tab, "Keep object")
    objects = user.sees("objects")
    assert iou(objects == 2, masks[1]) > 0.85

    tab = user.turn_to(user.panel.results)
    tab.role.value = "objects"
    user.wait()
    areas = np.bincount(objects.ravel())[1:] / 4
    np.testing.assert_allclose(tab.columns.table["area_um2"], areas)
    for button, name in [
        ("Labels…", "a.tif"),
        ("Table…", "a.csv"),
        ("Polygons…", "a.geojson"),
        ("Overlay…", "a.png"),
    ]:
        assert user.press(tab, button, tmp_path / name) == f"Saved {tmp_path / name}"
    np.testing.assert_array_equal(springcut.io.read_labels("a.tif"), objects)
    np.testing.assert_allclose(springcut.io.read_table("a.csv")["area_um2"], areas)
    assert "is an input" in user.press(tab, "Labels…", path)
    np.testing.assert_array_equal(tifffile.imread(path), pixels)


def test_a_volume_with_no_data(user):
    places = np.stack(np.indices((16, 48, 56)), axis=-1) - (8, 24, 30)
    ball = np.linalg.norm(places * (2, 1, 1), axis=-1) < 11
    volume = np.float32(ball + np.random.default_rng(0).normal(0, 0.05, ball.shape))
    volume[..., :4] = np.nan
    user.open(volume, axes="ZYX")
    assert tuple(user.panel.document.picture.scale) == (1, 0.5, 0.5)
    np.testing.assert_array_equal(user.sees("masked"), user.sees("regions") == 0)

    user.turn_to(user.panel.selection)
    user.viewer.dims.set_point(0, 8)
    assert "masked out" in user.drag((8, 24, 1))
    user.drag((8, 13, 19), (8, 24, 30), (8, 35, 41))
    assert iou(user.sees("selection") > 0, ball) > 0.7


def test_the_window_lives_during_a_solve_which_can_be_cancelled(user, monkeypatch):
    started = threading.Event()

    @dataclass(frozen=True)
    class Endless(Auto):
        def solve(self, image, progress):
            progress("Thinking", 1, 4)
            started.set()
            map_items(time.sleep, [0.01] * 100_000)

    monkeypatch.setitem(springcut.methods.METHODS, "auto", Endless)
    user.viewer.add_image(discs()[0])
    while not started.is_set():
        QTest.qWait(20)
    QTest.qWait(20)
    assert (user.panel.stage.text(), user.panel.progress.value()) == ("Thinking", 1)
    QTest.mouseClick(user.panel.cancel, Qt.MouseButton.LeftButton)
    assert user.wait() == "Cancelled."
    assert "regions" not in user.panel.document.layers


def test_any_layer_is_measured_at_the_scale_that_it_now_has(user):
    rgba = np.dstack([discs()[0]] * 3 + [np.tri(120, 130, 60, np.uint8) * 255])
    layer = user.viewer.add_image(rgba)
    user.wait()
    layer.scale = 3, 3
    table = user.turn_to(user.panel.results).columns.table
    assert table["area_unit2"].sum() == 9 * np.count_nonzero(rgba[..., 3])
    assert tuple(user.panel.document.layers["regions"].scale) == (3, 3)


def test_bad_input_is_a_message(user, tmp_path):
    assert user.press(user.panel.regions, "Undo") == "open an image first"
    (tmp_path / "a.png").write_text("not a picture")
    user.panel.open([tmp_path / "a.png"], {})
    assert "a.png" in user.wait()
    user.viewer.add_image(np.zeros((2, 5, 20, 20)))
    assert "has 4 axes" in user.wait()


def test_napari_finds_the_panel_and_the_reader(user, tmp_path):
    from importlib.resources import files

    from npe2 import PluginManager, PluginManifest

    manifest = PluginManifest.from_file(str(files("springcut.napari") / "napari.yaml"))
    manifest.validate_imports()
    if "springcut" not in PluginManager.instance():  # It is, once installed.
        PluginManager.instance().register(manifest)
    tifffile.imwrite(
        "a.tif", discs()[0], imagej=True, resolution=(4, 4), metadata={"unit": "nm"}
    )
    (layer,) = user.viewer.open(tmp_path / "a.tif", plugin="springcut")
    assert (tuple(layer.scale), str(layer.units[0])) == ((0.25, 0.25), "nanometer")
    dock, widget = user.viewer.window.add_plugin_dock_widget("springcut")
    assert isinstance(widget, Panel)
    user.wait()
    user.viewer.window.remove_dock_widget(dock)
