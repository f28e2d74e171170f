"""Labels of any size, held one compressed chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import imagecodecs
import numpy as np

from springcut.core.arrays import Ints
from springcut.core.grid import Grid, Shape, Window, corner_of, shape_of, whole, within
from springcut.core.jit import kernel
from springcut.core.threads import map_items
from springcut.regions.labels import relabelled

_BLANK_PIXELS = 2**22  # In each chunk of a blank margin.


@kernel
def _find_firsts(labels: Ints, firsts: Ints) -> None:
    for index in range(len(labels) - 1, -1, -1):
        firsts[np.uint32(labels[index])] = index


@dataclass(frozen=True, eq=False)
class Packed:
    """The labels of one chunk: small compressed numbers, and what each stands for."""

    data: bytes
    dtype: str
    names: Ints
    firsts: Ints  # Each number's first pixel, as a flat index; -1 if it has none

    @classmethod
    def of(cls, labels: Ints) -> "Packed":
        """Compress labels that are numbered from 0 without many gaps."""
        flat = np.require(labels, np.int32, ["C", "W"]).ravel()
        firsts = np.full(int(flat.max()) + 1, -1, np.int32)
        _find_firsts(flat, firsts)
        small = flat.astype(np.min_scalar_type(len(firsts) - 1))
        # The copy lets go of the encoder's buffer, which is as large as the labels.
        data = bytes(memoryview(imagecodecs.zstd_encode(small.tobytes(), level=1)))
        return cls(data, small.dtype.str, np.arange(len(firsts), dtype="i4"), firsts)

    @classmethod
    def blank(cls) -> "Packed":
        """Return zeros of any shape."""
        return cls(b"", "u1", np.zeros(1, np.int32), np.zeros(1, np.int32))

    def renamed(self, table: Ints) -> "Packed":
        """Return these with each label i replaced by `table[i]`."""
        return replace(self, names=table[self.names].astype(np.int32))

    def read(self, shape: Shape, index: Window) -> Ints:
        """Return part of the labels, given the shape of them all."""
        if not self.data:
            return np.broadcast_to(self.names[0], shape)[index]
        small = np.frombuffer(imagecodecs.zstd_decode(self.data), self.dtype)
        return relabelled(small.reshape(shape)[index], self.names)


@dataclass(frozen=True, eq=False)
class ChunkedLabels:
    """A label image or volume of any size, in a small fraction of a byte a pixel."""

    grid: Grid
    chunks: Sequence[Packed]

    @classmethod
    def numbered(cls, grid: Grid, chunks: Sequence[Packed]) -> "ChunkedLabels":
        """Number on through chunks that each count from 1; 0 stays."""
        count, renamed = 0, []
        for chunk in chunks:
            table = np.append(0, count + np.arange(1, chunk.names.max() + 1))
            renamed.append(chunk.renamed(table))
            count += len(table) - 1
        return cls(grid, renamed)

    @property
    def shape(self) -> Shape:
        """The image's sides."""
        return tuple(edges[-1] for edges in self.grid.edges)

    @property
    def highest(self) -> int:
        """The highest label."""
        return max(int(chunk.names.max()) for chunk in self.chunks)

    def areas(self) -> Ints:
        """Return the number of pixels with each label, from 0."""
        areas = np.zeros(self.highest + 1, np.int64)
        for window in self.grid.windows:
            counts = np.bincount(self.read(window).ravel())
            areas[: len(counts)] += counts
        return areas

    def renamed(self, table: Ints) -> "ChunkedLabels":
        """Return the image with each label i replaced by `table[i]`."""
        return ChunkedLabels(self.grid, [chunk.renamed(table) for chunk in self.chunks])

    def reading_order(self) -> Ints:
        """Return 0, then the other labels in the order in which they first appear."""
        first = np.full(self.highest + 1, np.iinfo(np.int64).max)
        for window, chunk in zip(self.grid.windows, self.chunks, strict=True):
            seen = chunk.firsts >= 0
            local = np.unravel_index(chunk.firsts[seen], shape_of(window))
            places = tuple(map(np.add, local, corner_of(window)))
            flat = np.ravel_multi_index(places, self.shape)
            np.minimum.at(first, chunk.names[seen], flat)
        first[0] = -1
        return np.argsort(first, kind="stable")

    def placed(self, box: Window, shape: Shape) -> "ChunkedLabels":
        """Return these as the labels in a box of a larger image, with 0 around it."""
        step = round(_BLANK_PIXELS ** (1 / len(shape)))
        edges = [
            {*range(0, at.start, step), *range(at.stop, side, step), side}
            | {at.start + edge for edge in inner}
            for inner, at, side in zip(self.grid.edges, box, shape, strict=True)
        ]
        grid = Grid(*map(sorted, edges))
        chunks = np.full(grid.counts, Packed.blank())
        chunks[grid.around(box)[1]].flat[:] = self.chunks
        return ChunkedLabels(grid, list(chunks.flat))

    def around(self, window: Window) -> "ChunkedLabels":
        """Return only the chunks that reading this window needs."""
        grid, index = self.grid.around(window)
        places = np.transpose(
            list(product(*(range(at.start, at.stop) for at in index)))
        )
        numbers = np.ravel_multi_index(tuple(places), self.grid.counts)
        return ChunkedLabels(grid, [self.chunks[number] for number in numbers])

    def read(self, window: Window | None = None) -> Ints:
        """Return the labels in a window of explicit bounds, or all of them."""
        window = window or whole(self.shape)
        near, labels = self.around(window), np.empty(shape_of(window), np.int32)

        def unpack(part: tuple[Window, Packed]) -> None:
            place, chunk = part
            index = within(window, place)
            labels[within(place, window)] = chunk.read(shape_of(place), index)

        map_items(unpack, zip(near.grid.windows, near.chunks, strict=True))
        return labels
