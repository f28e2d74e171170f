"""The default method: the papers' ideas with fitted parts, on small regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from importlib import resources

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import Window, within
from springcut.core.scene import Scene
from springcut.core.threads import map_items
from springcut.learned.agglomeration import Agglomeration, Judge
from springcut.learned.contours import soft_contours
from springcut.learned.edge_classifier import border_chances
from springcut.learned.embedding import shaken
from springcut.learned.fine_texture import fine_amplitudes
from springcut.learned.network import Responses, stack_responses
from springcut.learned.tiles import Piece, Tiling
from springcut.learned.views import ViewMix
from springcut.learned.watershed import drainage_basins
from springcut.learned.working_size import working_scene
from springcut.methods.base import Method, Solution
from springcut.regions.graph import RegionGraph, region_graph
from springcut.regions.upsampling import enlarge_hierarchy

_PATCH_AREA = 400
_PATCH_LEVELS = (0.04, 0.08, 0.12)
_MOST_AT_ONCE = 2_000_000  # Working pixels; their filter maps take a gigabyte.


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """The most accurate method, for any kind of image.

    Parameters
    ----------
    detail : float, optional
        How many pixels, each way, count as one; 1 is full detail. By default, a large
        image is reduced to about a third of a megapixel.
    """

    detail: float | None = None

    def __post_init__(self) -> None:
        if self.detail is not None and not 1 <= self.detail < np.inf:
            raise ValueError(f"detail must be 1 pixel or more, got {self.detail}")

    def find_regions(self, scene: Scene) -> Solution:
        """Survey small regions at the working size, merge them, then enlarge."""
        weights = fitted_weights()
        small = scene.reduced(self.detail) if self.detail else working_scene(scene)
        look = survey if small.valid.size <= _MOST_AT_ONCE else survey_in_tiles
        leaves, boundary, graph = look(views_of(small, scene), small.valid, weights)
        merging = Agglomeration.start(graph)
        merge_all(merging, partial(border_chances, weights=weights))
        tree = merging.hierarchy(leaves, float(weights["default_level"]))
        boundary = soft_contours(tree, boundary)
        return Solution(enlarge_hierarchy(tree, small, scene), boundary)


def views_of(small: Scene, full: Scene) -> list[Floats]:
    """Return the views of a reduced scene, with one for any texture that it lost."""
    amplitudes = fine_amplitudes(full, small.shape)
    return ViewMix.measure(small, amplitudes).apply(small.values, amplitudes)


def survey(
    views: Sequence[Floats], valid: Bools, weights: Mapping[str, Floats]
) -> tuple[Ints, Floats, RegionGraph]:
    """Return the small regions of an image, its boundary chances and its graph."""
    leaves, chances, cues = find_basins(views, valid, weights)
    return leaves, chances[..., 0], region_graph(leaves, chances, views, cues)


def find_basins(
    views: Sequence[Floats], valid: Bools, weights: Mapping[str, Floats]
) -> tuple[Ints, Floats, list[Responses]]:
    """Filter every view; return the basins, the boundary chances and the responses."""
    cues = [stack_responses(view, weights) for view in views]
    chances = reduce(np.maximum, (responses.chances for responses in cues))
    return drainage_basins(chances[..., 0], valid), chances, cues


def survey_in_tiles(
    views: Sequence[Floats], valid: Bools, weights: Mapping[str, Floats]
) -> tuple[Ints, Floats, RegionGraph]:
    """Do as `survey` does, with the filter maps of only one tile for each thread."""
    tiling, boundary = Tiling(valid.shape), np.empty(valid.shape, np.float32)
    judge = partial(border_chances, weights=weights)

    def survey_tile(tile: Window) -> Piece:
        window = tiling.with_halo(tile)
        seen = [view[window] for view in views]
        basins, chances, cues = find_basins(seen, valid[window], weights)
        boundary[tile] = chances[within(tile, window)][..., 0]
        return tiling.cut_out(tile, basins, chances, seen, cues, judge)

    leaves, graph = tiling.join(map_items(survey_tile, tiling.grid.windows), judge)
    return leaves.read(), boundary, graph


def merge_all(merging: Agglomeration, judge: Judge) -> None:
    """Merge into even patches, shake their graph, and merge to the end."""
    for level in _PATCH_LEVELS:
        merging.merge_round(judge(merging.graph), level, largest=_PATCH_AREA)
    merging.graph = shaken(merging.graph, judge(merging.graph))
    merging.finish(judge)


@cache
def fitted_weights() -> Mapping[str, Floats]:
    """Return the parameters that ship with the package, by name."""
    with (resources.files(__package__) / "auto.npz").open("rb") as file:
        stored = np.load(file)
        return {name: stored[name].astype(np.float32, order="C") for name in stored}
