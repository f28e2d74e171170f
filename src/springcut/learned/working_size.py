"""The size at which the default method looks at a large image."""

from collections.abc import Callable

from springcut.core.image import MAX_PIXELS
from springcut.core.scene import Scene, resize
from springcut.learned.network import COARSEST

_MOST_PIXELS = 360_000
_SOFT_PIXELS = 154_400  # The size of the photographs that the filters were fitted on.
_LONGEST_SIDE = _MOST_PIXELS // COARSEST  # The filters pad a strip to that width.
_SHARP_RATIO = 0.55  # Sharp photographs are near 0.7, and enlarged ones below 0.5.
# Past the limit for working in memory, the working size grows with the image.
GREATEST_REDUCTION = (MAX_PIXELS / _MOST_PIXELS) ** 0.5


def working_scene(scene: Scene) -> Scene:
    """Return the scene at no more than 0.36 megapixels, and less if that loses little.

    A soft or enlarged picture is thus seen much as a small sharp copy would be.
    """
    return choose_reduction(scene.shape, scene.reduced)


def choose_reduction(
    shape: tuple[int, int], reduced: Callable[[float], Scene]
) -> Scene:
    """Return an image's working scene, given a way to reduce it by a factor."""
    size, least = shape[0] * shape[1], max(shape) / _LONGEST_SIDE
    small = reduced(max((size / _MOST_PIXELS) ** 0.5, least))
    if size < 1.5 * _MOST_PIXELS or _is_sharp(small):
        return small
    return reduced(max((size / _SOFT_PIXELS) ** 0.5, least))


def _is_sharp(scene: Scene) -> bool:
    """Compare what the smaller size would lose with the next octave of detail."""
    plane, losses = scene.values.mean(axis=2), []
    for factor in ((_MOST_PIXELS / _SOFT_PIXELS) ** 0.5, 2):
        height, width = (max(1, round(side / factor)) for side in plane.shape)
        reduced = resize(plane, (height, width))
        losses.append((plane - resize(reduced, (len(plane), plane.shape[1]))).std())
        plane = reduced
    return bool(losses[0] > _SHARP_RATIO * losses[1])
