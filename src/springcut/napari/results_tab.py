"""The tab that measures and saves."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui import widgets
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QTableView

from springcut import io
from springcut.core.arrays import Ints
from springcut.core.image import Image
from springcut.napari.document import Document
from springcut.napari.tab import Tab
from springcut.regions.labels import connected_regions
from springcut.regions.measurements import Table

if TYPE_CHECKING:
    from springcut.napari.panel import Panel

_KINDS = {
    "Labels…": (".labels.tif", "Labels (*.tif *.png)"),
    "Table…": (".regions.csv", "Table (*.csv)"),
    "Polygons…": (".geojson", "Polygons (*.geojson *.gpkg)"),
    "Overlay…": (".overlay.png", "Picture (*.png *.jpg)"),
}


class Columns(QAbstractTableModel):
    """A table whose cells become text only when they are on screen."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table, self._names = dict(table), list(table)

    def rowCount(self, parent: Any = None) -> int:
        return len(self.table.get("label", ()))

    def columnCount(self, parent: Any = None) -> int:
        return len(self._names)

    def data(
        self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.table[self._names[index.column()]][index.row()]
        return f"{value:.8g}" if isinstance(value, np.floating) else str(value)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> str | None:
        is_name = (
            role == Qt.ItemDataRole.DisplayRole
            and orientation == Qt.Orientation.Horizontal
        )
        return self._names[section] if is_name and self._names else None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if column in range(len(self._names)):
            rows = np.argsort(self.table[self._names[column]], kind="stable")
            rows = rows if order == Qt.SortOrder.AscendingOrder else rows[::-1]
            self.beginResetModel()
            self.table = {name: values[rows] for name, values in self.table.items()}
            self.endResetModel()


class ResultsTab(Tab):
    """Works on a layer as it now is, with any edits by hand."""

    title = "Results"

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel)
        choices = ["regions", "classes", "objects", "strokes"]
        self.role = self.add(
            widgets.ComboBox(label="Of the", choices=choices), lambda _: panel.enter()
        )
        self.columns, self.table = Columns({}), QTableView()
        self.table.verticalHeader().hide()
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSortingEnabled(True)
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.table.clicked.connect(
            lambda at: panel.act(lambda each: self._single_out(each, at.row()))
        )
        self.form.native.layout().addWidget(self.table, 100)
        self.add_text("Click a row to find its region. Save:")
        self.add_buttons({kind: partial(self._save, kind=kind) for kind in _KINDS})

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        """The layer to show."""
        return (self.role.value,)

    def enter(self, document: Document) -> None:
        """Measure the chosen layer."""
        self._show({})
        self.panel.viewer.layers.selection.active = document.picture  # Drags pan.
        self._with_labels(
            document, "Measuring", lambda *given: _measured(*given)[1], self._show
        )

    def _show(self, table: Table) -> None:
        self.columns = Columns(table)
        self.table.setModel(self.columns)
        self.table.horizontalHeader().setResizeContentsPrecision(20)
        self.table.resizeColumnsToContents()

    def _single_out(self, document: Document, row: int) -> None:
        table, viewer = self.columns.table, self.panel.viewer
        names = [
            f"centroid_{axis}"
            for axis in ("plane", "row", "col")[-len(document.shape) :]
        ]
        centre = np.array([table[name][row] for name in names])
        marks = document.layer("found", centre[None].round())
        marks.size, marks.visible = max(3, max(document.shape) / 30), True
        place = document.picture.data_to_world(centre.round())
        viewer.dims.set_point(range(-len(place), 0), place)

    def _save(self, document: Document, kind: str) -> None:
        def write(labels: Ints, image: Image, names: dict[int, str] | None) -> None:
            assert path is not None
            _write(kind, path, labels, image, names)

        if path := self.ask_where(document, *_KINDS[kind]):
            self._with_labels(
                document, "Saving", write, lambda _: self.panel.say(f"Saved {path}")
            )

    def _with_labels(
        self,
        document: Document,
        text: str,
        work: Callable[..., Any],
        then: Callable[[Any], object],
    ) -> None:
        """Run `work` on the labels, the image and, for classes, their names."""
        role = self.role.value
        if role not in document.layers:
            raise ValueError(f"{document.picture.name} has no {role} yet")
        layer = document.layer(role)
        names = (
            dict(self.panel.classes.names) if role in ("classes", "strokes") else None
        )

        def run() -> Any:
            image = document.source.image
            return work(layer.data * image.valid, image, names)

        self.panel.jobs.submit(object(), text, run, then)


def _measured(
    labels: Ints, image: Image, names: dict[int, str] | None
) -> tuple[Ints, Table]:
    """Return the regions, or the connected pieces of classes, and their table."""
    if names is None:
        return labels, io.region_table(labels, image)
    regions = connected_regions(labels)
    table = io.region_table(regions, image, classes=labels)
    if names:
        table["class_name"] = np.array(
            [names.get(each, "") for each in table["class"].tolist()]
        )
    return regions, table


def _write(
    kind: str, path: Path, labels: Ints, image: Image, names: dict[int, str] | None
) -> None:
    match kind:
        case "Labels…":
            io.write_labels(path, labels, image.metadata, class_names=names)
        case "Table…":
            io.write_table(path, _measured(labels, image, names)[1])
        case "Polygons…":
            io.write_polygons(path, *_measured(labels, image, names), image.metadata)
        case "Overlay…":
            io.write_overlay(path, labels, image)
