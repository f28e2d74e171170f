"""The intensity range: how stored values become values in [0, 1].

The map is linear, unless a far tail (a glint, a cloud, a hot column) would leave the
bulk of the image no contrast. The tail then gets a small, logarithmic share.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.lookup import look_up
from springcut.core.threads import map_blocks, map_items

_HOT_PIXELS = 8  # This many extreme values never set the range.
_TAIL = 0.002  # Nor do lone pixels of this share stretch it by over _REACH of the rest.
_REACH = 0.75
_COLOUR_SPREAD = 50  # Three bands whose ranges differ more are not one colour.
# Rounding to 12 bits, just off the ties, gives a picture equal bits in any dtype.
_STEPS, _ROUNDING = 4095, 0.501

_BULK = 0.1, 0.9  # The quantiles between which the bulk lies.
FENCE = 1.5  # Tukey's: a tail starts this many widths of the bulk beyond it.
_NOISE_WIDTH = 3.5  # In standard deviations; the bulk of pure noise is 2.56 wide.
# A bulk counts as at least this many deviations of noise, or grey levels, wide: more
# gain would show nothing new. It also keeps nearly all 8-bit photographs linear.
_LEAST_DEVIATIONS, _LEAST_LEVELS = 12, 48
_CRUSHED = 2  # Tails are compressed if they widen the range by this factor,
_TAIL_SHARE = 0.15  # each to this share of the part that stays linear.
_SPECKLE = 0.2  # Radar's neighbours differ by this share, or more, at any brightness.
_HEAVY_TAIL = 10  # Linear power reaches this many times its median.
_N_PAIRS = 2**14  # Enough for a median or a share.


class Tone(NamedTuple):
    """For each band, a curve that is linear between two knees, logarithmic outside.

    Each field has shape (2, bands): for the dark end, then the bright one.
    """

    knees: Floats
    scales: Floats  # How far beyond a knee the slope has halved
    gains: Floats

    def apply(self, values: Array) -> Floats:
        """Return values of shape (..., bands) with their tails compressed."""
        toned = np.clip(values, *self.knees)
        for sign, knee, scale, gain in zip((-1, 1), *self, strict=True):
            toned += sign * gain * np.log1p((sign * (values - knee)).clip(0) / scale)
        return toned


@dataclass(frozen=True, eq=False)
class IntensityRange:
    """Which bands carry information, and the stored values that become 0 and 1."""

    bands: Ints
    low: Floats
    high: Floats
    is_colour: bool
    tone: Tone | None = None

    @classmethod
    def measure(
        cls, samples: Array, beside: Array | None = None, fence: float = FENCE
    ) -> "IntensityRange":
        """Choose the range for valid pixels of shape (N, bands).

        Red, green and blue share one range, which keeps hues. Other bands may be
        in any units, so each has its own. Constant bands and grey saved as colour
        collapse. `beside` holds a diagonal neighbour of each sample; it tells
        structure from noise, and without it the map is linear.
        """
        columns = samples.T
        others = [None] * len(columns) if beside is None else beside.T
        pairs = list(zip(columns, others, strict=True))
        low, high = np.transpose(map_items(lambda pair: _extent(*pair), pairs))
        varies = low < high
        bands = np.flatnonzero(varies | (len(varies) == 3 or not varies.any()))
        if all(np.array_equal(columns[band], columns[bands[0]]) for band in bands):
            bands = bands[:1]
        low, high = low[bands], high[bands]
        narrowest = np.min(high - low, where=high > low, initial=np.inf)
        is_colour = len(bands) == 3 and bool(
            high.max() - low.min() < _COLOUR_SPREAD * narrowest
        )
        if is_colour:
            low, high = np.full(3, low.min()), np.full(3, high.max())
        if beside is None:
            return cls(bands, low, high, is_colour)
        few = np.s_[:: 1 + len(samples) // _N_PAIRS, bands]
        both = np.stack([samples[few], beside[few]], dtype=np.float64)
        return cls(
            bands, low, high, is_colour, _tone(both, low, high, is_colour, fence)
        )

    def apply(self, pixels: Array, valid: Bools) -> Floats:
        """Return pixels of shape (..., bands) in [0, 1], with gaps filled."""
        if len(self.bands) < pixels.shape[-1]:
            pixels = pixels[..., self.bands]
        values, table = np.empty(pixels.shape, np.float32), self._table(pixels)

        def scale(start: int, stop: int) -> None:
            rows, out = pixels[start:stop], values[start:stop]
            if table is None:
                out[:] = self._scaled(rows)
            else:
                look_up(
                    table, np.array(rows, np.uint16, order="C").ravel(), out.ravel()
                )

        map_blocks(scale, len(values), max(1, 2**17 // values[0].size))
        fill_gaps(values, valid)
        return values

    def _table(self, pixels: Array) -> Floats | None:
        """Return what each stored value becomes, if one table serves all bands."""
        is_shared = self.is_colour or len(self.bands) == 1
        if not is_shared or pixels.dtype not in (np.uint8, np.uint16):
            return None
        stored = np.arange(256**pixels.itemsize)[:, None]
        return self._scaled(np.tile(stored, len(self.bands)))[:, 0].astype(np.float32)

    def _scaled(self, pixels: Array) -> Floats:
        low, high = self.low, self.high
        with np.errstate(all="ignore"):  # Anything may lie under the mask.
            if self.tone:
                low, high, pixels = map(self.tone.apply, (low, high, pixels))
            gain = _STEPS / np.where(high > low, high - low, 1)
            # Whole rows of constants let NumPy's inner loop run along the row.
            row = pixels.shape[-2], 1
            steps = (pixels - np.tile(low, row)) * np.tile(gain, row)
            steps += _ROUNDING
            np.floor(steps.clip(0, _STEPS, out=steps), out=steps)
            return np.divide(steps, _STEPS, out=steps)


def _extent(values: Array, beside: Array | None) -> tuple[float, float]:
    """Return a band's least and greatest value, hot pixels aside."""
    tail = int(_TAIL * len(values))
    hot = min(_HOT_PIXELS, tail)
    ranks = [0, hot, tail, -1 - tail, -1 - hot, -1]
    least, low, bottom, top, high, most = _ordered(values)[ranks].astype(float)
    floor, ceiling = bottom - _REACH * (top - bottom), top + _REACH * (top - bottom)
    # However rare, extremes that their neighbours share are an object.
    if beside is not None and low < floor:
        floor = min(floor, float(_ordered(np.maximum(values, beside))[hot]))
    if beside is not None and high > ceiling:
        ceiling = max(ceiling, float(_ordered(np.minimum(values, beside))[-1 - hot]))
    low, high = max(low, floor), min(high, ceiling)
    return (low, high) if low < high else (least, most)


def _ordered(values: Array) -> Array:
    # NumPy sorts with SIMD only from 32 bits up, on some processors.
    return np.sort(values.astype(np.result_type(values, np.float32)))


def _tone(
    pairs: Floats, low: Floats, high: Floats, is_colour: bool, fence: float
) -> Tone | None:
    """Return the curves for (2, N, bands) neighbours, if any band needs one."""
    groups = [pairs] if is_colour else np.split(pairs, len(low), axis=2)
    curves = [
        _speckle_curve(group, top) or _tail_curve(group, bottom, top, fence)
        for group, bottom, top in zip(groups, low, high, strict=False)
    ]
    if not any(curves):
        return None
    linear = [((a, b), (1, 1), (0, 0)) for a, b in zip(low, high, strict=True)]
    curves = curves * 3 if is_colour else curves
    chosen = [curve or line for curve, line in zip(curves, linear, strict=True)]
    return Tone(*np.array(chosen, float).transpose(1, 2, 0))


_Curve = tuple[tuple[float, float], ...]  # One band's knees, scales and gains


def _speckle_curve(pairs: Floats, high: float) -> _Curve | None:
    """Return the logarithm for heavy-tailed power, whose noise grows with it."""
    level = pairs.mean(axis=0).ravel()
    dark, middle, bright = np.quantile(level, (0.02, 0.5, 0.98))
    if dark <= 0 or high < _HEAVY_TAIL * middle or np.mean(pairs <= 0) > 0.01:
        return None
    change = abs(pairs[0] - pairs[1]).ravel() / level.clip(dark)
    parts = level >= bright, level >= middle, level <= middle
    if min(np.median(change[part]) for part in parts) < _SPECKLE:
        return None
    return (dark / 2,) * 2, (dark / 2,) * 2, (0, dark / 2)


def _tail_curve(pairs: Floats, low: float, high: float, fence: float) -> _Curve | None:
    """Return a curve that compresses tails which crush a structured bulk, if any do."""
    ordered = np.sort(pairs[0].ravel())
    bottom, top = ordered[(np.array(_BULK) * len(ordered)).astype(int)]
    if high - low <= _CRUSHED * (1 + fence) * (top - bottom):
        return None
    noise = np.median(abs(pairs[0] - pairs[1])) / 0.954  # Of a Gaussian's differences.
    if top - bottom <= _NOISE_WIDTH * noise:
        return None  # A plain ground: the tail is all that there is to see.
    gaps = np.diff(ordered)
    level = min(gaps[gaps > 0].min(), (top - bottom) / 4)
    reach = fence * max(top - bottom, _LEAST_DEVIATIONS * noise, _LEAST_LEVELS * level)
    inner = ordered[(ordered >= bottom - reach) & (ordered <= top + reach)]
    first = low if low >= bottom - reach else inner[0]
    last = high if high <= top + reach else inner[-1]
    if high - low <= _CRUSHED * (min(high, top + reach) - max(low, bottom - reach)):
        return None
    span = last - first
    tails = np.array([first - low, high - last])
    gains = np.minimum(tails, _TAIL_SHARE * span) / np.log1p(tails / span).clip(1e-9)
    return (first, last), (span, span), tuple(gains)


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
            gaps = np.array(np.nonzero(~valid[start:stop]))
            gaps[0] += start
            edge = nearest[:, *gaps]
            mirror = np.clip(2 * edge - gaps, 0, limit)
            values[*gaps] = values[*np.where(valid[*mirror], mirror, edge)]

        map_blocks(fill, len(valid), max(1, 2**18 // valid[0].size))
