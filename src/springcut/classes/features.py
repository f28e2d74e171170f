"""The tone and texture of small regions, in figures that convert between images.

Each figure is linear or quadratic in the pixels, and each octave is in the image's
own pixels. So two images can be compared, whatever their ranges and sizes.
"""

from dataclasses import dataclass

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_blocks

N_OCTAVES = 8

# Columns of the sums. A bend is a second difference, and a spot their mean.
_WEIGHT, _TONE, _TONE_SQUARE, _SPOT, _SPOT_SIGNED, _SPOT_SQUARE, _BENDS = range(7)
_N_COLUMNS = _BENDS + 4
_POWERS = np.array([0, 1, 2, 1, 2, 2, 1, 1, 1, 1])  # Of a gain, in each column.
_ASTRIDE = 0.01  # The weight of a filter that lies across a region's border.
_BLOCK_PIXELS = 2**20

_FAINTEST = 0.006  # Weaker texture counts as none.
_USUAL_GRAIN = 0.04
_TONE_WEIGHT = 13
_GRAIN_POWER = 0.8
_HUE_WEIGHT = 2.8
_TEXTURE_WEIGHTS = {"lean": 0.4, "line": 0.8, "skew": 0.6, "sparse": 3, "axial": 2.2}


@kernel
def _add_looks(
    planes: Floats, leaves: Ints, regions: Ints, start: int, stop: int, sums: Floats
) -> None:
    height, width, n_planes = planes.shape
    for row in range(start, stop):
        up, down = max(row - 1, 0), min(row + 1, height - 1)
        above, level, below = planes[up], planes[row], planes[down]
        for col in range(width):
            left, right = max(col - 1, 0), min(col + 1, width - 1)
            own = regions[row, col]
            inside = down - up + right - left == 4
            inside &= (regions[up, left] == own) & (regions[up, right] == own)
            inside &= (regions[down, left] == own) & (regions[down, right] == own)
            weight = 1.0 if inside else _ASTRIDE
            for k in range(n_planes):
                tone, total = level[col, k], sums[leaves[row, col], k]
                east = level[left, k] + level[right, k] - 2 * tone
                south_east = above[left, k] + below[right, k] - 2 * tone
                south = above[col, k] + below[col, k] - 2 * tone
                south_west = above[right, k] + below[left, k] - 2 * tone
                spot = (east + south_east + south + south_west) / 4
                total[_WEIGHT] += weight
                total[_TONE] += weight * tone
                total[_TONE_SQUARE] += weight * tone * tone
                total[_SPOT] += weight * abs(spot)
                total[_SPOT_SIGNED] += weight * spot * abs(spot)
                total[_SPOT_SQUARE] += weight * spot * spot
                total[_BENDS] += weight * abs(east)
                total[_BENDS + 1] += weight * abs(south_east)
                total[_BENDS + 2] += weight * abs(south)
                total[_BENDS + 3] += weight * abs(south_west)


def look_sums(planes: Floats, leaves: Ints, region_of: Ints) -> Floats:
    """Return each leaf's figures, of shape (N, octaves, planes, columns).

    `leaves` are numbered from 1, and `region_of[leaf]` is the region that holds each.
    A region's outline does not count as its texture.
    """
    shape = (len(region_of), N_OCTAVES, planes.shape[2], _N_COLUMNS)
    sums = np.zeros(shape, np.float32)
    for octave in range(N_OCTAVES):
        sums[:, octave] = _octave_sums(planes, leaves, region_of)
        if min(leaves.shape) < 6:
            break
        planes, leaves = _halved(planes), leaves[1::2, 1::2]
    return sums[1:]


def _octave_sums(planes: Floats, leaves: Ints, region_of: Ints) -> Floats:
    planes = np.require(planes, np.float32, ["C", "W"])
    leaves = np.require(leaves, np.int32, ["C", "W"])
    regions = region_of.astype(np.int32)[leaves]

    def add(start: int, stop: int) -> Floats:
        sums = np.zeros((len(region_of), planes.shape[2], _N_COLUMNS))
        _add_looks(planes, leaves, regions, start, stop, sums)
        return sums

    n_rows = max(1, _BLOCK_PIXELS // leaves.shape[1], len(leaves) // 8)
    return np.sum(map_blocks(add, len(leaves), n_rows), axis=0)


def _halved(planes: Floats) -> Floats:
    """Halve each side, with a tent filter: a box would alias fine stripes."""
    for _ in range(2):
        padded = np.concatenate([planes[:1], planes, planes[-1:]])
        length = len(planes) // 2
        a, b, c, d = (padded[first::2][:length] for first in range(4))
        planes = ((a + d + 3 * (b + c)) / 8).swapaxes(0, 1)
    return planes


@dataclass(frozen=True, eq=False)
class Looks:
    """The mean figures of N regions.

    Attributes
    ----------
    means : ndarray of shape (N, octaves, planes, columns)
    """

    means: Floats

    @classmethod
    def of_sums(cls, sums: Floats) -> "Looks":
        """Average what `look_sums` returns, or any blend of its rows."""
        return cls((sums / np.maximum(sums[..., :1], 1e-30)).astype(np.float32))

    def spreads(self) -> Floats:
        """Return the standard deviation of each region's pixels."""
        finest = self.means[:, 0]
        variance = finest[..., _TONE_SQUARE] - np.square(finest[..., _TONE])
        return np.sqrt(variance.clip(0).mean(axis=1))

    def points(
        self, grain: float, n_octaves: int, gain: Floats, offset: Floats
    ) -> Floats:
        """Return (N, D) points, about 1 apart when unlike; axis 0 is brightness.

        `gain` and `offset` first take each plane into other units. In those, `grain`
        is the usual spread within a region: the less, the more a change of tone counts.
        """
        means = self.means[:, :n_octaves] * gain[:, None] ** _POWERS
        tone = _mean_and_rest(means[:, 0, :, _TONE] + offset, _HUE_WEIGHT)
        tone *= _TONE_WEIGHT * (_USUAL_GRAIN / max(grain, 0.01)) ** _GRAIN_POWER
        energy = np.log(means[..., _BENDS:].mean(axis=3) + _FAINTEST)
        texture = np.dstack([_mean_and_rest(energy, 1), _shape(means.mean(axis=2))])
        texture = texture.reshape(len(tone), -1) * np.sqrt(4 / n_octaves)
        # Rounding error is no difference in looks.
        return np.hstack([tone, texture]).round(2).astype(np.float32)


def _mean_and_rest(values: Floats, weight: float) -> Floats:
    """Split the last axis into its mean and each plane's departure from that."""
    mean = values.mean(axis=-1, keepdims=True)
    rest = (values - mean) * (weight / np.sqrt(values.shape[-1]))
    return np.concatenate([mean, rest], axis=-1)


def _shape(means: Floats) -> Floats:
    """Return what each octave's texture is like, whatever its strength."""
    bends = means[..., _BENDS:] + _FAINTEST
    lean = (bends[..., :2] - bends[..., 2:]) / bends.mean(axis=2, keepdims=True)
    square = means[..., _SPOT_SQUARE].clip(0)
    traits = {
        "lean": lean,
        "line": np.linalg.norm(lean, axis=2),
        "skew": means[..., _SPOT_SIGNED] / (square + _FAINTEST**2),
        "sparse": np.log((square**0.5 + _FAINTEST) / (means[..., _SPOT] + _FAINTEST)),
        "axial": np.log(bends[..., ::2].sum(axis=2) / bends[..., 1::2].sum(axis=2)),
    }
    return np.dstack([_TEXTURE_WEIGHTS[name] * traits[name] for name in traits])
