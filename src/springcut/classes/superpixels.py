"""A tile as a graph of superpixels, small enough to hold specks and thin films."""

from dataclasses import dataclass

import numpy as np

from springcut.classes.walks import Walks, neighbours_mean
from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.learned.watershed import watershed
from springcut.regions.graph import RegionGraph

_N_GUIDES = 4  # The planes that borders follow.
_SLOPE_WEIGHT = 3  # Of the tone's slope in the relief, beside a boundary's probability.
_SPLIT_GAP = 5  # In standard deviations. Halves of noise are 2.6 apart, of a ramp 3.5.
_LEAST_GAP = 0.02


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
    tone : ndarray of shape (N, C)
        The mean of the guide.
    variance : ndarray of shape (N,)
        Of the guide, within each and within its neighbours.
    """

    labels: Ints
    guide: Floats
    area: Floats
    tone: Floats
    variance: Floats
    walks: Walks
    is_solid: bool

    @classmethod
    def of(
        cls, planes: Floats, boundary: Floats, valid: Bools, depth: float, solid: bool
    ) -> "Superpixels":
        """Oversegment planes of shape (D, H, W, C) that lie `depth` pixels apart."""
        guide = np.ascontiguousarray(planes[..., :_N_GUIDES])
        labels = _basins(guide, boundary, valid, solid)
        sums, basin_variance = _split(labels, guide)
        area, tone = sums[:, 0], sums[:, 2:] / sums[:, :1]
        graph = _region_graph(labels, boundary, depth)
        own = (sums[:, 1] / area - np.square(tone).sum(axis=1)).clip(0)
        variance = (own + neighbours_mean(graph, own)) / 2
        walks = Walks.on(graph, tone, basin_variance)
        area, tone, variance = (each.astype("f4") for each in (area, tone, variance))
        return cls(labels, guide, area, tone, variance, walks, solid)


def _region_graph(labels: Ints, boundary: Floats, depth: float) -> RegionGraph:
    def measure(cracks: Ints) -> dict[str, Floats]:
        # A wide step between planes conducts as in a resistor network.
        is_across = cracks[1] - cracks[0] >= labels[0].size
        width = np.where(is_across, np.float32(depth**-2), np.float32(1))
        return {"width": width, "boundary": boundary.take(cracks).max(axis=0)}

    return RegionGraph.of(labels, borders=measure)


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
    labels: Ints, tones: Floats, centres: Floats, half: Ints, sums: Floats, far: Floats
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
