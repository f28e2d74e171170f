"""What is known about each border of a region graph, and the chance that it is real."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from springcut.core.arrays import Floats, Ints
from springcut.regions import graph as regions
from springcut.regions.graph import RegionGraph, sum_by_group

# Beyond the sizes and shapes seen in fitting, more says nothing new.
_LARGEST_AREA, _LONGEST_BORDER = 100_000, 1500
_LEAST_SHARE, _MOST_RAGGED = 0.003, 25

_SPECK_AREA = 25  # The border of a region this small has at most an even chance.
_LIKELY = 0.6
_MAJOR_AREA = 30_000
_BLOCK = 1024

_COLOUR, _BINS = regions.COLOUR.start, regions.HISTOGRAM
_CHROMA_BINS = _BINS.start + (_BINS.stop - _BINS.start) // 3
# The columns of a look that add up to each squared distance between two regions
_DISTANCES = {
    "descriptor": regions.DESCRIPTOR,
    "wide": regions.WIDE,
    "brightness": slice(_COLOUR, _COLOUR + 1),
    "chroma": slice(_COLOUR + 1, _COLOUR + 3),
    "brightness bins": slice(_BINS.start, _CHROMA_BINS),
    "chroma bins": slice(_CHROMA_BINS, _BINS.stop),
}
_SUMMING = np.stack(
    [np.eye(_BINS.stop, dtype=np.float32)[part].sum(0) for part in _DISTANCES.values()],
    axis=1,
)


def border_chances(graph: RegionGraph, weights: Mapping[str, Floats]) -> Floats:
    """Return the fitted chance that people would keep each border.

    Among likely borders, those of small regions are ranked lower, so that a cut into
    few regions finds the major ones.
    """
    cues = border_cues(graph).values()
    chances = np.empty(len(graph.pairs), np.float32)
    for start in range(0, len(chances), _BLOCK):
        hidden = np.hstack([cue[start : start + _BLOCK] for cue in cues], dtype="f4")
        for layer in ("border0", "border1"):
            hidden = np.maximum(hidden @ weights[layer] + weights[f"{layer}_bias"], 0)
        logits = hidden @ weights["border2"] + weights["border2_bias"]
        chances[start : start + _BLOCK] = special.expit(logits[:, 0])
    smaller = np.minimum(*graph.area[graph.pairs.T])
    chances *= 1 - 0.5 ** (smaller / _SPECK_AREA)
    importance = np.minimum(smaller / _MAJOR_AREA, 1) ** 0.3
    return np.minimum(chances, _LIKELY + np.maximum(chances - _LIKELY, 0) * importance)


def border_cues(graph: RegionGraph) -> dict[str, Floats]:
    """Return the cues of every border, as (E, n) arrays named by their kind."""
    ends = graph.pairs.T
    # Each cue of a single region comes twice: for the smaller side, then the larger.
    sides = np.where(graph.area[ends[0]] <= graph.area[ends[1]], ends, ends[::-1])
    along = graph.borders.T / graph.borders[:, regions.LENGTH]
    gaps, scatter, variance, contrast = _compare_looks(graph, sides)
    swings = graph.shapes[:, regions.SWINGS :] / graph.area[:, None]
    apart = np.abs(swings[sides[0]] - swings[sides[1]]).sum(axis=1)
    colours = [
        gaps[name] for name in _DISTANCES if name.startswith(("bright", "chroma"))
    ]
    step, wide = along[regions.COLOUR_STEP], along[regions.WIDE_CHANCE]
    cues = {
        "contour": _contour_cues(graph, sides, along),
        "shape": _shape_cues(graph, sides),
        "descriptor": [_log(gaps["descriptor"], scatter)],
        "colour": [_log(*colours, contrast, variance, step)],
        "wide": [wide, _log(wide, gaps["wide"])],
        "completion": [along[regions.COMPLETION], along[regions.SHAKEN]],
        "modes": [np.log1p(along[regions.STRETCH]), np.log1p(apart)],
    }
    return {kind: np.vstack(rows).T for kind, rows in cues.items()}


def _log(*rows: Floats) -> Floats:
    return np.log(np.vstack(rows) + 0.002)


def _around(graph: RegionGraph, column: int) -> Floats:
    """Return each region's sum of one figure over all its borders."""
    figures = np.repeat(graph.borders[:, column], 2)
    return sum_by_group(figures, graph.pairs.ravel(), len(graph.area))


def _contour_cues(graph: RegionGraph, sides: Ints, along: Floats) -> list[Floats]:
    """Return the filters' chances on the border, inside each side and around it."""
    length = graph.borders[:, regions.LENGTH]
    chance, near = along[regions.CHANCE], along[regions.NEAR_CHANCE]
    spread = np.sqrt(np.maximum(along[regions.CHANCE_SQUARE] - chance**2, 0))
    inside = (graph.shapes[:, regions.INTERIOR] / graph.area)[sides]
    elsewhere = np.maximum(_around(graph, regions.CHANCE)[sides] - chance * length, 0)
    outline = (elsewhere + chance) / (
        _around(graph, regions.LENGTH)[sides] - length + 1
    )
    plain = [chance, near, along[regions.CHANCE_ROOT], spread, outline]
    return [*plain, _log(chance, near, inside, outline)]


def _shape_cues(graph: RegionGraph, sides: Ints) -> list[Floats]:
    length, area = graph.borders[:, regions.LENGTH], graph.area[sides]
    perimeter = _around(graph, regions.LENGTH)[sides]
    sizes = np.minimum(length, _LONGEST_BORDER), np.minimum(area, _LARGEST_AREA)
    shares = np.maximum(length / perimeter, _LEAST_SHARE)
    raggedness = np.minimum(perimeter / np.sqrt(area), _MOST_RAGGED)
    return [_log(*sizes, shares, raggedness), shares[0]]


def _compare_looks(
    graph: RegionGraph, sides: Ints
) -> tuple[dict[str, Floats], Floats, Floats, Floats]:
    """Compare the two sides in every view, and keep each figure's largest value.

    Returns their squared distances by name, each side's scatter of descriptors and
    its variance of brightness and of chroma, and the contrast against that variance.
    """
    looks = graph.means(slice(None))
    squares = np.square(looks[..., : regions.COLOUR.stop])
    scatter = looks[..., regions.DESCRIPTOR_SQUARE] - squares[
        ..., regions.DESCRIPTOR
    ].sum(2, keepdims=True)
    variance = (looks[..., regions.COLOUR_SQUARE] - squares[..., regions.COLOUR]).clip(
        0
    )
    variance = np.add.reduceat(variance, [0, 1], axis=2)
    # Between square roots, distance is Hellinger's: close to χ², and cheaper.
    rooted = looks[..., _BINS.start :]
    np.sqrt(rooted, out=rooted)
    gaps = dict(zip(_DISTANCES, _distances(looks, sides), strict=True))
    noise = variance[sides[0]] + variance[sides[1]] + 1e-3
    contrast = gaps["brightness"] / noise[..., 0] + gaps["chroma"] / noise[..., 1]
    return (
        {name: gap.max(axis=1) for name, gap in gaps.items()},
        scatter.max(axis=(1, 2)).clip(0)[sides],
        np.vstack(variance.max(axis=1).T[:, sides]),
        contrast.max(axis=1),
    )


def _distances(looks: Floats, sides: Ints) -> Floats:
    """Return the (n, E, views) squared distances, a cacheful of borders at a time."""
    gaps = np.empty((sides.shape[1], looks.shape[1], len(_DISTANCES)), np.float32)
    for start in range(0, len(gaps), _BLOCK):
        one, other = sides[:, start : start + _BLOCK]
        steps = np.square(looks[one] - looks[other]).reshape(-1, len(_SUMMING))
        gaps[start : start + _BLOCK] = (steps @ _SUMMING).reshape(-1, *gaps.shape[1:])
    return np.moveaxis(gaps, 2, 0)
