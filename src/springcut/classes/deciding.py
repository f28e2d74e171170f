"""One tile's classes: from the scores of its superpixels to its pixels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from springcut.classes.features import Measured
from springcut.classes.frame import Frame
from springcut.classes.markers import Marks, Territories
from springcut.classes.model import Classes
from springcut.classes.pixels import pixel_classes, pixel_probabilities
from springcut.classes.superpixels import Superpixels
from springcut.classes.tiling import Tile, Tiling
from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import corner_of, shape_of, within
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.specks import without_specks

LEAST_RIVALRY = 0.3  # Ids that are less alike are told apart by their features alone.

_SHARPNESS = 6  # Turns scores into probabilities about as sure as they are right.
# What a class gains from covering all that is near a superpixel, and all far around.
_COHESION, _WIDE_COHESION = 0.3, 0.1
_COHESION_STEPS, _N_ROUNDS = 2, 3
_HOLD, _HOLD_STEPS, _FAINT_HOLD = 0.3, 4, 0.03  # Of a stroke on its surroundings.
_TAKEOVER = 1.5  # How much an id gains, in its territory, from ids that look like it.


@dataclass(frozen=True, eq=False)
class Rivalry:
    """How to tell apart ids that look alike.

    Attributes
    ----------
    likeness : ndarray of shape (K, K)
        From 0 to 1 between each two ids, and 0 on the diagonal.
    leaves : ndarray or ChunkedLabels
        Those of the hierarchy that `territories` has.
    """

    likeness: Floats
    territories: Territories
    leaves: Ints | ChunkedLabels


@dataclass(frozen=True, eq=False)
class Decision:
    """All that is needed to label a tile, once it is measured.

    Attributes
    ----------
    classes : Classes, optional
        Without them, territories alone decide.
    frame : Frame
        The image's own.
    marks : Marks
        Those in the tile's window.
    uses_every_id : bool
        Whether an id that would win nowhere gets the superpixel that suits it best.
    """

    ids: Ints
    classes: Classes | None
    frame: Frame
    tiling: Tiling
    tile: Tile
    marks: Marks
    rivalry: Rivalry | None = None
    uses_every_id: bool = False

    def ranks(self, min_size: int, measured: Measured | None) -> Ints:
        """Return each pixel's place among the ids, from 1; 0 is masked out."""
        if measured is None:
            return np.zeros(shape_of(self.tile.core), np.uint8)
        superpixels = measured.superpixels
        if self.classes is not None:
            ranks = pixel_classes(superpixels, self._probabilities(measured))
        else:
            owners = self._owners(superpixels)[0]
            ranks = np.append(0, owners + 1).astype(np.int32).take(superpixels.labels)
        ranks, marks = self.tiling.restored(ranks), self.marks
        places = marks.places - corner_of(self.tile.window)
        if self.rivalry:
            self._share_leaves(ranks, self.rivalry)
        ranks[*places.T] = np.searchsorted(self.ids, marks.ids) + 1
        if min_size > 1:
            keep = self._cut_edges()
            keep[*places.T] = True
            ranks = without_specks(
                ranks.astype(np.int32), min_size, np.flatnonzero(keep)
            )
        return ranks[within(*self.tile)]

    def probabilities(self, measured: Measured | None) -> Floats:
        """Return each pixel's probability of each class."""
        if measured is None:
            return np.zeros((*shape_of(self.tile.core), len(self.ids)), np.float32)
        found = pixel_probabilities(measured.superpixels, self._probabilities(measured))
        return self.tiling.restored(found)[within(*self.tile)]

    def _cut_edges(self) -> Bools:
        """Return the pixels on the sides of the window where the image goes on."""
        window = self.tile.window
        edges = np.zeros(shape_of(window), bool)
        for axis, (part, side) in enumerate(
            zip(window, self.tiling.shape, strict=True)
        ):
            layers = edges.swapaxes(0, axis)
            layers[0] |= part.start > 0
            layers[-1] |= part.stop < side
        return edges

    def _probabilities(self, measured: Measured) -> Floats:
        """Run the mean field of a Potts model on the region graph."""
        assert self.classes is not None
        superpixels = measured.superpixels
        scores = self.classes.scores(measured.features, self.frame)
        if self.rivalry:
            owners, hold = self._owners(superpixels)
            rivals = (scores.clip(0) * self.rivalry.likeness[owners]).sum(axis=1)
            scores[np.arange(len(scores)), owners] += _TAKEOVER * hold * rivals
        if len(self.marks.ids):
            scores += self._held(superpixels)
        found, walks = _softmax(scores), superpixels.walks
        area = superpixels.area[:, None]
        far = walks.far(found * area)
        scores += _WIDE_COHESION * far / (far @ np.ones((len(self.ids), 1), np.float32))
        for _ in range(_N_ROUNDS):
            found = _softmax(scores + _COHESION * walks.near(found, _COHESION_STEPS))
        return _with_every_id(found) if self.uses_every_id else found

    def _held(self, superpixels: Superpixels) -> Floats:
        """Return what the strokes add to the scores around them."""
        labels = self.tiling.restored(superpixels.labels)
        rows, ids, counts = self.marks.on(labels, self.tile.window)
        shares = (counts / np.bincount(rows, counts)[rows]).astype(np.float32)
        shape = len(superpixels.area), len(self.ids)
        held = sparse.coo_array((shares, (rows, np.searchsorted(self.ids, ids))), shape)
        near = superpixels.walks.near(held.toarray(), _HOLD_STEPS)
        return _HOLD * near / (near.sum(axis=1, keepdims=True) + _FAINT_HOLD)

    def _leaves(self, rivalry: Rivalry) -> Ints:
        leaves, window = rivalry.leaves, self.tile.window
        return (
            leaves.read(window) if isinstance(leaves, ChunkedLabels) else leaves[window]
        )

    def _owners(self, superpixels: Superpixels) -> tuple[Ints, Floats]:
        """Return the index of the id whose territory each lies in, and its hold."""
        assert self.rivalry is not None
        labels = self.tiling.restored(superpixels.labels).ravel()
        order, area = np.argsort(labels, kind="stable"), superpixels.area.astype(int)
        middles = order[len(order) - area.sum() + np.cumsum(area) - (area + 1) // 2]
        leaves = self._leaves(self.rivalry)
        at = np.unravel_index(middles, leaves.shape)
        places = np.transpose(at) + corner_of(self.tile.window)
        ids, hold = self.rivalry.territories.owners(places, leaves[at])
        return np.searchsorted(self.ids, ids), hold

    def _share_leaves(self, ranks: Ints, rivalry: Rivalry) -> None:
        """Give each pixel of a leaf that holds like ids to the nearest mark there."""
        leaves, window = self._leaves(rivalry), self.tile.window
        held, ids, _ = self.marks.on(leaves, window)
        shared = held[1:] == held[:-1]
        if self.classes is not None:
            rank = np.searchsorted(self.ids, ids)
            shared &= rivalry.likeness[rank[1:], rank[:-1]] >= LEAST_RIVALRY
        at = np.nonzero(np.isin(leaves, held[1:][shared & (held[1:] >= 0)] + 1))
        if at[0].size:
            places = np.transpose(at) + corner_of(window)
            owners = rivalry.territories.owners(places, leaves[at])[0]
            ranks[at] = np.searchsorted(self.ids, owners) + 1


def _softmax(scores: Floats) -> Floats:
    # With a class in each row, NumPy's loops run along the superpixels.
    return special.softmax(_SHARPNESS * scores.T.copy(), axis=0).T.copy()


def _with_every_id(probabilities: Floats) -> Floats:
    size, n_ids = probabilities.shape
    is_free = np.ones(size, bool)
    for column in range(min(n_ids, size)):
        best = np.where(is_free, probabilities[:, column], -1).argmax()
        probabilities[best], is_free[best] = 1e6 * np.eye(n_ids)[column], False
    return probabilities


def uncertainty(probabilities: Floats) -> Floats:
    """Return 1 less the lead of the likeliest class over the next; 0 if masked out.

    Examples
    --------
    >>> uncertainty(np.array([[0.5, 0.5], [1.0, 0.0], [0.0, 0.0]])).tolist()
    [1.0, 0.0, 0.0]
    """
    is_best = np.arange(probabilities.shape[-1]) == probabilities.argmax(-1)[..., None]
    best, second = probabilities.max(-1), (probabilities * ~is_best).max(-1)
    return ((1 - best + second).clip(0, 1) * (best > 0)).astype(np.float32)
