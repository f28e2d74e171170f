"""Screen colours for any image and for any label."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools, Floats
from springcut.core.blocks import InMemory
from springcut.core.image import Image, ImageLike, as_image
from springcut.core.sampling import sample_image
from springcut.core.threads import map_blocks

MASKED_GREY = 48
_GOLDEN_TURN = 0.381966  # Each hue lands far from all the earlier ones.
_TONES = ((0.85, 1.0), (0.95, 0.8), (0.6, 1.0))  # Saturation and brightness.
# An 8-bit image with only this share of values at this level or above is stretched.
_FEW_BRIGHT, _DIM = 0.01, 64
_TRUE_COLOUR = ("red", "green", "blue"), ("b4", "b3", "b2"), ("b04", "b03", "b02")
_SENTINEL_2_BANDS = 12, 13
_TYPICAL = 0.4  # The brightness on screen of a typical value that would be darker.
# Signal lies this many mean steps between neighbours above the darkest share.
_NOISE_STEPS, _DARKEST = 4, 0.1
_SAMPLE = 2**18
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


def to_rgb(image: ImageLike, *, keep_bytes: bool = False) -> Array:
    """Return an image as 8-bit RGB of shape (H, W, 3), dark grey where masked out.

    Eight-bit pictures are left as they are, even dim ones if `keep_bytes`. Other values
    are stretched so that bright outliers do not leave the rest dark. Of many bands,
    those named red, green and blue are shown, or else three likely ones.
    """
    image = as_image(image)
    names, n_bands = image.metadata.get("band_names", ()), image.bands.shape[-1]
    shown = image.bands[..., shown_bands(names, n_bands)]
    rgb = np.empty((*image.valid.shape, 3), np.uint8)
    if shown.dtype == np.uint8 and (keep_bytes or not _is_dim(shown)):
        rgb[:] = shown
    elif image.valid.any():
        # A camera's three bands share a stretch, which keeps hues.
        is_photograph = n_bands == 3 and not names
        bands = [shown] if is_photograph else np.split(shown, shown.shape[-1], axis=-1)
        stretched = [_stretched(Image(each, image.valid)) for each in bands]
        rgb[:] = np.concatenate(stretched, axis=-1)
    if not image.valid.all():
        rgb[~image.valid] = MASKED_GREY
    return rgb


def shown_bands(names: Sequence[str], n_bands: int) -> list[int] | slice:
    """Return the index of the bands that `to_rgb` shows."""
    names = [name.lower() for name in names]
    for wanted in _TRUE_COLOUR:
        if set(wanted) <= set(names):
            return [names.index(name) for name in wanted]
    if n_bands == 2:  # Magenta and green, as in microscopy.
        return [0, 1, 0]
    if n_bands in _SENTINEL_2_BANDS:
        return [3, 2, 1]
    if n_bands > max(_SENTINEL_2_BANDS):  # A spectrum's first bands are mostly noise.
        return [3 * n_bands // 4, n_bands // 2, n_bands // 4]
    return slice(3)


def _is_dim(pixels: Array) -> bool:
    bright = pixels >= _DIM
    return bool(np.count_nonzero(bright) <= _FEW_BRIGHT * bright.size)


def _stretched(image: Image) -> Array:
    """Return bytes in the intensity range, with the typical value lifted if dark."""
    intensity = sample_image(InMemory(image)).intensity
    # Hidden pixels need no filling, since they are painted over.
    values = intensity.apply(image.bands, np.ones_like(image.valid))
    typical = _typical_value(values, image.valid)
    lift = max(_TYPICAL * (1 - typical) / (typical * (1 - _TYPICAL)), 1)
    shown = np.empty(values.shape, np.uint8)

    def scale(start: int, stop: int) -> None:
        rows = np.nan_to_num(values[start:stop])
        # Reinhard's curve, which bends any range of highlights below white.
        shown[start:stop] = 255 * lift * rows / (1 + (lift - 1) * rows) + 0.5

    map_blocks(scale, len(values), max(1, 2**17 // values[0].size))
    return shown


def _typical_value(values: Floats, valid: Bools) -> float:
    """Return the median of what stands out from the noise of the darkest parts."""
    where = np.arange(1, valid.size, 1 + 2 * (valid.size // _SAMPLE))
    where = where[valid.ravel()[where] & valid.ravel()[where - 1]]
    if not len(where):
        return _TYPICAL
    pairs = values.reshape(valid.size, -1)[[where, where - 1]].mean(axis=2)
    level, step = pairs.mean(axis=0), abs(pairs[0] - pairs[1])
    dark = np.quantile(level, _DARKEST)
    signal = level[level > dark + _NOISE_STEPS * step[level <= dark].mean()]
    return float(np.median(signal)) if len(signal) else _TYPICAL
