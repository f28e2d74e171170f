"""Draw the README's picture from scikit-image's free samples."""

from pathlib import Path

import numpy as np
import PIL.Image
from skimage import data

import springcut

HEIGHT = 330


def panel(image, **options):
    drawn = springcut.draw.overlay(image, springcut.segment(image, **options))
    picture = PIL.Image.fromarray(drawn)
    size = round(picture.width * HEIGHT / picture.height), HEIGHT
    pixels = np.array(picture.resize(size, PIL.Image.Resampling.LANCZOS))
    return np.pad(pixels, ((0, 0), (3, 3), (0, 0)), constant_values=255)


if __name__ == "__main__":
    panels = [
        panel(data.coffee()),
        panel(data.coins(), method="particles"),
        panel(data.immunohistochemistry(), n_classes=3),
    ]
    sheet = PIL.Image.fromarray(np.hstack(panels))
    sheet.save(Path(__file__).with_name("regions.jpg"), quality=88, subsampling=0)
