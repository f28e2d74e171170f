"""Banks of random patterns, made once, from which every image takes fresh crops."""

from functools import cache

import numpy as np
from scipy import fft, ndimage
from skimage import draw

SIDE = 768
VARIANTS = 4


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(rng, probability, low, high):
    """Return a uniform amount with the given probability, and otherwise 0."""
    return float(rng.uniform(low, high)) if rng.random() < probability else 0.0


def ramp(values):
    """Return a step that rises from 0 to 1 as the values pass from -0.5 to 0.5."""
    return np.clip(values + 0.5, 0, 1)


def blur(image, sigma):
    return ndimage.gaussian_filter(image, sigma, axes=(0, 1), truncate=3)


def _filtered_noise(rng, along, across):
    rows, cols = fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE)
    angle = rng.uniform(0, np.pi)
    u = rows * np.cos(angle) + cols * np.sin(angle)
    v = cols * np.cos(angle) - rows * np.sin(angle)
    gain = np.exp(-2 * np.pi**2 * ((u * along) ** 2 + (v * across) ** 2))
    field = fft.irfft2(fft.rfft2(rng.standard_normal((SIDE, SIDE))) * gain)
    return (field - field.mean()) / field.std()


def _smooth(rng, size):
    return _filtered_noise(rng, size, size)


def _streaks(rng, size):
    return _filtered_noise(rng, size * rng.uniform(5, 20), size)


def _fibres(rng, size):
    bends = [_smooth(rng, 14) * 3 + _smooth(rng, 50) * 30 for _ in range(2)]
    where = np.indices((SIDE, SIDE)) + bends
    straight = _filtered_noise(rng, size * rng.uniform(4, 10), size)
    return ndimage.map_coordinates(straight, where, order=1, mode="grid-wrap")


def _stamped(rng, size, spacing, profile):
    field, reach = np.zeros((SIDE, SIDE)), int(2 * size + 2)
    rows, cols = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    count = int((SIDE / (spacing * (size + 1))) ** 2)
    for row, col in rng.integers(SIDE - 2 * reach - 1, size=(count, 2)):
        stretch = rng.uniform(0.8, 1.25)
        inset = size * rng.uniform(0.6, 1.2) - np.hypot(rows * stretch, cols / stretch)
        part = field[row : row + len(rows), col : col + len(rows)]
        part[:] = np.where(inset > 0, 0, part) + profile(inset) * rng.uniform(0.4, 1)
    return field.clip(0, 1)


def _dots(rng, size):
    return _stamped(rng, size, log_uniform(rng, 5, 16), ramp)


def _vesicles(rng, size):
    def ring(inset):
        return np.exp(-np.square(inset - 0.5)) + 0.25 * ramp(inset)

    return _stamped(rng, size, rng.uniform(1.6, 2.4), ring)


def _scratches(rng, size):
    field, direction = np.zeros((SIDE, SIDE)), rng.uniform(0, np.pi)
    for _ in range(60):
        angle = direction + rng.normal(0, 0.7)
        start = rng.integers(SIDE, size=2)
        step = log_uniform(rng, 40, 600) * np.array([np.sin(angle), np.cos(angle)])
        rows, cols, cover = draw.line_aa(*start, *(start + step).astype(int))
        field[rows % SIDE, cols % SIDE] += cover * rng.uniform(0.2, 1)
    return blur(field, size) * (1 + size)


_MAKERS = {
    "smooth": _smooth,
    "streaks": _streaks,
    "fibres": _fibres,
    "dots": _dots,
    "vesicles": _vesicles,
    "scratches": _scratches,
}


@cache
def _field(kind, step, variant):
    rng = np.random.default_rng([list(_MAKERS).index(kind), step + 100, variant])
    return _MAKERS[kind](rng, 2 ** (step / 2)).astype(np.float32)


class Patterns:
    """Random crops of one shape: noise has unit variance, and marks lie in [0, 1]."""

    def __init__(self, rng, shape):
        self.rng, self.shape = rng, shape

    def __call__(self, kind, low, high=None):
        """Return a pattern whose size in pixels lies between `low` and `high`."""
        size = log_uniform(self.rng, low, high or low)
        step = round(2 * np.log2(np.clip(size, 0.25, 90)))
        top, left, variant, turn = self.rng.integers(
            [*(SIDE + 1 - np.array(self.shape)), VARIANTS, 4]
        )
        field = _field(kind, step, int(variant))[:: 1 if turn % 2 else -1]
        field = field.T if turn > 1 else field
        return field[top : top + self.shape[0], left : left + self.shape[1]].copy()

    def white(self):
        return self("smooth", 0.25)

    def clouds(self, finest, coarsest):
        """Return noise with detail at every size in a range."""
        sizes = np.geomspace(finest, max(finest, coarsest), 4)
        gains = sizes ** self.rng.uniform(-0.3, 0.7)
        gains /= np.linalg.norm(gains)
        return sum(
            self("smooth", size) * float(gain)
            for size, gain in zip(sizes, gains, strict=True)
        )

    def texture(self, coarsest):
        """Return clouds, streaks, fibres or speckle."""
        coarsest = max(coarsest, 0.6)
        kind = self.rng.choice(["clouds", "clouds", "streaks", "fibres", "smooth"])
        if kind == "clouds":
            return self.clouds(0.6, coarsest * 2)
        return self(str(kind), 0.5, min(coarsest, 3))

    def patches(self, size, share):
        """Return a soft mask in [0, 1] that covers roughly the given share."""
        return ramp(self("smooth", size) + float(np.log(share / (1 - share))) / 1.7)
