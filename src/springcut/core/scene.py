"""The form in which every stage sees an image: values in [0, 1], gaps filled."""

from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.image import Image, ImageLike, as_image
from springcut.core.intensity import IntensityRange
from springcut.core.threads import map_items

SAMPLE_PIXELS = 2**18


@dataclass(frozen=True, eq=False)
class Scene:
    """An image ready for any stage.

    Attributes
    ----------
    values : ndarray of float32, shape (H, W, bands)
        In [0, 1]. Masked pixels mirror the valid ones beside them.
    valid : ndarray of bool, shape (H, W)
    intensity : IntensityRange
        How the stored values were mapped.
    """

    values: Floats
    valid: Bools
    intensity: IntensityRange

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.values.shape[0], self.values.shape[1]

    @property
    def is_colour(self) -> bool:
        """Whether the bands are red, green and blue."""
        return self.intensity.is_colour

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
        return Scene(np.stack(planes, axis=2).clip(0, 1), valid, self.intensity)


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
    intensity = IntensityRange.measure(sample_pixels(image))
    return Scene(intensity.apply(image.bands, image.valid), image.valid, intensity)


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
