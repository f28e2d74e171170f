"""The demo's images: photographs that come with scikit-image, and a mosaic."""

from pathlib import Path

import numpy as np
from skimage import data

from springcut.core.arrays import Array
from springcut.io.png import write_png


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
    """Return brick, grass and gravel, of equal mean and contrast."""
    textures = [data.brick(), data.grass(), data.gravel(), data.brick().T]
    rows, cols = np.indices(textures[0].shape) / len(textures[0]) - 0.5
    layout = np.where(
        cols < 0.08 * np.sin(9 * rows), 0, np.where(rows < 0.3 * cols, 1, 3)
    )
    layout[np.hypot(rows, cols) < 0.22] = 2
    even = [128 + 36 * (each - each.mean()) / each.std() for each in textures]
    return np.choose(layout, even).clip(0, 255).astype(np.uint8)
