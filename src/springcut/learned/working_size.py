"""The size at which the default method looks at a large image or volume."""

from math import prod

import numpy as np

from springcut.core.image import MAX_PIXELS, MAX_VOXELS
from springcut.core.reduction import WorkingImage
from springcut.core.resampling import resample
from springcut.core.scene import Scene

_MOST_PIXELS = 360_000
_MOST_VOXELS = 160**3  # A few seconds' work, and still planes of a useful size.
_SOFT_PIXELS = 154_400  # The size of the photographs that the network was trained on.
_LONGEST_SIDE = _MOST_PIXELS // 16  # The network pads a strip to that width.
_SHARP_RATIO = 0.55  # Sharp photographs are near 0.7, and enlarged ones below 0.5.


def at_working_size(full: WorkingImage) -> WorkingImage:
    """Return an image at no more than 0.36 megapixels, and less if that loses little.

    A soft or enlarged picture is thus seen much as a small sharp copy would be. Past
    the limits for working in memory, the working size grows with the image.
    """
    size = prod(full.shape)
    if len(full.shape) == 3:
        return _reduced_to(full, _MOST_VOXELS * max(size / MAX_VOXELS, 1))
    least = max(full.shape) / _LONGEST_SIDE if size <= MAX_PIXELS else 1
    small = full.reduced(max((min(size, MAX_PIXELS) / _MOST_PIXELS) ** 0.5, least))
    if not 1.5 * _MOST_PIXELS <= size <= MAX_PIXELS or _is_sharp(small.scene):
        return small
    return full.reduced(max((size / _SOFT_PIXELS) ** 0.5, least))


def _reduced_to(full: WorkingImage, n_voxels: float) -> WorkingImage:
    """Reduce the finest axes first, until the voxels are few enough."""
    excess, sides = prod(full.shape) / n_voxels, np.sort(full.spacing)
    factors = [(excess * sides[:n].prod()) ** (1 / n) for n in (1, 2, 3)]
    return full.reduced(min(factors))


def _is_sharp(scene: Scene) -> bool:
    """Compare what the smaller size would lose with the next octave of detail."""
    plane, losses = np.einsum("rcb->rc", scene.values), []
    for factor in ((_MOST_PIXELS / _SOFT_PIXELS) ** 0.5, 2):
        reduced = resample(plane, [max(1, round(n / factor)) for n in plane.shape])
        losses.append((plane - resample(reduced, plane.shape)).std())
        plane = reduced
    return bool(losses[0] > _SHARP_RATIO * losses[1])
