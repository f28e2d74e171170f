"""The small regions among which a selection chooses, and all that no click changes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from springcut.core.arrays import Array, Floats, Ints
from springcut.regions.graph import RegionGraph, sum_map
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import linked_groups

LEVELS = (0.1, 0.2, 0.32, 0.45, 0.6, 0.75)  # The method's own cut is at 0.5.
_CLUSTERS = ((10, 0.0), (40, 0.0), (24, 0.5))  # How many, and the weight of position.
N_OPERATORS = len(LEVELS) + len(_CLUSTERS) + 3
# Summed along a path, so high a power of the levels leaves little but the greatest.
MINIMAX_POWER = 24
_MOST_SAMPLES = 20_000  # Pixels of a box that tell how much of each node it holds.
_NODES_ACROSS = 24  # Lengths are in units of this many nodes: a photograph's width.


@dataclass(frozen=True, eq=False)
class Nodes:
    """The N regions of one fine cut. Lengths and areas are free of the image's scale.

    Attributes
    ----------
    labels : ndarray of int
        The node under each pixel, from 1.
    step : ndarray of shape (ndim,)
        A pixel's sides.
    pixels, centres, boxes : ndarray of shape (N,), (N, ndim) and (N, 2, ndim)
        Each node's size, centre, and first and one-past-last corner, in pixels.
    looks : ndarray of shape (N, columns)
        Brightness, texture and hue, each weighted for Euclidean distances.
    pairs, length, strength, levels : ndarray of shape (E, 2) and (E,)
        The borders, their mean boundary strength and their level in the hierarchy.
    """

    labels: Ints
    step: Floats
    pixels: Floats
    centres: Floats
    boxes: Ints
    looks: Floats
    pairs: Ints
    length: Floats
    strength: Floats
    levels: Floats

    @classmethod
    def measure(
        cls,
        tree: Hierarchy,
        count: int,
        values: Floats,
        boundaries: Floats,
        spacing: Floats,
    ) -> "Nodes":
        """Measure the tree's cut into `count` regions, on a scene's values."""
        groups = tree.groups(n_segments=count)
        labels, n_bands = groups[tree.leaves], values.shape[-1]
        grey = values @ np.full(n_bands, 1 / n_bands, np.float32)
        maps = {"colour": values, "square": grey**2, "edge": boundaries}
        graph = RegionGraph.of(labels, regions=maps, borders={"edge": boundaries})
        colours = graph.mean("colour")
        brightness = colours.mean(axis=1)
        spread = np.sqrt(np.maximum(graph.mean("square") - brightness**2, 0))
        hue = (colours - brightness[:, None]) / np.sqrt(
            n_bands * (brightness[:, None] + 0.1)
        )
        leaf_of = np.unique(groups, return_index=True)[1][1:]
        levels = tree.border_levels(leaf_of[graph.pairs])
        side = np.mean(graph.area * np.prod(spacing)) ** (1 / labels.ndim)
        corners = [
            [(s.start, s.stop) for s in box] for box in ndimage.find_objects(labels)
        ]
        return cls(
            labels,
            spacing / (side * _NODES_ACROSS),
            graph.area,
            _centres(labels, graph.area),
            np.transpose(corners, (0, 2, 1)),
            np.column_stack([brightness, 2 * spread, graph.mean("edge"), 3 * hue]),
            graph.pairs,
            graph.length,
            graph.along("edge"),
            np.interp(levels, [0, tree.default_level, 1], [0, 0.5, 1]),
        )

    def log_width(self, pixels: Array) -> Floats:
        """Return the logarithm of the side of a square or cube of so many pixels."""
        return np.log(pixels * self.step.prod()) / len(self.step)

    def shares_in(self, box: Ints | None) -> Floats:
        """Return how much of each node lies in the box."""
        if box is None:
            return np.ones(len(self.pixels))
        size = np.prod(box[1] - box[0])
        stride = int(np.ceil((size / _MOST_SAMPLES) ** (1 / box.shape[1])))
        sample = self.labels[tuple(slice(a, b, stride) for a, b in box.T)]
        counts = np.bincount(sample.ravel(), minlength=len(self.pixels) + 1)[1:]
        shares = np.minimum(counts * size / sample.size / self.pixels, 1)
        within = (self.boxes[:, 0] >= box[0]) & (self.boxes[:, 1] <= box[1])
        return np.where(within.all(axis=1), 1, shares)

    def cuts(self) -> list[Ints]:
        """Return each node's region at each of the `LEVELS`."""
        joined = (self.pairs[self.levels <= level] for level in LEVELS)
        return [linked_groups(len(self.pixels), pairs) for pairs in joined]

    def path_costs(self) -> list[sparse.csr_array]:
        """Return graphs for geodesic distances: by level, by boundaries, by looks."""
        one, other = self.pairs.T
        apart = np.linalg.norm(
            (self.centres[one] - self.centres[other]) * self.step, axis=1
        )
        unlike = np.linalg.norm(self.looks[one] - self.looks[other], axis=1)
        costs = (
            (self.levels + 0.01) ** MINIMAX_POWER,
            self.strength**2 + self.levels**2 + 0.3 * apart,
            np.maximum(unlike - 0.1, 0) + 0.1 * apart + 1e-4,
        )
        return [self._adjacency(cost.astype(np.float64)) for cost in costs]

    def operators(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Return two factors of `N_OPERATORS` ways to average over related nodes.

        These are: each cut, each clustering by looks, the whole image, all
        neighbours, and those across weak borders. Way k acts on rows k, k + K, ...
        """
        count = len(self.pixels)
        weight, every = np.sqrt(self.pixels), np.arange(count)
        clusters = [
            _k_means(np.hstack([self.looks, pull * self.centres * self.step]), k)
            for k, pull in _CLUSTERS
        ]
        gather, scatter = [], []
        for group in (*self.cuts(), *clusters, np.zeros(count, int)):
            share = weight / np.bincount(group, weight)[group]
            gather.append(sparse.coo_array((share, (group, every))))
            scatter.append(sparse.coo_array((np.ones(count), (every, group))))
        for affinity in (np.ones_like(self.levels), np.exp(-10 * self.levels)):
            links = self._adjacency(self.length * affinity)
            gather.append(links / (links.sum(axis=1)[:, None] + 1))
            scatter.append(sparse.eye_array(count))
        order = np.arange(count * N_OPERATORS).reshape(N_OPERATORS, count).T.ravel()
        first, second = (
            sparse.block_diag(each, "csr", np.float32) for each in (gather, scatter)
        )
        return first[:, order], second[order]

    def _adjacency(self, values: Floats) -> sparse.csr_array:
        ends = tuple(self.pairs.T.astype(np.int32))
        upper = sparse.csr_array((values, ends), shape=(len(self.pixels),) * 2)
        return upper + upper.T


def _centres(labels: Ints, area: Floats) -> Floats:
    axes: tuple[Floats, ...] = np.indices(labels.shape, np.float32, sparse=True)
    maps = (np.broadcast_to(axis, labels.shape) for axis in axes)
    return np.stack([sum_map(labels, each, len(area)) / area for each in maps], axis=1)


def _k_means(points: Floats, count: int) -> Ints:
    """Cluster roughly, from evenly spaced points."""
    from scipy.cluster.vq import vq

    group = vq(points, points[:: max(1, len(points) // count)])[0]
    for _ in range(4):
        members = np.unique(group)[:, None] == group
        group = vq(points, (members @ points) / members.sum(axis=1, keepdims=True))[0]
    return group
