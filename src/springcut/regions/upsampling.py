"""Carry regions found at a working size onto the full image's pixels."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.core.scene import Scene
from springcut.core.threads import map_items
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import connected_regions, touching_pairs

_TAPS = 4  # Working pixels, each way, that vote on a full pixel.
_SPREAD = 0.85  # Width of a vote, in working pixels.
_CLEAN_TOLERANCE = 0.08**2  # Squared colour difference that a clean image ignores.
_NOISE_TOLERANCE = 12  # Texture and noise widen that by this many variances.
_STRAY_CELLS = 6  # A part cut off from its leaf is stray below this working area.


class _Taps(NamedTuple):
    """Along one axis, runs of full pixels that the same working pixels vote on."""

    starts: Ints  # (runs + 1,)
    places: Ints  # (runs, _TAPS)
    weights: Floats  # (full pixels, _TAPS)


@kernel
def _elect(tally: Floats, party: Ints, pixel: Floats, sharpness: float) -> int:
    """Return the leaf with the most votes, in the party that is nearest and most like.

    Each row of `tally` has a leaf's votes, then their sum of colours. `party` is the
    first row of each leaf's party.
    """
    winner, most = 0, np.float32(-1)
    for first in range(len(party)):
        if party[first] != first:
            continue
        leader, votes, gap = first, np.float32(0), np.float32(0)
        for slot in range(first, len(party)):
            if party[slot] == first:
                votes += tally[slot, 0]
                leader = slot if tally[slot, 0] > tally[leader, 0] else leader
        for band in range(len(pixel)):
            step = -votes * pixel[band]
            for slot in range(first, len(party)):
                step += tally[slot, band + 1] * (party[slot] == first)
            gap += step * step
        score = votes / (1 + sharpness * gap / (votes * votes)) ** 2
        if score > most:
            winner, most = leader, score
    return winner


@kernel
def _call_roll(leaves: Ints, group: Ints, rows: Ints, cols: Ints, roll: Ints) -> int:
    """List each tap's slot, and each slot's leaf and party; return the slot count."""
    slots, names, party = roll[0], roll[1], roll[2]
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
            party[slot] = first
            contested |= first > 0
    if not contested:  # Within one region, each leaf stands alone.
        for slot in range(count):
            party[slot] = slot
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
    """Let the working pixels around each full pixel in a run of rows vote on it."""
    roll = np.zeros((3, _TAPS * _TAPS), np.int32)
    columns = np.empty((_TAPS * _TAPS, 1 + small.shape[2], _TAPS), np.float32)
    tally = np.empty(columns.shape[:2], np.float32)
    rows, top, bottom = down.places[run], down.starts[run], down.starts[run + 1]
    for cell, cols in enumerate(across.places):
        left, right = across.starts[cell], across.starts[cell + 1]
        count = _call_roll(leaves, group, rows, cols, roll)
        if count < 2:
            out[top:bottom, left:right] = roll[1, 0] if count else 0
            continue
        party, trust = roll[2, :count], sharpness[rows[1], cols[1]]
        for row in range(top, bottom):
            columns[:count] = 0
            _count_columns(small, roll[0], rows, down.weights[row], cols, columns)
            for col in range(left, right):
                for slot in range(count):
                    for k in range(tally.shape[1]):
                        total = np.float32(0)
                        for j in range(_TAPS):
                            total += columns[slot, k, j] * across.weights[col, j]
                        tally[slot, k] = total
                out[row, col] = roll[1, _elect(tally, party, full[row, col], trust)]


def enlarge_labels(
    leaves: Ints, group: Ints, small: Floats, full: Floats, rows: Floats, cols: Floats
) -> Ints:
    """Return `leaves` on the pixels of `full`, with borders drawn to its edges.

    Parameters
    ----------
    leaves, small : ndarray of shape (h, w) and (h, w, bands)
        Labels and values at the working size.
    group : ndarray of int
        Each leaf's region. Leaves of one region pool their votes, which keeps its
        outline smooth where they meet.
    full : ndarray of shape (H, W, bands)
    rows, cols : ndarray of shape (H,) and (W,)
        Where the centres of `full`'s pixels lie among the working pixels.
    """
    leaves, group = (np.require(x, np.int32, ["C", "W"]) for x in (leaves, group))
    small, full = (np.require(x, np.float32, ["C", "W"]) for x in (small, full))
    sharpness = _sharpness(small, full, rows, cols)
    down, across = _taps(rows, leaves.shape[0]), _taps(cols, leaves.shape[1])
    out = np.empty(full.shape[:2], np.int32)
    vote = partial(_vote, leaves, group, small, sharpness, full, down, across)
    map_items(lambda run: vote(run, out), range(len(down.places)))
    return out


def enlarge_hierarchy(tree: Hierarchy, small: Scene, full: Scene) -> Hierarchy:
    """Return `tree`, found on the reduced scene `small`, at the size of `full`."""
    if small.shape == full.shape:
        return tree
    rows, cols = (
        working_positions(np.arange(many), few, many)
        for few, many in zip(small.shape, full.shape, strict=True)
    )
    labels = enlarge_labels(
        tree.leaves, tree.groups(), small.values, full.values, rows, cols
    )
    labels *= full.valid
    parts, source, area = split_parts(labels)
    stray = find_strays(source, area, full.valid.size / small.valid.size)
    kept, leaf = np.unique(adopt_strays(parts, stray), return_inverse=True)
    return tree.on_leaves(source[kept], leaf.astype(np.int32)[parts])


def working_positions(pixels: Ints, few: int, many: int) -> Floats:
    """Return where these of `many` full pixels lie among `few` working pixels."""
    return (pixels + 0.5) * few / many - 0.5


def split_parts(labels: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the image of connected parts, and each part's label and area."""
    parts = connected_regions(labels)
    source = np.zeros(parts.max() + 1, np.int32)
    source[parts] = labels
    return parts, source, np.bincount(parts.ravel())


def find_strays(source: Ints, area: Ints, cell: float) -> Bools:
    """Mark the crumbs among the parts of leaves; `cell` is a working pixel's area."""
    largest = np.zeros(source.max() + 1, area.dtype)
    np.maximum.at(largest, source, area)
    return area < np.clip(largest[source], cell / 2, _STRAY_CELLS * cell)


def adopt_strays(parts: Ints, stray: Bools) -> Ints:
    """Return each part's owner: itself or, if stray, whoever it touches most."""
    if not stray.any():
        return np.arange(len(stray))
    return adopt_across(*touching_pairs(parts), stray)


def adopt_across(pairs: Ints, length: Ints, stray: Bools) -> Ints:
    """Do as `adopt_strays`, given the pairs that touch and their borders' lengths."""
    owner, stray = np.arange(len(stray)), stray.copy()
    pairs = pairs[np.argsort(-length, kind="stable")]
    pairs = np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)
    while len(offers := pairs[stray[pairs[:, 0]] & ~stray[pairs[:, 1]]]):
        adopted, first = np.unique(offers[:, 0], return_index=True)
        owner[adopted], stray[adopted] = owner[offers[first, 1]], False
    return owner


def _taps(positions: Floats, length: int) -> _Taps:
    taps = np.floor(positions)[:, None] + np.arange(_TAPS) - (_TAPS // 2 - 1)
    weights = np.exp(-0.5 * ((taps - positions[:, None]) / _SPREAD) ** 2)
    weights -= np.exp(-0.5 * (_TAPS / 2 / _SPREAD) ** 2) - 1e-4  # No step at the rim.
    starts = np.unique(taps[:, 0], return_index=True)[1]
    places = taps[starts].clip(0, length - 1).astype(np.int32)
    return _Taps(np.append(starts, len(taps)), places, weights.astype(np.float32))


def _sharpness(small: Floats, full: Floats, rows: Floats, cols: Floats) -> Floats:
    """Return how far a pixel's colour can be trusted around each working pixel."""
    centres = (
        np.searchsorted(positions, np.arange(length)).clip(max=len(positions) - 1)
        for positions, length in zip((rows, cols), small.shape, strict=False)
    )
    lost = np.square(full[np.ix_(*centres)] - small).sum(axis=2)
    rough = np.square(small - ndimage.uniform_filter(small, (3, 3, 1))).sum(axis=2)
    # The opening forgets edges, which are thin, and keeps texture, which is not.
    noise = ndimage.grey_opening(ndimage.uniform_filter(lost + 2 * rough, 3), 9)
    noise = ndimage.maximum_filter(noise, 7)
    return (1 / (_CLEAN_TOLERANCE + _NOISE_TOLERANCE * noise)).astype(np.float32)
