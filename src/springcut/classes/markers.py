"""Spread a few marked pixels over an image, by looks and along its springs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.spatial import KDTree

from springcut.classes.leaves import Patches
from springcut.core.arrays import Bools, Floats, Ints

_REACHES = {0.4: 1, 2: 0.6}  # Looks pooled over this many patches, and their weight.
_FLOOD_REACH = 20  # Patches that an id runs across, if no boundary stops it,
_TAKEOVER = 1.5  # and how much it there gains from the ids that look like it.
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
    """Return each patch's looks, near and wide, as one point."""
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
    return points


def spread_markers(markers: Markers, patches: Patches, points: Floats) -> Ints:
    """Return each pixel's place in `markers.ids`, from 1; 0 is masked out.

    Kernel regression on the marked patches says which id each patch looks like. Of ids
    that look alike, the one that diffuses there without crossing a boundary gains. The
    sheet of springs is then pulled gently towards that and firmly to the markers, so
    that an id fills its region, and also turns up wherever its looks do.
    """
    size, n_ids = len(patches.area), len(markers.ids)
    patch = patches.leaves.flat[markers.where] - 1
    counts = np.bincount(patch, minlength=size)
    shares = sparse.csr_array((1 / counts[patch], (patch, markers.rank)), (size, n_ids))
    pull, hold = _PULL * patches.mass, _HOLD * (counts > 0)
    own, rivals = _resemblance(points, shares)
    settle = patches.settler(pull + hold)
    flood = patches.settler(patches.mass / _FLOOD_REACH**2 + hold)
    best, winner = np.full(size, -np.inf), np.zeros(size, np.int32)
    for first in range(0, n_ids, _IDS_AT_ONCE):
        some = np.s_[:, first : first + _IDS_AT_ONCE]
        held, belief = hold[:, None] * shares[some].toarray(), own[some]
        if rivals[some].any():
            belief = belief + _TAKEOVER * rivals[some] * flood(held)
        scores = settle(pull[:, None] * belief + held)
        better = scores.max(axis=1) > best
        winner[better] = first + scores[better].argmax(axis=1)
        best[better] = scores[better].max(axis=1)
    winner[patch] = markers.rank
    labels = np.append(np.int32(0), winner + 1)[patches.leaves]
    labels.flat[markers.where] = markers.rank + 1
    _share_out(labels, patches.leaves, markers, np.diff(shares.indptr) > 1)
    return labels


def _resemblance(points: Floats, shares: sparse.csr_array) -> tuple[Floats, Floats]:
    """Return, as (N, K), how much each patch looks like each id, and like its twins."""
    marked, rank = shares.nonzero()
    if shares.shape[1] > _MOST_EXAMPLES:  # So many ids name objects, not materials.
        nothing = np.broadcast_to(np.float32(0), shares.shape)
        return nothing, nothing
    # Take from each id in turn, so that a rare one keeps all its examples.
    order = np.lexsort([np.random.default_rng(0).random(len(rank)), rank])
    turn = np.arange(len(order)) - np.searchsorted(rank[order], rank[order])
    chosen = np.unique(marked[order[np.argsort(turn, kind="stable")[:_MOST_EXAMPLES]]])
    squares = np.square(points).sum(axis=1)
    gaps = squares[:, None] + squares[chosen] - 2 * points @ points[chosen].T
    likeness = np.exp(-np.sqrt(gaps.clip(0)))
    among, wanted = likeness[chosen], shares[chosen].toarray()
    weights = linalg.solve(among + _RIDGE * np.eye(len(chosen)), wanted)
    own = (likeness @ weights.astype(np.float32)).clip(0)
    overlap = wanted.T @ among @ wanted
    twins = overlap**2 / np.outer(overlap.diagonal(), overlap.diagonal())
    np.fill_diagonal(twins, 0)
    return own, own @ twins.astype(np.float32)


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
