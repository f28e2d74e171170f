"""The size at which the default method looks at a large image or volume."""

from math import prod

import numpy as np
from scipy import ndimage

from springcut.core.image import MAX_PIXELS, MAX_VOXELS
from springcut.core.reduction import WorkingImage
from springcut.core.resampling import LINEAR, resample
from springcut.core.scene import Scene

_MOST_PIXELS = 360_000
_MOST_VOXELS = 128**3  # A few seconds' work, and still planes of a useful size.
_SOFT_PIXELS = 154_400  # The size of the photographs that the network was trained on.
_LONGEST_SIDE = _MOST_PIXELS // 16  # The network pads a strip to that width.
_SHARP_RATIO = 0.55  # Sharp photographs are near 0.7, and enlarged ones below 0.5.

_CLEAR = 14  # Working pixels across, at which a plain object is surely found.
_SPECK = 10  # Stored pixels across; a smaller spot is dust or a hot pixel.
_MOST_FOR_OBJECTS = 3_000_000  # About a second's work.
_MOST_OBJECTS = 100  # More are a texture.
_SMALLER_SHARE = 0.1  # Of the objects' area; crumbs beside a large one do not count.
_GROUND_CELL = 16
_PLAIN_SHARE, _PLAIN_CONTRAST = 0.85, 6  # Objects stand this far above this much of it.


def at_working_size(full: WorkingImage) -> WorkingImage:
    """Return an image at no more than 0.36 megapixels, and less if that loses little.

    A soft or enlarged picture is thus seen much as a small sharp copy would be. A few
    small objects in an empty frame keep the detail that they need. Past the limits for
    working in memory, the working size grows with the image.
    """
    size = prod(full.shape)
    if len(full.shape) == 3:
        return _reduced_to(full, _MOST_VOXELS * max(size / MAX_VOXELS, 1))
    least = max(full.shape) / _LONGEST_SIDE if size <= MAX_PIXELS else 1
    small = full.reduced(max((min(size, MAX_PIXELS) / _MOST_PIXELS) ** 0.5, least))
    if not 1.5 * _MOST_PIXELS <= size <= MAX_PIXELS:
        return small
    factor = small.reduction.cell**0.5
    n_pixels = _MOST_PIXELS if _is_sharp(small.scene) else _SOFT_PIXELS
    diameter = factor * _plain_objects_diameter(small.scene, _SPECK / factor)
    n_pixels = max(n_pixels, min(size * (_CLEAR / diameter) ** 2, _MOST_FOR_OBJECTS))
    if n_pixels == _MOST_PIXELS:
        return small
    return full.reduced(max((size / n_pixels) ** 0.5, least))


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


def _plain_objects_diameter(scene: Scene, least: float) -> float:
    """Return the diameter of the smaller objects on a plain ground, or infinity.

    Only objects of at least the diameter `least` count.
    """
    coarse = scene.values[::_GROUND_CELL, ::_GROUND_CELL]
    ground = ndimage.median_filter(coarse, 5, axes=(0, 1))
    roughness = np.quantile(abs(coarse - ground).max(axis=2), _PLAIN_SHARE)
    if _PLAIN_CONTRAST * roughness > 0.5:
        return np.inf
    contrast = abs(scene.values - resample(ground, scene.shape, LINEAR)).max(axis=2)
    threshold = max(contrast.max() / 3, _PLAIN_CONTRAST * roughness)
    objects, count = ndimage.label((contrast > threshold) & scene.valid)
    areas = np.sort(np.bincount(objects.ravel())[1:])
    areas = areas[areas >= np.pi / 4 * least**2]
    is_even = np.ptp(ground, axis=(0, 1)).max() < contrast.max() / 3
    if not (is_even and len(areas) and count <= _MOST_OBJECTS):
        return np.inf
    smaller = areas[np.searchsorted(areas.cumsum(), _SMALLER_SHARE * areas.sum())]
    return float(2 * np.sqrt(smaller / np.pi))
