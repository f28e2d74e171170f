"""Merge a region graph in rounds, classifying its borders afresh after each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.regions.graph import RegionGraph
from springcut.regions.hierarchy import Hierarchy

# Gives the probability that each border is real.
EdgeClassifier = Callable[[RegionGraph], Floats]

_RISE = 0.02  # Of the threshold, in each round.
_MOST_GROWTH = 0.6  # A region that has grown by this share must be classified again.


@kernel
def _absorb(pairs: Ints, area: Floats, largest: float, host: Ints, taken: Ints) -> None:
    """Let small regions join across their weakest border; `pairs` are weakest first."""
    gained = np.zeros(len(area), np.float32)
    settled = np.zeros(len(area), np.bool_)
    for index in range(len(pairs)):
        small, large = pairs[index, 0], pairs[index, 1]
        if area[small] > area[large]:
            small, large = large, small
        if area[small] + area[large] + gained[large] > largest:
            continue
        room = gained[large] < _MOST_GROWTH * area[large]
        if room and not settled[small] and host[large] == large:
            host[small], taken[index] = large, 1
            gained[large] += area[small]
        settled[small] = settled[large] = True


@dataclass(eq=False)
class Agglomeration:
    """A region graph part of the way to one region, and the merges that led there.

    Attributes
    ----------
    graph : RegionGraph
        The present regions.
    leaf : ndarray of int
        One leaf (numbered from 1) of each present region.
    height : ndarray of float
        The level of each present region's last merge.
    merges, levels : list of ndarray
        For each round, the leaves that stand for the two sides, and the levels.
    """

    graph: RegionGraph
    leaf: Ints
    height: Floats
    merges: list[Ints]
    levels: list[Floats]

    @classmethod
    def start(cls, graph: RegionGraph) -> "Agglomeration":
        """Begin with every region as a leaf."""
        size = len(graph.area)
        no_merges, no_levels = np.empty((0, 2), np.int32), np.empty(0)
        return cls(
            graph, np.arange(1, size + 1), np.zeros(size), [no_merges], [no_levels]
        )

    def merge_round(
        self, probabilities: Floats, threshold: float, largest: float = np.inf
    ) -> Ints:
        """Merge across borders up to `threshold`; return each region's new number."""
        graph = self.graph
        weak = np.flatnonzero(probabilities <= threshold)
        weak = weak[np.argsort(probabilities[weak], kind="stable")]
        host = np.arange(len(graph.area), dtype=np.int32)
        taken = np.zeros(len(weak), np.int8)
        _absorb(graph.pairs[weak], graph.area, float(largest), host, taken)
        weak = weak[taken > 0]
        pairs = graph.pairs[weak]
        levels = np.maximum(probabilities[weak], self.height[pairs].max(axis=1))
        np.maximum.at(self.height, host[pairs[:, 0]], levels)
        self.merges.append(self.leaf[pairs])
        self.levels.append(levels)
        stays = host == np.arange(len(host))
        group = (np.cumsum(stays, dtype=np.int32) - 1)[host]
        self.graph = graph.merged(group) if len(weak) else graph
        self.leaf, self.height = self.leaf[stays], self.height[stays]
        return group

    def finish(self, classify: EdgeClassifier, threshold: float = 0) -> None:
        """Merge until no two regions touch."""
        while len(self.graph.pairs):
            probabilities = classify(self.graph)
            threshold = max(threshold, float(probabilities.min())) + _RISE
            self.merge_round(probabilities, threshold)

    def hierarchy(
        self, leaves: Ints, default_level: float, pairs: Ints | None = None
    ) -> Hierarchy:
        """Return the tree of the merges so far, over the label image `leaves`.

        `pairs` are the leaves that touch, if that is known already.
        """
        merges, levels = np.concatenate(self.merges), np.concatenate(self.levels)
        order = np.argsort(levels, kind="stable")
        tree = Hierarchy(leaves, merges[order], levels[order], default_level)
        # The leaves that stand for two sides need not touch, but a tree's must.
        return tree.on_leaves(np.arange(tree.n_leaves + 1), leaves, pairs)
