"""The dock widget: the choice of image, the tabs, progress and messages."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from springcut import io
from springcut.core.arrays import Ints
from springcut.napari.classes_tab import ClassesTab
from springcut.napari.document import Document
from springcut.napari.jobs import Jobs
from springcut.napari.reader import LayerData, read_layer
from springcut.napari.regions_tab import RegionsTab
from springcut.napari.results_tab import ResultsTab
from springcut.napari.selection_tab import SelectionTab
from springcut.napari.tab import Tab


class Panel(QWidget):
    """Works on any image layer of a viewer, one at a time."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, self.jobs = napari_viewer, Jobs(self)
        self.documents: dict[Any, Document] = {}
        self.images, self.pages = QComboBox(), QTabWidget()
        self.images.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.regions, self.classes = RegionsTab(self), ClassesTab(self)
        self.selection, self.results = SelectionTab(self), ResultsTab(self)
        self.tabs: list[Tab] = [
            self.regions,
            self.classes,
            self.selection,
            self.results,
        ]
        for tab in self.tabs:
            tab.form.native.layout().addStretch(1)
            self.pages.addTab(tab.form.native, tab.title)
        self.message = self.paragraph("Open an image to begin.")
        self.progress, self.cancel = (
            QProgressBar(textVisible=False),
            QPushButton("Cancel"),
        )
        self.stage = self.paragraph("")
        layout, row = QVBoxLayout(self), QHBoxLayout()
        for widget in self.images, self.pages, self.message:
            layout.addWidget(widget)
        for widget in self.stage, self.progress, self.cancel:
            row.addWidget(widget)
        layout.addLayout(row)

        self.cancel.clicked.connect(self.jobs.cancel)
        self.jobs.progressed.connect(self._show_progress)
        self.jobs.idle.connect(self._rest)
        self.jobs.failed.connect(self._complain)
        self.images.currentIndexChanged.connect(self.enter)
        self.pages.currentChanged.connect(self.enter)
        # A layer cannot be added while napari is still announcing another.
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self._list_images)
        for event in (
            self.viewer.layers.events.inserted,
            self.viewer.layers.events.removed,
        ):
            event.connect(self._on_layers)
        self._rest()

    @property
    def document(self) -> Document | None:
        """The image being worked on."""
        return self.images.currentData()

    def open(
        self,
        paths: Sequence[Path],
        reading: Mapping[str, Any],
        *,
        mask: Path | None = None,
        markers: Path | None = None,
        classes: Path | None = None,
    ) -> None:
        """Read files in the background, as `springcut view` asks."""

        def read(path: Path) -> tuple[LayerData, Ints | None]:
            layer = read_layer(path, reading, mask)
            image = layer[1]["metadata"]["springcut"].image
            return layer, None if markers is None else io.read_markers(markers, image)

        def add(found: tuple[LayerData, Ints | None]) -> None:
            (pixels, settings, _), strokes = found
            picture = self.viewer.add_image(pixels, **settings)
            self._list_images()
            if strokes is not None:
                self.classes.add_strokes(self.documents[picture], strokes)
                self.enter()

        if markers or classes:
            self.pages.setCurrentIndex(self.tabs.index(self.classes))
        for path in paths:
            self.jobs.submit(object(), f"Reading {path.name}", partial(read, path), add)
        if classes:
            self.classes.load(classes)

    def inputs(self) -> list[Path]:
        """Return the files behind the images."""
        pictures = list(self.documents)
        ours = [
            each.metadata["springcut"].files
            for each in pictures
            if "springcut" in each.metadata
        ]
        others = [Path(each.source.path) for each in pictures if each.source.path]
        return [path for files in ours for path in files] + others

    def act(self, action: Callable[[Document], object]) -> None:
        """Do something to the present image; a failure becomes a message."""
        self.say("")
        try:
            if self.document is None:
                raise ValueError("open an image first")
            action(self.document)
        except Exception as error:
            self._complain(error)

    def enter(self, *_: object) -> None:
        """Hand the present image to the present tab."""
        if self.document is not None:
            self.show_layers()
            self.act(self.tabs[self.pages.currentIndex()].enter)

    def is_showing(self, tab: Tab, document: Document) -> bool:
        """Whether both are in front."""
        return tab is self.tabs[self.pages.currentIndex()] and document is self.document

    def show_layers(self) -> None:
        """Show the present image with the present tab's layers, and hide our others."""
        roles = "", "masked", *self.tabs[self.pages.currentIndex()].roles
        for document in self.documents.values():
            for role, layer in [("", document.picture), *document.layers.items()]:
                visible = document is self.document and role in roles
                if layer.visible != visible:  # Setting it drops the layer's tool.
                    layer.visible = visible

    def say(self, text: str, colour: str = "") -> None:
        """Show a message until the next action."""
        self.message.setStyleSheet(f"color: {colour}" if colour else "")
        self.message.setText(text)

    @staticmethod
    def paragraph(text: str) -> QLabel:
        """Return a label for text that wraps, can be selected, and is never markup."""
        label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        label.setMinimumWidth(1)  # A long path must not widen the dock.
        return label

    def showEvent(self, event: Any) -> None:
        """Catch up with the viewer's layers."""
        self._later.start()

    def _on_layers(self, _: Any) -> None:
        if self.isVisible():  # napari keeps a closed panel alive.
            self._later.start()

    def _list_images(self) -> None:
        pictures = [
            layer
            for layer in self.viewer.layers
            if isinstance(layer, napari.layers.Image)
            and "springcut_role" not in layer.metadata
        ]
        for picture in [each for each in self.documents if each not in pictures]:
            index = list(self.documents).index(picture)
            del self.documents[picture]
            self.images.removeItem(index)
        for picture in [each for each in pictures if each not in self.documents]:
            document = self.documents[picture] = Document(
                self.viewer, picture, self.jobs.report
            )
            source = picture.metadata.get("springcut")
            if source and not source.image.valid.all():
                document.layer("masked", (~source.image.valid).view("uint8"))
            self.images.addItem(picture.name, document)
            self.show_layers()

    def _show_progress(self, text: str, done: int, total: int) -> None:
        self.stage.setText(text)
        self.progress.setRange(0, total if total > 1 else 0)  # No range: a busy bar.
        self.progress.setValue(done)
        self.cancel.setEnabled(True)

    def _rest(self) -> None:
        self._show_progress("", 0, 2)
        self.cancel.setEnabled(False)

    def _complain(self, error: Exception) -> None:
        if isinstance(error, CancelledError):
            self.say("Cancelled.")
            return
        self.say(str(error) or type(error).__name__, "#ff7066")
        if not isinstance(error, ValueError | OSError | MemoryError):  # Our own fault.
            notification_manager.receive_error(type(error), error, error.__traceback__)
