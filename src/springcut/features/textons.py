"""Textons: clusters of filter responses, and their histograms around each pixel."""

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.scene import Scene
from springcut.features.colour import grey
from springcut.features.filters import filter_responses, texton_filters
from springcut.features.kmeans import Clusters, kmeans, nearest_centres
from springcut.features.windows import window_mean

# K-means sees one pixel in four, whose neighbours add little, within these bounds:
# 32 to 128 for each of 32 textons.
_SAMPLE_PIXELS = 1024, 4096
_GAUSSIAN = 60  # Its place in the bank.
_COUNTS = (1, 2, 4, 8, 16, 32)
# The rest were chosen on BSDS500 train and on generated mosaics.
_WEBER = 0.03  # Responses longer than this are compressed, as by Weber's law.
_TIGHT = 0.01  # The share of the responses' variance that may stay inside clusters.
_INVISIBLE = 0.004  # Clusters with this variance are tight in any image.
_APART = 0.25  # The least squared gap between centres, over the variance inside.
_RARE = 0.01  # Textons with a smaller share of the image gain little more weight.


def texton_map(scene: Scene, n_textons: int | None = None, *, rng: int = 0) -> Ints:
    """Return each pixel's texton, (H, W) from 0 (the report's section 3.2).

    The textons are the k-means centres of the 62 filter responses. Without
    `n_textons`, their number doubles from 1 until the clusters are tight, until two
    would no longer be apart, or up to 32.
    """
    generator = np.random.default_rng(rng)
    chosen = generator.permutation(np.flatnonzero(scene.valid))
    chosen = chosen[: np.clip(len(chosen) // 4, *_SAMPLE_PIXELS)]
    responses = filter_responses(grey(scene), texton_filters())
    responses = responses.reshape(scene.valid.size, -1)
    # Brightness would swamp the other responses: let it count as an average one.
    spread = responses[chosen].std(axis=0)
    responses[:, _GAUSSIAN] -= responses[chosen, _GAUSSIAN].mean()
    responses[:, _GAUSSIAN] *= np.median(spread) / (spread[_GAUSSIAN] + 1e-3)
    length = np.sqrt(np.einsum("nf,nf->n", responses, responses)) + 1e-6
    responses *= (np.log1p(length / _WEBER) / length)[:, None]
    if n_textons is None:
        clusters = _grow_clusters(responses[chosen], generator)
    else:
        clusters = kmeans(responses[chosen], n_textons, rng=generator)
    return nearest_centres(responses, clusters.centres).reshape(scene.shape)


def texton_histograms(textons: Ints, window: int, valid: Bools | None = None) -> Floats:
    """Return the share of each texton in the window around each pixel, (H, W, K)."""
    indicators = np.eye(textons.max() + 1, dtype=np.float32).take(textons, axis=0)
    return window_mean(indicators, window, valid)


def texton_indicators(textons: Ints, valid: Bools) -> Floats:
    """Return (H, W, K) features whose means are histograms, scaled for comparing.

    Each bin is divided by the root of its share of the image, so the plain squared
    distance between two such histograms is close to a multiple of their χ².
    """
    counts = np.bincount(textons[valid], minlength=textons.max() + 1)
    gains = (counts / counts.sum() + _RARE) ** -0.5
    return np.diag(gains.astype(np.float32)).take(textons, axis=0)


def _grow_clusters(samples: Floats, rng: np.random.Generator) -> Clusters:
    clusters = kmeans(samples, _COUNTS[0], rng=rng)
    variance = clusters.error
    for count in _COUNTS[1:]:
        if clusters.error <= max(_TIGHT * variance, _INVISIBLE):
            break
        finer = kmeans(samples, count, rng=rng)
        gaps = np.square(finer.centres[:, None] - finer.centres).sum(axis=2)
        np.fill_diagonal(gaps, np.inf)
        if gaps.min() < _APART * finer.error:
            break
        clusters = finer
    return clusters
