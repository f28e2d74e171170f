"""The method of Belongie and Malik: point descriptors and area completion."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from springcut.core.arrays import Ints
from springcut.core.checks import check_choice, check_number
from springcut.core.scene import Scene
from springcut.cuts.intergroup import intergroup_map, modes_on_pixels
from springcut.cuts.recursive import recursive_cut
from springcut.features.colour import grey
from springcut.features.descriptors import (
    N_FILTERS,
    point_descriptors,
    whiten_descriptors,
)
from springcut.features.texture import texture_amount
from springcut.graph.affinity import feature_similarity
from springcut.graph.completion import complete_areas
from springcut.graph.stencil import Stencil, affinity_matrix
from springcut.methods.paper import (
    PAPER_PIXELS,
    Cues,
    Cut,
    PaperMethod,
)
from springcut.spectral import normal_modes

_FLOOR = 0.002  # The least weight of a link when cutting, or specks take the modes.
_TEXTURE_GAIN = 2  # Brings the responses to unlike textures about 1 apart.
_WINDOW = 9  # Small, as the filters have already pooled over 13 pixels.
_MOST_ISLANDS = 50  # Each island of the mask uses up a mode; this many are replaced.
_HALF_BRIGHT = 8  # Times the mean inter-group distance: what the map shows as one half.


@dataclass(frozen=True, kw_only=True)
class Points(PaperMethod):
    """Compare point descriptors, complete the areas between them, and cut.

    The defaults are those of Belongie and Malik's "Finding Boundaries in Natural
    Images".

    Attributes
    ----------
    length : float
        L: how far areas are completed; 0 turns completion off.
    symmetry : {"max", "min"}
        Which of a pair's two completed weights is kept.
    intensity_variance : float
        σ_I²: the tolerance of differences in intensity, beside those in texture.
    n_modes : int
        K: how many modes are found, counting the constant one.
    colour : bool
        Whether the descriptor of a colour image holds its colour.
    """

    working_pixels: int = PAPER_PIXELS
    radius: float = 16.0
    n_pieces: int = 1000
    length: float = 10.0
    symmetry: Literal["max", "min"] = "max"
    intensity_variance: float = 0.01
    n_modes: int = 14
    colour: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("length", self.length, 0)
        check_choice("symmetry", self.symmetry, "max", "min")
        check_number("intensity_variance", self.intensity_variance, 1e-12)
        check_number("n_modes", self.n_modes, 2, 256, whole=True)
        check_choice("colour", self.colour, True, False)

    def cues(self, scene: Scene) -> Cues:
        """Return the area-completed weights of equation 3."""
        descriptors = point_descriptors(scene, colour=self.colour)
        whitened = whiten_descriptors(descriptors, self.intensity_variance)
        links = feature_similarity(whitened, scene.valid, radius=self.radius, scale=2)
        links = complete_areas(links, self.length, symmetry=self.symmetry)
        gain = _TEXTURE_GAIN * texture_amount(scene)[..., None]
        colours = scene.values if self.colour else grey(scene)[..., None]
        texture = gain * np.abs(descriptors[..., :N_FILTERS])
        return Cues(links, colours, texture, _WINDOW)

    def cut(self, links: Stencil, superpixels: Ints, max_ncut: float) -> Cut:
        """Solve once; threshold the modes (section 5.1) and sum them (section 5.2)."""
        weights = affinity_matrix(links.summed(superpixels), _FLOOR)
        n_islands = connected_components(weights, connection="strong")[0]
        n_modes = self.n_modes + min(n_islands - 1, _MOST_ISLANDS)
        modes = normal_modes(weights, n_modes, check=False)
        parts = recursive_cut(
            weights, max_ncut=max_ncut, modes=modes, thresholds="spaced"
        )
        modes = modes_on_pixels(modes, superpixels, links.within(1.5).to_sparse())
        distance = intergroup_map(modes, superpixels > 0)
        half = _HALF_BRIGHT * distance[superpixels > 0].mean() or 1
        return Cut(np.append(0, parts)[superpixels], distance / (distance + half))
