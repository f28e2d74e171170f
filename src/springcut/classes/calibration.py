"""What is decided once for an image, so that all its tiles are seen alike."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from springcut.classes.lighting import fit_shading, shading_terms
from springcut.classes.units import Units, common_scale
from springcut.core.arrays import Array, Floats, Ints
from springcut.core.blocks import Blocks, Job, block_side
from springcut.core.grid import Grid, Shape, Window, corner_of, whole
from springcut.core.image import Image
from springcut.core.intensity import IntensityRange
from springcut.core.resampling import LINEAR, resample
from springcut.core.sampling import sample_image
from springcut.core.threads import map_blocks, serial_blas
from springcut.learned.bands import opponent_colours

_MOST_PLANES, _MOST_MAPS = 16, 32
_N_DRAWN, _N_KEPT = 4096, 1024
_WHITES = {"bool": 1, "uint8": 255, "uint16": 65535}
_VIEW_SPREAD, _MOST_GAIN = 0.7, 8  # As in the photographs that the network knows.


@dataclass(frozen=True, eq=False)
class Calibration:
    """How an image's pixels become planes, evenly lit, and what those mean."""

    shape: Shape
    n_valid: int
    intensity: IntensityRange
    mix: Floats  # From a scene's values to the planes, which are centred by
    centre: Floats
    shading: Floats
    units: Units

    @classmethod
    def measure(cls, blocks: Blocks) -> "Calibration":
        """Read an image, a block at a time."""
        found = sample_image(blocks)
        intensity = found.intensity
        pixels, places = _draw_pixels(blocks)
        low, ranges = _stored_ranges(intensity, pixels)
        kept = intensity.bands if len(low) > 1 else [0]
        values = np.zeros((len(pixels), len(low)), np.float32)
        values[:, kept] = intensity.apply(pixels[None], np.ones((1, len(pixels)), bool))
        mean, scale = values.mean(axis=0), common_scale(ranges)
        gains = (ranges / scale).round(5).astype(np.float32)
        centred, offset = (values - mean) * gains, low + mean * ranges
        units = Units.of(centred, offset, scale, _MOST_PLANES)
        mix, sample = (gains[:, None] * units.basis)[kept], units.sample
        position = _scaled(list(places.T), blocks.shape)
        shading = fit_shading(sample[:, 0], np.array(position))
        sample[:, 0] -= _field(shading, position)
        white = _white(pixels.dtype.name, (low + ranges).max())
        units = replace(
            units, sample=sample[:: -(-len(sample) // _N_KEPT)], white=white
        )
        centre = mean[kept] @ mix
        return cls(blocks.shape, found.n_valid, intensity, mix, centre, shading, units)

    @property
    def is_picture(self) -> bool:
        """Whether the image is grey or in colour, as those that the network knows."""
        return self.mix.size == 1 or self.intensity.is_colour

    def apply(self, window: Window, image: Image) -> tuple[Floats, Floats]:
        """Return a window's planes, and the bands of it that the network is to see."""
        values = self.intensity.apply(image.bands, image.valid)
        planes = values * self.mix[0] if self.mix.size == 1 else values @ self.mix
        planes -= self.centre
        if len(self.shading):
            position = _scaled(list(np.ogrid[window]), self.shape)
            planes[..., 0] -= _field(self.shading, position)
        return planes, values if self.is_picture else planes[..., :3]

    def view(self, bands: Floats) -> Floats:
        """Return the network's three channels for one plane of what `apply` chose."""
        if self.is_picture:
            return opponent_colours(np.repeat(bands, 3 // bands.shape[-1], axis=-1))
        spreads = self.units.sample[:, :3].std(axis=0).clip(_VIEW_SPREAD / _MOST_GAIN)
        view = bands * (_VIEW_SPREAD / spreads)
        return np.pad(view, ((0, 0), (0, 0), (0, 3 - len(spreads))))


@dataclass(frozen=True, eq=False)
class UserMaps:
    """The user's own feature maps, reduced to their principal components."""

    planes: Floats
    units: Units

    @classmethod
    def of(cls, maps: Array) -> "UserMaps":
        """Reduce maps of shape (..., C)."""
        cells = maps.reshape(-1, maps.shape[-1])
        sample = np.random.default_rng(0).permutation(len(cells))[:_N_KEPT]
        drawn = cells[sample].astype(np.float32)
        offset = drawn.mean(axis=0)
        scale = np.full_like(offset, (drawn - offset).std() or 1)
        units = Units.of((drawn - offset) / scale, offset, scale, _MOST_MAPS)

        def reduce(start: int, stop: int) -> Floats:
            return ((cells[start:stop] - offset) / scale).astype("f4") @ units.basis

        with serial_blas:
            planes = np.vstack(map_blocks(reduce, len(cells), _N_KEPT))
        return cls(planes.reshape(*maps.shape[:-1], -1), units)

    def over(self, window: Window, shape: Shape) -> Floats:
        """Return the maps in a window of an image, in cells of 1, 2 or 4 pixels."""
        sides, box = [], []
        for part, many, few in zip(window, shape, self.planes.shape, strict=False):
            step = 2 ** int(np.clip(np.log2(many / few), 0, 2))
            sides.append(-(-(part.stop - part.start) // step))
            stop = part.start + sides[-1] * step
            box.append((part.start * few / many, stop * few / many))
        return resample(self.planes, sides, LINEAR, box)


def _draw_pixels(blocks: Blocks) -> tuple[Array, Ints]:
    """Return (N, bands) valid pixels from all over an image, and their coordinates."""
    windows = Grid.over(whole(blocks.shape), block_side(blocks)).windows
    jobs = [Job(partial(_draw, window), [window]) for window in windows]
    counts, pixels, places = zip(*blocks.run("Sampling", jobs), strict=True)
    shares = np.ceil(np.array(counts) / sum(counts) * _N_DRAWN).astype(int)
    first, second = (
        np.concatenate([each[:n] for each, n in zip(drawn, shares, strict=True)])
        for drawn in (pixels, places)
    )
    return first, second


def _draw(window: Window, image: Image) -> tuple[int, Array, Ints]:
    valid = np.flatnonzero(image.valid)
    chosen = np.random.default_rng(0).choice(valid, min(len(valid), _N_DRAWN), False)
    at = np.unravel_index(chosen, image.valid.shape)
    return len(valid), image.bands[at], np.transpose(at) + corner_of(window)


def _stored_ranges(intensity: IntensityRange, pixels: Array) -> tuple[Floats, Floats]:
    """Return the value that is 0 in each band, and the range; grey has one band."""
    ends = intensity.low, intensity.high
    bottom, top = map(intensity.tone.apply, ends) if intensity.tone else ends
    if len(intensity.bands) == 1 and (pixels == pixels[:, :1]).all():
        return bottom, top - bottom
    low, high = np.array([pixels[0], pixels[0]], float)
    is_copy = (pixels == pixels[:, intensity.bands[:1]]).all(axis=0)
    low[is_copy], high[is_copy] = bottom[0], top[0]
    low[intensity.bands], high[intensity.bands] = bottom, top
    return low, high - low


def _white(dtype: str, highest: float) -> float:
    likeliest = next((top for top in (1, 255) if highest < 2 * top), 65535)
    return _WHITES.get(dtype, -likeliest)


def _scaled(coordinates: list[Ints], shape: Shape) -> list[Floats]:
    both = zip(coordinates, shape, strict=True)
    return [((2 * at + 1) / side - 1).astype(np.float32) for at, side in both]


def _field(shading: Floats, position: list[Floats]) -> Floats:
    terms = zip(shading.astype(np.float32), shading_terms(position), strict=False)
    return sum((weight * term for weight, term in terms), np.zeros(1, np.float32))
