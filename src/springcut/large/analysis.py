"""The default method's recipe, on an image that is never in memory as a whole."""

from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np

from springcut.core.arrays import Ints
from springcut.core.checks import check_number
from springcut.core.image import MAX_PIXELS, TooLargeError
from springcut.core.intensity import IntensityRange
from springcut.core.scene import Scene
from springcut.core.threads import serial_blas
from springcut.large.calibration import measure_intensity, measure_views
from springcut.large.enlarging import enlarge_leaves
from springcut.large.reduction import GREATEST_DETAIL, Reduction
from springcut.large.sources import Source, as_source
from springcut.large.surveying import survey_tiles
from springcut.large.tasks import Progress, quietly
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.edge_classifier import border_chances
from springcut.learned.network import STRIDE
from springcut.learned.tiles import TILE_SIZE, Piece, Tiling
from springcut.learned.working_size import GREATEST_REDUCTION, choose_reduction
from springcut.methods import Auto, Method, as_method
from springcut.methods.auto import fitted_weights, merge_all
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.hierarchy import Hierarchy

# One machine holds the graph, the tasks and the compressed labels.
_MOST_WORKING_PIXELS = 4 * 10**9
_MOST_PIXELS = 10**11


@dataclass(frozen=True, eq=False)
class TiledAnalysis:
    """One solved image, which can be cut again without reading it.

    Attributes
    ----------
    source : Source
    intensity : IntensityRange
    leaves : ChunkedLabels
        The finest regions at full size: connected, from 1, and 0 where masked out.
    areas : ndarray of int
        The pixels in each leaf.
    tree : Hierarchy
        The merges of the leaves. A row of their numbers stands in for their image.
    """

    source: Source
    intensity: IntensityRange
    leaves: ChunkedLabels
    areas: Ints
    tree: Hierarchy

    def segment(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int = 1,
    ) -> ChunkedLabels:
        """Return compressed labels. The options are those of `springcut.segment`."""
        groups = self.tree.groups(
            n_segments=n_segments, level=level, min_size=min_size, areas=self.areas
        )
        return self.leaves.renamed(groups)


def analyse(
    image: Any,
    *,
    method: str | Method = "auto",
    mask: Any = None,
    channel_axis: int | None = None,
    tile_size: int = TILE_SIZE,
    progress: Progress = quietly,
) -> TiledAnalysis:
    """Solve an image of any size, on the current Dask client or else on threads.

    Parameters
    ----------
    image : Dask array, array_like, Image or Source
    method : "auto" or Auto
    mask : Dask array, array_like or Source, optional
    channel_axis : int, optional
    tile_size : int
        The side of a tile in working pixels, a multiple of 32. The memory that each
        thread needs grows with its square.
    progress : callable
        Is told each stage's name, and how many of how many of its tasks are done.

    Examples
    --------
    >>> from springcut import large
    >>> analysis = large.analyse(large.open_image("slide.svs"))
    >>> large.write_labels("slide.labels.tif", analysis.segment(n_segments=50))
    """
    detail = _detail_of(method)
    check_number("tile_size", tile_size, STRIDE, whole=True)
    if tile_size % STRIDE:
        raise ValueError(f"tile_size must be a multiple of {STRIDE}, got {tile_size}")
    source = as_source(image, mask=mask, channel_axis=channel_axis)
    _check_size(source.shape, detail)
    side = source.block_side(tile_size)
    with serial_blas:
        intensity, places = measure_intensity(source, side, progress)
        reduction = _choose_reduction(source, intensity, detail, side, progress)
        mix = measure_views(source, reduction, places, progress)
        tiling = Tiling(reduction.shape, tile_size)
        pieces = survey_tiles(source, reduction, mix, tiling, progress)
        leaves, areas, tree = _merge(tiling, pieces, progress)
    if reduction.cell > 1:
        groups = tree.groups()
        leaves, parts = enlarge_leaves(
            source, reduction, leaves, groups, side, progress
        )
        areas = parts.area
        tree = tree.on_leaves(parts.source, _stand_in(areas), parts.pairs)
    return TiledAnalysis(source, intensity, leaves, areas, tree)


def _detail_of(method: str | Method) -> float | None:
    """Return the detail that a method asks for, or refuse it."""
    method = as_method(method)
    if not isinstance(method, Auto):
        name = type(method).__name__.lower()
        raise ValueError(f"only the method 'auto' works in tiles, not {name!r}")
    if (method.detail or 1) > GREATEST_DETAIL:
        raise ValueError(
            f"in tiles, detail is at most {GREATEST_DETAIL}, got {method.detail}"
        )
    return method.detail


def _check_size(shape: tuple[int, int], detail: float | None) -> None:
    most = min(_MOST_WORKING_PIXELS * (detail or GREATEST_REDUCTION) ** 2, _MOST_PIXELS)
    if prod(shape) > most:
        raise TooLargeError(
            f"image is too large even for tiles: {shape[0]}×{shape[1]} pixels; "
            f"the limit at this detail is {most:,.0f}"
        )


def _choose_reduction(
    source: Source,
    intensity: IntensityRange,
    detail: float | None,
    full_side: int,
    progress: Progress,
) -> Reduction:
    """Take the size at which the image would be seen in memory, if it would fit."""
    if detail is not None or prod(source.shape) > MAX_PIXELS:
        return Reduction.by(detail or GREATEST_REDUCTION, source, intensity)

    def reduced(factor: float) -> Scene:
        reduction = Reduction.by(factor, source, intensity)
        return reduction.gather(source, full_side, progress)

    return Reduction(
        source.shape, choose_reduction(source.shape, reduced).shape, intensity
    )


def _merge(
    tiling: Tiling, pieces: list[Piece], progress: Progress
) -> tuple[ChunkedLabels, Ints, Hierarchy]:
    """The global step: join the pieces, which it uses up; shake and merge."""
    progress("Merging", 0, 1)
    weights = fitted_weights()
    judge = partial(border_chances, weights=weights)
    leaves, graph = tiling.join(pieces, judge)
    pieces.clear()
    areas, pairs = np.append(0, graph.area).astype(np.int64), graph.pairs + 1
    merging = Agglomeration.start(graph)
    del graph
    merge_all(merging, judge)
    level = float(weights["default_level"])
    return leaves, areas, merging.hierarchy(_stand_in(areas), level, pairs)


def _stand_in(areas: Ints) -> Ints:
    return np.arange(len(areas), dtype=np.int32)[None]
