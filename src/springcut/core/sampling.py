"""One pass over an image, for what is decided once for all of it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Bools, Ints
from springcut.core.blocks import Blocks, Job, block_side
from springcut.core.grid import Grid, Window, corner_of, whole
from springcut.core.image import Image
from springcut.core.intensity import FENCE, IntensityRange

SAMPLE_PIXELS = 2**18
ALL_MASKED = (
    "every pixel is masked out, transparent, NaN or no-data: "
    "there is nothing to segment"
)
_FEWEST_DRAWN = 256  # From each block, so that a small island is still well sampled.
_PLACE_STEP = 32  # One place is kept for this many pixels drawn.


class Sample(NamedTuple):
    """What a pass over an image found."""

    intensity: IntensityRange
    box: Window  # The smallest that holds the valid pixels
    places: Ints  # (N, axes) of valid pixels, spread evenly over them
    n_valid: int


class _Draw(NamedTuple):
    n_valid: int
    pixels: Array  # (N, bands)
    beside: Array  # The diagonal neighbour of each, or itself if that is masked
    places: Ints
    ends: Ints  # (2, axes): the first and last valid coordinates


def sample_image(blocks: Blocks, fence: float = FENCE) -> Sample:
    """Measure an image's intensity range and find its valid pixels."""
    windows = Grid.over(whole(blocks.shape), block_side(blocks)).windows
    quota = max(SAMPLE_PIXELS // len(windows), _FEWEST_DRAWN)
    jobs = [Job(partial(_draw, window, quota), [window]) for window in windows]
    draws = [draw for draw in blocks.run("Measuring", jobs) if draw is not None]
    if not draws:
        raise ValueError(ALL_MASKED)
    # Blocks with few valid pixels drew a greater share of them.
    share = min(len(draw.pixels) / draw.n_valid for draw in draws)
    kept = [(draw, round(len(draw.pixels) / draw.n_valid / share)) for draw in draws]
    pixels = np.concatenate([draw.pixels[::step] for draw, step in kept])
    beside = np.concatenate([draw.beside[::step] for draw, step in kept])
    places = np.concatenate([draw.places[::step] for draw, step in kept])
    ends = np.concatenate([draw.ends for draw in draws])
    box = tuple(map(slice, ends.min(axis=0).tolist(), (ends.max(axis=0) + 1).tolist()))
    intensity = IntensityRange.measure(pixels, beside, fence)
    return Sample(intensity, box, places, sum(draw.n_valid for draw in draws))


def _draw(window: Window, count: int, image: Image) -> _Draw | None:
    valid = image.valid
    if not (n_valid := int(np.count_nonzero(valid))):
        return None
    where = _choose(image, count)
    diagonal = valid.shape[-1] * (valid.shape[-2] > 1) + 1
    beside = np.minimum(where + diagonal, valid.size - 1)
    if n_valid < valid.size:
        beside = np.where(valid.ravel()[beside], beside, where)
    places = np.transpose(np.unravel_index(where[::_PLACE_STEP], valid.shape))
    corner, bands = corner_of(window), _pixels_at(image, np.stack([where, beside]))
    return _Draw(n_valid, bands[0], bands[1], places + corner, _ends(valid) + corner)


def _choose(image: Image, count: int) -> Ints:
    """Return the flat indices of about `count` valid pixels, one from each run."""
    is_whole = image.valid.all()
    where = None if is_whole else np.flatnonzero(image.valid)
    size = image.valid.size if where is None else len(where)
    chosen = np.arange(min(size, count))
    if size > count:
        jitter = np.random.default_rng(0).random(count)
        chosen = ((chosen + jitter) * (size / count)).astype(int).clip(max=size - 1)
    chosen = chosen if where is None else where[chosen]
    if size > count and len(np.unique(_pixels_at(image, chosen[::64]), axis=0)) < 3:
        # A sample of a nearly blank image may miss the one thing in it.
        hidden = np.broadcast_to(~image.valid[..., None], image.bands.shape)
        seen = image.bands if is_whole else np.ma.array(image.bands, mask=hidden)
        extremes = np.array([seen.argmin(), seen.argmax()]) // seen.shape[-1]
        chosen = np.append(extremes, chosen)
    return chosen


def _pixels_at(image: Image, where: Ints) -> Array:
    bands = image.bands
    if bands.flags.c_contiguous:
        return bands.reshape(-1, bands.shape[-1]).take(where, axis=0)
    return bands[np.unravel_index(where, image.valid.shape)]


def _ends(valid: Bools) -> Ints:
    axes = set(range(valid.ndim))
    seen = (np.flatnonzero(valid.any(axis=tuple(axes - {axis}))) for axis in axes)
    return np.transpose([along[[0, -1]] for along in seen])
