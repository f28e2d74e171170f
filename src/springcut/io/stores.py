"""Finding the image in a Zarr or OME-Zarr store."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from springcut.io.axes import (
    Index,
    bands_last,
    by_role,
    plane_index,
    sizes_of,
    windowed,
)
from springcut.io.paths import INSTALL_LARGE, ContentError, PathLike
from springcut.io.raster import (
    Raster,
    choose_bands,
    choose_plane,
    finite,
    has_bands_last,
)

_ROLES = {
    **dict.fromkeys(("y", "row", "lat", "latitude"), "Y"),
    **dict.fromkeys(("x", "col", "lon", "longitude"), "X"),
    **dict.fromkeys(("c", "s", "channel", "channels", "band", "bands", "rgb"), "B"),
}
_UNITS = {"nanometer": "nm", "micrometer": "µm", "millimeter": "mm", "meter": "m"}


@dataclass(frozen=True, eq=False)
class ZarrPlane:
    """One 2-D image, with all its bands, at a store's full resolution.

    `axes` has a letter for each axis: Y, X, B for bands, P for planes. `index` picks
    the plane, and `notes` are the OME attributes of the array's group.
    """

    array: Any
    axes: str
    index: Index
    bands: Sequence[int] | None
    notes: dict[str, Any]

    @classmethod
    def choose(
        cls, path: PathLike, plane: int | None, bands: Sequence[int] | None
    ) -> "ZarrPlane":
        """Read the store's description, and none of its pixels."""
        try:
            import zarr
        except ImportError:
            raise ContentError(f"to read Zarr, {INSTALL_LARGE}") from None

        array, notes = _find_array(zarr.open(Path(path), mode="r"))
        axes = _named_roles(array, notes)
        may_be_bands = axes is None and array.ndim == 3
        axes = axes or _guessed_roles(array.shape, plane is None and bands is not None)
        n_planes = prod(sizes_of("P", array.shape, axes))
        number = choose_plane(n_planes, plane, may_be_bands=may_be_bands)
        index = plane_index(number, array.shape, axes)
        return cls(array, axes, index, bands, notes)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height, width and number of stored bands."""
        return by_role(self.array.shape, self.axes)

    @property
    def metadata(self) -> dict[str, Any]:
        """Pixel size and the names of the wanted bands, as OME gives them."""
        metadata = _pixel_size(self.notes, self.axes)
        channels = self.notes.get("omero", {}).get("channels", ())
        names = [str(each["label"]) for each in channels if each.get("label")]
        if len(names) == self.shape[2]:
            wanted = choose_bands(len(names), self.bands)
            metadata["band_names"] = np.array(names)[wanted].tolist()
        elif self.bands is not None:
            metadata["band_names"] = [f"band{number}" for number in self.bands]
        return metadata

    def read(self, window: tuple[slice, slice] = (slice(None), slice(None))) -> Raster:
        """Decode a window, or all of the plane."""
        stored = self.array[windowed(self.index, self.axes, window)]
        values = bands_last(stored, self.axes)
        values = values[..., choose_bands(self.shape[2], self.bands)]
        return Raster(values, finite(values), self.metadata)


def _find_array(node: Any) -> tuple[Any, dict[str, Any]]:
    """Go down to the largest level of a pyramid, or to the one image in a group."""
    if hasattr(node, "shape"):
        return node, {}
    notes = dict(node.attrs.get("ome", node.attrs))
    if "multiscales" in notes:
        return node[notes["multiscales"][0]["datasets"][0]["path"]], notes
    members = {
        name: member
        for name, member in node.members()
        if name != "OME" and getattr(member, "ndim", 2) >= 2
    }
    if len(members) != 1:
        names = ", ".join(sorted(members)[:8]) or "nothing"
        raise ContentError(f"give the path of one image in the store; it holds {names}")
    return _find_array(*members.values())


def _named_roles(array: Any, notes: dict[str, Any]) -> str | None:
    names = getattr(array.metadata, "dimension_names", None)
    names = names or array.attrs.get("_ARRAY_DIMENSIONS", ())
    if notes:  # The first versions of OME-Zarr had five axes and did not name them.
        axes = notes["multiscales"][0].get("axes", "tczyx")
        names = [axis["name"] if isinstance(axis, dict) else axis for axis in axes]
    roles = "".join(_ROLES.get(str(name).lower(), "P") for name in names)
    is_image = sorted(roles.replace("P", "")) in (["X", "Y"], ["B", "X", "Y"])
    return roles if is_image and len(roles) == array.ndim else None


def _guessed_roles(shape: tuple[int, ...], planes_are_bands: bool) -> str:
    if len(shape) < 2:
        raise ContentError(f"an array of shape {shape} is not an image")
    if len(shape) > 2 and has_bands_last(shape[-3:]):
        return "YXB".rjust(len(shape), "P")
    return ("BYX" if planes_are_bands and len(shape) > 2 else "YX").rjust(
        len(shape), "P"
    )


def _pixel_size(notes: dict[str, Any], axes: str) -> dict[str, Any]:
    pyramid = notes.get("multiscales", [{}])[0]
    described, size = pyramid.get("axes", ()), np.ones(len(axes))
    units = [axis.get("unit") for axis in described if isinstance(axis, dict)]
    if len(units) != len(axes) or not (unit := units[axes.index("X")]):
        return {}
    for owner in (pyramid, pyramid["datasets"][0]):
        for step in owner.get("coordinateTransformations", ()):
            size *= step.get("scale", 1)
    pixel_size = [float(size[axes.index(role)]) for role in "YX"]
    return {"pixel_size": pixel_size, "unit": _UNITS.get(unit, unit)}
