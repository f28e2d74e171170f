"""An image as the user gave it, and the checks that every input passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools

MAX_PIXELS = 64_000_000
MAX_BANDS = 512
MAX_SAMPLES = 1_000_000_000


class TooLargeError(ValueError):
    """The image is past the limits for working in memory."""


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels with their mask and metadata.

    Attributes
    ----------
    pixels : ndarray of shape (H, W) or (H, W, bands)
        The values as stored, upright.
    valid : ndarray of bool, shape (H, W)
        False where a pixel is transparent, NaN, no-data or masked out.
    metadata : mapping
        What the file said of pixel size, placement and band names.
    """

    pixels: Array
    valid: Bools
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def bands(self) -> Array:
        """The pixels with shape (H, W, bands), even when grey."""
        return np.atleast_3d(self.pixels)


ImageLike: TypeAlias = Image | ArrayLike


def check_size(height: int, width: int, n_bands: int) -> None:
    """Refuse a shape that is empty or past the limits for working in memory."""
    size = f"{height}×{width} pixels with {n_bands} band(s)"
    if min(height, width, n_bands) < 1:
        raise ValueError(f"image is empty: {size}")
    if n_bands > MAX_BANDS:
        raise ValueError(f"image has {n_bands} bands; the limit is {MAX_BANDS}")
    if height * width > MAX_PIXELS or height * width * n_bands > MAX_SAMPLES:
        raise TooLargeError(
            f"image is too large to hold in memory: {size}; the limits are "
            f"{MAX_PIXELS:,} pixels and {MAX_SAMPLES:,} values"
        )


def as_image(
    image: ImageLike, *, mask: ArrayLike | None = None, channel_axis: int | None = None
) -> Image:
    """Check any accepted input, and gather all that hides its pixels in one mask."""
    if isinstance(image, Image):
        pixels, metadata = _channels_last(image.pixels, -1), image.metadata
        valid = as_mask(np.asarray(image.valid), pixels.shape[:2]).copy()
    else:
        if is_dask(image):
            image = _computed(image, channel_axis)
        pixels, metadata = _channels_last(np.asanyarray(image), channel_axis), {}
        valid = np.ones(pixels.shape[:2], bool)
    if np.ma.is_masked(pixels):
        valid &= ~np.atleast_3d(np.ma.getmaskarray(pixels)).any(axis=2)
    pixels = np.asarray(pixels)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        valid &= np.isfinite(np.atleast_3d(pixels)).all(axis=2)
    if mask is not None:
        valid &= as_mask(np.asarray(mask), valid.shape)
    return Image(pixels, valid, metadata)


def is_dask(image: object) -> bool:
    """Whether this is a Dask array, without importing Dask."""
    return type(image).__module__.startswith("dask.array.")


def _computed(lazy: Any, channel_axis: int | None) -> Array:
    """Return a Dask array's values, unless its shape alone is past the limits."""
    try:
        _channels_last(lazy, channel_axis)
    except TooLargeError as error:
        raise TooLargeError(
            f"{error}. Past them, only `segment` takes a Dask array, with the method "
            "'auto' and without classes or markers"
        ) from None
    return lazy.compute()


def _channels_last(pixels: Array, channel_axis: int | None) -> Array:
    pixels = orient_bands(pixels, channel_axis)
    check_size(*(*pixels.shape, 1)[:3])
    return pixels


def orient_bands(pixels: Array, channel_axis: int | None) -> Array:
    """Check the type and axes of a NumPy or Dask array, and put its bands last."""
    if np.isnan(pixels.shape).any():
        raise ValueError("image has an unknown shape: call its compute_chunk_sizes()")
    if pixels.dtype.kind not in "buif":
        hint = "; use read_image for a file" if pixels.ndim == 0 else ""
        raise ValueError(f"image must hold real numbers, got {pixels.dtype}{hint}")
    if pixels.ndim not in (2, 3):
        raise ValueError(
            f"image must have shape (H, W) or (H, W, bands), got {pixels.shape}"
        )
    if pixels.ndim == 3 and channel_axis is not None:
        axis = normalize_axis_index(channel_axis, 3, "channel_axis")
        pixels = np.moveaxis(pixels, axis, -1)
    elif pixels.ndim == 3 and _looks_bands_first(*pixels.shape):
        raise ValueError(
            f"image of shape {pixels.shape} seems to have its bands first: pass "
            "channel_axis=0, or channel_axis=-1 if they really are last"
        )
    return pixels


def _looks_bands_first(first: int, middle: int, last: int) -> bool:
    could_be_a_width = last > (4 if first in (3, 4) else 16)
    return could_be_a_width and 2 * first <= min(middle, last)


def as_mask(mask: Array, shape: tuple[int, ...]) -> Bools:
    """Check a NumPy or Dask array as the mask of an image of this shape."""
    if mask.shape != shape or mask.dtype.kind not in "buif":
        raise ValueError(
            f"mask must have the image's shape {shape} and be boolean, "
            f"got {mask.dtype} of shape {mask.shape}"
        )
    return mask > 0 if mask.dtype.kind == "f" else mask.astype(bool, copy=False)
