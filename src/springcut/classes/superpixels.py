"""A tile as a graph of superpixels, small enough to hold specks and thin films."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.learned.watershed import watershed
from springcut.regions.graph import RegionGraph

_N_GUIDES = 4  # The planes that borders follow.

# These were chosen on generated images and the sets that docs/benchmarks.md names.
_SLOPE_WEIGHT = 3  # Of the tone's slope in the relief, beside a boundary's probability.
_SPLIT_GAP = 5  # In standard deviations. Halves of noise are 2.6 apart, of a ramp 3.5.
_LEAST_GAP = 0.02
_BOUNDARY_COST = 8  # A sure boundary is crossed e^8 times more seldom,
_TONE_STEP = 2  # and a step of this many standard deviations half as often.
_STAY = 0.15  # The weight of staying, beside 1 for a border that is open all round.
_VOTE_WIDTH = 24  # In variances: a superpixel this unlike a pixel has 1/16 of a vote.
_LEAST_VARIANCE = 1e-5
_MOST_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Superpixels:
    """N superpixels of a volume, or of an image with a depth of 1.

    Attributes
    ----------
    labels : ndarray of int32, shape (D, H, W)
        From 1; 0 is masked out.
    guide : ndarray of shape (D, H, W, C)
        The tones that borders follow.
    area : ndarray of shape (N,)
    moments : ndarray of shape (N, C + 1)
        Each one's mean tones, then the variance of the pixels in and around it.
    walk : sparse array of shape (N, N)
        One step of a random walk, which seldom crosses a boundary.
    reach : tuple of int
        How far along each axis a pixel looks for the superpixel that it is most like.
    """

    labels: Ints
    guide: Floats
    area: Floats
    moments: Floats
    walk: sparse.csr_array
    reach: tuple[int, int, int]

    @classmethod
    def of(
        cls, planes: Floats, boundary: Floats, valid: Bools, depth: float, solid: bool
    ) -> "Superpixels":
        """Oversegment planes of shape (D, H, W, C) that lie `depth` pixels apart."""
        guide = np.ascontiguousarray(planes[..., :_N_GUIDES])
        labels = _basins(guide, boundary, valid, solid)
        sums, basin_variance = _split(labels, guide)
        area, mean = sums[:, 0], sums[:, 2:] / sums[:, :1]
        walk = _random_walk(labels, boundary, depth, mean, basin_variance)
        variance = (sums[:, 1] / area - np.square(mean).sum(axis=1)).clip(0)
        moments = np.column_stack([mean, walk @ variance]).astype(np.float32)
        reach = (1, 1, 1) if solid else (0, 2, 2)
        return cls(labels, guide, area, moments, walk, reach)

    def pooled(self, values: Floats, n_steps: int) -> Floats:
        """Return the means of (N, K) values over a random walk from each."""
        for _ in range(n_steps):
            values = self.walk @ values
        return values

    def walked(self, starts: Ints, n_steps: int) -> Ints:
        """Return where a random walk from each of some superpixels ends."""
        walk, rng = self.walk, np.random.default_rng(0)
        totals = np.append(0, np.cumsum(walk.data, dtype=float))
        for _ in range(n_steps):
            first, stop = walk.indptr[starts], walk.indptr[starts + 1]
            drawn = np.searchsorted(totals, totals[first] + rng.random(len(starts)))
            starts = walk.indices[np.clip(drawn - 1, first, stop - 1)]
        return starts

    def pixel_classes(self, probabilities: Floats) -> Ints:
        """Return each pixel's likeliest class, from 1, given (N, K) probabilities."""
        classes, border = self._borders(probabilities)
        n_parts = 1 + len(border) * probabilities.shape[1] // _MOST_AT_ONCE
        for part in np.array_split(border, n_parts):
            classes.put(part, self._blended(probabilities, part).argmax(axis=1) + 1)
        return classes

    def pixel_probabilities(self, probabilities: Floats) -> Floats:
        """Return (N, K) probabilities at each pixel; 0 where masked out."""
        border = self._borders(probabilities)[1]
        found = np.pad(probabilities, ((1, 0), (0, 0))).take(self.labels.ravel(), 0)
        found[border] = self._blended(probabilities, border)
        return found.reshape(*self.labels.shape, -1)

    def _borders(self, probabilities: Floats) -> tuple[Ints, Ints]:
        """Return the superpixels' classes as a map, and the pixels near a change."""
        best = np.append(0, probabilities.argmax(axis=1) + 1)
        classes = best.astype(np.uint16).take(self.labels)
        is_near = np.zeros(classes.shape, bool)
        for axis, reach in enumerate(self.reach):
            along, near = classes.swapaxes(0, axis), is_near.swapaxes(0, axis)
            for step in range(1, reach + 1):
                changes = along[step:] != along[:-step]
                near[step:] |= changes
                near[:-step] |= changes
        return classes, np.flatnonzero(is_near & (classes > 0))

    def _blended(self, probabilities: Floats, pixels: Ints) -> Floats:
        out = np.zeros((len(pixels), probabilities.shape[1]), np.float32)
        shares = np.require(probabilities, np.float32, "CW")
        _blend(self.labels, self.guide, self.moments, shares, self.reach, pixels, out)
        return out / out.sum(axis=1, keepdims=True)


@kernel
def _blend(
    labels: Ints,
    guide: Floats,
    moments: Floats,
    shares: Floats,
    reach: tuple[int, int, int],
    pixels: Ints,
    out: Floats,
) -> None:
    """Joint bilateral upsampling: superpixels near a pixel, and like it, vote on it."""
    depth, height, width, n_tones = guide.shape
    for index in range(len(pixels)):
        line, col = divmod(pixels[index], width)
        plane, row = divmod(line, height)
        tone, variance = (
            guide[plane, row, col],
            moments[labels[plane, row, col] - 1, -1],
        )
        last, weight = 0, np.float32(0)
        for z in range(max(plane - reach[0], 0), min(plane + reach[0] + 1, depth)):
            for y in range(max(row - reach[1], 0), min(row + reach[1] + 1, height)):
                for x in range(max(col - reach[2], 0), min(col + reach[2] + 1, width)):
                    label = labels[z, y, x]
                    if label == 0:
                        continue
                    if label != last:
                        gap, last = 0.0, label
                        for k in range(n_tones):
                            gap += (tone[k] - moments[label - 1, k]) ** 2
                        gap /= _VOTE_WIDTH * (variance + _LEAST_VARIANCE)
                        weight = np.float32(max(1 / (1 + gap) ** 4, 1e-20))
                    for k in range(out.shape[1]):
                        out[index, k] += weight * shares[label - 1, k]


def _basins(guide: Floats, boundary: Floats, valid: Bools, solid: bool) -> Ints:
    """Return the watershed of the boundaries, with ridges wherever the tone changes."""
    relief = np.zeros_like(boundary)
    for tone in np.moveaxis(guide, 3, 0):
        for slope in gradients(tone, range(0 if solid else 1, 3)):
            relief += np.square(slope, out=slope)
    relief = boundary + _SLOPE_WEIGHT * np.sqrt(relief, out=relief)
    if solid:
        return watershed(relief, valid)
    labels, count = np.empty(valid.shape, np.int32), 0
    for plane in range(len(labels)):
        basins = watershed(relief[plane], valid[plane])
        labels[plane] = np.where(basins > 0, basins + count, 0)
        count += int(basins.max())
    return labels


def gradients(tone: Floats, axes: range) -> list[Floats]:
    """Return the slopes along some axes, after a binomial blur of σ = 1."""
    tone = np.pad(
        tone, [(3, 3) if axis in axes else (0, 0) for axis in range(3)], "edge"
    )
    for axis in np.repeat(axes, 4):
        along = tone.swapaxes(0, axis)
        tone = (along[1:] + along[:-1]).swapaxes(0, axis)
    tone /= 2 * 16 ** len(axes)
    inner = [slice(1, -1) if axis in axes else slice(None) for axis in range(3)]
    return [
        tone[*inner[:axis], 2:, *inner[axis + 1 :]]
        - tone[*inner[:axis], :-2, *inner[axis + 1 :]]
        for axis in axes
    ]


@kernel
def _sum_halves(
    labels: Ints, tones: Floats, centres: Floats, half: Bools, sums: Floats, far: Floats
) -> None:
    """Give each pixel to the nearer of its basin's two centres, and sum the halves.

    Sums are of 1, the squared tone and the tone. `far` gets the squared distance and
    the tone of the pixel that is farthest from the first centre.
    """
    for pixel in range(len(labels)):
        label, first, second, square = labels[pixel], 0.0, 0.0, 0.0
        for k in range(tones.shape[1]):
            first += (tones[pixel, k] - centres[label, 0, k]) ** 2
            second += (tones[pixel, k] - centres[label, 1, k]) ** 2
            square += np.float64(tones[pixel, k]) ** 2
        side = int(second < first)
        half[pixel] = side
        sums[label, side, 0] += 1
        sums[label, side, 1] += square
        for k in range(tones.shape[1]):
            sums[label, side, 2 + k] += tones[pixel, k]
        if first > far[label, 0]:
            far[label, 0] = first
            for k in range(tones.shape[1]):
                far[label, 1 + k] = tones[pixel, k]


def _split(labels: Ints, guide: Floats) -> tuple[Floats, Floats]:
    """Part each basin that holds two distinct tones, in place.

    That frees films and specks which are too thin to have a basin. Returns each new
    superpixel's sums, and the variance of the whole basin that it came from.
    """
    flat, tones = labels.reshape(-1), guide.reshape(labels.size, -1)
    size, n_tones = int(flat.max()) + 1, tones.shape[1]
    centres, half = np.zeros((size, 2, n_tones)), np.empty(labels.size, np.uint8)
    for step in range(4):  # The mean, the farthest pixel, and two rounds of 2-means.
        sums, far = np.zeros((size, 2, n_tones + 2)), np.zeros((size, n_tones + 1))
        _sum_halves(flat, tones, centres, half, sums, far)
        centres = sums[..., 2:] / sums[..., :1].clip(1)
        if step < 2:
            centres[:, 1] = far[:, 1:] if step else centres[:, 0]
    counts, area = sums[..., 0], sums[..., 0].sum(axis=1).clip(1)
    scatter = (sums[..., 1] - counts * np.square(centres).sum(axis=2)).sum(axis=1)
    gap = np.square(centres[:, 0] - centres[:, 1]).sum(axis=1)
    variance = (scatter + gap * counts.prod(axis=1) / area).clip(0) / area
    least = _SPLIT_GAP**2 * scatter / (area - 2).clip(1) + _LEAST_GAP**2
    parts = (gap > least) & counts.all(axis=1)
    parts[0] = False
    names = np.repeat(np.arange(size, dtype=np.int32)[:, None], 2, axis=1)
    names[parts, 1] = size + np.arange(parts.sum())
    flat[:] = names.take(2 * flat + half)
    sums[~parts, 0] += sums[~parts, 1]
    variance = np.append(variance[1:], variance[parts])
    return np.vstack([sums[1:, 0], sums[parts, 1]]), variance


def _random_walk(
    labels: Ints, boundary: Floats, depth: float, tone: Floats, variance: Floats
) -> sparse.csr_array:
    """Return the transition matrix of the region graph."""

    def measure(cracks: Ints) -> dict[str, Floats]:
        # A wide step between planes conducts as in a resistor network.
        is_across = cracks[1] - cracks[0] >= labels[0].size
        width = np.where(is_across, np.float32(depth**-2), np.float32(1))
        return {"width": width, "boundary": boundary.take(cracks).max(axis=0)}

    graph = RegionGraph.of(labels, borders=measure)
    (first, second), size = graph.pairs.T, len(graph.area)
    rows, cols = np.append(first, second), np.append(second, first)
    width = np.tile(graph.borders["width"], 2)
    outline = np.bincount(rows, width, size) + 1e-6
    around = np.bincount(rows, width * variance[cols], size) / outline
    step = np.square(tone[first] - tone[second]).sum(axis=1) / _TONE_STEP**2
    step /= (around[first] + around[second]) / 2 + _LEAST_VARIANCE
    openness = np.exp(-_BOUNDARY_COST * graph.along("boundary")) / (1 + step**2)
    weights = np.append(width * np.tile(openness, 2), _STAY * outline)
    rows, cols = (np.append(ends, np.arange(size, dtype="i4")) for ends in (rows, cols))
    weights /= np.bincount(rows, weights)[rows]
    return sparse.csr_array((weights.astype(np.float32), (rows, cols)), (size, size))
