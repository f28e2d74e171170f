"""Windows of an image, and grids of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import TypeAlias, TypeVar

import numpy as np

from springcut.core.arrays import Array

Window: TypeAlias = tuple[slice, slice]
Line = TypeVar("Line")


def whole(shape: Sequence[int]) -> Window:
    """Return the window that covers an image."""
    return slice(0, shape[0]), slice(0, shape[1])


def shape_of(window: Window) -> tuple[int, int]:
    """Return a window's height and width."""
    rows, cols = window
    return rows.stop - rows.start, cols.stop - cols.start


def padded(window: Window, margin: int, shape: Sequence[int]) -> Window:
    """Return a window with a margin, as far as the image reaches."""
    rows, cols = (
        slice(max(part.start - margin, 0), min(part.stop + margin, side))
        for part, side in zip(window, shape, strict=True)
    )
    return rows, cols


def within(window: Window, outer: Window) -> Window:
    """Return the index of their overlap in an array that holds `outer`."""
    rows, cols = (
        slice(max(part.start - to.start, 0), min(part.stop, to.stop) - to.start)
        for part, to in zip(window, outer, strict=True)
    )
    return rows, cols


def rims(values: Array) -> list[Array]:
    """Return copies of the top, bottom, left and right lines."""
    return [
        line.copy() for line in (values[0], values[-1], values[:, 0], values[:, -1])
    ]


@dataclass(frozen=True)
class Grid:
    """Windows side by side, given by their edges and numbered in reading order."""

    rows: tuple[int, ...]
    cols: tuple[int, ...]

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
        spans = product(pairwise(self.rows), pairwise(self.cols))
        return [(slice(*rows), slice(*cols)) for rows, cols in spans]

    def around(self, window: Window) -> tuple["Grid", Window]:
        """Return the part that overlaps a window, and its rows and columns here."""
        rows, cols = (
            slice(bisect_right(edges, part.start) - 1, bisect_left(edges, part.stop))
            for edges, part in zip((self.rows, self.cols), window, strict=True)
        )
        edges = (
            self.rows[rows.start : rows.stop + 1],
            self.cols[cols.start : cols.stop + 1],
        )
        return Grid(*edges), (rows, cols)

    def assemble(self, blocks: Sequence[Array]) -> Array:
        """Return one array from those of the windows."""
        n_cols = len(self.cols) - 1
        starts = range(0, len(blocks), n_cols)
        return np.vstack([np.hstack(blocks[n : n + n_cols]) for n in starts])

    def seams(self, lines: Sequence[Sequence[Line]]) -> Iterator[tuple[Line, Line]]:
        """Yield the pairs that face each other among the windows' `rims`, if any."""
        n_cols = len(self.cols) - 1
        for index, first in enumerate(lines):
            for other, side, exists in (
                (index + 1, 3, (index + 1) % n_cols > 0),
                (index + n_cols, 1, index + n_cols < len(lines)),
            ):
                if exists and first and (second := lines[other]):
                    yield first[side], second[side - 1]
