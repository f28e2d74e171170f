"""Label upsampling: from a working size onto the full image's pixels and edges."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.grid import Shape
from springcut.core.jit import kernel
from springcut.core.morphology import opened
from springcut.core.resampling import BOX, LINEAR, resample
from springcut.core.threads import map_items

# A full pixel takes the votes of this many working pixels in each of this many lines:
# four rows of an image, or two rows in each of two planes of a volume.
_TAPS = 4
_SPREAD = 0.85  # Width of a vote, in working pixels.
_CLEAN_TOLERANCE = 0.08**2  # Squared colour difference that a clean image ignores.
_NOISE_TOLERANCE = 12  # Texture and noise widen that by this many variances.
_NOISE_CELL = 3  # Working pixels, each way, over which their variance is pooled.


class _Taps(NamedTuple):
    """Runs of full lines, or of full columns, that the same working ones vote on."""

    order: Ints  # The full ones, run by run
    starts: Ints  # (runs + 1,) in that order
    places: Ints  # (runs, _TAPS)
    weights: Floats  # (full pixels, _TAPS)


@kernel
def _best_leaf(tally: Floats, region: Ints, pixel: Floats, sharpness: float) -> int:
    """Return the leaf with the most votes, in the region that is nearest and most like.

    Each row of `tally` has a leaf's votes, then their sum of colours. `region` is the
    first row of each leaf's region.
    """
    winner, most = 0, np.float32(-1)
    for first in range(len(region)):
        if region[first] != first:
            continue
        best, votes, gap = first, np.float32(0), np.float32(0)
        for slot in range(first, len(region)):
            if region[slot] == first:
                votes += tally[slot, 0]
                best = slot if tally[slot, 0] > tally[best, 0] else best
        for band in range(len(pixel)):
            step = -votes * pixel[band]
            for slot in range(first, len(region)):
                step += tally[slot, band + 1] * (region[slot] == first)
            gap += step * step
        score = votes / (1 + sharpness * gap / (votes * votes)) ** 2
        if score > most:
            winner, most = best, score
    return winner


@kernel
def _list_candidates(
    leaves: Ints, group: Ints, rows: Ints, cols: Ints, candidates: Ints
) -> int:
    """List each tap's slot, and each slot's leaf and region; return the slot count."""
    slots, names, region = candidates[0], candidates[1], candidates[2]
    count, contested = 0, False
    for tap in range(_TAPS * _TAPS):
        leaf = leaves[rows[tap // _TAPS], cols[tap % _TAPS]]
        slots[tap] = -1
        if leaf > 0:
            slot = first = 0
            while slot < count and names[slot] != leaf:
                slot += 1
            slots[tap], names[slot], count = slot, leaf, max(count, slot + 1)
            while group[names[first]] != group[leaf]:
                first += 1
            region[slot] = first
            contested |= first > 0
    if not contested:  # Within one region, each leaf stands alone.
        for slot in range(count):
            region[slot] = slot
    return count


@kernel
def _count_columns(
    small: Floats, slots: Ints, rows: Ints, weights: Floats, cols: Ints, columns: Floats
) -> None:
    """Add up each slot's votes and colours down each column of taps."""
    for tap in range(_TAPS * _TAPS):
        i, j, slot = tap // _TAPS, tap % _TAPS, slots[tap]
        if slot >= 0:
            columns[slot, 0, j] += weights[i]
            for band in range(small.shape[2]):
                columns[slot, band + 1, j] += weights[i] * small[rows[i], cols[j], band]


@kernel
def _vote(
    leaves: Ints,
    group: Ints,
    small: Floats,
    sharpness: Floats,
    full: Floats,
    down: _Taps,
    across: _Taps,
    run: int,
    out: Ints,
) -> None:
    """Let the working pixels around each full pixel in a run of lines vote on it."""
    candidates = np.zeros((3, _TAPS * _TAPS), np.int32)
    columns = np.empty((_TAPS * _TAPS, 1 + small.shape[2], _TAPS), np.float32)
    tally = np.empty(columns.shape[:2], np.float32)
    rows, lines = down.places[run], down.order[down.starts[run] : down.starts[run + 1]]
    for cell, cols in enumerate(across.places):
        left, right = across.starts[cell], across.starts[cell + 1]
        count = _list_candidates(leaves, group, rows, cols, candidates)
        if count < 2:
            for row in lines:
                out[row, left:right] = candidates[1, 0] if count else 0
            continue
        region, trust = candidates[2, :count], sharpness[rows[1], cols[1]]
        for row in lines:
            columns[:count] = 0
            _count_columns(small, candidates[0], rows, down.weights[row], cols, columns)
            for col in range(left, right):
                for slot in range(count):
                    for k in range(tally.shape[1]):
                        total = np.float32(0)
                        for j in range(_TAPS):
                            total += columns[slot, k, j] * across.weights[col, j]
                        tally[slot, k] = total
                out[row, col] = candidates[
                    1, _best_leaf(tally, region, full[row, col], trust)
                ]


def upsample_labels(
    leaves: Ints, group: Ints, small: Floats, full: Floats, positions: Sequence[Floats]
) -> Ints:
    """Return `leaves` on the pixels of `full`, with borders drawn to its edges.

    Parameters
    ----------
    leaves, small : ndarray of shape (h, w) and (h, w, bands)
        Labels and values at the working size; a volume's have one more axis.
    group : ndarray of int
        Each leaf's region. Leaves of one region pool their votes, which keeps its
        outline smooth where they meet.
    full : ndarray of shape (H, W, bands)
    positions : sequence of ndarray
        Along each axis, where the centres of `full`'s pixels lie among working pixels.
    """

    def as_lines(values: Array, dtype: type) -> Array:
        lines = values.reshape(-1, *values.shape[leaves.ndim - 1 :])
        return np.require(lines, dtype, ["C", "W"])

    down = _taps(positions[:-1], leaves.shape[:-1])
    across = _taps(positions[-1:], leaves.shape[-1:])
    shape, floats = full.shape[:-1], (small, _sharpness(small, full, positions), full)
    small, trust, full = (as_lines(values, np.float32) for values in floats)
    out, group = np.empty(full.shape[:2], np.int32), group.astype(np.int32)
    vote = partial(
        _vote, as_lines(leaves, np.int32), group, small, trust, full, down, across
    )
    map_items(lambda run: vote(run, out), range(len(down.places)))
    return out.reshape(shape)


def working_positions(pixels: Ints, few: int, many: int) -> Floats:
    """Return where these of `many` full pixels lie among `few` working pixels."""
    return (pixels + 0.5) * few / many - 0.5


def _taps(positions: Sequence[Floats], lengths: Shape) -> _Taps:
    """Return the taps along one axis, or along two with the planes' lines in a row."""
    count = _TAPS // len(lengths)
    places: Array = np.zeros((1, 1), np.int32)
    weights: Array = np.ones((1, 1))
    for along, length in zip(positions, lengths, strict=True):
        taps = np.floor(along)[:, None] + np.arange(count) - (count // 2 - 1)
        near = np.exp(-0.5 * ((taps - along[:, None]) / _SPREAD) ** 2)
        near -= np.exp(-0.5 * (count / 2 / _SPREAD) ** 2) - 1e-4  # No step at the rim.
        taps = taps.clip(0, length - 1).astype(np.int32)
        weights = np.kron(weights, near)
        places = places[:, None, :, None] * length + taps[:, None]
        places = places.reshape(weights.shape)
    keys = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    ends = np.append(starts, len(order))
    return _Taps(order, ends, places[order[starts]], weights.astype(np.float32))


def _sharpness(small: Floats, full: Floats, positions: Sequence[Floats]) -> Floats:
    """Return how far a pixel's colour can be trusted around each working pixel."""
    for axis, along in enumerate(positions):
        centres = np.searchsorted(along, np.arange(small.shape[axis]))
        full = full.take(centres, axis, mode="clip")
    rough = small - ndimage.uniform_filter(small, 3, axes=range(len(positions)))
    noise = np.einsum("...b->...", np.square(full - small) + 2 * np.square(rough))
    # An opening forgets edges, which are thin, and keeps texture, which is not.
    coarse = resample(noise, [-(-side // _NOISE_CELL) for side in noise.shape], BOX)
    noise = resample(opened(coarse, 1, 2), noise.shape, LINEAR)
    return 1 / (_CLEAN_TOLERANCE + _NOISE_TOLERANCE * noise)
