"""Bringing an image to its working size, one block at a time and without seams."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.grid import Grid, Window, padded, shape_of, whole, within
from springcut.core.image import Image
from springcut.core.intensity import IntensityRange
from springcut.core.scene import Scene, resize
from springcut.large.sources import Source
from springcut.large.tasks import Progress, run, task
from springcut.learned.fine_texture import fine_amplitudes, lost_octaves

GREATEST_DETAIL = 128  # Past this, a block's margins alone would fill memory.
_MARGIN = 6  # Working pixels that Lanczos's filter and the fine amplitudes reach.
_LEAST_BLOCK = 8


@dataclass(frozen=True, eq=False)
class Reduction:
    """The map from stored pixels of `full_shape` to a scene of `shape`.

    Its windows are in working pixels, unless they are called full.
    """

    full_shape: tuple[int, int]
    shape: tuple[int, int]
    intensity: IntensityRange

    @classmethod
    def by(
        cls, factor: float, source: Source, intensity: IntensityRange
    ) -> "Reduction":
        """Reduce as `Scene.reduced` would."""
        height, width = (max(1, round(n / max(factor, 1))) for n in source.shape)
        return cls(source.shape, (height, width), intensity)

    @property
    def cell(self) -> float:
        """The area of a working pixel."""
        return prod(self.full_shape) / prod(self.shape)

    def blocks(self, window: Window, full_side: int) -> Grid:
        """Split a window into blocks that each need about `full_side`² pixels."""
        side = int(full_side / self.cell**0.5) - 2 * _MARGIN
        return Grid.over(window, max(side, _LEAST_BLOCK))

    def full_edges(self, edges: Sequence[int] | Ints, axis: int) -> tuple[int, ...]:
        """Return the first full pixel whose centre is past each working edge."""
        few, many = self.shape[axis], self.full_shape[axis]
        return tuple((2 * int(edge) * many + few - 1) // (2 * few) for edge in edges)

    def under(self, window: Window) -> Window:
        """Return the full window that a window covers."""
        rows, cols = (
            slice(*self.full_edges((part.start, part.stop), axis))
            for axis, part in enumerate(window)
        )
        return rows, cols

    def needs(self, window: Window) -> Window:
        """Return the full window to read for a window."""
        margin = _MARGIN if self.cell > 1 else 0
        return self.under(padded(window, margin, self.shape))

    def expose(self, image: Image) -> Scene:
        """Return a block as a scene, in the whole image's range."""
        values = self.intensity.apply(image.bands, image.valid)
        return Scene(values, image.valid, self.intensity)

    def reduce(self, window: Window, full: Scene) -> Scene:
        """Return a window at the working size, given the scene that it `needs`."""
        if self.cell == 1:
            return full
        read = self.needs(window)
        valid, box = full.valid[within(self.under(window), read)], []
        for axis, part in enumerate(window):
            few, many = self.shape[axis], self.full_shape[axis]
            box.append(
                np.array([part.start, part.stop]) * many / few - read[axis].start
            )
            starts = np.array(self.full_edges(np.r_[part], axis))
            valid = np.logical_or.reduceat(valid, starts - starts[0], axis)
        (top, bottom), (left, right) = box
        planes = [
            resize(plane, shape_of(window), box=(left, top, right, bottom))
            for plane in np.moveaxis(full.values, 2, 0)
        ]
        return Scene(np.stack(planes, axis=2).clip(0, 1), valid, self.intensity)

    def amplitudes(self, window: Window, full: Scene) -> Floats:
        """Return a window's `fine_amplitudes`, given the scene that it `needs`."""
        outer = padded(window, _MARGIN, self.shape)
        n_octaves = lost_octaves(self.full_shape, self.shape)
        return fine_amplitudes(full, shape_of(outer), n_octaves)[within(window, outer)]

    def gather(self, source: Source, full_side: int, progress: Progress) -> Scene:
        """Return the whole image at a working size that fits in memory."""
        grid = self.blocks(whole(self.shape), full_side)
        tasks = [
            task(_reduce_block, self, block)(source.read(self.needs(block)))
            for block in grid.windows
        ]
        values, valid = zip(*run("Reducing", tasks, progress), strict=True)
        return Scene(grid.assemble(values), grid.assemble(valid), self.intensity)


def _reduce_block(
    reduction: Reduction, block: Window, image: Image
) -> tuple[Array, Array]:
    small = reduction.reduce(block, reduction.expose(image))
    return small.values, small.valid
