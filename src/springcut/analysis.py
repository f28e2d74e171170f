"""One image in memory, from which any number of answers come cheaply."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.classes.clustering import check_n_classes
from springcut.classes.labelling import Labeller
from springcut.classes.markers import Marks
from springcut.classes.model import Classes, check_classes
from springcut.classes.samples import Appearance
from springcut.classes.training import learn_classes
from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.blocks import InMemory, Progress, quietly
from springcut.core.caching import cached_property
from springcut.core.image import Image
from springcut.core.sampling import ALL_MASKED
from springcut.core.scene import Scene, as_scene
from springcut.core.threads import serial_blas
from springcut.io.inputs import Given
from springcut.io.sizes import pixels_in
from springcut.methods.base import Method, Solution
from springcut.regions.hierarchy import Hierarchy, check_cut
from springcut.regions.selection.prompt import Prompt
from springcut.regions.selection.selector import Selector
from springcut.regions.superpixels import cut_superpixels

_AS_ARRAY = Given(None)


@dataclass(frozen=True, eq=False)
class Analysis:
    """An image that is solved once, when first needed. `analyse` makes one."""

    image: Image
    method: Method
    progress: Progress = quietly
    features: Array | None = None
    given: Given = _AS_ARRAY

    def __post_init__(self) -> None:
        if not self.image.valid.any():
            raise ValueError(ALL_MASKED)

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

    def segment(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int | str = 1,
        mean_size: float | str | None = None,
        n_classes: int | None = None,
        markers: ArrayLike | None = None,
        classes: Classes | None = None,
    ) -> Ints:
        """Return labels of shape (H, W). The options are those of `segment`."""
        cut = cut_options(
            self.image.valid.shape,
            self.image.metadata,
            n_segments=n_segments,
            level=level,
            min_size=min_size,
            mean_size=mean_size,
            n_classes=n_classes,
            markers=markers,
            classes=classes,
        )
        marks = None if markers is None else self._marks(markers)
        labeller = self._labeller
        if tiles := labeller.decide(n_classes, marks, classes, lambda: self.hierarchy):
            return self.given.like(labeller.labels(tiles, cut["min_size"]))
        return self.given.like(self.hierarchy.cut(**cut))

    def superpixels(
        self, *, n_segments: int | None = None, size: float | None = None
    ) -> Ints:
        """Return compact, even superpixels; see `springcut.superpixels`."""
        spacing = self.image.metadata.get("pixel_size")
        labels = cut_superpixels(self.hierarchy, n_segments, size, spacing)
        return self.given.like(labels.read())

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

    def appearance(self) -> Appearance:
        """Return a small summary of the image's materials, for `fit_classes`."""
        return self._labeller.appearance

    def examples(self, markers: ArrayLike) -> Appearance | None:
        """Return what `train_classes` keeps of the image; nothing without marks."""
        return self._labeller.examples(self._marks(markers))

    def train(
        self, markers: ArrayLike, names: Mapping[int, str] | None = None
    ) -> Classes:
        """Return the classes of this image's markers, to apply to others."""
        return learn_classes([self.examples(markers)]).named(names)

    def probabilities(self, classes: Classes) -> Floats:
        """Return (H, W, K) probabilities, as ordered in `classes.ids`; 0 if masked."""
        return self._labeller.probabilities(classes)

    def _marks(self, markers: ArrayLike) -> Marks:
        return Marks.read(self.given.markers(markers), self.image.valid)

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(InMemory(self.image, self.progress), self.features)


def cut_options(
    shape: tuple[int, ...],
    metadata: Mapping[str, Any],
    *,
    min_size: float | str,
    mean_size: float | str | None,
    **choices: Any,
) -> dict[str, Any]:
    """Check the options of `segment`; return those of a cut, with sizes in pixels."""
    if isinstance(min_size, str):
        min_size = ceil(pixels_in(min_size, metadata, shape))
    if isinstance(mean_size, str):
        mean_size = max(pixels_in(mean_size, metadata, shape), 1)
    cut = {name: choices[name] for name in ("n_segments", "level")}
    cut |= {"min_size": min_size, "mean_size": mean_size}
    check_cut(**cut)
    given = [k for k, v in {**choices, "mean_size": mean_size}.items() if v is not None]
    if len(given) > 1:
        raise ValueError(f"give {given[0]} or {given[1]}, not both")
    if choices["n_classes"] is not None:
        check_n_classes(choices["n_classes"])
    if choices["classes"] is not None:
        check_classes(choices["classes"])
    return cut
