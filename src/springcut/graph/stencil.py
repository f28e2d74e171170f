"""A pixel graph stored by offset, and its forms as a sparse matrix."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_blocks
from springcut.regions.graph import RegionGraph, sum_by_group

MAX_LINKS = 120_000_000  # About 2 GB as a sparse matrix.
_BLOCK_PIXELS = 4096


def disc_offsets(radius: float, shape: tuple[int, ...]) -> Ints:
    """Return the (K, 2) steps shorter than `radius` that lead on in reading order.

    Steps that no image of this shape could hold are left out.
    """
    tall, wide = (min(int(radius), side - 1) for side in shape)
    rows, cols = np.ogrid[: tall + 1, -wide : wide + 1]
    inside = (rows**2 + cols**2 < radius**2) & ((rows > 0) | (cols > 0))
    n_links = shape[0] * shape[1] * int(inside.sum())
    if n_links > MAX_LINKS:
        raise ValueError(
            f"a graph of radius {radius:g} on {shape[0]}×{shape[1]} pixels has "
            f"{n_links:,} links, and the limit is {MAX_LINKS:,}: use a smaller "
            "image or radius"
        )
    return np.ascontiguousarray(np.argwhere(inside) - [0, wide], np.int64)


def affinity_matrix(graph: RegionGraph, floor: float = 0) -> sparse.csr_array:
    """Return the symmetric matrix of a graph from `Stencil.summed`.

    The diagonal holds the links inside a region, so a cut between regions has the very
    NCut that it has between their pixels. `floor` is added to each link's feature
    similarity; without it, specks unlike all around them take the lowest modes.
    """
    across, inside = graph.borders["links"], graph.regions["links"]
    weight, capacity = np.concatenate([across, inside, across], dtype=float).T
    (lower, higher), own = graph.pairs.T, np.arange(len(inside), dtype=np.int32)
    ends = np.concatenate([higher, own, lower]), np.concatenate([lower, own, higher])
    return sparse.csr_array((weight + floor * capacity, ends), (len(own), len(own)))


@kernel
def _sum_links(
    weights: Floats,
    capacity: Floats,
    steps: Ints,
    labels: Ints,
    pixels: Ints,
    ends: Ints,
    sums: Floats,
    slot: Ints,
) -> int:
    """Add up, by pair of labels, the links from `pixels`, which are sorted by label."""
    count = first = 0
    for index in range(len(pixels)):
        pixel = pixels[index]
        if index > 0 and labels[pixel] != labels[pixels[index - 1]]:
            first = count
        for k in range(len(steps)):
            if weights[pixel, k] == 0:
                continue
            other = labels[pixel + steps[k]]
            if slot[other] < first:
                slot[other] = count
                ends[count, 0], ends[count, 1] = labels[pixel], other
                sums[count, 0] = sums[count, 1] = 0
                count += 1
            sums[slot[other], 0] += weights[pixel, k]
            sums[slot[other], 1] += capacity[k]
    return count


@kernel
def _count_links(
    weights: Floats, steps: Ints, counts: Ints, start: int, stop: int
) -> None:
    for pixel in range(start, stop):
        for k, step in enumerate(steps):
            counts[pixel] += pixel >= step and weights[pixel - step, k] > 0
            counts[pixel] += weights[pixel, k] > 0


@kernel
def _list_links(
    weights: Floats,
    steps: Ints,
    starts: Ints,
    values: Floats,
    ends: Ints,
    start: int,
    stop: int,
) -> None:
    """Fill each pixel's row from both ends, which leaves it in reading order."""
    for pixel in range(start, stop):
        low, high = starts[pixel], starts[pixel + 1] - 1
        for k in range(len(steps) - 1, -1, -1):
            before = pixel - steps[k]
            if before >= 0 and weights[before, k] > 0:
                values[low], ends[low] = weights[before, k], before
                low += 1
            if weights[pixel, k] > 0:
                values[high], ends[high] = weights[pixel, k], pixel + steps[k]
                high -= 1


@dataclass(frozen=True, eq=False)
class Stencil:
    """Symmetric weights between pixels, each pair stored once and with no indices.

    Attributes
    ----------
    offsets : ndarray of int64, shape (K, 2)
        Steps in (row, col), from `disc_offsets`.
    weights : ndarray of float32, shape (H, W, K)
        The link from each pixel along each step. It is 0 exactly where an end is
        masked or outside the image.
    capacity : ndarray of float32, shape (K,)
        The weight that each step has between identical pixels.
    """

    offsets: Ints
    weights: Floats
    capacity: Floats

    def within(self, radius: float) -> "Stencil":
        """Return the links shorter than `radius`."""
        near = np.flatnonzero(np.hypot(*self.offsets.T) < radius)
        weights = self.weights.take(near, axis=2)
        return Stencil(self.offsets[near], weights, self.capacity[near])

    def around(self, row: int, col: int) -> Floats:
        """Return the (H, W) weights between one pixel and every other."""
        found = np.zeros(self.weights.shape[:2], np.float32)
        for sign in (1, -1):
            ends = [row, col] + sign * self.offsets
            (k,) = np.nonzero(((ends >= 0) & (ends < found.shape)).all(axis=1))
            starts = (row, col) if sign == 1 else ends[k].T
            found[*ends[k].T] = self.weights[*starts, k]
        return found

    def to_sparse(self) -> sparse.csr_array:
        """Return the (H·W, H·W) matrix, pixels in C order, with an empty diagonal."""
        weights, steps = self._flat()
        size = len(weights)
        starts = np.zeros(size + 1, np.int32)
        count = partial(_count_links, weights, steps, starts[1:])
        map_blocks(count, size, _BLOCK_PIXELS)
        np.cumsum(starts, out=starts)
        values, ends = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)
        fill = partial(_list_links, weights, steps, starts, values, ends)
        map_blocks(fill, size, _BLOCK_PIXELS)
        return sparse.csr_array((values, ends, starts), shape=(size, size))

    def summed(self, labels: Ints) -> RegionGraph:
        """Return the graph of (H, W) labels from 1, which are 0 only where masked.

        Its feature "links" sums weight and capacity: across each border, and both ways
        inside each region. Regions that are linked but apart have a border of length 0.
        """
        if labels.shape != self.weights.shape[:2]:
            raise ValueError(
                f"labels must have shape {self.weights.shape[:2]}, got {labels.shape}"
            )
        weights, steps = self._flat()
        flat = labels.astype(np.int32).ravel()
        pixels, size = np.argsort(flat, kind="stable"), int(flat.max()) + 1

        def add(start: int, stop: int) -> tuple[Ints, Floats]:
            room = (stop - start) * len(steps)
            ends, sums = np.empty((room, 2), np.int32), np.empty((room, 2))
            block, slot = pixels[start:stop], np.full(size, -1)
            n = _sum_links(weights, self.capacity, steps, flat, block, ends, sums, slot)
            return ends[:n].copy(), sums[:n].copy()

        blocks = map_blocks(add, len(pixels), _BLOCK_PIXELS)
        ends, sums = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        graph, (one, other) = RegionGraph.of(labels), ends.T - 1
        inside = sum_by_group(2 * sums, np.where(one == other, one, -1), size - 1)
        return replace(
            graph,
            pairs=np.concatenate([graph.pairs, ends - 1]),
            length=np.append(graph.length, np.zeros(len(ends))),
            regions={"links": inside},
            borders={"links": np.vstack([np.zeros((len(graph.pairs), 2)), sums])},
        ).tidied()

    def _flat(self) -> tuple[Floats, Ints]:
        """Return the weights as (H·W, K), and the steps between flat indices."""
        height, width, count = self.weights.shape
        steps = self.offsets[:, 0] * width + self.offsets[:, 1]
        return self.weights.reshape(height * width, count), steps
