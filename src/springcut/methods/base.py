"""What every method is and returns."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import ndimage, sparse

from springcut.core.arrays import Array, Floats
from springcut.core.blocks import Progress, quietly
from springcut.core.image import Image
from springcut.core.resampling import resample
from springcut.core.scene import Scene, as_scene
from springcut.core.threads import serial_blas
from springcut.regions.hierarchy import Hierarchy


class Solution(NamedTuple):
    """The result of one solve.

    `hierarchy` has the image's size. `boundaries`, in [0, 1], cost nothing until they
    are asked for: they may have a smaller working size, or be a function to call.
    `detail` is how many pixels, each way, counted as one.
    """

    hierarchy: Hierarchy
    boundaries: Floats | Callable[[], Floats]
    detail: float = 1

    def boundary_map(self) -> Floats:
        """Return the boundaries at the image's size."""
        strength = self.boundaries() if callable(self.boundaries) else self.boundaries
        return resample(strength, self.hierarchy.leaves.shape).clip(0, 1)


class Method:
    """A recipe from an image to its regions. Each is a frozen dataclass of settings."""

    finds_objects: ClassVar[bool] = False  # Whether its own cut holds whole objects.

    def solve(self, image: Image, progress: Progress = quietly) -> Solution:
        """Find the nested regions and the soft boundaries."""
        if image.valid.ndim == 3:
            raise ValueError(
                f"the method {type(self).__name__.lower()!r} takes no volumes; use "
                "'auto', 'particles' or 'grains', or give it one plane"
            )
        scene = as_scene(image)
        # The working pixels are spent only on the box that holds the valid ones.
        (box,) = ndimage.find_objects(scene.valid.view(np.uint8))
        inside = Scene(scene.values[box], scene.valid[box], scene.intensity)
        with serial_blas:
            found = self.find_regions(inside)
        if inside.shape == scene.shape:
            return found
        margins = [(s.start, n - s.stop) for s, n in zip(box, scene.shape, strict=True)]
        tree = replace(found.hierarchy, leaves=np.pad(found.hierarchy.leaves, margins))
        return Solution(tree, np.pad(found.boundary_map(), margins))

    def with_features(self, maps: Array) -> "Method":
        """Return the method that takes its affinities from checked feature maps."""
        raise ValueError(
            f"the method {type(self).__name__.lower()!r} takes no features; use 'auto'"
        )

    def find_regions(self, scene: Scene) -> Solution:
        """Run the recipe on a flat scene that has no wholly masked margin."""
        raise NotImplementedError

    def pixel_graph(self, scene: Scene) -> sparse.csr_array:
        """Return the (H·W, H·W) affinities, for a method that works on pixels."""
        raise ValueError(
            f"{type(self).__name__} works on superpixels and has no pixel graph; "
            "choose another method, such as 'rgb' or 'points'"
        )
