"""The form in which every stage sees an image: values in [0, 1], gaps filled."""

from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike
from scipy import ndimage

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.image import Image, ImageLike, as_image
from springcut.core.threads import map_blocks, map_items

SAMPLE_PIXELS = 2**18
_BANDS_AT_ONCE = 8
_HOT_PIXELS = 8  # This many extreme values never set the range.
_TAIL = 0.002  # Nor does this share stretch it by more than _REACH of the rest.
_REACH = 0.75
_COLOUR_SPREAD = 50  # Three bands whose ranges differ more are not one colour.
# Rounding to 12 bits, just off the ties, gives a picture equal bits in any dtype.
_STEPS, _ROUNDING = 4095, 0.501


@dataclass(frozen=True, eq=False)
class Exposure:
    """Which bands carry information, and the stored values that become 0 and 1."""

    bands: Ints
    low: Floats
    high: Floats
    is_colour: bool

    @classmethod
    def measure(cls, samples: Array) -> "Exposure":
        """Choose the range for valid pixels of shape (N, bands).

        Red, green and blue share one range, which keeps hues. Other bands may be
        in any units, so each has its own. Constant bands and grey saved as colour
        collapse.
        """
        ranges = map_blocks(
            lambda start, stop: _robust_range(samples[:, start:stop]),
            samples.shape[1],
            _BANDS_AT_ONCE,
        )
        low, high = np.hstack(ranges)
        varies = low < high
        keeps_all = len(varies) == 3 or not varies.any()
        bands = np.flatnonzero(varies | keeps_all)
        if (samples[:, bands] == samples[:, bands[:1]]).all():
            bands = bands[:1]
        low, high = low[bands], high[bands]
        narrowest = np.min(high - low, where=high > low, initial=np.inf)
        is_colour = len(bands) == 3 and bool(
            high.max() - low.min() < _COLOUR_SPREAD * narrowest
        )
        if is_colour:
            low, high = np.full(3, low.min()), np.full(3, high.max())
        return cls(bands, low, high, is_colour)

    def apply(self, pixels: Array, valid: Bools) -> Floats:
        """Return pixels of shape (H, W, bands) in [0, 1], with gaps filled."""
        height, width = valid.shape
        values = np.empty((height, width, len(self.bands)), np.float32)
        span = np.where(self.high > self.low, self.high - self.low, 1)
        # Whole rows of constants let NumPy's inner loop run along the row.
        low, gain = (np.tile(part, (width, 1)) for part in (self.low, _STEPS / span))
        keeps_all = len(self.bands) == pixels.shape[2]

        def scale(start: int, stop: int) -> None:
            rows = pixels[start:stop]
            with np.errstate(all="ignore"):  # Anything may lie under the mask.
                steps = ((rows if keeps_all else rows[..., self.bands]) - low) * gain
                steps += _ROUNDING
                np.floor(steps.clip(0, _STEPS, out=steps), out=steps)
                np.divide(steps, _STEPS, out=values[start:stop], casting="same_kind")

        map_blocks(scale, height, max(1, 2**16 // values[0].size))
        fill_gaps(values, valid)
        return values


@dataclass(frozen=True, eq=False)
class Scene:
    """An image ready for any stage.

    Attributes
    ----------
    values : ndarray of float32, shape (H, W, bands)
        In [0, 1]. Masked pixels mirror the valid ones beside them.
    valid : ndarray of bool, shape (H, W)
    exposure : Exposure
        How the stored values were mapped.
    """

    values: Floats
    valid: Bools
    exposure: Exposure

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.values.shape[0], self.values.shape[1]

    @property
    def is_colour(self) -> bool:
        """Whether the bands are red, green and blue."""
        return self.exposure.is_colour

    def reduced(self, factor: float) -> "Scene":
        """Return the scene `factor` times smaller each way, without aliasing."""
        height, width = (max(1, round(side / factor)) for side in self.shape)
        if factor <= 1 or (height, width) == self.shape:
            return self
        planes = map_items(
            lambda plane: resize(plane, (height, width)), np.moveaxis(self.values, 2, 0)
        )
        # Any valid pixel keeps its cell, so that no island is lost.
        valid = np.ones((height, width), bool)
        if not self.valid.all():
            valid = resize(self.valid, (height, width), PIL.Image.Resampling.BOX) > 0
        return Scene(np.stack(planes, axis=2).clip(0, 1), valid, self.exposure)


def as_scene(
    image: ImageLike | Scene,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> Scene:
    """Check an input and bring it to the form that the stages share."""
    if isinstance(image, Scene):
        return image
    image = as_image(image, mask=mask, channel_axis=channel_axis)
    if not image.valid.any():
        raise ValueError(
            "every pixel is masked out, transparent, NaN or no-data: "
            "there is nothing to segment"
        )
    exposure = Exposure.measure(sample_pixels(image))
    return Scene(exposure.apply(image.bands, image.valid), image.valid, exposure)


def sample_pixels(image: Image, count: int = SAMPLE_PIXELS) -> Array:
    """Return about `count` valid pixels as (N, bands), always the same ones."""
    where = np.flatnonzero(image.valid)
    if len(where) > count:
        where = where[sample_places(len(where), count)]
        # A sample of a nearly blank image may miss the one thing in it.
        seen = image.bands
        if not image.valid.all():
            hidden = np.broadcast_to(~image.valid[..., None], seen.shape)
            seen = np.ma.array(seen, mask=hidden)
        extremes = np.array([seen.argmin(), seen.argmax()]) // image.bands.shape[2]
        where = np.append(where, extremes)
    return image.bands[np.divmod(where, image.valid.shape[1])]


def sample_places(size: int, count: int = SAMPLE_PIXELS) -> Ints:
    """Return `count` ascending indices below `size`, or all; always the same ones."""
    if size <= count:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=count))


def resize(
    plane: Array,
    shape: tuple[int, int],
    method: PIL.Image.Resampling = PIL.Image.Resampling.LANCZOS,
    box: tuple[float, float, float, float] | None = None,
) -> Floats:
    """Return one plane, or its (left, top, right, bottom), as float32 of `shape`."""
    picture = PIL.Image.fromarray(np.ascontiguousarray(plane, np.float32))
    return np.array(picture.resize(shape[::-1], method, box))


def _robust_range(samples: Array) -> tuple[Floats, Floats]:
    """Return each column's range, less hot pixels and far-flung tails."""
    ordered = np.array(np.ascontiguousarray(samples).T, np.float64, order="C")
    ordered.sort(axis=1)
    tail = int(_TAIL * ordered.shape[1])
    hot = min(_HOT_PIXELS, tail)
    reach = _REACH * (ordered[:, -1 - tail] - ordered[:, tail])
    low = np.maximum(ordered[:, hot], ordered[:, tail] - reach)
    high = np.minimum(ordered[:, -1 - hot], ordered[:, -1 - tail] + reach)
    blank = high <= low
    return np.where(blank, ordered[:, 0], low), np.where(blank, ordered[:, -1], high)


def fill_gaps(values: Floats, valid: Bools) -> None:
    """Mirror valid pixels into the gaps, so that a mask adds no edge or texture."""
    if not valid.any():
        values[:] = 0
    elif not valid.all():
        nearest = ndimage.distance_transform_edt(
            ~valid, return_distances=False, return_indices=True
        )
        limit = np.array(valid.shape)[:, None] - 1

        def fill(start: int, stop: int) -> None:
            gaps = np.array(np.nonzero(~valid[start:stop])) + np.array([[start], [0]])
            edge = nearest[:, *gaps]
            mirror = np.clip(2 * edge - gaps, 0, limit)
            values[*gaps] = values[*np.where(valid[*mirror], mirror, edge)]

        map_blocks(fill, len(valid), max(1, 2**18 // valid.shape[1]))
