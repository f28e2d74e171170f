"""The point descriptor of Belongie and Malik: texture and intensity in one vector."""

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.scene import Scene
from springcut.features.colour import grey, lab, value_encoding
from springcut.features.filters import filter_responses, point_filters

N_FILTERS = 14
_INTENSITY_PEAK = 0.1  # Belongie and Malik's C.


def point_descriptors(scene: Scene, *, colour: bool = True) -> Floats:
    """Return each pixel's unit-length descriptor (sections 3.1 to 3.3).

    The shape is (H, W, 24): 14 filter responses, then 10 soft bins of intensity.
    With `colour`, a scene of several bands gets 10 more bins for each of Lab's a
    and b, and the three encodings together keep the length of one.
    """
    brightness = grey(scene)
    texture = filter_responses(brightness, point_filters())
    bins = colour_encoding(scene) if colour else value_encoding(brightness)
    descriptors = np.dstack([texture, _INTENSITY_PEAK * bins])
    return descriptors / np.linalg.norm(descriptors, axis=2, keepdims=True)


def colour_encoding(scene: Scene) -> Floats:
    """Return (H, W, 10) soft bins of intensity, or (H, W, 30) with those of a and b."""
    if scene.values.shape[2] == 1:
        return value_encoding(grey(scene))
    axes = np.dstack([grey(scene), (lab(scene)[..., 1:] + 0.5).clip(0, 1)])
    return value_encoding(axes).reshape(*scene.shape, -1) / np.float32(np.sqrt(3))


def whiten_descriptors(descriptors: Floats, intensity_variance: float = 0.01) -> Floats:
    """Scale descriptors so that their plain squared distance is equation 1."""
    scaled = descriptors.copy()
    scaled[..., N_FILTERS:] /= np.sqrt(intensity_variance)
    return scaled
