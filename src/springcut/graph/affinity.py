"""Affinities that fall with the distance between two pixels' features."""

from dataclasses import replace
from typing import Literal

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_blocks
from springcut.graph.stencil import Stencil, disc_offsets

Metric = Literal["euclidean", "chi2"]

_UNLINKED = -1.0
_LARGEST_EXPONENT = 50  # Weights stay clear of zero and of slow, subnormal numbers.
_SMALLEST_SCALE = 1e-5  # Differences below one 8-bit step are never a boundary.
_BLOCK_LINKS = 2**17  # A block stays in cache.


@kernel
def _measure_links(
    features: Floats, valid: Bools, offsets: Ints, chi2: bool, start: int, found: Floats
) -> None:
    """Fill in the distances along each offset, for rows from `start`."""
    height, width, depth = features.shape
    for row in range(start, start + len(found)):
        for col in range(width):
            for k in range(len(offsets)):
                r, c = row + offsets[k, 0], col + offsets[k, 1]
                total = np.float32(0)
                if not (
                    r < height and 0 <= c < width and valid[r, c] & valid[row, col]
                ):
                    total = np.float32(_UNLINKED)
                elif chi2:
                    for d in range(depth):
                        a, b = features[row, col, d], features[r, c, d]
                        total += (a - b) * (a - b) / (a + b + np.float32(1e-12))
                    total /= np.float32(2)
                else:
                    for d in range(depth):
                        a, b = features[row, col, d], features[r, c, d]
                        total += (a - b) * (a - b)
                found[row - start, col, k] = total


def feature_similarity(
    features: Floats,
    valid: Bools,
    *,
    radius: float,
    scale: float | None = None,
    metric: Metric = "euclidean",
) -> Stencil:
    """Return exp(−distance / scale) between pixels less than `radius` apart.

    This is equation 3 of Belongie and Malik (with a scale of 2), and equation 3.2
    of the report "Image segmentation based on the normalized cut framework".

    Parameters
    ----------
    features : ndarray of shape (H, W) or (H, W, D)
    valid : ndarray of bool, shape (H, W)
        Other pixels get no links.
    radius : float
        In pixels.
    scale : float, optional
        The report's δ_f. By default half the mean distance over all links.
    metric : {"euclidean", "chi2"}
        The distance: Σ (a − b)², or ½ Σ (a − b)² / (a + b) for histograms.
    """
    features = np.require(np.atleast_3d(features), np.float32, ["C", "W"])
    height, width, _ = features.shape
    if valid.shape != (height, width):
        raise ValueError(f"valid must have shape {height, width}, got {valid.shape}")
    if metric not in ("euclidean", "chi2"):
        raise ValueError(f"metric must be 'euclidean' or 'chi2', got {metric!r}")
    valid = np.require(valid, bool, ["C", "W"])
    offsets = disc_offsets(radius, (height, width))
    weights = np.empty((height, width, len(offsets)), np.float32)
    block = max(1, _BLOCK_LINKS // max(1, weights[0].size))

    def measure(start: int, stop: int) -> tuple[float, int]:
        found = weights[start:stop]
        _measure_links(features, valid, offsets, metric == "chi2", start, found)
        return float(found.clip(min=0).sum()), int(np.count_nonzero(found >= 0))

    total, count = np.sum(map_blocks(measure, height, block), axis=0)
    rate = 1 / float(scale or max(total / max(2 * count, 1), _SMALLEST_SCALE))

    def decay(start: int, stop: int) -> None:
        found = weights[start:stop]
        linked = found >= 0
        np.exp((found * -rate).clip(-_LARGEST_EXPONENT, 0), out=found)
        found *= linked

    map_blocks(decay, height, block)
    return Stencil(offsets, weights, np.ones(len(offsets), np.float32))


def with_spatial_similarity(stencil: Stencil, scale: float) -> Stencil:
    """Multiply each weight by exp(−length² / scale): the report's equation 3.3."""
    exponents = np.square(stencil.offsets).sum(axis=1) / scale
    spatial = np.exp(-exponents.clip(max=_LARGEST_EXPONENT / 2)).astype(np.float32)
    weights, capacity = stencil.weights * spatial, stencil.capacity * spatial
    return Stencil(stencil.offsets, weights, capacity)


def mix_similarities(plain: Stencil, textured: Stencil, amount: Floats) -> Stencil:
    """Return (1 − α)·plain + α·textured: the report's equation 4.1.

    α is the mean of the (H, W) `amount` of texture at a link's two ends.
    """
    reach = int(np.abs(plain.offsets).max(initial=0))
    padded = np.pad(amount.astype(np.float32), reach)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2)
    weights = np.empty_like(plain.weights)

    def mix(start: int, stop: int) -> None:
        rows = slice(start, stop)
        alpha = (
            windows[rows, :, *(plain.offsets + reach).T] + amount[rows, :, None]
        ) / 2
        weights[rows] = (1 - alpha) * plain.weights[rows] + alpha * textured.weights[
            rows
        ]

    map_blocks(mix, len(amount), max(1, _BLOCK_LINKS // max(1, weights[0].size)))
    return replace(plain, weights=weights)
