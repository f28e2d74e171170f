"""What the panel's tabs share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui import widgets
from qtpy.QtWidgets import QApplication, QFileDialog, QLabel

from springcut.napari.document import Document

if TYPE_CHECKING:
    from springcut.napari.panel import Panel


class Tab:
    """Controls for one kind of work. `roles` are the layers that it shows."""

    title: str
    roles: tuple[str, ...]

    def __init__(self, panel: "Panel") -> None:
        self.panel = panel
        self.form = widgets.Container()
        self.buttons: dict[str, Any] = {}

    def enter(self, document: Document) -> None:
        """Take up an image, when it or this tab comes to the front."""
        raise NotImplementedError

    def add(
        self, widget: Any, action: Callable[[Document], object] | None = None
    ) -> Any:
        """Add a control, and what a change to it does to the present image."""
        self.form.append(widget)
        if action is not None:
            widget.changed.connect(
                lambda *_: self.panel.act(action) if self.panel.documents else None
            )
        return widget

    def add_tools(self, tools: list[str], action: Callable[[Document], object]) -> Any:
        """Add the choice of what a drag on the image does."""
        choice = widgets.RadioButtons(
            value=tools[0], label="Drag to", choices=tools, orientation="horizontal"
        )
        return self.add(choice, action)

    def add_buttons(self, actions: dict[str, Callable[[Document], object]]) -> None:
        """Add a row of buttons."""
        row = widgets.Container(layout="horizontal", labels=False)
        row.margins = 0, 0, 0, 0
        for text, action in actions.items():
            self.buttons[text] = button = widgets.PushButton(text=text)
            button.native.clicked.connect(
                partial(lambda f, *_: self.panel.act(f), action)
            )
            row.append(button)
        self.form.native.layout().addWidget(row.native)

    def add_text(self, text: str = "") -> QLabel:
        """Add a paragraph."""
        label = self.panel.paragraph(text)
        self.form.native.layout().addWidget(label)
        return label

    def add_command(self) -> QLabel:
        """Add the place for a command, with a button that copies it."""
        self.add_text("The same for a folder:")
        label = self.add_text()
        label.setStyleSheet("font-family: monospace")
        self.add_buttons(
            {"Copy command": lambda _: QApplication.clipboard().setText(label.text())}
        )
        return label

    def takes_clicks(self, document: Document, layer: Any) -> bool:
        """Whether a press on a layer is meant for this tab, not for napari's tools."""
        is_flat = self.panel.viewer.dims.ndisplay == 2
        return (
            is_flat
            and layer.mode == "pan_zoom"
            and self.panel.is_showing(self, document)
        )

    def ask_where(self, document: Document, suffix: str, kinds: str) -> Path | None:
        """Ask for a file to save, which must be none that was read."""
        inputs = self.panel.inputs()
        name = Path(document.picture.name).stem + suffix
        chosen, _ = QFileDialog.getSaveFileName(self.panel, "Save", name, kinds)
        if not chosen:
            return None
        path = Path(chosen)
        if path.exists() and any(
            each.exists() and path.samefile(each) for each in inputs
        ):
            raise ValueError(f"{path.name} is an input; save under another name")
        return path
