"""Generated pictures whose true regions are known, for tests and benchmarks."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
from scipy import ndimage, special
from scipy.optimize import linear_sum_assignment


def band_noise(rng, shape, wavelength, angle=None):
    """Return noise of one wavelength, and of one direction if `angle` is given.

    Every such texture has the same, uniform histogram on [0.15, 0.85].
    """
    rows, cols = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    gain = np.exp(-8 * (np.hypot(rows, cols) * wavelength - 1) ** 2)
    if angle is not None:
        gain *= np.exp(-8 * np.sin(np.arctan2(rows, cols) - angle) ** 2)
    noise = np.fft.ifft2(np.fft.fft2(rng.normal(size=shape)) * gain).real
    return 0.15 + 0.7 * special.ndtr(noise / noise.std())


def wood(shape):
    """Return wandering growth rings. No training image is made like these three."""
    rng = np.random.default_rng(0)
    drift = ndimage.gaussian_filter(rng.normal(size=shape), (40, 8))
    rings = (np.indices(shape)[1] + 2 * drift / drift.std()) / 9 % 1
    return 0.2 + 0.6 * rings + rng.normal(0, 0.04, shape)


def wickerwork(shape):
    """Return rounded canes that pass over and under each other."""
    rows, cols = np.indices(shape) * np.pi / np.array([6, 14])[:, None, None]
    canes = abs(np.sin(rows)) * (1.5 + np.sin(cols + np.pi * (rows // np.pi)))
    return 0.1 + 0.3 * canes + np.random.default_rng(0).normal(0, 0.03, shape)


def printed_page(shape):
    """Return close lines of small random letters."""
    rng, page = np.random.default_rng(0), PIL.Image.new("L", shape[::-1], 230)
    for top in range(-3, shape[0], 10):
        line = "".join(map(chr, rng.integers(ord("a"), ord("z") + 1, shape[1] // 3)))
        PIL.ImageDraw.Draw(page).text((-2, top), line, 30)
    return np.array(page) / 255


def layout(rng, shape, n_regions):
    """Return labels from 1: cells with straight or wavy sides, or a disc among them."""
    while True:
        points = np.indices(shape).astype(float)
        if rng.random() < 0.5:
            waves = ndimage.gaussian_filter(rng.normal(size=points.shape), (0, 20, 20))
            points += 6 * waves / waves.std()
        centres = rng.uniform(0.15, 0.85, (n_regions, 2)) * shape
        distances = np.linalg.norm(points - centres[..., None, None], axis=1)
        if rng.random() < 0.4:
            distances[0] = np.where(distances[0] < min(shape) / 4.5, 0, np.inf)
        labels = distances.argmin(axis=0) + 1
        whole = all(ndimage.label(labels == n + 1)[1] == 1 for n in range(n_regions))
        if whole and np.bincount(labels.ravel())[1:].min() > 0.12 * labels.size:
            return labels


def mosaic(seed, n_regions, *, n_flat=0, shape=(256, 256)):
    """Return an RGB image and its labels: grey textures of equal mean, and paints."""
    rng = np.random.default_rng(seed)
    labels = layout(rng, shape, n_regions)
    turn = rng.uniform(0, np.pi)
    kinds = [(rng.uniform(4, 9), turn + n * np.pi / 3) for n in range(3)]
    kinds += [(3.5, None), (11, None)]
    paints = rng.permutation([[0.6, 0.45, 0.4], [0.4, 0.53, 0.6], [0.45, 0.56, 0.35]])
    image = rng.normal(0, 0.005, (*shape, 3))
    for n, kind in enumerate(rng.permutation(len(kinds))[:n_regions]):
        fill = (
            paints[n] if n < n_flat else band_noise(rng, shape, *kinds[kind])[..., None]
        )
        image += (labels == n + 1)[..., None] * fill
    return image, labels


def crossed_stripes(shape, column, period=8):
    """Return horizontal stripes left of `column`, and vertical ones from it on."""
    rows, cols = np.indices(shape)
    return (np.where(cols < column, rows, cols) % period < period / 2) * 0.6 + 0.2


def accuracy(labels, truth):
    """Return the share of pixels that agree under the best pairing of labels."""
    counts = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(counts, (labels, truth), 1)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / truth.size
