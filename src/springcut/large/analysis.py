"""The learned methods on an image that is never in memory as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from springcut.analysis import BaseAnalysis
from springcut.classes.labelling import Decision
from springcut.classes.markers import Marks
from springcut.classes.model import Classes
from springcut.core.arrays import Floats
from springcut.core.blocks import Progress, quietly
from springcut.core.caching import cached_property
from springcut.core.checks import check_number
from springcut.core.grid import Window
from springcut.core.sampling import sample_image
from springcut.io.inputs import Given
from springcut.large.classes import gather_marks, lazy_probabilities
from springcut.large.lazy import by_windows
from springcut.large.sources import Source, as_source
from springcut.large.tasks import OnDask
from springcut.learned.recipe import Regions
from springcut.learned.tiles import TILE_SIZE, TILE_STEP
from springcut.methods import Method, as_method
from springcut.methods.learned import LearnedMethod
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.hierarchy import ChunkedHierarchy


@dataclass(frozen=True, eq=False)
class TiledAnalysis(BaseAnalysis[ChunkedLabels]):
    """One image, solved once, which can be cut again without reading it."""

    source: Source
    method: LearnedMethod
    tile_size: int = TILE_SIZE
    progress: Progress = quietly

    @classmethod
    def of(
        cls,
        source: Source,
        method: str | Method = "auto",
        tile_size: int = TILE_SIZE,
        progress: Progress = quietly,
    ) -> "TiledAnalysis":
        """Check the method and the tiles, but do no work yet."""
        method = as_method(method)
        if not isinstance(method, LearnedMethod):
            raise ValueError(
                "only the methods 'auto', 'particles' and 'grains' work in tiles, not "
                f"{type(method).__name__.lower()!r}"
            )
        check_number("tile_size", tile_size, TILE_STEP, whole=True)
        if tile_size % TILE_STEP:
            raise ValueError(
                f"tile_size must be a multiple of {TILE_STEP}, got {tile_size}"
            )
        return cls(source, method, tile_size, progress)

    @property
    def blocks(self) -> OnDask:
        """The image, to run jobs on."""
        source = self.source
        return OnDask(
            source.shape, source.n_bands, source.read, source.metadata, self.progress
        )

    @cached_property
    def regions(self) -> Regions:
        """The solve, which is done when first needed."""
        return self.method.solve_blocks(self.blocks, self.tile_size)

    @property
    def hierarchy(self) -> ChunkedHierarchy:
        """The tree of nested regions."""
        return self.regions.hierarchy

    @property
    def detail(self) -> float:
        """How many pixels, each way, counted as one."""
        return self.regions.detail

    @property
    def n_valid(self) -> int:
        """The pixels that are not masked out."""
        if "regions" in vars(self):  # Classes need no solve, so there may be none.
            return self.regions.working.sample.n_valid
        return sample_image(self.blocks).n_valid

    @property
    def boundaries(self) -> Any:
        """Boundary strength in [0, 1], as a Dask array; 0 where masked out."""
        regions, shape = self.regions, self.source.shape
        return by_windows(shape, np.float32, lambda w: partial(_boundaries, regions, w))

    def probabilities(self, classes: Classes) -> Any:
        """Return each class's probability on a last axis, as a Dask array."""
        return lazy_probabilities(self._labeller, self.blocks, classes)

    def _marks(self, markers: Any) -> Marks:
        return gather_marks(markers, self.blocks)

    def _classified(self, tiles: list[Decision], min_size: int) -> ChunkedLabels:
        return self._labeller.chunked(tiles, min_size)

    def _delivered(self, labels: ChunkedLabels) -> ChunkedLabels:
        return labels


def _boundaries(regions: Regions, window: Window) -> Floats:
    strength, hierarchy = regions.boundaries(window), regions.hierarchy
    if not hierarchy.tree.has_ground:
        strength *= hierarchy.leaves.read(window) > 0
    return strength


def analyse(
    image: Any,
    *,
    method: str | Method = "auto",
    mask: Any = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    tile_size: int = TILE_SIZE,
    progress: Progress = quietly,
) -> TiledAnalysis:
    """Solve an image of any size, on the current Dask client or else on threads.

    Parameters
    ----------
    image : Dask array, array_like, Image or Source
    method : "auto", "particles" or "grains", or one of their classes
    mask : Dask array, array_like or Source, optional
    channel_axis : int, optional
    spacing : sequence of float, optional
        Three make the array a volume.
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
    given = Given.of(image, channel_axis, spacing)
    source = as_source(
        given.image, mask=given.mask(mask), channel_axis=channel_axis, spacing=spacing
    )
    analysis = TiledAnalysis.of(source, method, tile_size, progress)
    _ = analysis.regions
    return analysis
