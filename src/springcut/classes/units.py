"""What a scene's values mean in stored terms, so that images can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.image import Image
from springcut.core.scene import Scene, sample_pixels

_MOST_PLANES = 16
_WHITES = {"bool": 1, "uint8": 255, "uint16": 65535}


@dataclass(frozen=True, eq=False)
class Units:
    """The stored values that are 0 and 1 in each plane of a scene.

    Attributes
    ----------
    low, high : ndarray of shape (planes,)
        A grey image has one plane, however it was saved.
    n_bands : int
        The number of bands as stored.
    depth : str
        "bool", "uint8", "uint16", or "other" for numbers without a set white.
    """

    low: Floats
    high: Floats
    n_bands: int
    depth: str

    @classmethod
    def spanning(cls, many: Sequence["Units"]) -> "Units":
        """Return the units whose range holds those of all the images."""
        widest = max(
            many, key=lambda each: (len(each.low), each.high.max(), each.depth)
        )
        lows, highs = zip(*(each._range_in(widest) for each in many), strict=True)
        return replace(widest, low=np.min(lows, axis=0), high=np.max(highs, axis=0))

    def conversion(self, target: "Units") -> tuple[Floats, Floats]:
        """Return the gain and offset that take each plane into the target's units."""
        low, high = self._range_in(target)
        span = np.where(target.high > target.low, target.high - target.low, 1)
        return (high - low) / span, (low - target.low) / span

    def _range_in(self, target: "Units") -> tuple[Floats, Floats]:
        is_grey = len(self.low) == len(target.low) == 1
        if self.n_bands != target.n_bands and not is_grey:
            raise ValueError(
                "images that share classes must have the same number of bands, "
                f"got {self.n_bands} and {target.n_bands}"
            )
        if len(self.low) > len(target.low):
            raise ValueError("the classes are of grey images, but this one is not grey")
        scale = 1 if self.depth == target.depth else target._white() / self._white()
        ones = np.ones_like(target.low)
        return self.low * scale * ones, self.high * scale * ones

    def _white(self) -> float:
        likeliest = next((top for top in (1, 255) if self.high.max() < 2 * top), 65535)
        return _WHITES.get(self.depth, likeliest)


def comparable_planes(image: Image, scene: Scene) -> tuple[Floats, Units]:
    """Return the scene as (H, W, planes) in a layout that its content does not change.

    Constant bands come back, and beyond 16, neighbouring bands are averaged.
    """
    intensity, samples = scene.intensity, sample_pixels(image, 1024)
    depth = samples.dtype.name if samples.dtype.name in _WHITES else "other"
    n_bands = samples.shape[1]
    is_grey = len(intensity.bands) == 1 and (samples == samples[:, :1]).all()
    if is_grey or len(intensity.bands) == n_bands <= _MOST_PLANES:
        return scene.values, Units(intensity.low, intensity.high, n_bands, depth)
    low, high = np.array([samples[0], samples[0]], np.float64)
    low[intensity.bands], high[intensity.bands] = intensity.low, intensity.high
    n_planes = min(n_bands, _MOST_PLANES)
    member = np.eye(n_planes)[np.arange(n_bands) * n_planes // n_bands]
    mix = member * (high - low)[:, None]
    mix /= np.where(mix.any(axis=0), mix.sum(axis=0), 1)
    planes = scene.values @ mix[intensity.bands].astype(np.float32)
    return planes, Units(low @ member, high @ member, n_bands, depth)
