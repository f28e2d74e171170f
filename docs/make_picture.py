"""Draw the README's picture: the default method on scikit-image's free samples."""

from pathlib import Path

import numpy as np
import PIL.Image
from skimage import data, segmentation

import springcut
from springcut.cli.samples import texture_mosaic

HEIGHT = 300


def panel(image):
    picture = PIL.Image.fromarray(image).convert("RGB")
    labels = PIL.Image.fromarray(springcut.segment(image))
    size = round(picture.width * HEIGHT / picture.height), HEIGHT
    labels = np.array(labels.resize(size, PIL.Image.Resampling.NEAREST))
    pixels = np.array(picture.resize(size))
    pixels[segmentation.find_boundaries(labels)] = 255, 230, 0
    return np.pad(pixels, ((0, 0), (3, 3), (0, 0)), constant_values=255)


if __name__ == "__main__":
    images = data.astronaut(), data.coffee(), texture_mosaic(), data.coins()
    sheet = PIL.Image.fromarray(np.hstack([panel(image) for image in images]))
    sheet.save(Path(__file__).with_name("regions.jpg"), quality=88, subsampling=0)
