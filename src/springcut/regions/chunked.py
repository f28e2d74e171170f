"""Label images that are held one compressed window at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np

from springcut.core.arrays import Ints
from springcut.core.grid import Grid, Window, shape_of, whole, within


@dataclass(frozen=True, eq=False)
class Packed:
    """The labels of one window: small compressed numbers, and what each stands for."""

    data: bytes
    dtype: str
    names: Ints

    @classmethod
    def of(cls, labels: Ints) -> "Packed":
        """Compress labels that are numbered from 0 without many gaps."""
        most = int(labels.max())
        small = np.ascontiguousarray(labels, np.min_scalar_type(most))
        data = imagecodecs.zstd_encode(small.tobytes(), level=1)
        # The copy lets go of the encoder's buffer, which is as large as the labels.
        return cls(bytes(memoryview(data)), small.dtype.str, np.arange(most + 1))

    def renamed(self, table: Ints) -> "Packed":
        """Return these with each label i replaced by `table[i]`."""
        return replace(self, names=table[self.names].astype(np.int32))

    def read(self, shape: tuple[int, int], index: Window) -> Ints:
        """Return part of the labels, given the shape of them all."""
        small = np.frombuffer(imagecodecs.zstd_decode(self.data), self.dtype)
        return self.names[small.reshape(shape)[index]]


@dataclass(frozen=True, eq=False)
class ChunkedLabels:
    """A label image of any size, in a few hundredths of a byte for each pixel."""

    grid: Grid
    patches: Sequence[Packed]

    @classmethod
    def numbered(cls, grid: Grid, patches: Sequence[Packed]) -> "ChunkedLabels":
        """Number on through patches that each count from 1; 0 stays."""
        count, renamed = 0, []
        for patch in patches:
            table = np.append(0, count + np.arange(1, patch.names.max() + 1))
            renamed.append(patch.renamed(table))
            count += len(table) - 1
        return cls(grid, renamed)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.grid.rows[-1], self.grid.cols[-1]

    @property
    def highest(self) -> int:
        """The highest label."""
        return max(int(patch.names.max()) for patch in self.patches)

    def renamed(self, table: Ints) -> "ChunkedLabels":
        """Return the image with each label i replaced by `table[i]`."""
        return ChunkedLabels(
            self.grid, [patch.renamed(table) for patch in self.patches]
        )

    def around(self, window: Window) -> "ChunkedLabels":
        """Return only the patches that reading this window needs."""
        grid, (rows, cols) = self.grid.around(window)
        numbers = np.add.outer(np.r_[rows] * (len(self.grid.cols) - 1), np.r_[cols])
        return ChunkedLabels(grid, [self.patches[number] for number in numbers.flat])

    def read(self, window: Window | None = None) -> Ints:
        """Return the labels in a window of explicit bounds, or all of them."""
        window = window or whole(self.shape)
        near, labels = self.around(window), np.empty(shape_of(window), np.int32)
        for place, patch in zip(near.grid.windows, near.patches, strict=True):
            part = patch.read(shape_of(place), within(window, place))
            labels[within(place, window)] = part
        return labels
