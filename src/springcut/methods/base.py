"""What every method is and returns."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from springcut.core.arrays import Floats
from springcut.core.scene import Scene, resize
from springcut.regions.hierarchy import Hierarchy


class Solution(NamedTuple):
    """The result of one solve.

    `hierarchy` has the scene's size. `boundaries`, in [0, 1], may have the method's
    smaller working size: it is enlarged only for those who ask for it.
    """

    hierarchy: Hierarchy
    boundaries: Floats


class Method(ABC):
    """A recipe from a scene to its regions. Each is a frozen dataclass of settings."""

    def solve(self, scene: Scene) -> Solution:
        """Find the nested regions and the soft boundaries."""
        if scene.valid.all():
            return self.find_regions(scene)
        # The working pixels are spent only on the box that holds the valid ones.
        (box,) = ndimage.find_objects(scene.valid.view(np.uint8))
        inside = Scene(scene.values[box], scene.valid[box], scene.intensity)
        tree, boundaries = self.find_regions(inside)
        margins = [(s.start, n - s.stop) for s, n in zip(box, scene.shape, strict=True)]
        tree = replace(tree, leaves=np.pad(tree.leaves, margins))
        return Solution(tree, np.pad(resize(boundaries, inside.shape), margins))

    @abstractmethod
    def find_regions(self, scene: Scene) -> Solution:
        """Run the recipe on a scene that has no wholly masked margin."""

    def pixel_graph(self, scene: Scene) -> sparse.csr_array:
        """Return the (H·W, H·W) affinities, for a method that works on pixels."""
        raise ValueError(
            f"{type(self).__name__} works on small regions and has no pixel graph; "
            "choose another method, such as 'rgb' or 'points'"
        )
