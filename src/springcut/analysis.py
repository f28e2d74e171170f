"""One image, solved once, from which any number of answers come cheaply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from springcut.classes.clustering import check_n_classes
from springcut.classes.labelling import Decision, Labeller
from springcut.classes.markers import Marks
from springcut.classes.model import Classes, check_classes
from springcut.classes.samples import Appearance
from springcut.classes.training import learn_classes
from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.blocks import Blocks, InMemory, Progress, quietly
from springcut.core.caching import cached_property
from springcut.core.image import Image
from springcut.core.sampling import ALL_MASKED
from springcut.core.scene import Scene, as_scene
from springcut.core.threads import serial_blas
from springcut.io.inputs import Given
from springcut.io.sizes import pixels_in
from springcut.methods.base import Method, Solution
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.hierarchy import ChunkedHierarchy, Hierarchy, check_cut
from springcut.regions.selection.prompt import Prompt
from springcut.regions.selection.selector import Selector
from springcut.regions.superpixels import cut_superpixels

Labels = TypeVar("Labels")
_AS_ARRAY = Given(None)


class BaseAnalysis(ABC, Generic[Labels]):
    """The answers that an image gives alike in memory and in tiles."""

    @property
    @abstractmethod
    def blocks(self) -> Blocks:
        """The image, to run jobs on."""

    @property
    @abstractmethod
    def hierarchy(self) -> Hierarchy | ChunkedHierarchy:
        """The tree of nested regions."""

    def segment(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int | str = 1,
        mean_size: float | str | None = None,
        n_classes: int | None = None,
        markers: Any = None,
        classes: Classes | None = None,
    ) -> Labels:
        """Return labels. The options are those of `springcut.segment`."""
        if isinstance(min_size, str):
            min_size = ceil(self._pixels_in(min_size))
        if isinstance(mean_size, str):
            mean_size = max(self._pixels_in(mean_size), 1)
        cut: dict[str, Any] = {
            "n_segments": n_segments,
            "level": level,
            "mean_size": mean_size,
        }
        check_cut(min_size=min_size, **cut)
        _check_choice(**cut, n_classes=n_classes, markers=markers, classes=classes)
        marks = None if markers is None else self._marks(markers)
        tiles = self._labeller.decide(n_classes, marks, classes, lambda: self.hierarchy)
        if tiles:
            return self._classified(tiles, min_size)
        return self._delivered(self.hierarchy.cut(min_size=min_size, **cut))

    def superpixels(
        self, *, n_segments: int | None = None, size: float | str | None = None
    ) -> Labels:
        """Return compact, even superpixels; see `springcut.superpixels`."""
        size = self._pixels_in(size) if isinstance(size, str) else size
        spacing = self.blocks.metadata.get("pixel_size")
        return self._delivered(
            cut_superpixels(self.hierarchy, n_segments, size, spacing)
        )

    def appearance(self) -> Appearance:
        """Return a small summary of the image's materials, for `fit_classes`."""
        return self._labeller.appearance

    def examples(self, markers: Any) -> Appearance | None:
        """Return what `train_classes` keeps of the image; nothing without marks."""
        return self._labeller.examples(self._marks(markers))

    def train(self, markers: Any, names: Mapping[int, str] | None = None) -> Classes:
        """Return the classes of this image's markers, to apply to others."""
        return learn_classes([self.examples(markers)]).named(names)

    def _pixels_in(self, size: str) -> float:
        return pixels_in(size, self.blocks.metadata, self.blocks.shape)

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(self.blocks)

    @abstractmethod
    def _marks(self, markers: Any) -> Marks: ...

    @abstractmethod
    def _classified(self, tiles: list[Decision], min_size: int) -> Labels: ...

    @abstractmethod
    def _delivered(self, labels: Any) -> Labels: ...


def _check_choice(**choices: Any) -> None:
    given = [name for name, value in choices.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"give {given[0]} or {given[1]}, not both")
    if "n_classes" in given:
        check_n_classes(choices["n_classes"])
    if "classes" in given:
        check_classes(choices["classes"])


@dataclass(frozen=True, eq=False)
class Analysis(BaseAnalysis[Ints]):
    """An image in memory, solved when first needed. `analyse` makes one."""

    image: Image
    method: Method
    progress: Progress = quietly
    features: Array | None = None
    given: Given = _AS_ARRAY

    def __post_init__(self) -> None:
        if not self.image.valid.any():
            raise ValueError(ALL_MASKED)

    @property
    def blocks(self) -> InMemory:
        """The image, to run jobs on."""
        return InMemory(self.image, self.progress)

    @cached_property
    def solution(self) -> Solution:
        """The solve, which is done when first needed."""
        maps = self.features
        method = self.method if maps is None else self.method.with_features(maps)
        return method.solve(self.image, self.progress)

    @cached_property
    def scene(self) -> Scene:
        """The image in [0, 1], with its gaps filled."""
        return as_scene(self.image)

    @property
    def hierarchy(self) -> Hierarchy:
        """The tree of nested regions."""
        return self.solution.hierarchy

    @property
    def detail(self) -> float:
        """How many pixels, each way, counted as one."""
        return self.solution.detail

    @property
    def boundaries(self) -> Floats:
        """Boundary strength in [0, 1], of shape (H, W); 0 where masked out."""
        return self.given.like(self._boundaries)

    def probabilities(self, classes: Classes) -> Floats:
        """Return (H, W, K) probabilities, as ordered in `classes.ids`; 0 if masked."""
        return self._labeller.probabilities(classes)

    def select(
        self,
        inside: ArrayLike = (),
        outside: ArrayLike = (),
        box: ArrayLike | None = None,
    ) -> Bools:
        """Return the mask of one object, from clicks, a box or both.

        Parameters
        ----------
        inside, outside : sequence of (row, col)
            Pixels that the mask must and must not hold. The first one inside is best
            placed in the object's middle.
        box : (min_row, min_col, max_row, max_col), optional
            Close around the object; each maximum is one past the last pixel. In a
            volume, a plane comes before each row.

        Examples
        --------
        >>> import skimage, springcut
        >>> analysis = springcut.analyse(skimage.data.coffee())
        >>> cup = analysis.select(inside=[(140, 290)], outside=[(330, 130)])
        >>> bool(cup[140, 290]), bool(cup[330, 130])
        (True, False)
        """
        prompt = Prompt.read(inside, outside, box, self.image.valid)
        with serial_blas:
            return self._selector.select(prompt)

    @cached_property
    def _boundaries(self) -> Floats:
        return self.solution.boundary_map() * self.image.valid

    @cached_property
    def _selector(self) -> Selector:
        sides = self.image.metadata.get("pixel_size", np.ones(self.image.valid.ndim))
        return Selector(
            self.hierarchy,
            self.scene,
            self._boundaries,
            np.divide(sides, min(sides)),
            self.method.finds_objects,
        )

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(self.blocks, self.features)

    def _marks(self, markers: Any) -> Marks:
        return Marks.read(self.given.markers(markers), self.image.valid)

    def _classified(self, tiles: list[Decision], min_size: int) -> Ints:
        return self.given.like(self._labeller.labels(tiles, min_size))

    def _delivered(self, labels: Ints | ChunkedLabels) -> Ints:
        if isinstance(labels, ChunkedLabels):
            labels = labels.read()
        return self.given.like(labels)
