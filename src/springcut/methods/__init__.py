"""The segmentation methods, one recipe to a file."""

from springcut.methods.adaptive import Adaptive
from springcut.methods.auto import Auto
from springcut.methods.base import Method
from springcut.methods.hsv import Hsv
from springcut.methods.luminance import Luminance
from springcut.methods.objects import Grains, Particles
from springcut.methods.points import Points
from springcut.methods.rgb import Rgb
from springcut.methods.texton import Texton

METHODS: dict[str, type[Method]] = {
    method.__name__.lower(): method
    for method in (
        Auto,
        Particles,
        Grains,
        Points,
        Luminance,
        Rgb,
        Hsv,
        Texton,
        Adaptive,
    )
}

__all__ = [
    "METHODS",
    "Adaptive",
    "Auto",
    "Grains",
    "Hsv",
    "Luminance",
    "Method",
    "Particles",
    "Points",
    "Rgb",
    "Texton",
    "as_method",
]


def as_method(method: str | Method) -> Method:
    """Return the method itself, or the one with this name and its defaults."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(
            f"method must be one of {', '.join(METHODS)} or a Method, got {method!r}"
        )
    return METHODS[method]()
