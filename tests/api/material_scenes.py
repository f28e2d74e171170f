"""Generated micrographs: a few materials, each in several separate places."""

import numpy as np
from texture_mosaics import band_noise

SHAPE = 120, 160


def discs(*inlays):
    """Return labels of 1, with a disc for each (label, row, col, radius)."""
    rows, cols = np.indices(SHAPE)
    truth = np.ones(SHAPE, int)
    for label, row, col, radius in inlays:
        truth[np.hypot(rows - row, cols - col) < radius] = label
    return truth


def painted(truth, tones, seed=0):
    """Return label k in `tones[k - 1]`, a number or one for each band, with noise."""
    clean = np.asarray(tones, float)[truth - 1]
    return clean + np.random.default_rng(seed).normal(0, 0.01, clean.shape)


def textured(truth, seed=0):
    """Return grey textures with equal histograms: fine, coarse and striped."""
    rng = np.random.default_rng(seed)
    kinds = (3, None), (9, None), (5, 0)
    return np.choose(truth - 1, [band_noise(rng, truth.shape, *kind) for kind in kinds])
