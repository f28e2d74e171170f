"""One image in the viewer, with its solves and the layers that belong to it."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from springcut.analysis import Analysis
from springcut.core.arrays import Array, Ints
from springcut.core.blocks import Progress
from springcut.core.caching import cached_property
from springcut.methods import Method
from springcut.napari.reader import Source, source_of

_DRAG = 4  # Screen pixels from which a click is a drag.
_PLACE = "scale", "translate", "rotate", "shear", "affine", "units"
_LOOKS: dict[str, tuple[str, dict[str, Any]]] = {
    "masked": (
        "labels",
        {"colormap": {None: "transparent", 1: "#303030"}, "opacity": 0.9},
    ),
    "regions": ("labels", {"opacity": 0.45}),
    "classes": ("labels", {"opacity": 0.4}),
    "unsure": (
        "image",
        {"colormap": "magenta", "blending": "additive", "contrast_limits": (0, 1)},
    ),
    "strokes": ("labels", {"opacity": 1}),
    "objects": ("labels", {"opacity": 0.45}),
    "selection": (
        "labels",
        {"colormap": {None: "transparent", 1: "cyan"}, "opacity": 0.5},
    ),
    "box": ("shapes", {"edge_color": "yellow", "face_color": "transparent"}),
    "clicks": ("points", {"border_color": "white"}),
    "found": (
        "points",
        {"symbol": "ring", "face_color": "yellow", "border_color": "black"},
    ),
}


class Document:
    """`source` and `analysis` may be slow: the background thread asks for them."""

    def __init__(self, viewer: Any, picture: Any, progress: Progress) -> None:
        self.viewer, self.picture, self.progress = viewer, picture, progress
        self._layers: dict[str, Any] = {}
        self._heard: WeakSet[Any] = WeakSet()
        self._analyses: dict[Method, Analysis] = {}
        for name in ("data", *_PLACE):
            getattr(picture.events, name).connect(self._on_change)

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's sides."""
        return tuple(map(int, self.picture.level_shapes[0][: self.picture.ndim]))

    @cached_property
    def source(self) -> Source:
        """The image itself."""
        return source_of(self.picture)

    def analysis(self, method: Method) -> Analysis:
        """Return the image's analysis, which solves once, when first it must."""
        if method not in self._analyses:
            self._analyses[method] = Analysis(self.source.image, method, self.progress)
        return self._analyses[method]

    @property
    def layers(self) -> dict[str, Any]:
        """The layers by their roles, but for those that the user has deleted."""
        return {
            k: layer for k, layer in self._layers.items() if layer in self.viewer.layers
        }

    def layer(self, role: str, data: Array | None = None) -> Any:
        """Return the layer that has a role, adding it if need be, and give it data."""
        if role in self.layers:
            if data is not None:
                self._layers[role].data = data
            return self._layers[role]
        kind, looks = _LOOKS[role]
        picture, selection = self.picture, set(self.viewer.layers.selection)
        if kind in ("points", "shapes"):
            looks = looks | {"ndim": picture.ndim}
        elif data is None:
            data = np.zeros(self.shape, np.int32)
        self._layers[role] = getattr(self.viewer, f"add_{kind}")(
            data,
            name=f"{role}: {picture.name}",
            metadata={"springcut_role": role},
            **looks,
            **{name: getattr(picture, name) for name in _PLACE},
        )
        self.viewer.layers.selection = selection
        return self._layers[role]

    def listen(self, role: str, on_press: Callable[..., Iterator[None]]) -> None:
        """Send presses on a layer to `on_press(document, layer, event)`, once each."""
        layer = self.layer(role)
        if layer not in self._heard:
            self._heard.add(layer)
            layer.mouse_drag_callbacks.append(partial(on_press, self))

    def follow(
        self,
        event: Any,
        then: Callable[[Ints], None],
        moved: Callable[[Ints], None] | None = None,
    ) -> Iterator[None]:
        """Follow the mouse from a press; `then` gets its pixels: one for a click."""
        start, path = np.array(event.pos), [self._pixel_under(event)]
        on_image = ((path[0] >= 0) & (path[0] < self.shape)).all()
        yield
        while event.type == "mouse_move":
            if len(path) > 1 or np.linalg.norm(event.pos - start) > _DRAG:
                path.append(self._pixel_under(event))
                if moved:
                    moved(np.clip(path, 0, np.subtract(self.shape, 1)))
            yield
        if on_image or len(path) > 1:
            then(np.clip(path, 0, np.subtract(self.shape, 1)))

    def command(self, *options: object) -> str:
        """Return the command that reads the image's folder as this image was read."""
        source = self.picture.metadata.get("springcut")
        path = source.files[0] if source else self.picture.source.path
        words = [
            "springcut",
            "segment",
            Path(path).parent if path else "FOLDER",
            "-o",
            "out",
        ]
        for name, value in (source.options if source else {}).items():
            flag = "--" + name.replace("_", "-")
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, ",".join(map(str, np.atleast_1d(value)))]
        return shlex.join(map(str, [*words, *options]))

    def _on_change(self, event: Any) -> None:
        """Follow the user's changes to the image's layer."""
        if event.type in ("data", "scale", "units"):
            vars(self).pop("source", None)
            self._analyses = {}
        if event.type in _PLACE:
            for layer in self.layers.values():
                setattr(layer, event.type, getattr(self.picture, event.type))

    def _pixel_under(self, event: Any) -> Ints:
        return np.rint(self.picture.world_to_data(event.position)).astype(int)
