"""Small, compact superpixels that cross no edge, by Ward's agglomeration."""

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.regions.labels import connected_regions

# The difference in colour that counts as much as a superpixel's width: about that of
# noise, so that position decides only in plain areas.
_COMPACTNESS = 0.03


@kernel
def _absorb_small(
    means: Floats, area: Ints, owner: Ints, following: Ints, width: int, least: int
) -> None:
    """Join each group under `least` pixels to the neighbour of least Ward cost.

    A group is named by one of its pixels, and `following` links them in a ring.
    """
    for group in range(len(owner)):
        if not 0 < area[group] < least:
            continue
        best, best_cost, pixel = -1, np.inf, group
        for _ in range(area[group]):
            for step in (1, width, -1, -width):
                other = owner[pixel + step]
                if other != group and area[other] > 0:
                    cost = 0.0
                    for d in range(means.shape[1]):
                        cost += (means[group, d] - means[other, d]) ** 2
                    cost *= area[other] / (area[other] + area[group])
                    # In noise a large group's mean is near everything: hold it back.
                    cost *= max(1.0, area[other] / (2 * least))
                    if cost < best_cost:
                        best, best_cost = other, cost
            pixel = following[pixel]
        if best < 0:
            continue
        for _ in range(area[group]):
            owner[pixel], pixel = best, following[pixel]
        following[group], following[best] = following[best], following[group]
        area[best] += area[group]
        for d in range(means.shape[1]):
            means[best, d] += (
                (means[group, d] - means[best, d]) * area[group] / area[best]
            )
        area[group] = 0


def ward_superpixels(colours: Floats, valid: Bools, min_area: int) -> Ints:
    """Group pixels into connected superpixels of `min_area` or a little more.

    `colours` is (H, W, D), about 1 in range. Returns labels from 1, and 0 where not
    `valid`. Lines one pixel wide keep superpixels of their own, and only an island
    of the mask can be smaller than `min_area`.
    """
    positions = np.indices(valid.shape) * _COMPACTNESS / np.sqrt(min_area)
    features = np.dstack([colours, *positions])
    # A masked frame spares the kernel all checks on the image's edges.
    means = np.pad(features.astype(np.float32), ((1, 1), (1, 1), (0, 0)))
    height, width, depth = means.shape
    means = np.ascontiguousarray(means.reshape(-1, depth))
    area = np.pad(valid, 1).astype(np.int64).ravel()
    owner, following = np.arange(len(area)), np.arange(len(area))
    for halvings in reversed(range(int(min_area - 1).bit_length())):
        least = -(-min_area // 2**halvings)
        _absorb_small(means, area, owner, following, width, int(least))
    return connected_regions(owner.reshape(height, width)[1:-1, 1:-1] * valid)
