"""The default method: regions of coherent brightness, colour and texture."""

from dataclasses import dataclass

from springcut.core.arrays import Array
from springcut.core.blocks import Blocks
from springcut.core.reduction import GREATEST_DETAIL, WorkingImage
from springcut.learned.recipe import Regions, find_regions
from springcut.learned.working_size import at_working_size
from springcut.methods.learned import LearnedMethod


@dataclass(frozen=True, kw_only=True)
class Auto(LearnedMethod):
    """The most accurate method for photographs, textures and scenes.

    Parameters
    ----------
    detail : float, optional
        How many pixels, each way, count as one; 1 is full detail. By default, a scene
        that is placed on a map has full detail whatever its extent, and any other
        large image is reduced to about a third of a megapixel.
    """

    detail: float | None = None

    def __post_init__(self) -> None:
        if self.detail is not None and not 1 <= self.detail <= GREATEST_DETAIL:
            raise ValueError(
                f"detail must be 1 pixel or more, and at most {GREATEST_DETAIL}, "
                f"got {self.detail}"
            )

    def working_image(self, blocks: Blocks) -> WorkingImage:
        """Return the image at the stated detail, or else at the default one."""
        full = WorkingImage.of(blocks)
        if self.detail is None and "crs" not in blocks.metadata:
            return at_working_size(full)
        return full.reduced(self.detail or 1)

    def with_features(self, maps: Array) -> "Auto":
        """Return the method that takes its affinities from checked feature maps."""
        return _AutoWithFeatures(detail=self.detail, maps=maps)


@dataclass(frozen=True, kw_only=True)
class _AutoWithFeatures(Auto):
    maps: Array

    def _regions(self, working: WorkingImage, tile_size: int) -> Regions:
        return find_regions(working, Auto().model, tile_size, self.maps)
