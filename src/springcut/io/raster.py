"""What every format comes down to: an image in a file, and the pixels read from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from springcut.core.arrays import Array, Bools
from springcut.core.grid import Window, corner_of, shape_of, shifted, whole
from springcut.core.image import MAX_BANDS, Image, TooLargeError, check_size
from springcut.io.paths import ContentError, PathLike, naming


@dataclass(frozen=True, eq=False)
class Raster:
    """Decoded pixels, upright, before they are taken as an image, labels or strokes.

    Attributes
    ----------
    bands : ndarray of shape ([D,] H, W, bands)
        Without alpha. Palette indices have been replaced by their colours.
    valid : ndarray of bool, shape ([D,] H, W)
    metadata : dict
    indices : ndarray of shape ([D,] H, W), optional
        The stored values of a palette image.
    alpha : ndarray of shape ([D,] H, W), optional
    lossy : bool
        Whether compression may have changed the values.
    """

    bands: Array
    valid: Bools
    metadata: dict[str, Any] = field(default_factory=dict)
    indices: Array | None = None
    alpha: Array | None = None
    lossy: bool = False

    def as_image(self) -> Image:
        """Return it in C order and native byte order, with no band axis if grey."""
        pixels = self.bands[..., 0] if self.bands.shape[-1] == 1 else self.bands
        pixels = np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W", "E"])
        return Image(pixels, np.require(self.valid, bool, ["C", "W"]), self.metadata)

    def mapped(self, change: Callable[[Array], Array]) -> "Raster":
        """Return it with one change made to each of its arrays."""
        names = "bands", "valid", "indices", "alpha"
        arrays: dict[str, Any] = {
            name: change(values)
            for name in names
            if (values := getattr(self, name)) is not None
        }
        return replace(self, **arrays)


@dataclass(frozen=True, eq=False)
class RasterFile:
    """An image or volume on disk, which any process can read whole or by the window.

    Attributes
    ----------
    path : str or path
    shape : tuple of int
        The sides ([D,] H, W), upright.
    chunk : tuple of int
        The sides of the pieces that are decoded together.
    n_bands : int
    metadata : dict
    decode : callable
        Takes a slice for each side, and returns their `Raster`.
    """

    path: PathLike
    shape: tuple[int, ...]
    chunk: tuple[int, ...]
    n_bands: int
    metadata: dict[str, Any]
    decode: Callable[[Window], Raster]

    def read(self, window: Window | None = None) -> Raster:
        """Decode a window, or all the pixels if they fit in memory."""
        if window is None:
            with naming(self.path):
                check_header(self.shape, self.n_bands)
        return replace(self.decode(window or whole(self.shape)), metadata=self.metadata)

    def image(self) -> Image:
        """Return all of it as an `Image`."""
        return self.read().as_image()

    def within(self, window: Window) -> "RasterFile":
        """Return a window of it as an image of its own, with the same metadata."""
        decode = partial(_decode_from, self.decode, corner_of(window))
        return replace(self, shape=shape_of(window), decode=decode)


def _decode_from(
    decode: Callable[[Window], Raster], corner: Sequence[int], window: Window
) -> Raster:
    return decode(shifted(window, corner))


def check_header(shape: Sequence[int], n_bands: int) -> None:
    """Refuse a declared shape past the limits, before anything is allocated."""
    try:
        check_size(*shape, n_bands)
    except TooLargeError:
        raise
    except ValueError as error:
        advice = "; pick some with --bands" * (n_bands > MAX_BANDS)
        raise ContentError(f"{error}{advice}") from None


def check_same_size(found: Sequence[int], shape: Sequence[int]) -> None:
    """Refuse a file that was made for another image."""
    if tuple(found) != tuple(shape):
        ours, theirs = ("×".join(map(str, each)) for each in (found, shape))
        raise ContentError(f"it has {ours} pixels, and the image has {theirs}")


def finite(bands: Array) -> Bools:
    """Mark the pixels, with their bands last, that hold no NaN or infinity."""
    if bands.dtype.kind not in "buif":
        raise ContentError(f"pixels must be real numbers, got {bands.dtype}")
    if bands.dtype.kind == "f" and not np.isfinite(bands).all():
        return np.asarray(np.isfinite(bands).all(axis=-1))
    return np.ones(bands.shape[:-1], bool)


def has_data(missing: Bools, nodata: float | None, dtype: np.dtype) -> Bools:
    """Mark the pixels to use, given which of their bands, last, hold no-data."""
    # Zero, like any 8-bit value, is also a true reading in one band of a pixel.
    could_be_real = nodata == 0 or dtype.itemsize == 1
    return ~(missing.all(axis=-1) if could_be_real else missing.any(axis=-1))  # type: ignore[return-value]


def from_one(name: str, number: int, count: int) -> int:
    """Return the index of a band, plane or the like, which users count from 1."""
    if number not in range(1, count + 1):
        raise ContentError(
            f"there is no {name} {number}: the file has {count}, numbered from 1"
        )
    return int(number) - 1
