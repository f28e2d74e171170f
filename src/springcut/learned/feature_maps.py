"""The user's own feature maps, such as a foundation model's, as sums over regions."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.grid import Shape, Window, shape_of
from springcut.core.resampling import LINEAR, resample
from springcut.regions.graph import RegionGraph, sum_map

MOST_CHANNELS = 4096
N_COMPONENTS = 32
_MOST_STRETCH = 4  # A map's cells are at most this much longer one way than the other.
_SAMPLED_CELLS = 2048
_BLOCK_VALUES = 2**22
_POOLED_CELL = 4  # Maps are summed on cells of this many working pixels a side.


def as_feature_maps(features: ArrayLike, shape: Shape) -> Array:
    """Return maps that span an image of `shape`, with their channels last."""
    maps, n_axes = np.asarray(features), len(shape)
    if maps.ndim == n_axes:
        maps = maps[..., None]
    axes = ("depth, " if n_axes == 3 else "") + "rows, columns"
    if maps.ndim != n_axes + 1 or not maps.size or maps.dtype.kind not in "buif":
        raise ValueError(
            f"features must be real numbers of shape ({axes}, channels), "
            f"got {maps.dtype} of shape {np.shape(features)}"
        )
    stretch = _stretch(maps.shape[:-1], shape)
    if stretch > _MOST_STRETCH and _stretch(maps.shape[1:], shape) < stretch / 2:
        raise ValueError(
            f"features of shape {maps.shape} seem to have their channels first, for "
            f"an image of shape {shape}; pass np.moveaxis(features, 0, -1)"
        )
    if maps.shape[-1] > MOST_CHANNELS:
        raise ValueError(
            f"features have {maps.shape[-1]:,} channels; the limit is {MOST_CHANNELS:,}"
        )
    return maps


def _stretch(cells: Shape, shape: Shape) -> float:
    """Return the ratio of a cell's longest side to its shortest."""
    sides = np.divide(shape, cells)
    return float(sides.max() / sides.min())


def principal_components(maps: Array) -> Floats:
    """Return each cell's leading components, strongest first, of unit total variance.

    A cell with a value that is not finite counts as unknown, and gets the mean.
    """
    cells = maps.reshape(-1, maps.shape[-1])
    rng = np.random.default_rng(0)
    sample = cells[rng.permutation(len(cells))[:_SAMPLED_CELLS]].astype(float)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample):
        raise ValueError("features are NaN or infinite nearly everywhere")
    centre = sample[0] + (sample - sample[0]).mean(axis=0)  # Exact for a constant.
    sample -= centre
    # Subspace iteration: the covariance of thousands of channels is dear to decompose.
    axes = rng.standard_normal((len(centre), min(len(centre), 2 * N_COMPONENTS)))
    for _ in range(2):
        axes = linalg.qr(sample.T @ (sample @ axes), mode="economic")[0]
    axes = axes @ linalg.svd(sample @ axes, full_matrices=False)[2][:N_COMPONENTS].T
    step = max(_BLOCK_VALUES // len(centre), 1)
    blocks = np.split(cells, range(step, len(cells), step))
    with np.errstate(invalid="ignore"):
        found = np.concatenate([(block - centre) @ axes for block in blocks])
    found[~np.isfinite(found).all(axis=1)] = 0
    found /= np.sqrt(found.var(axis=0).sum()) or 1
    return found.astype(np.float32).reshape(*maps.shape[:-1], -1)


def with_feature_maps(
    graph: RegionGraph, leaves: Ints, maps: Array, box: Window, shape: Shape
) -> RegionGraph:
    """Return the graph of `leaves` with its sums of the maps' principal components.

    The maps span an image of `shape`, and the leaves a `box` of it, at any size. Maps
    that are the same everywhere tell nothing, and add nothing.
    """
    scales = np.divide(maps.shape[:-1], shape)
    ends = np.array([(at.start, at.stop) for at in box]) * scales[:, None]
    first = np.floor(ends[:, 0]).astype(int)
    inside = tuple(map(slice, first, np.ceil(ends[:, 1]).astype(int)))
    # The last pooled cell may overhang the leaves, and so the box.
    sides = -(-np.array(leaves.shape) // _POOLED_CELL)
    ends[:, 1] += np.diff(ends)[:, 0] * (sides * _POOLED_CELL / leaves.shape - 1)
    shown = (ends - first[:, None]).tolist()
    components = principal_components(maps[inside])
    if not components.any():
        return graph
    pooled = _resampled(components, sides.tolist(), shown)
    squares = np.einsum("...k,...k->...", pooled, pooled)
    cell = (leaves.size / prod(scales * shape_of(box))) ** (1 / leaves.ndim)
    return graph.with_features(
        {
            "features": sum_map(leaves, pooled, len(graph.area))[:, None],
            "features_square": sum_map(leaves, squares, len(graph.area)),
            "features_cell": graph.area.astype(np.float32) * max(cell, _POOLED_CELL),
        }
    )


def _resampled(
    maps: Floats, shape: list[int], box: list[tuple[float, float]]
) -> Floats:
    """Resample a box that may reach a little past the maps' far edges."""
    beyond = np.ceil(np.array(box)[:, 1]).astype(int) - maps.shape[:-1]
    margins = [(0, max(extra, 0)) for extra in beyond]
    return resample(np.pad(maps, [*margins, (0, 0)], "edge"), shape, LINEAR, box)
