"""Image files as napari layers, which remember what was read and how."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from springcut import io
from springcut.core.arrays import Array
from springcut.core.image import Image, as_image
from springcut.draw.colours import to_rgb
from springcut.io.units import METRES

LayerData = tuple[Array, dict[str, Any], str]


class Source(NamedTuple):
    """An image, the array that shows it, its files and the options that read it."""

    image: Image
    shown: Array
    files: tuple[Path, ...] = ()
    options: Mapping[str, Any] = {}


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """Offer napari to read one file or store, or a folder of slices."""
    if not isinstance(path, str):
        return None
    is_slices = Path(path).is_dir() and Path(path).suffix != ".zarr"
    return lambda path: [read_layer(Path(path), {"volume": True} if is_slices else {})]


def read_layer(
    path: Path, reading: Mapping[str, Any], mask: Path | None = None
) -> LayerData:
    """Read a file with the options of `read_image`."""
    image = io.read_image(path, **reading)
    if mask is not None:
        image = as_image(image, mask=io.read_mask(mask, image))
    n_axes, is_grey = image.valid.ndim, image.bands.shape[-1] == 1
    is_rgb = n_axes == 2 and not is_grey
    shown = (
        to_rgb(image)
        if is_rgb
        else image.bands[..., 0]
        if is_grey
        else image.bands.mean(-1, np.float32)
    )
    if not is_rgb and not image.valid.all():  # No-data would set the contrast.
        shown = np.where(
            image.valid, shown, shown[image.valid].min() if image.valid.any() else 0
        )
    files = (path,) if mask is None else (path, mask)
    settings = {
        "name": path.name,
        "rgb": is_rgb,
        "scale": image.metadata.get("pixel_size"),
        "metadata": {
            "springcut": Source(image, shown, files, {**reading, "mask": mask})
        },
    }
    if image.metadata.get("unit") in METRES:
        settings["units"] = [image.metadata["unit"]] * n_axes
    return shown, settings, "image"


def source_of(layer: Any) -> Source:
    """Return what is behind any image layer, at the scale that the layer now has."""
    source = layer.metadata.get("springcut")
    if source is None or source.shown is not layer.data:
        source = Source(_foreign_image(layer), layer.data)
    metadata, sides = dict(source.image.metadata), np.abs(layer.scale).tolist()
    if not np.allclose(sides, metadata.get("pixel_size", 1), atol=0):
        metadata["pixel_size"] = sides
    if (unit := f"{layer.units[-1]:~}".replace("μ", "µ")) in METRES:
        metadata |= {"pixel_size": sides, "unit": unit}
    return source._replace(image=replace(source.image, metadata=metadata))


def _foreign_image(layer: Any) -> Image:
    if layer.ndim > 3:
        raise ValueError(
            f"{layer.name} has {layer.ndim} axes; open one time point of it, with "
            "springcut view --time N"
        )
    pixels = layer.data[0] if layer.multiscale else layer.data
    has_alpha = layer.rgb and pixels.shape[-1] == 4
    image = as_image(
        pixels[..., :3] if has_alpha else pixels,
        mask=np.asarray(pixels[..., 3]) if has_alpha else None,
        channel_axis=-1,
        spacing=(1,) * layer.ndim,
    )
    return replace(image, metadata={})
