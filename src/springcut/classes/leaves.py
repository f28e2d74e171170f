"""A hierarchy's leaves as a sheet of springs, with the looks of each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu

from springcut.classes.features import N_OCTAVES, Looks, look_sums
from springcut.classes.units import Units
from springcut.core.arrays import Floats, Ints
from springcut.regions.graph import gather_borders
from springcut.regions.hierarchy import Hierarchy

_STIFFNESS = 6  # A sure boundary, or one that the default cut keeps, costs this many e.
_WEAKEST = 1e-4
_REGION_LEVEL = 0.5  # Of the default level: the regions that bound texture filters.
_USUAL_AREA = 40  # Smaller patches must pool with more neighbours to show a texture.
_GRAIN_REACH = 0.1  # Enough that the flat bars of a striped texture are not smooth.
_FOUR_OCTAVES = 400  # The side of an image that uses four; each doubling adds one.


@dataclass(frozen=True, eq=False)
class Patches:
    """N leaves, numbered from 0, and the E borders between them.

    Attributes
    ----------
    leaves : ndarray of int, shape (H, W)
        Each pixel's patch plus one; 0 is masked out.
    area : ndarray of shape (N,)
    pairs : ndarray of int, shape (E, 2)
    length, likeness : ndarray of shape (E,)
        Of each border. Likeness is 1 where nothing parts its sides, and falls to 0.
    sums : ndarray
        What `look_sums` returns.
    units : Units
        What the sums are in.
    """

    leaves: Ints
    area: Floats
    pairs: Ints
    length: Floats
    likeness: Floats
    sums: Floats
    units: Units

    @classmethod
    def measure(
        cls, tree: Hierarchy, boundaries: Floats, planes: Floats, units: Units
    ) -> "Patches":
        """Measure the leaves of a tree, given its image's boundaries and planes."""
        pairs, length, strength = _borders(tree, boundaries)
        scale = max(tree.default_level, 0.05)
        level = tree.border_levels(pairs + 1) / scale
        likeness = np.exp(-_STIFFNESS * (level + strength)) + _WEAKEST
        regions = tree.groups(level=_REGION_LEVEL * scale)
        area = np.bincount(tree.leaves.ravel())[1:].astype(float)
        sums = look_sums(planes, tree.leaves, regions)
        return cls(tree.leaves, area, pairs, length, likeness, sums, units)

    @property
    def n_octaves(self) -> int:
        """How many octaves of texture are fine enough to describe a patch."""
        extra = round(np.log2(np.sqrt(self.leaves.size) / _FOUR_OCTAVES) - 0.2)
        return min(4 + max(extra, 0), N_OCTAVES)

    @cached_property
    def grain(self) -> float:
        """The usual spread of the pixels in and around a patch."""
        return float(np.median(self.looks(_GRAIN_REACH, n_octaves=1).spreads()))

    @property
    def mass(self) -> Floats:
        """Each patch's area, in usual patches."""
        return self.area / max(self.area.mean(), _USUAL_AREA)

    @cached_property
    def springs(self) -> sparse.csr_array:
        """The Laplacian of the sheet. A spring between like patches is about 1."""
        weights = self.likeness * self.length / np.sqrt(self.area.mean())
        size = len(self.area)
        upper = sparse.csr_array((weights, tuple(self.pairs.T)), (size, size))
        return laplacian(upper + upper.T)

    def settler(self, anchors: Floats) -> Callable[[Floats], Floats]:
        """Return where (N, K) forces move the sheet, when tied down by `anchors`."""
        stiffness = sparse.csc_array(self.springs + sparse.diags_array(anchors))
        symmetric = {"SymmetricMode": True}
        return splu(stiffness, "MMD_AT_PLUS_A", 0, options=symmetric).solve

    def looks(self, reach: float, n_octaves: int = N_OCTAVES) -> Looks:
        """Return looks pooled over about `reach` patches, but not across borders."""
        sums = self.sums[:, :n_octaves]
        pooled = self.settler(self.mass / reach**2)(sums.reshape(len(sums), -1))
        return Looks.of_sums(pooled.reshape(sums.shape))


def _borders(tree: Hierarchy, boundaries: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the touching leaves, from 0, and each border's length and strength."""
    ends, strengths = [], []
    for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        one, other = tree.leaves[before], tree.leaves[after]
        cracks = np.nonzero(one != other)
        ends.append(np.stack([one[cracks], other[cracks]], axis=1))
        strengths.append((boundaries[before][cracks] + boundaries[after][cracks]) / 2)
    strength = np.concatenate(strengths)
    figures = np.stack([np.ones_like(strength), strength], axis=1)
    pairs, sums = gather_borders(np.concatenate(ends), figures, tree.n_leaves + 1)
    unmasked = pairs[:, 0] > 0
    length, total = sums[unmasked].T.astype(float)
    return pairs[unmasked] - 1, length, total / length
