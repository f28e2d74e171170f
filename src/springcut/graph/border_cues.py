"""What is known about each border of a region graph, and the chance that it is real."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from springcut.core.arrays import Floats
from springcut.graph import regions
from springcut.graph.regions import RegionGraph, sum_by_group

_LARGEST_AREA = 100_000  # Beyond the sizes seen in fitting, size says no more.
_LONGEST_BORDER = 1500
_BLOCK = 1024
_LIKELY = 0.6
_MAJOR_AREA = 30_000
_SPECK_AREA = 25  # The border of a region this small has at most an even chance.


def border_cues(graph: RegionGraph) -> dict[str, Floats]:
    """Return the cues of every border, as (E, n) arrays named by their kind."""
    area = graph.area
    one, other = graph.pairs.T
    # Each cue of a single region comes twice: for the smaller side, then the larger.
    sides = np.where(area[one] <= area[other], graph.pairs.T, graph.pairs.T[::-1])
    return {
        "contour": _contour_cues(graph, sides),
        "shape": _shape_cues(graph, sides),
        **_appearance_cues(graph, sides),
        **_spring_cues(graph, sides),
    }


def border_chances(graph: RegionGraph, weights: Mapping[str, Floats]) -> Floats:
    """Return the fitted chance that people would keep each border.

    Among likely borders, those of small regions are ranked lower, so that a cut into
    few regions finds the major ones.
    """
    hidden = np.hstack(list(border_cues(graph).values()), dtype=np.float32)
    for layer in ("border0", "border1"):
        hidden = np.maximum(hidden @ weights[layer] + weights[f"{layer}_bias"], 0)
    chances = special.expit(hidden @ weights["border2"] + weights["border2_bias"])[:, 0]
    smaller = np.minimum(*graph.area[graph.pairs.T])
    chances = np.minimum(chances, smaller / (smaller + _SPECK_AREA))
    importance = np.minimum(smaller / _MAJOR_AREA, 1) ** 0.3
    return np.minimum(chances, _LIKELY + np.maximum(chances - _LIKELY, 0) * importance)


def _around(graph: RegionGraph, column: int) -> Floats:
    """Return each region's sum of one figure over all its borders."""
    figures = np.repeat(graph.borders[:, column], 2)
    return sum_by_group(figures, graph.pairs.ravel(), len(graph.area))


def _contour_cues(graph: RegionGraph, sides: Floats) -> Floats:
    length = graph.borders[:, regions.LENGTH]
    means = graph.borders[:, regions.CHANCE : regions.COMPLETION].T / length
    chance, near, wide, root, square, step = means
    elsewhere = _around(graph, regions.CHANCE)[sides] - chance * length
    rest = _around(graph, regions.LENGTH)[sides] - length
    inside = (graph.shapes[:, regions.INTERIOR] / graph.area)[sides]
    spread = np.sqrt(np.maximum(square - chance**2, 0))
    outline = (np.maximum(elsewhere, 0) + chance) / (rest + 1)
    logs = np.log(np.vstack([chance, near, wide, step, inside, outline]) + 0.01)
    return np.vstack([chance, near, wide, root, spread, outline, logs]).T


def _shape_cues(graph: RegionGraph, sides: Floats) -> Floats:
    length, area = graph.borders[:, regions.LENGTH], graph.area[sides]
    perimeter = _around(graph, regions.LENGTH)[sides]
    sizes = np.minimum(length, _LONGEST_BORDER), np.minimum(area, _LARGEST_AREA)
    shares = np.maximum(length / perimeter, 0.003)
    raggedness = np.minimum(perimeter / np.sqrt(area), 25)
    return np.vstack([np.log(np.vstack([*sizes, shares, raggedness])), shares[0]]).T


def _appearance_cues(graph: RegionGraph, sides: Floats) -> dict[str, Floats]:
    """Compare the two sides in every view, and keep each cue's largest value."""
    looks = graph.means(slice(None))
    descriptor, colour = looks[..., regions.DESCRIPTOR], looks[..., regions.COLOUR]
    scatter = looks[..., regions.DESCRIPTOR_SQUARE][..., 0] - np.square(descriptor).sum(
        2
    )
    variance = (looks[..., regions.COLOUR_SQUARE] - np.square(colour)).clip(0)
    # Between square roots, distance is Hellinger's: close to χ², and cheaper.
    rooted = looks[..., regions.HISTOGRAM.start :]
    np.sqrt(rooted, out=rooted)
    gaps = _distances(looks, sides)
    noise = variance[sides[0]] + variance[sides[1]] + 1e-3
    contrast = (gaps[..., 1:4] / noise).sum(axis=2).max(axis=1)
    gaps, variance = gaps.max(axis=1).T, variance.max(axis=1)
    cues = {
        "descriptor": [gaps[0], gaps[8], scatter.max(axis=1).clip(0)[sides]],
        "colour": [
            gaps[1],
            gaps[2] + gaps[3],
            gaps[4:6],
            contrast,
            variance[:, 0][sides],
            (variance[:, 1] + variance[:, 2])[sides],
        ],
        "texture": [gaps[6:8]],
    }
    return {name: np.log(np.vstack(cue) + 1e-3).T for name, cue in cues.items()}


def _distances(looks: Floats, sides: Floats) -> Floats:
    """Return the (E, views, n) squared distances, a cacheful of borders at a time."""
    gaps = np.empty((sides.shape[1], looks.shape[1], _COMPARED.shape[1]), np.float32)
    for start in range(0, len(gaps), _BLOCK):
        one, other = sides[:, start : start + _BLOCK]
        steps = np.square(looks[one] - looks[other]).reshape(-1, len(_COMPARED))
        gaps[start : start + _BLOCK] = (steps @ _COMPARED).reshape(-1, *gaps.shape[1:])
    return gaps


def _spring_cues(graph: RegionGraph, sides: Floats) -> dict[str, Floats]:
    means = (
        graph.borders[:, regions.COMPLETION : regions.SHAKEN + 1] / graph.borders[:, :1]
    )
    swings = graph.shapes[:, regions.SWINGS :] / graph.area[:, None]
    apart = np.abs(swings[sides[0]] - swings[sides[1]]).sum(axis=1, keepdims=True)
    return {
        "completion": means[:, [0, 2]],
        "modes": np.hstack([np.log1p(means[:, 1:2]), np.log1p(apart)]),
    }


def _comparison_matrix() -> Floats:
    """Return which columns of a look add up to each distance between two regions."""
    colour, bins = regions.COLOUR.start, regions.HISTOGRAM
    chroma = bins.start + (bins.stop - bins.start) // 3
    parts = [regions.DESCRIPTOR, colour, colour + 1, colour + 2]
    parts += [slice(bins.start, chroma), slice(chroma, bins.stop)]
    parts += [regions.FINE, regions.COARSE, regions.WIDE]
    matrix = np.zeros((regions.COARSE.stop, len(parts)), np.float32)
    for index, part in enumerate(parts):
        matrix[part, index] = 1
    return matrix


_COMPARED = _comparison_matrix()
