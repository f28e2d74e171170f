"""The tiles in which an image is classified: the same in memory and on Dask."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array
from springcut.core.blocks import Blocks
from springcut.core.grid import Grid, Shape, Window, padded

_STEP = 32  # Tiles start where the cells of the coarsest filters do.
_IMAGE = (1280, 96), (1280, 96)  # The longest side and the halo, along each axis.
_STACK = (10, 2), (512, 96), (512, 96)
_SOLID = (128, 16), (128, 16), (128, 16)
_STACK_RATIO = 2.8  # Planes this many pixels apart show no texture between them.


class Tile(NamedTuple):
    """The window that is classified, and the one that is read for it."""

    core: Window
    window: Window


@dataclass(frozen=True)
class Tiling:
    """An image's sides and spacing, and how its features are measured.

    Attributes
    ----------
    spacing : tuple of float
        Along each axis, in the spacing of the planes' pixels.
    is_solid : bool
        Whether filters reach across planes. If not, a volume has an image's features.
    """

    shape: Shape
    spacing: tuple[float, ...]
    is_solid: bool

    @classmethod
    def of(cls, blocks: Blocks) -> "Tiling":
        """Choose for an image. A volume without a known spacing has cubic voxels."""
        shape, sides = blocks.shape, blocks.metadata.get("pixel_size", ())
        if len(shape) == 2 or len(sides) != 3:
            sides = [1] * len(shape)
        spacing = tuple((np.array(sides) / np.median(sides)).tolist())
        is_solid = len(shape) == 3 and min(shape) > 2 and max(spacing) < _STACK_RATIO
        return cls(shape, spacing, is_solid)

    @property
    def axis(self) -> int:
        """The axis across a volume's planes: the one with the widest spacing."""
        return int(np.argmax(self.spacing))

    @property
    def grid(self) -> Grid:
        """The tiles' cores."""
        edges = [
            Grid.over((slice(0, side),), most, _STEP if most > _STEP else 1).edges[0]
            for side, (most, _) in zip(self.shape, self._sizes, strict=True)
        ]
        return Grid(*edges)

    @property
    def tiles(self) -> list[Tile]:
        """Every tile, in the grid's order."""
        return [Tile(core, self._with_halo(core)) for core in self.grid.windows]

    def upright(self, values: Array) -> Array:
        """Return an array over a window as a C-ordered volume, its planes first."""
        if len(self.shape) == 2:
            return np.ascontiguousarray(values[None])
        return np.ascontiguousarray(values.swapaxes(0, self.axis))

    def restored(self, values: Array) -> Array:
        """Undo `upright`."""
        return values[0] if len(self.shape) == 2 else values.swapaxes(0, self.axis)

    @property
    def _sizes(self) -> list[tuple[int, int]]:
        if len(self.shape) == 2:
            return list(_IMAGE)
        across, *within = _SOLID if self.is_solid else _STACK
        within.insert(self.axis, across)
        return within

    def _with_halo(self, core: Window) -> Window:
        halos = enumerate(halo for _, halo in self._sizes)
        return tuple(padded(core, halo, self.shape)[axis] for axis, halo in halos)
