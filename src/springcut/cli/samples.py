"""The demo's images: photographs that come with scikit-image, and a mosaic."""

from pathlib import Path

import numpy as np
from scipy import ndimage, spatial
from skimage import data

from springcut.core.arrays import Array
from springcut.io.png import write_png

_SIDE = 512


def write_samples(folder: Path) -> list[Path]:
    """Save the samples, all public domain or CC0, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    samples = {
        folder / "coffee.png": data.coffee(),
        folder / "astronaut.png": data.astronaut(),
        folder / "coins.png": data.coins(),
        folder / "textures.png": texture_mosaic(),
    }
    for path, pixels in samples.items():
        write_png(path, pixels)
    return list(samples)


def texture_mosaic() -> Array:
    """Return four drawn textures, of equal mean and contrast."""
    rng, shape = np.random.default_rng(0), (_SIDE, _SIDE)
    rows, cols = pixels = np.indices(shape)

    def noise(*sigmas: float) -> Array:
        smooth = ndimage.gaussian_filter(rng.normal(size=shape), sigmas)
        return smooth / smooth.std()

    seeds = spatial.KDTree(rng.uniform(0, _SIDE, (2500, 2)))
    nearest = seeds.query(np.moveaxis(pixels, 0, -1), k=2)[0]
    textures = [
        np.sin(cols + 2 * noise(25, 6)) + 0.3 * noise(2, 0.5),  # Wood
        np.sin(1.2 * (rows + np.abs(cols % 20 - 10))) + 0.3 * noise(0.6, 0.6),  # Tweed
        np.minimum(nearest[..., 1] - nearest[..., 0], 4),  # Cobbles
        noise(0.7, 0.7),  # Sand
    ]
    y, x = pixels / _SIDE - 0.5
    layout = np.where(x < 0.08 * np.sin(9 * y), 0, np.where(y < 0.3 * x, 1, 3))
    layout[np.hypot(y, x) < 0.22] = 2
    even = [128 + 36 * (each - each.mean()) / each.std() for each in textures]
    return np.choose(layout, even).clip(0, 255).astype(np.uint8)
