"""Spread a few marked pixels over an image, by looks and along its springs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.spatial import KDTree

from springcut.core.arrays import Bools, Floats, Ints
from springcut.graph.patches import Patches

_REACHES = {0.4: 1, 2: 0.6}  # Looks pooled over this many patches, and their weight.
_PLACE_REACH, _PLACE_AXES, _PLACE_WEIGHT = 10, 24, 0.25
_MOST_EXAMPLES = 400
_RIDGE = 0.1
_PULL = 0.3  # Of a patch's looks, where a spring between like patches is about 1,
_HOLD = 30  # and of a marker.
_IDS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Markers:
    """Marked pixels: their flat indices `where`, and their ids `ids[rank]`."""

    where: Ints
    rank: Ints
    ids: Ints

    @classmethod
    def read(cls, markers: ArrayLike, valid: Bools) -> "Markers":
        """Check an array of ids, and gather those that the mask does not hide."""
        markers = np.ma.filled(np.asanyarray(markers), 0)
        if markers.shape != valid.shape or markers.dtype.kind not in "buif":
            raise ValueError(
                f"markers must be whole numbers with the image's shape {valid.shape}, "
                f"got {markers.dtype} of shape {markers.shape}; "
                "springcut.io.read_markers reads painted strokes"
            )
        marked = markers != 0
        where = np.flatnonzero(marked & valid)
        if len(where) == 0:
            cause = "all lie outside the mask" if marked.any() else "are all 0"
            raise ValueError(f"markers {cause}: mark at least one pixel of the image")
        ids, rank = np.unique(markers.flat[where], return_inverse=True)
        for value in ids.tolist():
            if not (0 < value < 2**63 and value % 1 == 0):
                raise ValueError(
                    f"markers must be whole numbers from 0 (unmarked), got {value}"
                )
        fits = int(ids[-1]) < 2**31
        return cls(where, rank, ids.astype(np.int32 if fits else np.int64))


def marker_points(patches: Patches) -> Floats:
    """Return each patch's looks, near and wide, and its place, as one point."""
    gain, offset = patches.units.conversion(patches.units)
    grain, n_octaves = patches.grain, patches.n_octaves
    points = np.hstack(
        [
            patches.looks(reach, n_octaves).points(grain, n_octaves, gain, offset)
            * weight
            for reach, weight in _REACHES.items()
        ]
    )
    points -= points.mean(axis=0)
    points /= np.sqrt(points.var(axis=0).sum() + 1e-6)
    return np.hstack([points, _PLACE_WEIGHT * _places(patches)], dtype=np.float32)


def _places(patches: Patches) -> Floats:
    """Return unit vectors that agree within a region, to tell like objects apart."""
    noise = np.random.default_rng(0).normal(size=(len(patches.area), _PLACE_AXES))
    places = patches.settler(patches.mass / _PLACE_REACH**2)(noise)
    return places / np.linalg.norm(places, axis=1, keepdims=True)


def spread_markers(markers: Markers, patches: Patches, points: Floats) -> Ints:
    """Return each pixel's place in `markers.ids`, from 1; 0 is masked out.

    Kernel regression on the marked patches says which id each patch looks like. The
    sheet of springs is then pulled gently towards that and firmly to the markers, so
    that an id fills its region, and also turns up wherever its looks do.
    """
    size, n_ids = len(patches.area), len(markers.ids)
    patch = patches.leaves.flat[markers.where] - 1
    counts = np.bincount(patch, minlength=size)
    shares = sparse.csr_array((1 / counts[patch], (patch, markers.rank)), (size, n_ids))
    pull, hold = _PULL * patches.mass, _HOLD * (counts > 0)
    settle, resemble = patches.settler(pull + hold), _resemblance(points, shares)
    best, winner = np.full(size, -np.inf), np.zeros(size, np.int32)
    for first in range(0, n_ids, _IDS_AT_ONCE):
        wanted = shares[:, first : first + _IDS_AT_ONCE].toarray()
        scores = settle(pull[:, None] * resemble(wanted) + hold[:, None] * wanted)
        better = scores.max(axis=1) > best
        winner[better] = first + scores[better].argmax(axis=1)
        best[better] = scores[better].max(axis=1)
    winner[patch] = markers.rank
    labels = np.append(np.int32(0), winner + 1)[patches.leaves]
    labels.flat[markers.where] = markers.rank + 1
    _share_out(labels, patches.leaves, markers, np.diff(shares.indptr) > 1)
    return labels


def _resemblance(
    points: Floats, shares: sparse.csr_array
) -> Callable[[Floats], Floats]:
    """Return the map from (N, K) values at marked patches to all that look alike."""
    marked, rank = shares.nonzero()
    if shares.shape[1] > _MOST_EXAMPLES:  # So many ids name objects, not materials.
        return np.zeros_like
    # Take from each id in turn, so that a rare one keeps all its examples.
    order = np.lexsort([np.random.default_rng(0).random(len(rank)), rank])
    turn = np.arange(len(order)) - np.searchsorted(rank[order], rank[order])
    chosen = np.unique(marked[order[np.argsort(turn, kind="stable")[:_MOST_EXAMPLES]]])
    squares = np.square(points).sum(axis=1)
    gaps = squares[:, None] + squares[chosen] - 2 * points @ points[chosen].T
    likeness = np.exp(-np.sqrt(gaps.clip(0)))
    factors = linalg.lu_factor(likeness[chosen] + _RIDGE * np.eye(len(chosen)))

    def resemble(values: Floats) -> Floats:
        weights = linalg.lu_solve(factors, values[chosen]).astype(np.float32)
        return (likeness @ weights).clip(0)

    return resemble


def _share_out(labels: Ints, leaves: Ints, markers: Markers, contested: Bools) -> None:
    """Give each pixel of a patch with several ids to its nearest marker there."""
    if not contested.any():
        return
    disputed = np.append(False, contested)[leaves]
    seeds = markers.where[disputed.flat[markers.where]]
    disputed.flat[seeds] = False
    pixels = np.flatnonzero(disputed)

    def located(where: Ints) -> Floats:
        layer = leaves.flat[where] * float(sum(leaves.shape))  # Keeps patches apart.
        return np.column_stack([layer, *np.divmod(where, leaves.shape[1])])

    nearest = KDTree(located(seeds)).query(located(pixels))[1]
    labels.flat[pixels] = labels.flat[seeds[nearest]]
