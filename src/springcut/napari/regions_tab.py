"""The tab that cuts the hierarchy, and merges or splits regions by hand."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from magicgui import widgets

from springcut.core.arrays import Ints
from springcut.methods import METHODS, Method, as_method
from springcut.napari.document import Document
from springcut.napari.tab import Tab
from springcut.regions.editing import merge_along, split_between

if TYPE_CHECKING:
    from springcut.napari.panel import Panel

_FLAGS = {"n_segments": "--segments", "level": "--level", "min_size": "--min-size"}
_MOST = 10**9


class Cut(NamedTuple):
    """The labels that a layer was given, and how they were asked for."""

    labels: Ints
    n_regions: int
    level: float
    method: Method
    flags: list[object]


class RegionsTab(Tab):
    """The level or count that the user last chose holds for every image."""

    title, roles = "Regions", ("regions",)

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel)
        self._height: dict[str, Any] = {}
        self._cuts: dict[Document, Cut] = {}
        self.method = self.add(widgets.ComboBox(label="Method", choices=list(METHODS)))
        self.method.changed.connect(self._change_method)
        self.diameter = self.add(widgets.SpinBox(label="Diameter", max=_MOST), self.cut)
        self.diameter.tooltip = "In pixels; 0 has it estimated."
        self.level = self.add(
            widgets.FloatSlider(label="Level", min=0, max=1, step=0.01),
            lambda document: self.cut(document, level=round(self.level.value, 2)),
        )
        self.count = self.add(
            widgets.SpinBox(label="Regions", max=_MOST),
            lambda document: self.cut(document, n_segments=self.count.value),
        )
        self.min_size = self.add(
            widgets.SpinBox(value=1, label="Min. size", min=1, max=_MOST), self.cut
        )
        self.min_size.tooltip = "The fewest pixels in a region."
        for box in self.diameter, self.count, self.min_size:
            box.native.setKeyboardTracking(False)
        self.tool = self.add_tools(["pan", "merge", "split"], self._take_tool)
        self.add_text(
            "Merge: drag across regions. Split: drag from one part to the other."
        )
        self.add_buttons(
            {
                "Undo": lambda document: document.layer("regions").undo(),
                "Redo": lambda document: document.layer("regions").redo(),
                "Reset": self._reset,
            }
        )
        self.command = self.add_command()
        self._change_method()

    @property
    def chosen_method(self) -> Method:
        """The method with its settings."""
        method: Any = as_method(self.method.value)
        if self._has_diameter and self.diameter.value:
            return replace(method, diameter=self.diameter.value)
        return method

    def enter(self, document: Document) -> None:
        """Show the image's regions, solving it if need be."""
        if self._is_edited(document):
            self._show_controls(document)
        else:
            self.cut(document)

    def cut(self, document: Document, **height: Any) -> None:
        """Cut at a new `level` or `n_segments`, or else as before."""
        self._spare_edits(document)
        self._height = height = height or self._height
        method = self.chosen_method
        options = height | (
            {"min_size": self.min_size.value} if self.min_size.value > 1 else {}
        )
        flags: list[object] = (
            [] if self.method.value == "auto" else ["--method", self.method.value]
        )
        if diameter := getattr(method, "diameter", None):
            flags += ["--diameter", diameter]
        flags += [
            word for name, value in options.items() for word in (_FLAGS[name], value)
        ]

        def work() -> Cut:
            tree = document.analysis(method).hierarchy
            labels = tree.cut(**options)
            count, level = int(labels.max()), height.get("level", tree.default_level)
            if "n_segments" in height:  # Only to place the slider near this cut.
                level = np.insert(tree.levels, 0, 0)[tree.n_leaves - count]
            return Cut(labels, count, float(level), method, flags)

        def show(cut: Cut) -> None:
            self._spare_edits(document)
            self._cuts[document] = cut
            document.layer("regions", cut.labels.copy())
            document.listen("regions", self._on_press)
            self._show_controls(document)

        self.panel.jobs.submit((self, document), "Finding regions", work, show)

    @property
    def _has_diameter(self) -> bool:
        method: Any = as_method(self.method.value)
        return any(field.name == "diameter" for field in fields(method))

    def _change_method(self) -> None:
        self._height = {}
        self.diameter.enabled = self._has_diameter
        if self.panel.documents:
            self.panel.act(self.cut)

    def _is_edited(self, document: Document) -> bool:
        layer, cut = document.layers.get("regions"), self._cuts.get(document)
        return bool(layer and cut and not np.array_equal(layer.data, cut.labels))

    def _spare_edits(self, document: Document) -> None:
        if self._is_edited(document):
            self._show_controls(document)
            raise ValueError(
                "a new cut would lose your edits: save them, then Undo or Reset"
            )

    def _reset(self, document: Document) -> None:
        self._cuts.pop(document, None)
        self._height = {}
        self.cut(document)

    def _show_controls(self, document: Document) -> None:
        if not self.panel.is_showing(self, document):
            self.panel.show_layers()
            return
        cut = self._cuts[document]
        with self.count.changed.blocked(), self.level.changed.blocked():
            self.count.value = cut.n_regions
            if not self.level.native.isAncestorOf(self.level.native.mouseGrabber()):
                self.level.value = cut.level
        self.command.setText(document.command(*cut.flags))
        self._take_tool(document)

    def _take_tool(self, document: Document) -> None:
        if layer := document.layers.get("regions"):
            self.panel.viewer.layers.selection.active = layer
            layer.mode = "pan_zoom"
            layer.mouse_pan = self.tool.value == "pan"

    def _on_press(self, document: Document, layer: Any, event: Any) -> Iterator[None]:
        if self.tool.value != "pan" and self.takes_clicks(document, layer):
            yield from document.follow(
                event, lambda path: self.panel.act(partial(self._edit, path))
            )

    def _edit(self, path: Ints, document: Document) -> None:
        layer, method = document.layer("regions"), self._cuts[document].method
        is_merge = self.tool.value == "merge"

        def work() -> tuple[tuple[Ints, ...], int]:
            tree = document.analysis(method).hierarchy
            changed, label = (
                merge_along(layer.data, path)
                if is_merge
                else split_between(layer.data, tree, path[0], path[-1])
            )
            return changed.nonzero(), label

        def show(edit: tuple[tuple[Ints, ...], int]) -> None:
            layer.data_setitem(*edit)
            self.panel.say(
                "Edited by hand. The command gives the regions without the edits."
            )

        self.panel.jobs.submit(object(), "Editing", work, show)
