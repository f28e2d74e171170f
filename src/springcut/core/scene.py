"""The form in which every stage sees an image: values in [0, 1], gaps filled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.blocks import InMemory
from springcut.core.grid import Shape
from springcut.core.image import Image, ImageLike, as_image
from springcut.core.intensity import IntensityRange
from springcut.core.resampling import resample
from springcut.core.sampling import sample_image


@dataclass(frozen=True, eq=False)
class Scene:
    """An image ready for any stage.

    Attributes
    ----------
    values : ndarray of float32, shape (H, W, bands) or (D, H, W, bands)
        In [0, 1]. Masked pixels mirror the valid ones beside them.
    valid : ndarray of bool, shape (H, W) or (D, H, W)
    intensity : IntensityRange
        How the stored values were mapped.
    """

    values: Floats
    valid: Bools
    intensity: IntensityRange

    @classmethod
    def of(cls, image: Image, intensity: IntensityRange) -> "Scene":
        """Return an image, or a block of one, in a range that is already chosen."""
        return cls(intensity.apply(image.bands, image.valid), image.valid, intensity)

    @property
    def shape(self) -> Shape:
        """The sides, without the bands."""
        return self.valid.shape

    @property
    def is_colour(self) -> bool:
        """Whether the bands are red, green and blue."""
        return self.intensity.is_colour

    def reduced(self, factor: float) -> "Scene":
        """Return the scene `factor` times smaller each way, without aliasing."""
        shape = tuple(max(1, round(side / factor)) for side in self.shape)
        if factor <= 1 or shape == self.shape:
            return self
        sides = zip(shape, self.shape, strict=True)
        edges = [full_edges(np.arange(few), few, many) for few, many in sides]
        values = resample(self.values, shape).clip(0, 1)
        return Scene(values, any_valid(self.valid, edges), self.intensity)


def full_edges(edges: ArrayLike, few: int, many: int) -> Ints:
    """Return the first of `many` pixels whose centre is past each edge among `few`."""
    return (2 * np.asarray(edges, np.int64) * many + few - 1) // (2 * few)


def any_valid(valid: Bools, starts: Sequence[Ints]) -> Bools:
    """Reduce a mask to cells that start at these pixels. No island is lost."""
    if valid.all():
        return np.ones([len(each) for each in starts], bool)
    for axis, each in enumerate(starts):
        valid = np.logical_or.reduceat(valid, each - each[0], axis)
    return valid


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
    return Scene.of(image, sample_image(InMemory(image)).intensity)
