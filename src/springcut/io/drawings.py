"""Pictures of a result, saved as PNG."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from springcut import draw
from springcut.core.arrays import Array
from springcut.core.image import ImageLike
from springcut.io.paths import PathLike
from springcut.io.png import write_png
from springcut.io.table import unwrapped


def write_overlay(
    path: PathLike,
    labels: ArrayLike,
    image: ImageLike,
    *,
    class_names: Mapping[int, str] | None = None,
) -> None:
    """Save the image with its regions tinted and outlined, and a key to any classes."""
    write_png(path, draw.overlay(*unwrapped(image, labels), class_names=class_names))


def write_sheet(path: PathLike, labels: ArrayLike, image: ImageLike) -> None:
    """Save a sheet of the largest regions, each masked, in order of area."""
    write_png(path, draw.region_sheet(*unwrapped(image, labels)))


def write_histogram(path: PathLike, table: Mapping[str, Array]) -> None:
    """Save a chart of the equivalent diameters in one table, or in a joined one."""
    write_png(path, draw.size_histogram(table))


def write_boundaries(path: PathLike, boundaries: ArrayLike) -> None:
    """Save an (H, W) boundary map as 16-bit grey, in which 65535 stands for 1."""
    strength = np.asarray(boundaries, np.float32)
    if strength.ndim != 2 or not 0 <= strength.min() <= strength.max() <= 1:
        raise ValueError(
            "boundaries must have shape (H, W) and values in [0, 1], got shape "
            f"{strength.shape} and values from {strength.min()} to {strength.max()}"
        )
    write_png(path, (strength * 65535 + 0.5).astype(np.uint16))
