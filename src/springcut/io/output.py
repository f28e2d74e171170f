"""A raster on its way to a file, which writers take a block at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from springcut.core.arrays import Array
from springcut.core.blocks import Progress, quietly
from springcut.core.grid import Grid, Shape, Window
from springcut.draw.colours import label_colours


@dataclass(frozen=True)
class Output:
    """Labels, or named bands.

    Attributes
    ----------
    shape : tuple of int
    dtype : dtype
    read : callable
        Returns a window's values, with any bands last.
    metadata : dict
    band_names : sequence of str
        Empty for labels.
    class_names : mapping of int to str, optional
        Given only for a class map, though it may be empty.
    progress : callable
    """

    shape: Shape
    dtype: np.dtype
    read: Callable[[Window], Array]
    metadata: dict[str, Any]
    band_names: Sequence[str] = ()
    class_names: Mapping[int, str] | None = None
    progress: Progress = quietly

    @property
    def n_bands(self) -> int:
        """The values for each pixel."""
        return len(self.band_names) or 1

    @property
    def spacing(self) -> list[float] | None:
        """The pixel's size along each side, if the metadata has that."""
        size = list(self.metadata.get("pixel_size", ()))
        return size[-len(self.shape) :] if len(size) >= len(self.shape) else None

    @property
    def palette(self) -> Array | None:
        """The colour of every value that a class map can hold."""
        if self.class_names is None or self.dtype.itemsize > 2:
            return None
        return label_colours(np.arange(256**self.dtype.itemsize))

    def in_steps(self, steps: Sequence[int]) -> Iterator[tuple[Window, Array]]:
        """Yield each window with its values, bands first."""
        stage = "Writing bands" if self.band_names else "Writing labels"
        windows = Grid.in_steps(self.shape, steps).windows
        self.progress(stage, 0, len(windows))
        for done, window in enumerate(windows, 1):
            block = np.asarray(self.read(window)).astype(self.dtype, copy=False)
            self.progress(stage, done, len(windows))
            yield window, np.moveaxis(block, -1, 0) if self.band_names else block[None]
