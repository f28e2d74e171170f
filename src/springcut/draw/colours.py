"""Screen colours for any image and for any label."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array
from springcut.core.image import Image, ImageLike, as_image
from springcut.core.intensity import IntensityRange
from springcut.core.scene import sample_pixels
from springcut.core.threads import map_blocks

MASKED_GREY = 48
_GOLDEN_TURN = 0.381966  # Each hue lands far from all the earlier ones.
_TONES = ((0.85, 1.0), (0.95, 0.8), (0.6, 1.0))  # Saturation and brightness.
_DIM = 64  # An 8-bit image that stays below this is stretched like any other.
PALETTE = np.array(
    [
        [round(255 * part) for part in hsv_to_rgb(n * _GOLDEN_TURN % 1, *_TONES[n % 3])]
        for n in range(144)
    ],
    np.uint8,
)


def label_colours(labels: ArrayLike) -> Array:
    """Return an RGB colour for each label, the same in every picture; 0 is black.

    Examples
    --------
    >>> label_colours([[0, 1], [2, 2]]).shape
    (2, 2, 3)
    """
    labels = np.asarray(labels, np.int64)
    colours = PALETTE.take((labels - 1) % len(PALETTE), axis=0)
    colours[labels == 0] = 0
    return colours


def to_rgb(image: ImageLike) -> Array:
    """Return an image as 8-bit RGB of shape (H, W, 3), dark grey where masked out.

    Eight-bit pictures are left as they are, and other values are stretched. Of many
    bands, those named red, green and blue are shown, or else the first three.
    """
    image = as_image(image)
    names, n_bands = image.metadata.get("band_names", ()), image.bands.shape[2]
    shown = Image(image.bands[..., shown_bands(names, n_bands)], image.valid)
    rgb = np.empty((*image.valid.shape, 3), np.uint8)
    if shown.pixels.dtype == np.uint8 and shown.pixels.max() >= _DIM:
        rgb[:] = shown.pixels
    elif image.valid.any():
        _stretch(shown, rgb)
    if not image.valid.all():
        rgb[~image.valid] = MASKED_GREY
    return rgb


def shown_bands(names: Sequence[str], n_bands: int) -> list[int] | slice:
    """Return the index of the bands that `to_rgb` shows."""
    names = [name.lower() for name in names]
    if {"red", "green", "blue"} <= set(names):
        return [names.index(n) for n in ("red", "green", "blue")]
    if n_bands == 2:  # Magenta and green, as in microscopy.
        return [0, 1, 0]
    return slice(3)


def _stretch(image: Image, rgb: Array) -> None:
    intensity = IntensityRange.measure(sample_pixels(image))
    span = np.where(intensity.high > intensity.low, intensity.high - intensity.low, 1)

    def scale(start: int, stop: int) -> None:
        for band, low, width in zip(intensity.bands, intensity.low, span, strict=True):
            with np.errstate(all="ignore"):  # Anything may lie under the mask.
                values = (image.bands[start:stop, :, band] - low) * (255 / width)
                rgb[start:stop, :, band] = values.clip(0, 255) + 0.5
        if len(intensity.bands) == 1:
            rgb[start:stop, :, 1] = rgb[start:stop, :, 2] = rgb[start:stop, :, 0]

    map_blocks(scale, len(rgb), max(1, 2**17 // rgb.shape[1]))
