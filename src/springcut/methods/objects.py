"""The methods that find objects: particles on a ground, and grains without one."""

from dataclasses import dataclass
from typing import ClassVar

from springcut.core.blocks import Blocks
from springcut.core.reduction import WorkingImage
from springcut.learned.object_size import reduction_factor
from springcut.methods.learned import LearnedMethod

_LARGEST_DIAMETER = 2000
_FENCE = 12  # Bright objects are no glints: keep their intensities linear.


@dataclass(frozen=True, kw_only=True)
class _ObjectMethod(LearnedMethod):
    finds_objects = True
    _working_diameter: ClassVar[float]  # Leaves room for objects a third as wide.

    diameter: float | None = None

    def __post_init__(self) -> None:
        if self.diameter is not None and not 1 <= self.diameter <= _LARGEST_DIAMETER:
            raise ValueError(
                f"diameter must be from 1 to {_LARGEST_DIAMETER} pixels, "
                f"got {self.diameter}"
            )

    def working_image(self, blocks: Blocks) -> WorkingImage:
        """Return the image at a size that suits its objects; it is never enlarged."""
        full = WorkingImage.of(blocks, _FENCE)
        if self.diameter is None:
            return full.reduced(reduction_factor(full, self.model))
        return full.reduced(self.diameter / self._working_diameter)


@dataclass(frozen=True, kw_only=True)
class Particles(_ObjectMethod):
    """Objects on a ground, such as particles, nuclei or pores. The ground is 0.

    They may be brighter or darker than the ground. Those that touch are split.

    Parameters
    ----------
    diameter : float, optional
        The objects' usual diameter in pixels; by default it is estimated.
    """

    _working_diameter = 16


@dataclass(frozen=True, kw_only=True)
class Grains(_ObjectMethod):
    """Grains, cells or fields that fill the image, parted by lines or by contrast.

    Parameters
    ----------
    diameter : float, optional
        Their usual diameter in pixels; by default it is estimated.
    """

    _working_diameter = 24
