"""What all image formats share: the decoded form, and choosing planes and bands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from springcut.core.arrays import Array, Bools
from springcut.core.image import MAX_BANDS, Image, TooLargeError, check_size
from springcut.io.paths import ContentError

# EXIF and TIFF orientations: whether to transpose, then the row and column steps.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True, eq=False)
class Raster:
    """One decoded plane, upright, before it is taken as an image, labels or strokes.

    Attributes
    ----------
    bands : ndarray of shape (H, W, bands)
        Without alpha. Palette indices have been replaced by their colours.
    valid : ndarray of bool, shape (H, W)
    metadata : dict
    indices : ndarray of shape (H, W), optional
        The stored values of a palette image.
    alpha : ndarray of shape (H, W), optional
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
        """Return it in C order and native byte order, with grey as (H, W)."""
        pixels = self.bands[..., 0] if self.bands.shape[2] == 1 else self.bands
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
        return Image(pixels, np.ascontiguousarray(self.valid), self.metadata)


def upright(stored: Array, orientation: int) -> Array:
    """Turn an array, rows first, as an EXIF or TIFF orientation tag asks."""
    transposed, row_step, col_step = _TURNS.get(orientation, (False, 1, 1))
    return (stored.swapaxes(0, 1) if transposed else stored)[::row_step, ::col_step]


def choose_plane(
    n_planes: int, plane: int | None, *, may_be_bands: bool = False
) -> int:
    """Return the index of the plane numbered from 1; a stack has no default."""
    if plane is None and n_planes > 1:
        advice = f", or --bands 1-{n_planes} if they are the bands of one image"
        raise ContentError(
            f"the file is a stack of {n_planes} planes, and one 2-D image is needed: "
            f"pick a plane with --plane N (plane=N in Python), from 1 to {n_planes}"
            + advice
            * may_be_bands
        )
    return 0 if plane is None else _index("plane", plane, n_planes)


def choose_bands(n_bands: int, bands: Sequence[int] | None) -> list[int] | slice:
    """Return an index for the bands numbered from 1; None takes them all."""
    if bands is None:
        return slice(None)
    if len(bands) == 0:
        raise ContentError("bands is empty: name at least one")
    return [_index("band", band, n_bands) for band in bands]


def check_header(
    height: int, width: int, n_bands: int, bands: Sequence[int] | None
) -> None:
    """Refuse a declared shape past the limits, before anything is allocated."""
    try:
        check_size(height, width, n_bands if bands is None else min(n_bands, MAX_BANDS))
    except TooLargeError:
        raise
    except ValueError as error:
        advice = "; pick some with --bands" * (n_bands > MAX_BANDS)
        raise ContentError(f"{error}{advice}") from None


def check_same_size(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    """Refuse a mask or markers that were made for another image."""
    if found != tuple(shape):
        raise ContentError(
            "it has {}×{} pixels, and the image has {}×{}".format(*found, *shape)
        )


def copy_bands(stored: Array, bands: Sequence[int] | None) -> Raster:
    """Load the chosen bands of a mapped (H, W, bands) array."""
    values = np.array(stored[..., choose_bands(stored.shape[2], bands)])
    return Raster(values, finite(values))


def has_bands_last(shape: Sequence[int]) -> bool:
    """Whether an array with three unnamed axes is plainly (H, W, bands)."""
    return shape[2] <= 4 or 2 * shape[2] <= min(shape[:2])


def finite(bands: Array) -> Bools:
    """Mark the pixels of an (H, W, bands) array that hold no NaN or infinity."""
    if bands.dtype.kind not in "buif":
        raise ContentError(f"pixels must be real numbers, got {bands.dtype}")
    if bands.dtype.kind == "f" and not np.isfinite(bands).all():
        return np.asarray(np.isfinite(bands).all(axis=2))
    return np.ones(bands.shape[:2], bool)


def _index(name: str, number: int, count: int) -> int:
    if number not in range(1, count + 1):
        raise ContentError(
            f"there is no {name} {number}: the file has {count}, numbered from 1"
        )
    return int(number) - 1
