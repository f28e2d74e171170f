"""The default method, at a detail that is fine enough for the superpixels asked for."""

from dataclasses import dataclass, replace
from math import prod

from springcut.core.blocks import Blocks
from springcut.core.grid import shape_of
from springcut.core.reduction import WorkingImage
from springcut.learned.model import Model
from springcut.methods.auto import Auto
from springcut.regions.superpixels import superpixel_count

# Leaves have about 75 working pixels, so smaller superpixels than this would see few.
_WORKING_SIZE = 128


@dataclass(frozen=True, kw_only=True)
class ForSuperpixels(Auto):
    """`Auto`, which reduces an image no further than these superpixels bear."""

    n_segments: int | None = None
    size: float | None = None

    @property
    def model(self) -> Model:
        """The default method's weights."""
        return Auto().model

    def working_image(self, blocks: Blocks) -> WorkingImage:
        """Return the image at the default's size, or a larger one."""
        superpixel_count(self.n_segments, self.size, prod(blocks.shape))
        usual = super().working_image(blocks)
        full = replace(usual, shape=shape_of(usual.sample.box))
        size = self.size or prod(full.shape) / (self.n_segments or 1)
        needed = full.reduced((size / _WORKING_SIZE) ** (1 / len(full.shape)))
        is_finer = prod(needed.shape) > prod(usual.shape)
        return needed if is_finer and self.detail is None else usual
