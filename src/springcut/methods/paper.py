"""The pipeline that the six methods of two papers share.

`Points` follows Belongie and Malik's "Finding Boundaries in Natural Images". The others
follow "Image segmentation based on the normalized cut framework", called the report.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats, Ints
from springcut.core.checks import check_choice, check_number
from springcut.core.scene import Scene
from springcut.graph.stencil import Stencil, disc_offsets
from springcut.graph.superpixels import ward_superpixels
from springcut.hierarchy.merging import merge_regions
from springcut.hierarchy.settle import settle_borders
from springcut.methods.base import Method, Solution
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import connected_regions
from springcut.regions.redrawing import upsample_hierarchy

PAPER_PIXELS = 128 * 192  # The size of Belongie and Malik's images.
# The rest, and the settings' defaults, were chosen on BSDS500 train and on mosaics.
_UNLIKE = 0.3  # Two colours look unlike at this root-mean-square difference.
_AREA_SPREAD = 1.5  # A superpixel's mean area over the least.
_FIRST_MERGE = 0.6  # Of the threshold: doubtful borders are refined before they go.
_NEAR = 3  # Merging weighs a border by the links shorter than this.


class Cues(NamedTuple):
    """What a method sees in a scene.

    Attributes
    ----------
    links : Stencil
        The pixel graph.
    colours : ndarray of shape (H, W, C)
        Values with a range of about 1, by which regions are compared.
    texture : ndarray of shape (H, W, D)
        Features whose means over two unlike textures are about 1 apart; D may be 0.
    window : int
        The side of a square that holds a fair sample of both.
    """

    links: Stencil
    colours: Floats
    texture: Floats
    window: int


class Cut(NamedTuple):
    """The recursion's (H, W) parts, and a boundary map if it yields one."""

    parts: Ints
    boundaries: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class PaperMethod(Method):
    """Weigh pixels, cut their graph recursively, then merge what belongs together.

    Attributes
    ----------
    working_pixels : int
        A larger image is reduced to this many pixels, and its borders are then
        redrawn at full size. All lengths are in working pixels.
    radius : float
        The report's r, and Belongie and Malik's R: only nearer pixels are linked.
    n_pieces : int
        The pixel graph is summed over about this many superpixels, which the recursion
        does not split. With as many as pixels, it cuts the pixels.
    max_ncut : float
        The recursion makes no cut with a higher NCut. It is raised for images under
        128×192, where a border is a larger share of any region.
    merge : bool
        Whether to merge regions after the recursion.
    merge_threshold : float
        The strength of the borders that merging removes; higher gives fewer regions.
    refine : bool
        Whether to refine the regions' borders pixel by pixel.
    """

    working_pixels: int = 512 * 512
    radius: float = 3.0
    n_pieces: int = 2000
    max_ncut: float = 0.07
    merge: bool = True
    merge_threshold: float = 0.09
    refine: bool = True

    def __post_init__(self) -> None:
        check_number("working_pixels", self.working_pixels, 1, whole=True)
        check_number("radius", self.radius, 1.1)
        check_number("n_pieces", self.n_pieces, 1, whole=True)
        check_number("max_ncut", self.max_ncut, 0, 2)
        check_choice("merge", self.merge, True, False)
        check_number("merge_threshold", self.merge_threshold, 0)
        check_choice("refine", self.refine, True, False)

    @abstractmethod
    def cues(self, scene: Scene) -> Cues:
        """Return the pixel graph and the appearance, at the scene's own size."""

    @abstractmethod
    def cut(self, links: Stencil, superpixels: Ints, max_ncut: float) -> Cut:
        """Run the recursion on the graph of the (H, W) superpixels."""

    def pixel_graph(self, scene: Scene) -> sparse.csr_array:
        """Return the (H·W, H·W) affinities at the scene's own size."""
        return self._checked_cues(scene).links.to_sparse()

    def _checked_cues(self, scene: Scene) -> Cues:
        disc_offsets(self.radius, scene.shape)  # Refuses a huge graph before any work.
        return self.cues(scene)

    def find_regions(self, scene: Scene) -> Solution:
        """Weigh, cut, merge and refine at the working size, then upsample."""
        excess = scene.valid.size / self.working_pixels
        # A thin strip cannot shrink across, so it must shrink the more along.
        small = scene.reduced(max(math.sqrt(excess), excess / min(scene.shape)))
        n_pixels = np.count_nonzero(small.valid)
        cues = self._checked_cues(small)
        least = n_pixels / self.n_pieces / _AREA_SPREAD
        # Single pixels are not spread in area, and would be far too many.
        min_area = max(2, round(least)) if least > 1 else 1
        superpixels = ward_superpixels(small.values, small.valid, min_area)
        max_ncut = self.max_ncut * max(1, math.sqrt(PAPER_PIXELS / n_pixels))
        parts, boundaries = self.cut(cues.links, superpixels, max_ncut)
        tree = self._nest(superpixels, connected_regions(parts), cues)
        if boundaries is None:
            boundaries = _contours(tree)
        return Solution(upsample_hierarchy(tree, small, scene), boundaries)

    def _nest(self, superpixels: Ints, parts: Ints, cues: Cues) -> Hierarchy:
        """Nest superpixels in the recursion's parts, and those in merged regions."""
        links, n_colours = cues.links.within(_NEAR), cues.colours.shape[2]
        colours = cues.colours / (_UNLIKE * math.sqrt(n_colours))
        appearance = np.dstack([colours, cues.texture])
        threshold = self.merge_threshold if self.merge else 0

        def merged(threshold: float, leaves: Ints, *within: Ints) -> Hierarchy:
            return merge_regions(
                leaves,
                links,
                appearance,
                threshold=threshold,
                n_colours=n_colours,
                within=within,
            )

        if not self.refine:
            return merged(threshold, superpixels, parts)
        regions = merged(_FIRST_MERGE * threshold, superpixels, parts).cut()
        regions = settle_borders(regions, appearance, cues.window)
        superpixels, parts = _overlaps(superpixels, regions), _overlaps(parts, regions)
        return merged(threshold, superpixels, parts, regions)


def _overlaps(one: Ints, other: Ints) -> Ints:
    """Number the connected areas in which neither labelling changes."""
    both = one.astype(np.int64) * (other.max() + 1) + other
    return connected_regions(np.unique(both, return_inverse=True)[1] + (both.min() > 0))


def _contours(tree: Hierarchy) -> Floats:
    """Return the highest level of any border beside each pixel, the mask's aside."""
    cracks = tree.ucm()
    cracks[cracks == 1] = 0
    rows, cols = cracks[::2, 1::2], cracks[1::2, ::2]
    return np.max([rows[:-1], rows[1:], cols[:, :-1], cols[:, 1:]], axis=0)
