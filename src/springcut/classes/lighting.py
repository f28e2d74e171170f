"""Uneven light within an image, and a change of exposure between images.

Each is corrected only on strong evidence, for a real phase can look like either.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from springcut.core.arrays import Floats
from springcut.features.kmeans import kmeans

_N_BINS, _BIN = 128, 1 / 16  # In standard deviations.
_BIN_GAPS = _BIN * np.arange(-24, 25)
_WIDTHS = np.geomspace(0.4, 0.08, 24)  # Of the mean shift, in standard deviations.
_LEAST_SHARPENING = 0.2  # In nats: the histogram's peaks must narrow by a fifth.
_FEWEST_SAMPLES = 500
_ENDS = 0.03, 0.97  # Quantiles that a blemish does not reach.
_MOST_CLUSTERED = 8192
# Matching exposures must shrink the variance within classes by this factor and more.
_LEAST_GAIN, _LEAST_ERROR = 1.25, 3e-4


def shading_terms(position: Sequence[Floats]) -> list[Floats]:
    """Return the terms of a quadratic in coordinates from −1 to 1."""
    pairs = combinations_with_replacement([np.ones(1, "f4"), *position], 2)
    return [first * second for first, second in pairs]


def fit_shading(brightness: Floats, position: Floats) -> Floats:
    """Return the coefficients of the uneven light on N pixels, or none.

    As in N3 (Sled, Zijdenbos and Evans, 1998), it is the smooth field without which
    the histogram is sharpest. `position` has shape (axes, N).
    """
    spread = brightness.std()
    if len(brightness) < _FEWEST_SAMPLES or spread == 0:
        return np.zeros(0)
    terms = np.column_stack(np.broadcast_arrays(*shading_terms(list(position))))
    solve, tones = np.linalg.pinv(terms), brightness / spread
    best, least = np.zeros(0), _entropy(tones) - _LEAST_SHARPENING
    for field in np.zeros(len(solve)), solve @ tones:
        for width in _WIDTHS:
            count, total = _nearby_sums(tones - terms @ field, width)
            field = solve @ (tones - total / count)
        field[0] -= (terms @ field).mean()
        if (entropy := _entropy(tones - terms @ field)) < least:
            best, least = field * spread, entropy
    return best


def _nearby_sums(tones: Floats, width: float) -> tuple[Floats, Floats]:
    """Return the count and the sum of the tones near each, in a Gaussian window."""
    bins = (tones / _BIN + _N_BINS // 2).clip(0, _N_BINS - 1).astype(int)
    window = np.exp(-np.square(_BIN_GAPS / width) / 2)
    counts, sums = np.bincount(bins, None, _N_BINS), np.bincount(bins, tones, _N_BINS)
    return np.convolve(counts, window, "same")[bins], np.convolve(sums, window, "same")[
        bins
    ]


def _entropy(tones: Floats) -> float:
    return float(-np.log(_nearby_sums(tones, 1.5 * _BIN)[0]).mean())


def usual_range(samples: Sequence[Floats], n_classes: int) -> Floats:
    """Return the (2, C) darkest and brightest tones of images, given (N, C) of each.

    If the tones cluster much better at one exposure, it is that of the median image.
    Otherwise the images differ in what they show, and the range holds them all.
    """
    ends = np.array([np.quantile(sample, _ENDS, axis=0) for sample in samples])
    if len(samples) == 1:
        return ends[0]
    usual = np.median(ends, axis=0)
    matched = [sample + exposure_shift(sample, usual) for sample in samples]
    step = 1 + sum(map(len, samples)) // _MOST_CLUSTERED
    before, after = (
        kmeans(np.vstack(tones)[::step], n_classes, n_starts=3).error
        for tones in (samples, matched)
    )
    if before > _LEAST_GAIN * after + _LEAST_ERROR:
        return usual
    return np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])


def exposure_shift(sample: Floats, usual: Floats) -> Floats:
    """Return what to add to an image's (N, C) tones, given the usual range.

    Only a move that both ends of the range share is undone. A change in the phases'
    shares moves neither end, and a missing phase moves one.
    """
    dark, bright = usual - np.quantile(sample, _ENDS, axis=0)
    return np.median([dark, 0 * dark, bright], axis=0).astype(np.float32)
