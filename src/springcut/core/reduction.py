"""Bringing an image to its working size, one block at a time and without seams."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.blocks import Blocks, Job, block_side
from springcut.core.caching import cached_property
from springcut.core.grid import (
    Grid,
    Shape,
    Window,
    corner_of,
    padded,
    shape_of,
    shifted,
    whole,
    within,
)
from springcut.core.image import Image
from springcut.core.intensity import FENCE, IntensityRange, fill_gaps
from springcut.core.resampling import resample
from springcut.core.sampling import Sample, sample_image
from springcut.core.scene import Scene, any_valid, full_edges

GREATEST_DETAIL = 128  # Past this, a block's margins alone would fill memory.
MARGIN = 6  # Working pixels that Lanczos's filter and the measures of texture reach.
_LEAST_BLOCK = 8


@dataclass(frozen=True, eq=False)
class Reduction:
    """The map from stored pixels of `full_shape` to a scene of `shape`.

    Its windows are in working pixels, unless they are called full.
    """

    full_shape: Shape
    shape: Shape
    intensity: IntensityRange

    @property
    def cell(self) -> float:
        """The full pixels in a working pixel."""
        return prod(self.full_shape) / prod(self.shape)

    def full_edges(self, edges: Sequence[int] | Ints, axis: int) -> list[int]:
        """Return the first full pixel whose centre is past each working edge."""
        return full_edges(edges, self.shape[axis], self.full_shape[axis]).tolist()

    def under(self, window: Window) -> Window:
        """Return the full window that a window covers."""
        return tuple(
            slice(*self.full_edges((part.start, part.stop), axis))
            for axis, part in enumerate(window)
        )

    def needs(self, window: Window) -> Window:
        """Return the full window to read for a window."""
        return self.under(padded(window, MARGIN if self.cell > 1 else 0, self.shape))

    def reduce(self, window: Window, full: Scene) -> Scene:
        """Return a window at the working size, given the scene that it `needs`."""
        if self.cell == 1:
            return full
        read = self.needs(window)
        sides = list(zip(window, read, self.shape, self.full_shape, strict=True))
        box = [
            (part.start * many / few - at.start, part.stop * many / few - at.start)
            for part, at, few, many in sides
        ]
        starts = [full_edges(np.r_[part], few, many) for part, _, few, many in sides]
        values = resample(full.values, shape_of(window), box=box).clip(0, 1)
        valid = any_valid(full.valid[within(self.under(window), read)], starts)
        return Scene(values, valid, self.intensity)


@dataclass(frozen=True, eq=False)
class WorkingImage:
    """The box that holds an image's valid pixels, seen at a working size."""

    blocks: Blocks
    sample: Sample
    shape: Shape

    @classmethod
    def of(cls, blocks: Blocks, fence: float = FENCE) -> "WorkingImage":
        """Measure an image, and return it at full detail."""
        sample = sample_image(blocks, fence)
        return cls(blocks, sample, shape_of(sample.box))

    @property
    def reduction(self) -> Reduction:
        """The map from the box's stored pixels."""
        return Reduction(shape_of(self.sample.box), self.shape, self.sample.intensity)

    @property
    def spacing(self) -> Floats:
        """The sides of a working pixel, in the shortest side of a stored one."""
        stored = np.ones(len(self.shape))
        if len(self.shape) == 3:
            stored *= self.blocks.metadata.get("pixel_size", 1)
        return stored / stored.min() * shape_of(self.sample.box) / self.shape

    def reduced(self, factor: float) -> "WorkingImage":
        """Return this with pixels whose sides are at least `factor` stored ones.

        An axis of a volume that is coarser than that already stays as it is.
        """
        sides = self.shape * np.minimum(self.spacing / factor, 1)
        shape = tuple(max(1, round(side)) for side in sides.tolist())
        return self if shape == self.shape else replace(self, shape=shape)

    def grid(self, window: Window) -> Grid:
        """Split a window into parts that each need one block of stored pixels."""
        cell = self.reduction.cell
        side = int(block_side(self.blocks) / cell ** (1 / len(self.shape)))
        side -= 2 * MARGIN * (cell > 1)
        return Grid.over(window, max(side, _LEAST_BLOCK * 4 ** (len(self.shape) - 2)))

    def job(self, work: Callable[..., Any], window: Window) -> Job:
        """Return the job `work(reduction, window, the full scene that it needs)`."""
        read = shifted(self.reduction.needs(window), corner_of(self.sample.box))
        return Job(partial(_on_scene, work, self.reduction, window), [read])

    def gather(self, stage: str, work: Callable[..., Sequence[Array]]) -> list[Array]:
        """Run a `job` on every block, and assemble each array that it returns."""
        grid = self.grid(whole(self.shape))
        jobs = [self.job(work, window) for window in grid.windows]
        found = self.blocks.run(stage, jobs)
        return [grid.assemble(parts) for parts in zip(*found, strict=True)]

    @cached_property
    def scene(self) -> Scene:
        """The whole image, for a working size that fits in memory."""
        values, valid = self.gather("Reading", _values_and_mask)
        if prod(self.grid(whole(self.shape)).counts) > 1:
            fill_gaps(values, valid)  # Each block had only its own pixels to use.
        return Scene(values, valid, self.sample.intensity)

    def sample_windows(self, side: int, count: int) -> list[Window]:
        """Return up to `count` windows of one shape, spread over the valid pixels."""
        box, sides = self.sample.box, np.minimum(side, self.shape)
        places = (self.sample.places - corner_of(box)) * self.shape // shape_of(box)
        corners = np.minimum(places // side * side, self.shape - sides)
        corners = np.unique(corners, axis=0)
        runs = np.array_split(corners, min(count, len(corners)))
        chosen = map(np.random.default_rng(0).choice, runs)
        return [shifted(whole(sides.tolist()), corner.tolist()) for corner in chosen]

    def samples(self, side: int, count: int) -> list[Scene]:
        """Return the scenes in the `sample_windows`."""
        windows = self.sample_windows(side, count)
        jobs = [self.job(Reduction.reduce, window) for window in windows]
        return self.blocks.run("Sampling", jobs)


def _on_scene(
    work: Callable[..., Any], reduction: Reduction, window: Window, image: Image
) -> Any:
    return work(reduction, window, Scene.of(image, reduction.intensity))


def _values_and_mask(
    reduction: Reduction, window: Window, full: Scene
) -> tuple[Array, Array]:
    small = reduction.reduce(window, full)
    return small.values, small.valid
