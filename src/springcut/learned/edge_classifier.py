"""The edge classifier: cues about each border, and the probability that it is real."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.learned.model import Model
from springcut.regions.graph import RegionGraph, sum_by_group

# Beyond the sizes and shapes seen in training, more says nothing new.
_LARGEST_AREA, _LONGEST_BORDER = 100_000, 1500
_LEAST_SHARE, _MOST_RAGGED, _LARGEST_CELL = 0.003, 25, 32
_N_LEADING = 4  # The components of feature maps that part an image's main things.

_SPECK_AREA = 25  # The border of a region this small is at most as likely as not.
_LIKELY, _MAJOR_AREA = 0.6, 30_000  # Likelier borders rank by size, up to this area.
_BLOCK = 2048  # Borders whose hidden units fit in the cache.


@kernel
def _largest_gaps(
    means: Floats, pairs: Ints, first: int, last: int, out: Floats
) -> None:
    """Find the squared distance over some columns, in the view where it is largest."""
    for index in range(len(pairs)):
        one, other = np.uint32(pairs[index, 0]), np.uint32(pairs[index, 1])
        largest = np.float32(0)
        for view in range(means.shape[1]):
            total = np.float32(0)
            for k in range(np.uint32(first), np.uint32(last)):
                total += (means[one, view, k] - means[other, view, k]) ** 2
            largest = max(largest, total)
        out[index] = largest


@dataclass(frozen=True, eq=False)
class Borders:
    """A graph's borders, as cues see them. Arrays have the borders on their last axis.

    What belongs to a region comes twice: for the smaller side, then the larger.
    """

    graph: RegionGraph

    @cached_property
    def sides(self) -> Ints:
        """The (2, E) regions."""
        ends = self.graph.pairs.T
        is_ordered = np.less_equal(*self.graph.area.take(ends))
        return np.where(is_ordered, ends, ends[::-1]).astype(np.intp)

    @cached_property
    def length(self) -> Floats:
        """The cracks along each."""
        return self.graph.length.astype(np.float32)

    @cached_property
    def perimeter(self) -> Floats:
        """The cracks around each side."""
        return self.around(self.length)

    @cached_property
    def area(self) -> Floats:
        """Each side's pixels; in a volume, those of a section through it."""
        return self.beside(self.graph.area ** (2 / self.graph.n_axes))

    @cached_property
    def outputs(self) -> Floats:
        """The mean of each of the network's outputs along each."""
        return self.along("probabilities")

    def along(self, name: str) -> Floats:
        """Return a feature's mean along each border."""
        return self.graph.borders[name].T / self.length

    def beside(self, values: Floats) -> Floats:
        """Return (N, ...) values of regions as (..., 2, E)."""
        return values.T.astype(np.float32).take(self.sides, axis=-1)

    def around(self, values: Floats) -> Floats:
        """Return each side's sum of a value over all its borders."""
        ends, size = self.graph.pairs.ravel(), len(self.graph.area)
        return sum_by_group(values.repeat(2), ends, size).take(self.sides)

    def gap(self, means: Floats, first: int = 0, last: int | None = None) -> Floats:
        """Return the squared distance between the sides' (N, views, columns) means."""
        out = np.empty(len(self.length), np.float32)
        _largest_gaps(means, self.graph.pairs, first, last or means.shape[2], out)
        return out


def _stacked(rows: Sequence[Floats]) -> Floats:
    return np.concatenate([r[None] if r.ndim == 1 else r for r in rows], dtype="f4")


def _log(*rows: Floats) -> Floats:
    values = _stacked(rows)
    values += np.float32(0.002)
    return np.log(values, out=values)


def _contour_cues(borders: Borders) -> list[Floats]:
    """The boundary probability on the border, inside each side and around it."""
    mean, near = borders.outputs[:2]
    spread = np.sqrt(np.maximum(borders.along("boundary_square") - mean**2, 0))
    inside = borders.beside(borders.graph.mean("probabilities")[:, 0])
    total = mean * borders.length
    elsewhere = np.maximum(borders.around(total) - total, 0)
    outline = (elsewhere + mean) / (borders.perimeter - borders.length + 1)
    plain = [mean, near, borders.along("boundary_root"), spread, outline]
    return [*plain, _log(mean, near, inside, outline)]


def _output_cues(borders: Borders) -> list[Floats]:
    """Every output of the network, on the border and inside each side."""
    return [borders.outputs, *borders.beside(borders.graph.mean("probabilities"))]


def _shape_cues(borders: Borders) -> list[Floats]:
    """Sizes and shapes; a cube in a volume gets those of a square."""
    half = borders.graph.n_axes / 2
    length = np.minimum(borders.length ** (1 / (2 * half - 1)), _LONGEST_BORDER)
    shares = np.clip(borders.length * half / borders.perimeter, _LEAST_SHARE, 1)
    ragged = borders.perimeter / (half * borders.area ** (half - 0.5))
    area = np.minimum(borders.area, _LARGEST_AREA)
    return [_log(length, area, shares, np.minimum(ragged, _MOST_RAGGED)), shares[0]]


def _descriptor_cues(borders: Borders) -> list[Floats]:
    """The distance between the sides' mean descriptors, and the scatter in each."""
    means = borders.graph.mean("descriptor")
    squares = np.einsum("nvk,nvk->nv", means, means)
    scatter = (borders.graph.mean("descriptor_square") - squares).max(axis=1, initial=0)
    return [_log(borders.gap(means), borders.beside(scatter))]


def _colour_cues(borders: Borders) -> list[Floats]:
    """Differences of brightness and chroma, and these against their variance."""
    graph = borders.graph
    means = graph.mean("colour")
    variance = np.maximum(graph.mean("colour_square") - means**2, 0)
    variance[..., 1] += variance[..., 2]
    noise = borders.beside(variance[..., :2])
    steps = np.square(np.subtract(*np.moveaxis(borders.beside(means), 2, 0)))
    steps[1] += steps[2]
    contrast = (steps[:2] / (noise.sum(axis=2) + np.float32(1e-3))).sum(axis=0)
    # Between square roots, distance is Hellinger's: close to χ², and cheaper.
    roots = np.sqrt(graph.mean("histogram"))
    n_bins = roots.shape[2] // 3
    gaps = (
        steps[:2].max(axis=1),
        borders.gap(roots, 0, n_bins),
        borders.gap(roots, n_bins),
    )
    spread = np.vstack(noise.max(axis=1))
    return [_log(*gaps, contrast.max(axis=0), spread, borders.along("colour_step"))]


def _wide_cues(borders: Borders) -> list[Floats]:
    """What the network finds at half size."""
    wide = borders.outputs[-1]
    return [wide, _log(wide, borders.gap(borders.graph.mean("wide")))]


def _context_cues(borders: Borders) -> list[Floats]:
    """The distance between the sides' mean context descriptors."""
    gap = borders.gap(borders.graph.mean("context"))
    return [np.exp(-gap), _log(gap)]


def _feature_cues(borders: Borders) -> list[Floats]:
    """How the user's feature maps differ between the sides, and vary within each."""
    graph = borders.graph
    means = graph.mean("features")
    squares = np.einsum("nvk,nvk->n", means, means)
    scatter = borders.beside(np.maximum(graph.mean("features_square") - squares, 0))
    gap, lengths = borders.gap(means), borders.beside(squares) + np.float32(1e-3)
    turn = np.clip(1 - (lengths.sum(0) - gap) / (2 * np.sqrt(lengths.prod(0))), 0, 2)
    leading = borders.gap(means, 0, min(_N_LEADING, means.shape[2]))
    cell = np.minimum(borders.beside(graph.mean("features_cell"))[0], _LARGEST_CELL)
    return [np.minimum(gap, 4), turn, _log(gap, turn, leading, scatter, cell)]


CUES: dict[str, Callable[[Borders], list[Floats]]] = {
    "contour": _contour_cues,
    "outputs": _output_cues,
    "shape": _shape_cues,
    "descriptor": _descriptor_cues,
    "colour": _colour_cues,
    "wide": _wide_cues,
    "context": _context_cues,
    "features": _feature_cues,
}


def border_cues(borders: Borders, kinds: Sequence[str]) -> Floats:
    """Return the (n, E) cues of these kinds."""
    return _stacked(_cue_rows(borders, kinds))


def _cue_rows(borders: Borders, kinds: Sequence[str]) -> list[Floats]:
    return [row for kind in kinds for row in CUES[kind](borders)]


def border_probabilities(model: Model, graph: RegionGraph) -> Floats:
    """Return the probability that each border is real, by a model's perceptron."""
    borders, weights = Borders(graph), model.weights
    rows, layers = _cue_rows(borders, model.cues), model.numbered("border")
    logits = np.empty(len(graph.pairs), np.float32)
    for start in range(0, len(logits), _BLOCK):
        units = _stacked([row[..., start : start + _BLOCK] for row in rows])
        for layer in layers:
            units = weights[layer].T @ units
            units += weights[f"{layer}_bias"][:, None]
            if layer != layers[-1]:
                np.maximum(units, 0, out=units)
        logits[start : start + _BLOCK] = units[0]
    probabilities = special.expit(logits)
    if model.favours_large_regions:
        return _favouring_large(probabilities, borders.area[0])
    return probabilities


def _favouring_large(probabilities: Floats, smaller: Floats) -> Floats:
    """Rank small regions' borders lower, so that a few regions are the major ones."""
    probabilities = probabilities * (1 - np.exp2(-smaller / _SPECK_AREA))
    importance = np.minimum(smaller / _MAJOR_AREA, 1) ** 0.3
    excess = np.maximum(probabilities - _LIKELY, 0)
    return np.minimum(probabilities, _LIKELY + excess * importance)
