"""An image as the user gave it, and the checks that every input passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools

MAX_PIXELS = 64_000_000
MAX_VOXELS = 140_000_000  # Just over 512³.
MAX_BANDS = 512
MAX_SAMPLES = 1_000_000_000
_MOST_UNASKED_BANDS = 32  # A longer last axis could as well be a volume's width.


class TooLargeError(ValueError):
    """The image is past the limits for working in memory."""


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels with their mask and metadata.

    Attributes
    ----------
    pixels : ndarray of shape (H, W) or (H, W, bands)
        The values as stored, upright. A volume has a depth D before these axes.
    valid : ndarray of bool, shape (H, W) or (D, H, W)
        False where a pixel is transparent, NaN, no-data or masked out.
    metadata : mapping
        What the file said of pixel size, placement and band names.
    """

    pixels: Array
    valid: Bools
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def bands(self) -> Array:
        """The pixels with a last axis of bands, even when grey."""
        is_grey = self.pixels.ndim == self.valid.ndim
        return self.pixels[..., None] if is_grey else self.pixels


ImageLike: TypeAlias = Image | ArrayLike


def check_size(*shape: int) -> None:
    """Refuse sides, then a count of bands, that are empty or too much for memory."""
    *sides, n_bands = shape
    unit, most = ("voxels", MAX_VOXELS) if len(sides) == 3 else ("pixels", MAX_PIXELS)
    size = f"{'×'.join(map(str, sides))} {unit} with {n_bands} band(s)"
    if min(shape) < 1:
        raise ValueError(f"image is empty: {size}")
    if n_bands > MAX_BANDS:
        raise ValueError(f"image has {n_bands} bands; the limit is {MAX_BANDS}")
    if prod(sides) > most or prod(shape) > MAX_SAMPLES:
        raise TooLargeError(
            f"image is too large to hold in memory: {size}; the limits are "
            f"{most:,} {unit} and {MAX_SAMPLES:,} values"
        )


def as_image(
    image: ImageLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
) -> Image:
    """Check any accepted input, and gather all that hides its pixels in one mask."""
    metadata = spacing_metadata(spacing)
    if isinstance(image, Image):
        n_axes = np.ndim(image.valid)
        if spacing is not None and len(spacing) != n_axes:
            raise ValueError(f"spacing must have {n_axes} entries for this image")
        pixels = _channels_last(image.pixels, -1, max(2, min(n_axes, 3)))
        valid = as_mask(np.asarray(image.valid), pixels.shape[:n_axes]).copy()
        metadata = with_spacing(image.metadata, spacing)
    else:
        n_axes = 2 if spacing is None else len(spacing)
        if is_dask(image):
            image = _computed(image, channel_axis, n_axes)
        pixels = _channels_last(np.asanyarray(image), channel_axis, n_axes)
        valid = np.ones(pixels.shape[:n_axes], bool)
    band_axis = tuple(range(n_axes, pixels.ndim))
    if np.ma.is_masked(pixels):
        valid &= ~np.ma.getmaskarray(pixels).any(axis=band_axis)
    pixels = np.asarray(pixels)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        valid &= np.isfinite(pixels).all(axis=band_axis)
    if mask is not None:
        valid &= as_mask(np.asarray(mask), valid.shape)
    return Image(pixels, valid, metadata)


def spacing_metadata(spacing: Sequence[float] | None) -> dict[str, Any]:
    """Check the sides of a pixel or voxel, and return them as metadata."""
    if spacing is None:
        return {}
    sides = np.asarray(spacing)
    is_numbers = sides.shape in ((2,), (3,)) and sides.dtype.kind in "uif"
    if not (is_numbers and np.all((sides > 0) & np.isfinite(sides))):
        raise ValueError(
            f"spacing must be (dy, dx) or (dz, dy, dx), all above 0, got {spacing!r}"
        )
    return {"pixel_size": sides.astype(float).tolist()}


def with_spacing(
    metadata: Mapping[str, Any], spacing: Sequence[float] | None
) -> dict[str, Any]:
    """Return metadata with a stated spacing, whose unit is not known, for its own."""
    kept = {k: v for k, v in metadata.items() if spacing is None or k != "unit"}
    return kept | spacing_metadata(spacing)


def is_dask(image: object) -> bool:
    """Whether this is a Dask array, without importing Dask."""
    return type(image).__module__.startswith("dask.array.")


def _computed(lazy: Any, channel_axis: int | None, n_axes: int) -> Array:
    """Return a Dask array's values, unless its shape alone is past the limits."""
    try:
        _channels_last(lazy, channel_axis, n_axes)
    except TooLargeError as error:
        raise TooLargeError(
            f"{error}. Past them, only `segment` takes a Dask array, and not with "
            "the papers' methods"
        ) from None
    return lazy.compute()


def _channels_last(pixels: Array, channel_axis: int | None, n_axes: int) -> Array:
    pixels = orient_bands(pixels, channel_axis, n_axes)
    check_size(*(*pixels.shape, 1)[: n_axes + 1])
    return pixels


def orient_bands(pixels: Array, channel_axis: int | None, n_axes: int = 2) -> Array:
    """Check the type and axes of a NumPy or Dask array, and put its bands last.

    `n_axes` is 2 for an image and 3 for a volume.
    """
    if np.isnan(pixels.shape).any():
        raise ValueError("image has an unknown shape: call its compute_chunk_sizes()")
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"image must hold real numbers, got {pixels.dtype}")
    if pixels.ndim not in (n_axes, n_axes + 1):
        sides = "H, W" if n_axes == 2 else "D, H, W"
        hint = "; for a volume, pass spacing=(dz, dy, dx)" * (pixels.ndim == 4)
        raise ValueError(
            f"image must have shape ({sides}) or ({sides}, bands), "
            f"got {pixels.shape}{hint}"
        )
    if pixels.ndim == n_axes:
        return pixels
    if channel_axis is not None:
        axis = normalize_axis_index(channel_axis, pixels.ndim, "channel_axis")
        return np.moveaxis(pixels, axis, -1)
    or_volume = ", or spacing=(dz, dy, dx) for a volume" * (n_axes == 2)
    if _looks_bands_first(*pixels.shape):
        raise ValueError(
            f"image of shape {pixels.shape} seems to have its bands first: pass "
            f"channel_axis=0, or channel_axis=-1 if they really are last{or_volume}"
        )
    if pixels.shape[-1] > _MOST_UNASKED_BANDS:
        raise ValueError(
            f"the axes of an image of shape {pixels.shape} are ambiguous: pass "
            "channel_axis=-1 if its bands are last, channel_axis=0 if they are "
            f"first{or_volume}"
        )
    return pixels


def _looks_bands_first(first: int, *rest: int) -> bool:
    could_be_a_width = rest[-1] > (4 if first in (3, 4) else 16)
    return could_be_a_width and 2 * first <= min(rest[-2:])


def as_mask(mask: Array, shape: tuple[int, ...]) -> Bools:
    """Check a NumPy or Dask array as the mask of an image of this shape."""
    if mask.shape != shape or mask.dtype.kind not in "buif":
        raise ValueError(
            f"mask must have the image's shape {shape} and be boolean, "
            f"got {mask.dtype} of shape {mask.shape}"
        )
    return mask > 0 if mask.dtype.kind == "f" else mask.astype(bool, copy=False)
