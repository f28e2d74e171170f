"""What every method is and returns."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from scipy import sparse

from springcut.core.arrays import Floats
from springcut.core.hierarchy import Hierarchy
from springcut.core.scene import Scene


class Solution(NamedTuple):
    """The result of one solve.

    `hierarchy` has the scene's size. `boundaries`, in [0, 1], may have the method's
    smaller working size: it is enlarged only for those who ask for it.
    """

    hierarchy: Hierarchy
    boundaries: Floats


class Method(ABC):
    """A recipe from a scene to its regions. Each is a frozen dataclass of settings."""

    @abstractmethod
    def solve(self, scene: Scene) -> Solution:
        """Find the nested regions and the soft boundaries."""

    def pixel_graph(self, scene: Scene) -> sparse.csr_array:
        """Return the (H·W, H·W) affinities, for a method that works on pixels."""
        raise ValueError(
            f"{type(self).__name__} works on small regions and has no pixel graph; "
            "choose another method, such as 'rgb' or 'points'"
        )
