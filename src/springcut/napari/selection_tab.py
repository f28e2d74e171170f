"""The tab that picks objects by clicks and boxes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from springcut.core.arrays import Bools, Ints
from springcut.napari.document import Document
from springcut.napari.tab import Tab

if TYPE_CHECKING:
    from springcut.napari.panel import Panel

_COLOURS = {"inside": "lime", "outside": "red"}


class SelectionTab(Tab):
    """Each image has a list of steps: "inside", "outside" or "box", and its pixels."""

    title, roles = "Objects", ("objects", "selection", "box", "clicks")

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel)
        self._steps: dict[Document, list[tuple[str, Ints]]] = defaultdict(list)
        self.add_text(
            "Click in an object, or drag a box around it. Click on what is missing; "
            "right-click or Shift-click on what is too much."
        )
        self.tool = self.add_tools(["box", "pan"], self.enter)
        self.add_buttons(
            {
                "Undo": lambda document: self._select(
                    document, self._steps[document][:-1]
                ),
                "Clear": lambda document: self._select(document, []),
                "Keep object": self._keep,
            }
        )

    def enter(self, document: Document) -> None:
        """Listen to the mouse, and solve the image ahead of the first click."""
        layer = [document.layer(role) for role in self.roles][1]
        self.panel.viewer.layers.selection.active = layer
        layer.mouse_pan = self.tool.value == "pan"
        document.listen("selection", self._on_press)
        method = self.panel.regions.chosen_method
        self.panel.jobs.submit(
            (method, document),
            "Finding regions",
            lambda: document.analysis(method).hierarchy,
            id,
        )

    def _on_press(self, document: Document, layer: Any, event: Any) -> Iterator[None]:
        side = (
            "outside" if event.button == 2 or "Shift" in event.modifiers else "inside"
        )

        is_panning = self.tool.value == "pan"

        def drag(path: Ints) -> None:
            if not is_panning:
                _draw_box(document, _box(document, path))

        def add(path: Ints) -> None:
            if is_panning and len(path) > 1:
                return
            step = (side, path[0]) if len(path) == 1 else ("box", _box(document, path))
            # A later click on one pixel replaces an earlier.
            steps = [
                each
                for each in self._steps[document]
                if not np.array_equal(each[1], step[1])
            ]
            self.panel.act(lambda _: self._select(document, [*steps, step]))

        if self.takes_clicks(document, layer):
            yield from document.follow(event, add, drag)

    def _select(self, document: Document, steps: list[tuple[str, Ints]]) -> None:
        clicks = [step for step in steps if step[0] != "box"]
        inside, outside = (
            [at for kind, at in clicks if kind == side] for side in _COLOURS
        )
        if inside and not document.source.image.valid[tuple(inside[-1])]:
            raise ValueError("that pixel is masked out")
        box = dict(steps).get("box")
        self._steps[document], method = steps, self.panel.regions.chosen_method
        points = document.layer(
            "clicks",
            np.array([at for _, at in clicks]).reshape(-1, len(document.shape)),
        )
        if clicks:
            points.face_color = [_COLOURS[kind] for kind, _ in clicks]
            points.size = max(2, max(document.shape) / 60)
            points.selected_data = set()
        _draw_box(document, box)

        def work() -> Bools:
            if not inside and box is None:
                return np.zeros(document.shape, bool)
            return document.analysis(method).select(
                inside=inside, outside=outside, box=box
            )

        def show(mask: Bools) -> None:
            document.layer("selection", mask.view(np.uint8))

        self.panel.jobs.submit((self, document), "Selecting", work, show)

    def _keep(self, document: Document) -> None:
        def keep(_: None) -> None:
            objects, chosen = (
                document.layer("objects"),
                document.layer("selection").data,
            )
            if not chosen.any():
                raise ValueError("nothing is selected: click in an object first")
            objects.data_setitem(chosen.nonzero(), int(objects.data.max()) + 1)
            self._select(document, [])

        self.panel.jobs.submit(
            object(), "Selecting", lambda: None, keep
        )  # After the last click.


def _box(document: Document, path: Ints) -> Ints:
    """Return the corners of a drag. In a volume, the box is as deep as it is long."""
    first, last = np.sort(path[[0, -1]], axis=0)
    scale = np.abs(document.picture.scale)
    reach = np.ceil(((last - first) * scale).max() / 2 / scale).astype(int)
    reach[
        list(document.viewer.dims.displayed - np.array(document.viewer.dims.ndim))
    ] = 0
    return np.stack([first - reach, last + reach + 1])


def _draw_box(document: Document, box: Ints | None) -> None:
    layer = document.layer("box")
    layer.data = []
    if box is not None:
        across, down = document.viewer.dims.displayed - np.array(
            document.viewer.dims.ndim
        )
        corners = np.tile(box.sum(axis=0) // 2, (4, 1)).astype(float)
        corners[:, across], corners[:, down] = (
            box[[0, 0, 1, 1], across] - 0.5,
            box[[0, 1, 1, 0], down] - 0.5,
        )
        layer.add_rectangles(corners, edge_width=max(document.shape) / 300)
        layer.selected_data = set()
