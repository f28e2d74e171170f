"""Region merging: undo the cuts that run through no real border, weakest first.

A border's strength is the root of a product of three things:

- how much weaker its affinities are than those on either side;
- how different the two sides look, shading aside, which makes a texture or a sky
  whole again;
- the size of the smaller side, which keeps specks away from the top of the tree.
"""

from collections.abc import Sequence

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.graph.stencil import Stencil
from springcut.regions.graph import gather_borders, sum_by_group
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import touching_pairs

# These were chosen on BSDS500 train and on generated mosaics. The drop is the logarithm
# of the ratio between the affinities inside the two sides and those across.
_BROKEN = 1e-4  # Affinities with this share of their usual value are as good as none.
_LEAST_DROP = 0.03  # Affinities alone never prove that two sides are one.
_TELLING_DROP = 20  # A drop this great would prove by itself that they are unlike.
_MANY_BORDERS = 400  # A round considers the weakest half of more, or else an eighth.
_INNER_LEVEL = 0.1  # Borders inside the given regions have levels up to this.
_HALF_STRENGTH = 0.3  # The strength that lies halfway up the remaining levels.
# Columns of the sums over links, and along borders.
_WEIGHT, _CAPACITY, _LENGTH = range(3)
_LINKS, _LEAF_GAPS = slice(2), slice(3, None)


class _Regions:
    """Sums over the present regions, each named by one of its leaves, and borders."""

    def __init__(
        self, leaves: Ints, links: Stencil, appearance: Floats, n_colours: int
    ) -> None:
        self.area = np.bincount(leaves.ravel()).astype(np.float32)
        self.total_area = self.area[1:].sum()
        pixels = appearance.reshape(leaves.size, -1)
        self.features = sum_by_group(pixels, leaves.ravel(), len(self.area))
        self.height = np.zeros(len(self.area))
        self.pairs, length = touching_pairs(leaves)
        graph = links.summed(leaves)
        self.inner = np.stack([np.append(0, sums.diagonal()) for sums in graph], axis=1)
        across = [sums[*self.pairs.T - 1] if len(length) else length for sums in graph]
        leaf_gaps = self._gaps(self.pairs)[:, :n_colours] * length[:, None]
        self.borders = np.column_stack([*across, length, leaf_gaps])

    def strengths(self, chosen: Ints) -> Floats:
        """Return the strength, above 0, of the chosen borders."""
        pairs, borders = self.pairs[chosen], self.borders[chosen]
        beside = 2 * borders[:, _LEAF_GAPS] / borders[:, _LENGTH, None]
        gaps = self._gaps(pairs)
        colour_gaps = gaps[:, : beside.shape[1]]
        np.minimum(colour_gaps, beside, out=colour_gaps)
        gap = gaps.sum(axis=1)
        sides = self.inner[pairs] + borders[:, None, _LINKS]
        usual = np.mean(sides[..., _WEIGHT] / sides[..., _CAPACITY], axis=1)
        across = borders[:, _WEIGHT] / borders[:, _CAPACITY]
        drop = np.maximum(-np.log(across / usual + _BROKEN), _LEAST_DROP)
        size = 4 / np.sum(self.total_area / self.area[pairs], axis=1)
        # Shading can give equal means to the two sides of a clean break.
        unlike = np.maximum(gap / (1 + gap), (drop / _TELLING_DROP) ** 2)
        return np.sqrt(drop * unlike * size)

    def join(self, chosen: Ints, strengths: Floats) -> None:
        """Remove the chosen borders, no two of which share a region."""
        kept, gone = self.pairs[chosen].T
        below = np.maximum(self.height[kept], self.height[gone])
        self.height[kept] = np.maximum(strengths, below)
        self.inner[kept] += 2 * self.borders[chosen, _LINKS]
        for sums in (self.area, self.features, self.inner):
            sums[kept] += sums[gone]
        self._rename(gone, kept)

    def merge_within(self, group: Ints) -> tuple[Ints, Floats]:
        """Merge all touching regions of each group; return the merges and heights."""
        merges, heights = [np.empty((0, 2), np.int32)], [np.empty(0)]
        self.height[:] = 0
        rng = np.random.default_rng(0)  # Ties in reading order would merge one by one.
        while len(inside := np.flatnonzero(np.equal(*group[self.pairs.T]))):
            inside = rng.permutation(inside)
            strengths = self.strengths(inside)
            weak = np.argsort(strengths, kind="stable")
            weak = weak[: 1 + len(weak) // (2 if len(weak) > _MANY_BORDERS else 8)]
            # A border goes only if it is the weakest of both its regions.
            first = np.unique(self.pairs[inside[weak]], return_index=True)[1]
            weak = weak[np.bincount(first // 2, minlength=len(weak)) == 2]
            merges.append(self.pairs[inside[weak]])
            self.join(inside[weak], strengths[weak])
            heights.append(self.height[merges[-1][:, 0]])
        return np.concatenate(merges), np.concatenate(heights)

    def _gaps(self, pairs: Ints) -> Floats:
        """Return squared differences between the mean features of (E, 2) regions."""
        one, other = self.features[pairs.T] / self.area[pairs.T, None]
        return np.square(one - other)

    def _rename(self, old: Ints, new: Ints) -> None:
        name = np.arange(len(self.area))
        name[old] = new
        self.pairs, self.borders = gather_borders(
            name[self.pairs], self.borders, len(name)
        )


def merge_regions(
    leaves: Ints,
    links: Stencil,
    appearance: Floats,
    *,
    threshold: float,
    n_colours: int = 0,
    within: Sequence[Ints] = (),
) -> Hierarchy:
    """Return the tree that merges regions across their weakest borders.

    Parameters
    ----------
    leaves : ndarray of int, shape (H, W)
        Connected regions, numbered from 1 without gaps; 0 is masked out.
    links : Stencil
        The pixel graph.
    appearance : ndarray of shape (H, W, D)
        Features whose means over two regions are about 1 apart if they look unlike.
    threshold : float
        The tree's default cut keeps the borders that are stronger. A clear border
        between two halves of the image has a strength of about 1.
    n_colours : int
        This many leading features are colours, which shading may change. They count
        only as far as they also differ between the leaves right beside a border.
    within : sequence of ndarray of int, shape (H, W)
        Nested unions of leaves, finest first. Each is a cut of the tree, and the
        default cut splits none of them.
    """
    regions = _Regions(leaves, links, appearance, n_colours)
    stages = [*within, np.ones_like(leaves)]
    floors = [*np.linspace(0, _INNER_LEVEL, len(stages)), 1]

    def level(stage: int, strength: Floats | float) -> Floats:
        rise = strength / (strength + _HALF_STRENGTH)
        return np.interp(rise, (0, 1), floors[stage : stage + 2])

    merges, levels = [], []
    for stage, labels in enumerate(stages):
        group = np.zeros(len(regions.area), np.int64)
        group[leaves] = labels
        joined, strengths = regions.merge_within(group)
        order = np.argsort(strengths, kind="stable")
        merges.append(joined[order])
        levels.append(level(stage, strengths[order]))
    default = float(level(len(within), threshold))
    tree = Hierarchy(leaves, np.concatenate(merges), np.concatenate(levels), default)
    # The leaves that name two regions need not touch, but a tree's must.
    return tree.on_leaves(np.arange(len(regions.area)), leaves)
