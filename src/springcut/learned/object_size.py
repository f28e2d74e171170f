"""The size at which the networks for particles and grains look at an image.

They are most accurate, and fastest, when the narrowest objects are only just resolved.
The network reads those widths off a few samples, at ever coarser scales until it is
sure of what it sees: too close up, it takes the texture of objects for objects.
"""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.reduction import MARGIN, Reduction, WorkingImage
from springcut.core.scene import Scene
from springcut.core.threads import map_items
from springcut.learned.bands import BandMix
from springcut.learned.model import Model
from springcut.learned.network import run_network
from springcut.learned.objects import CONTACT, FOREGROUND, POSSIBLE, RELIEF, widths

_SCALES = {2: (1, 2, 4, 8, 16), 3: (1, 2, 4)}  # For images and for volumes
_LEAST_SIDE = 96  # The smallest images in training.
_LEAST_FACTOR = 1.25  # A slighter reduction costs more time than it saves.
_SEARCHED, _N_SEARCHED, _MOST_READ = 256, 16, 24_000_000  # Side, count, stored pixels
_SEEN, _N_SEEN = 128, 4  # Of the squares in these that the network is run on
_RIM = 6  # What their edge cuts looks narrower than it is.
_RING = 3  # A spot is unlike all the pixels this far away, at half size.

# The relief is below _CORE in this share of a disc of unit width.
_CORE, _CORE_AREA = 0.25, 0.13
_NARROW_SHARE = 0.25
_SURER = 1.25  # A coarser scale must be this much surer, to overrule a finer one.


class _Kind(NamedTuple):
    """Chosen on the development images, enlarged by up to four."""

    narrowest: float  # The best working width for the narrow objects
    widest: float  # They are reduced to this, however sure the network is.
    sure: float  # The certainty that settles the scale


_PARTICLES, _GRAINS = _Kind(6.5, 16, 0.8), _Kind(15, 40, 0.5)


class _Reading(NamedTuple):
    width: float  # Of the narrow objects, in pixels of the samples
    certainty: float


def reduction_factor(full: WorkingImage, model: Model) -> float:
    """Return how many pixels, each way, may count as one."""
    kind = _GRAINS if model.foreground is None else _PARTICLES
    greatest = sorted(full.shape)[-2] / _LEAST_SIDE
    factor, best = 1.0, 0.0
    for scale in _SCALES[len(full.shape)]:
        is_settled = best >= kind.sure
        if max(scale, _LEAST_FACTOR) > greatest or (is_settled and scale >= factor):
            break
        if best > kind.sure / 2 and scale > 3 * factor:
            break  # From so far off, it may be sure of mere clusters.
        if (reading := _read(model, _samples(full.reduced(scale)))) is None:
            continue
        share = min(reading.width / kind.narrowest, 2)
        suited = scale * max(share, reading.width / kind.widest, 0.5)
        if is_settled:  # These samples cover more, and may hold narrower objects.
            factor = min(factor, suited) if reading.certainty >= kind.sure else factor
        elif reading.certainty > _SURER * best:
            factor, best = suited, reading.certainty
    return min(factor, greatest) if factor >= _LEAST_FACTOR else 1


def _read(model: Model, samples: list[tuple[Floats, Bools]]) -> _Reading | None:
    """Return what the network sees in some views, or None if that is no object."""
    seen = map_items(lambda one: run_network(model, one[0]).probabilities, samples)
    outputs = np.vstack([a[valid] for a, (_, valid) in zip(seen, samples, strict=True)])
    outputs = outputs[outputs[:, FOREGROUND] > POSSIBLE]
    width, contact = widths(outputs), outputs[:, CONTACT]
    is_core = outputs[:, RELIEF] < _CORE
    count = 1 / np.square(width)  # Each object has one vote, whatever its size.
    if count[is_core].sum() < _CORE_AREA / 4:
        return None
    narrow = np.quantile(
        width[is_core], _NARROW_SHARE, weights=count[is_core], method="inverted_cdf"
    )
    if model.foreground is None:
        if contact.max() < POSSIBLE:
            return None
        certainty = np.square(contact).sum() / contact.sum()
    else:
        certainty = count[is_core].sum() / count.sum() / _CORE_AREA
        # A sample cuts wide objects off from their cores; nor is texture ever wide.
        certainty *= 1 + narrow / _SEEN * 2
    return _Reading(float(narrow), float(certainty))


def _samples(working: WorkingImage) -> list[tuple[Floats, Bools]]:
    """Return the views and masks of squares around the strongest small spots.

    Random squares would miss a few small objects among large ones.
    """
    scenes = _planes(working)
    values, valid = [s.values for s in scenes], [s.valid for s in scenes]
    is_colour = working.sample.intensity.is_colour
    mix = BandMix.measure(np.vstack(values), np.vstack(valid), is_colour)
    spots = [_strongest_spot(plane) for plane in values]
    samples, inner = [], np.s_[_RIM:-_RIM, _RIM:-_RIM]
    for index in np.argsort([-strength for strength, _ in spots])[:_N_SEEN]:
        last = np.maximum(np.array(valid[index].shape) - _SEEN, 0)
        top, left = np.clip(spots[index][1] - _SEEN // 2, 0, last)
        square = np.s_[top : top + _SEEN, left : left + _SEEN]
        counted = np.zeros_like(valid[index][square])
        counted[inner] = valid[index][square][inner]
        samples.append((mix.apply(values[index][square])[0], counted))
    return samples


def _planes(working: WorkingImage) -> list[Scene]:
    """Return squares spread over an image, or over a volume's finest planes."""
    cell, is_volume = working.reduction.cell, len(working.shape) == 3
    side = _SEEN if is_volume or cell > 32 else _SEARCHED
    stored = side**2 * cell * (2 * MARGIN if is_volume else 1)
    windows = working.sample_windows(
        side, int(np.clip(_MOST_READ / stored, 1, _N_SEARCHED))
    )
    if not is_volume:
        jobs = [working.job(Reduction.reduce, window) for window in windows]
        return working.blocks.run("Sampling", jobs)
    axis, jobs = int(np.argmin(working.shape)), []
    for window in windows:
        first, count = window[axis].start, window[axis].stop - window[axis].start
        for at in (first + count * quarter // 4 for quarter in (1, 2, 3)):
            plane = (*window[:axis], slice(at, at + 1), *window[axis + 1 :])
            jobs.append(working.job(Reduction.reduce, plane))
    found = working.blocks.run("Sampling", jobs[:: 1 + len(jobs) // _N_SEARCHED])
    return [
        Scene(s.values.squeeze(axis), s.valid.squeeze(axis), s.intensity) for s in found
    ]


def _strongest_spot(values: Floats) -> tuple[float, Ints]:
    """Return how far any spot is brighter or darker than all around it, and where."""
    height, width = (side // 2 for side in values.shape[:2])
    quads = (values[i::2, j::2][:height, :width] for i in (0, 1) for j in (0, 1))
    small = np.pad(sum(quads), [(_RING, _RING), (_RING, _RING), (0, 0)], "edge")
    starts = 0, _RING, 2 * _RING
    ring = [small[i : i + height, j : j + width] for i in starts for j in starts]
    centre = ring.pop(4)
    excess = np.maximum(centre - np.max(ring, axis=0), np.min(ring, axis=0) - centre)
    place = np.unravel_index(excess.argmax(), excess.shape)
    return float(excess[place]), 2 * np.array(place[:2])
