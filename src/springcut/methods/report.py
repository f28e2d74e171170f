"""What the five methods of one report share: its two similarities and its recursion.

The report is "Image segmentation based on the normalized cut framework".
"""

import math
from dataclasses import dataclass

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.checks import check_number
from springcut.core.scene import Scene
from springcut.cuts.recursive import recursive_cut
from springcut.graph.affinity import Metric, feature_similarity, with_spatial_similarity
from springcut.graph.stencil import Stencil, affinity_matrix
from springcut.methods.paper import Cues, Cut, PaperMethod

# The least feature similarity of any link, when cutting. It is well under `max_ncut`,
# so that a region can be cut off, but a speck cannot take the lowest mode.
FLOOR = 0.01
_COLOUR_WINDOW = 5  # Enough to average out noise.


@dataclass(frozen=True, kw_only=True)
class ReportMethod(PaperMethod):
    """Feature similarity times spatial similarity, with a new solve for each cut.

    Attributes
    ----------
    feature_scale : float, optional
        The report's δ_f. By default it follows the image's own contrast.
    spatial_scale : float
        Its δ_p, in squared pixels.
    min_area : float
        A region with less than this share of the image is not split.
    """

    feature_scale: float | None = None
    spatial_scale: float = 16.0
    min_area: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.feature_scale is not None:
            check_number("feature_scale", self.feature_scale, 1e-12)
        check_number("spatial_scale", self.spatial_scale, 0.1)
        check_number("min_area", self.min_area, 0, 1)

    def cut(self, links: Stencil, superpixels: Ints, max_ncut: float) -> Cut:
        """Run the recursion of the report's section 2.5."""
        graph = links.summed(superpixels)
        parts = recursive_cut(
            affinity_matrix(graph, FLOOR),
            max_ncut=max_ncut,
            min_area=self.min_area * graph.area.sum(),
            areas=graph.area,
        )
        return Cut(np.append(0, parts)[superpixels])

    def similarity(
        self, scene: Scene, features: Floats, metric: Metric = "euclidean"
    ) -> Stencil:
        """Return the product of equations 3.2 and 3.3 for (H, W, D) features."""
        alike = feature_similarity(
            features,
            scene.valid,
            radius=self.radius,
            scale=self.feature_scale,
            metric=metric,
        )
        return with_spatial_similarity(alike, self.spatial_scale)

    def colour_cues(self, scene: Scene, colours: Floats) -> Cues:
        """Return the cues for comparing (H, W, C) colours by mean square difference."""
        links = self.similarity(scene, colours / math.sqrt(colours.shape[2]))
        return Cues(links, colours, colours[..., :0], _COLOUR_WINDOW)
