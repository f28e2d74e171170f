"""The napari plugin: a window on the public functions, with no algorithm of its own."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_SCREENS = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"  # Without one, Qt aborts.


def view(
    paths: Sequence[Path],
    *,
    method: str = "auto",
    mask: Path | None = None,
    markers: Path | None = None,
    classes: Path | None = None,
    **reading: Any,
) -> None:
    """Show image files in napari, and return when its window is closed.

    The options are those of `springcut view`; `reading` are those of `read_image`.
    """
    if find_spec("napari") is None:
        raise ValueError(
            "the window needs springcut[napari]: in springcut's folder, "
            "pip install '.[napari]'"
        )
    if markers is not None and len(paths) != 1:
        raise ValueError("--markers goes with one image, the one they were painted on")
    if sys.platform == "linux" and not any(map(os.environ.get, _SCREENS)):
        raise ValueError("there is no screen for the window; try segment --save html")
    import napari

    from springcut.napari.panel import Panel

    viewer = napari.Viewer(title="springcut")
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="springcut")
    panel.regions.method.value = method
    panel.open(paths, reading, mask=mask, markers=markers, classes=classes)
    napari.run()
