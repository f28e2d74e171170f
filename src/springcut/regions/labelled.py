"""The check that an image lies under given labels."""

import numpy as np

from springcut.core.arrays import Ints
from springcut.core.image import Image, ImageLike, as_image


def image_under(labels: Ints, image: ImageLike) -> Image:
    """Check an image against its labels, whose shape tells a volume from bands."""
    if not isinstance(image, Image):
        pixels = np.asanyarray(image)
        image = Image(pixels, np.ones(pixels.shape[: labels.ndim], bool))
    if image.valid.shape != labels.shape or labels.ndim not in (2, 3):
        raise ValueError(
            f"labels must have the image's shape {image.valid.shape}, "
            f"got {labels.shape}"
        )
    return as_image(image)


def blank_image(shape: tuple[int, ...]) -> Image:
    """Return an image of no bands, to measure labels by their shapes alone."""
    return Image(np.empty((*shape, 0)), np.broadcast_to(True, shape))
