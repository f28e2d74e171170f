"""The intensity range: how stored values become values in [0, 1]."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.threads import map_blocks

_BANDS_AT_ONCE = 8
_HOT_PIXELS = 8  # This many extreme values never set the range.
_TAIL = 0.002  # Nor does this share stretch it by more than _REACH of the rest.
_REACH = 0.75
_COLOUR_SPREAD = 50  # Three bands whose ranges differ more are not one colour.
# Rounding to 12 bits, just off the ties, gives a picture equal bits in any dtype.
_STEPS, _ROUNDING = 4095, 0.501


@dataclass(frozen=True, eq=False)
class IntensityRange:
    """Which bands carry information, and the stored values that become 0 and 1."""

    bands: Ints
    low: Floats
    high: Floats
    is_colour: bool

    @classmethod
    def measure(cls, samples: Array) -> "IntensityRange":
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
