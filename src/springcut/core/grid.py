"""Windows of an image or a volume, and grids of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise, product, starmap
from math import prod
from typing import TypeAlias

import numpy as np

from springcut.core.arrays import Array

Window: TypeAlias = tuple[slice, ...]
Shape: TypeAlias = tuple[int, ...]


def whole(shape: Sequence[int]) -> Window:
    """Return the window that covers an image."""
    return tuple(slice(0, side) for side in shape)


def shape_of(window: Window) -> Shape:
    """Return a window's sides."""
    return tuple(part.stop - part.start for part in window)


def corner_of(window: Window) -> Shape:
    """Return the coordinates of a window's first pixel."""
    return tuple(part.start for part in window)


def shifted(window: Window, offset: Sequence[int]) -> Window:
    """Return a window moved by `offset`."""
    steps = zip(window, offset, strict=True)
    return tuple(slice(part.start + step, part.stop + step) for part, step in steps)


def padded(window: Window, margin: int, shape: Sequence[int]) -> Window:
    """Return a window with a margin, as far as the image reaches."""
    return tuple(
        slice(max(part.start - margin, 0), min(part.stop + margin, side))
        for part, side in zip(window, shape, strict=True)
    )


def within(window: Window, outer: Window) -> Window:
    """Return the index of their overlap in an array that holds `outer`."""
    return tuple(
        slice(max(part.start - to.start, 0), min(part.stop, to.stop) - to.start)
        for part, to in zip(window, outer, strict=True)
    )


def faces(values: Array) -> list[tuple[Array, Array]]:
    """Return flat copies of the first and the last layer along each axis."""
    layers = (np.moveaxis(values, axis, 0) for axis in range(values.ndim))
    return [(layer[0].flatten(), layer[-1].flatten()) for layer in layers]


class Grid:
    """Windows side by side, given by their edges along each axis, in C order."""

    def __init__(self, *edges: Sequence[int]) -> None:
        self.edges = tuple(map(tuple, edges))
        self.counts = tuple(len(each) - 1 for each in edges)

    @classmethod
    def over(cls, window: Window, most: int, multiple: int = 1) -> "Grid":
        """Split a window evenly, in steps of `multiple`, into sides up to `most`."""
        edges = []
        for part in window:
            length = part.stop - part.start
            count = -(-length // most)
            step = -(-length // (count * multiple)) * multiple
            edges.append((*range(part.start, part.stop, step), part.stop))
        return cls(*edges)

    @classmethod
    def in_steps(cls, shape: Sequence[int], steps: Sequence[int]) -> "Grid":
        """Split an image into windows of one shape, but for the last each way."""
        sides = zip(shape, steps, strict=True)
        return cls(*((*range(0, side, step), side) for side, step in sides))

    @property
    def windows(self) -> list[Window]:
        """Every window."""
        spans = product(*map(pairwise, self.edges))
        return [tuple(starmap(slice, ends)) for ends in spans]

    def around(self, window: Window) -> tuple["Grid", Window]:
        """Return the part that overlaps a window, and its index among the windows."""
        index = tuple(
            slice(bisect_right(edges, part.start) - 1, bisect_left(edges, part.stop))
            for edges, part in zip(self.edges, window, strict=True)
        )
        parts = zip(self.edges, index, strict=True)
        return Grid(*(edges[at.start : at.stop + 1] for edges, at in parts)), index

    def assemble(self, blocks: Sequence[Array]) -> Array:
        """Return one array from those of the windows."""
        for axis, count in reversed(list(enumerate(self.counts))):
            if count > 1:
                runs = range(0, len(blocks), count)
                blocks = [np.concatenate(blocks[n : n + count], axis) for n in runs]
        return blocks[0]

    def seams(self) -> Iterator[tuple[int, int, int]]:
        """Yield the numbers of each window and the next along an axis, and the axis."""
        for number, place in enumerate(np.ndindex(self.counts)):
            for axis, count in enumerate(self.counts):
                if place[axis] + 1 < count:
                    yield number, number + prod(self.counts[axis + 1 :]), axis
