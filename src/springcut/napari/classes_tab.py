"""The tab that learns classes from strokes while they are painted."""

import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from magicgui import widgets
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from springcut.classes.file import read_classes, write_classes
from springcut.classes.labelling import uncertainty
from springcut.classes.model import Classes
from springcut.classes.training import learn_classes
from springcut.core.arrays import Array, Ints
from springcut.methods import Auto
from springcut.napari.document import Document
from springcut.napari.tab import Tab

if TYPE_CHECKING:
    from springcut.napari.panel import Panel

_PAUSE = 60  # Milliseconds without painting, after which the classes follow.
_FILES = "Classes (*.npz)"
_UNSAVED = "Save the classes first."
Checksums = dict[Document, int]  # Of each image's strokes.


class ClassesTab(Tab):
    """One set of classes, learned from the strokes on every open image."""

    title = "Classes"

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel)
        self.classes: Classes | None = None
        self.names: dict[int, str] = {}
        self._learned_from: Checksums = {}
        self._shown: dict[tuple[Document, str], Classes | None] = {}
        self._pause = QTimer(panel, singleShot=True, interval=_PAUSE)
        self._pause.timeout.connect(self._on_pause)
        self.add_text(
            "Paint a stroke on each of two or more classes, on any of the images."
        )
        self.brush = self.add(
            widgets.SpinBox(value=1, label="Paint class", min=1, max=255),
            self._take_brush,
        )
        self.name = self.add(widgets.LineEdit(label="Its name"), self._rename)
        self.unsure = self.add(
            widgets.CheckBox(text="Show where it is unsure"),
            lambda _: panel.enter(),
        )
        self.add_buttons(
            {"Load classes…": self._ask_to_load, "Save classes…": self._save}
        )
        self.command = self.add_command()
        self.command.setText(_UNSAVED)

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        """The layers to show."""
        return "strokes", "unsure" if self.unsure.value else "classes"

    def enter(self, document: Document) -> None:
        """Hand the user the brush, and classify the image if there are classes."""
        if "strokes" not in document.layers:
            self.add_strokes(document, None)
        self._take_brush(document)
        self._update(document)

    def add_strokes(self, document: Document, markers: Ints | None) -> None:
        """Give an image its layer of strokes, above those of the results."""
        document.layer("classes")
        document.layer("unsure", np.zeros(document.shape, np.float32))
        layer = document.layer("strokes", markers)
        self.panel.show_layers()
        layer.brush_size = max(3, max(document.shape) // 100)
        for event in layer.events.paint, layer.events.set_data:  # The last for undo.
            event.connect(lambda _: self._pause.start())
        layer.events.selected_label.connect(
            lambda _: self._follow_brush(layer.selected_label)
        )

    def load(self, path: Path) -> None:
        """Apply a classes file, until the strokes change."""

        def take(classes: Classes) -> None:
            self.classes, self.names = classes, dict(classes.names)
            self._learned_from = _checksums(self._strokes())
            self.panel.enter()
            self._show_command(path)

        self.panel.jobs.submit(
            object(), "Reading classes", lambda: read_classes(path), take
        )

    def _take_brush(self, document: Document) -> None:
        layer = document.layer("strokes")
        self.panel.viewer.layers.selection.active = layer
        layer.selected_label, layer.mode = self.brush.value, "paint"
        with self.name.changed.blocked():
            self.name.value = self.names.get(self.brush.value, "")

    def _follow_brush(self, label: int) -> None:
        if self.brush.min <= label <= self.brush.max:
            self.brush.value = label

    def _rename(self, _: Document) -> None:
        names = self.names | {self.brush.value: self.name.value.strip()}
        self.names = {key: name for key, name in names.items() if name}

    def _on_pause(self) -> None:
        if (document := self.panel.document) and self.panel.is_showing(self, document):
            self._update(document)

    def _strokes(self) -> dict[Document, Ints]:
        layers = {
            each: each.layers.get("strokes") for each in self.panel.documents.values()
        }
        return {each: layer.data for each, layer in layers.items() if layer}

    def _update(self, document: Document) -> None:
        """Learn again if any stroke has changed, and show this image's result."""
        role, live = self.roles[1], self._strokes()

        def work() -> tuple[Checksums, Classes | None, Array | None]:
            strokes = {each: ids.copy() for each, ids in live.items() if ids.any()}
            checksums = _checksums(strokes)
            classes = (
                self.classes if checksums == self._learned_from else _learn(strokes)
            )
            if classes is self._shown.get((document, role)):
                return checksums, classes, None
            return (
                checksums,
                classes,
                _result(role, document, classes, strokes.get(document)),
            )

        def show(found: tuple[Checksums, Classes | None, Array | None]) -> None:
            self._learned_from, classes, result = found
            if classes is not self.classes:
                self.command.setText(_UNSAVED)
            self.classes = self._shown[document, role] = classes
            document.layer(role, result)

        self.panel.jobs.submit((role, document), "Classifying", work, show)

    def _ask_to_load(self, _: Document) -> None:
        if path := QFileDialog.getOpenFileName(self.panel, "Load classes", "", _FILES)[
            0
        ]:
            self.load(Path(path))

    def _save(self, document: Document) -> None:
        if self.classes is None:
            raise ValueError("there are no classes to save: paint two or more first")
        if not (path := self.ask_where(document, ".classes.npz", _FILES)):
            return

        def work() -> None:
            assert self.classes is not None
            names = {
                key: name for key, name in self.names.items() if key in self.classes.ids
            }
            write_classes(path, self.classes.named(names))

        self.panel.jobs.submit(
            object(), "Saving", work, lambda _: self._show_command(path)
        )

    def _show_command(self, path: Path) -> None:
        if document := self.panel.document:
            self.command.setText(document.command("--classes", path))


def _checksums(strokes: dict[Document, Ints]) -> Checksums:
    painted = (each for each, ids in strokes.items() if ids.any())
    return {each: zlib.crc32(strokes[each].tobytes()) for each in painted}


def _learn(strokes: dict[Document, Ints]) -> Classes | None:
    """Train on the strokes, once they show two classes."""
    if len({n for ids in strokes.values() for n in np.unique(ids[ids > 0])}) < 2:
        return None
    return learn_classes(
        [each.analysis(Auto()).examples(ids) for each, ids in strokes.items()]
    )


def _result(
    role: str, document: Document, classes: Classes | None, strokes: Ints | None
) -> Array:
    """Return an image's classes, in which its strokes hold, or their uncertainty."""
    if classes is None:
        return np.zeros(document.shape, np.uint8)
    analysis = document.analysis(Auto())
    if role == "unsure":
        return uncertainty(analysis.probabilities(classes))
    labels = analysis.segment(classes=classes)
    return (
        labels
        if strokes is None
        else np.where((strokes > 0) & (labels > 0), strokes, labels)
    )
