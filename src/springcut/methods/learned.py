"""What the learned methods share: one recipe, with a model and a size of their own."""

from abc import abstractmethod
from functools import partial
from math import prod

from springcut.core.blocks import Blocks, InMemory, Progress, quietly
from springcut.core.grid import whole
from springcut.core.image import Image, TooLargeError
from springcut.core.reduction import WorkingImage
from springcut.learned.model import Model
from springcut.learned.recipe import Regions, find_regions
from springcut.learned.tiles import TILE_SIZE
from springcut.methods.base import Method, Solution

# One machine holds the graph, the jobs and the compressed labels.
_MOST_WORKING_PIXELS = 4 * 10**9
_MOST_PIXELS = 10**11


class LearnedMethod(Method):
    """A method that works on images and volumes, in memory and in tiles."""

    @property
    def model(self) -> Model:
        """The trained weights, which have the method's name."""
        return Model.load(type(self).__name__.lower())

    @abstractmethod
    def working_image(self, blocks: Blocks) -> WorkingImage:
        """Measure an image, and return it at the size at which to look at it."""

    def solve(self, image: Image, progress: Progress = quietly) -> Solution:
        """Find the nested regions and the soft boundaries of an image in memory."""
        regions = self.solve_blocks(InMemory(image, progress))
        boundaries = partial(regions.boundaries, whole(image.valid.shape))
        return Solution(regions.hierarchy.in_memory(), boundaries, regions.detail)

    def solve_blocks(self, blocks: Blocks, tile_size: int = TILE_SIZE) -> Regions:
        """Find the nested regions of an image of any size."""
        _check_size(blocks.shape, _MOST_PIXELS, "pixels")
        working = self.working_image(blocks)
        _check_size(working.shape, _MOST_WORKING_PIXELS, "working pixels")
        return self._regions(working, tile_size)

    def _regions(self, working: WorkingImage, tile_size: int) -> Regions:
        return find_regions(working, self.model, tile_size)


def _check_size(shape: tuple[int, ...], most: int, unit: str) -> None:
    if prod(shape) > most:
        raise TooLargeError(
            f"image is too large even for tiles: {'×'.join(map(str, shape))} {unit}; "
            f"the limit is {most:,}"
        )
