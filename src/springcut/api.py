"""The public functions: an image in; labels, a hierarchy or boundaries out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from springcut import large
from springcut.classes.clustering import (
    Appearance,
    Classes,
    check_n_classes,
    class_looks,
    fit_classes,
)
from springcut.classes.features import Looks
from springcut.classes.leaves import Patches
from springcut.classes.markers import Markers, marker_points, spread_markers
from springcut.classes.units import comparable_planes
from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.blocks import Progress, quietly
from springcut.core.caching import cached_property
from springcut.core.image import Image, ImageLike, as_image, is_dask
from springcut.core.sampling import ALL_MASKED
from springcut.core.scene import Scene, as_scene
from springcut.core.threads import serial_blas
from springcut.learned.feature_maps import as_feature_maps
from springcut.methods import as_method
from springcut.methods.base import Method, Solution
from springcut.methods.learned import LearnedMethod
from springcut.methods.superpixels import ForSuperpixels
from springcut.regions.hierarchy import Hierarchy, check_cut
from springcut.regions.selection.prompt import Prompt
from springcut.regions.selection.selector import Selector
from springcut.regions.specks import without_specks
from springcut.regions.superpixels import cut_superpixels


@dataclass(frozen=True, eq=False)
class Analysis:
    """One solved image, from which any number of segmentations come cheaply."""

    image: Image
    method: Method
    progress: Progress = quietly
    features: Array | None = None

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

    @cached_property
    def boundaries(self) -> Floats:
        """Boundary strength in [0, 1], of shape (H, W); 0 where masked out."""
        return self.solution.boundary_map() * self.image.valid

    def segment(
        self,
        *,
        n_segments: int | None = None,
        level: float | None = None,
        min_size: int = 1,
        mean_size: float | None = None,
        n_classes: int | None = None,
        markers: ArrayLike | None = None,
        classes: Classes | None = None,
    ) -> Ints:
        """Return labels of shape (H, W).

        The options are those of `segment`, and `classes`, which `fit_classes` returns.
        """
        _check_options(n_segments, level, min_size, n_classes, markers, classes)
        if markers is not None:
            return self._spread(Markers.read(markers, self.image.valid), min_size)
        if n_classes is not None:
            classes = fit_classes([self.appearance()], n_classes)
        if classes is not None:
            return self._classify(classes, min_size)
        return self.hierarchy.cut(
            n_segments=n_segments, level=level, min_size=min_size, mean_size=mean_size
        )

    def superpixels(
        self, *, n_segments: int | None = None, size: float | None = None
    ) -> Ints:
        """Return compact, even superpixels; see `springcut.superpixels`."""
        spacing = self.image.metadata.get("pixel_size")
        return cut_superpixels(self.hierarchy, n_segments, size, spacing).read()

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
    def _selector(self) -> Selector:
        sides = self.image.metadata.get("pixel_size", np.ones(self.image.valid.ndim))
        return Selector(
            self.hierarchy,
            self.scene,
            self.boundaries,
            np.divide(sides, min(sides)),
            self.method.finds_objects,
        )

    def appearance(self) -> Appearance:
        """Return a small summary of the image's materials, for `fit_classes`."""
        return self._appearance

    def _spread(self, markers: Markers, min_size: int) -> Ints:
        with serial_blas:
            places = spread_markers(markers, self._patches, self._marker_points)
        places = without_specks(places, min_size, keep=markers.where)
        return np.insert(markers.ids, 0, 0)[places]

    def _classify(self, classes: Classes, min_size: int) -> Ints:
        ids = classes.assign(self._class_looks, self._patches.units)
        return without_specks(np.insert(ids, 0, 0)[self.hierarchy.leaves], min_size)

    @cached_property
    def _patches(self) -> Patches:
        with serial_blas:
            planes, units = comparable_planes(self.image, self.scene)
        return Patches.measure(self.hierarchy, self.boundaries, planes, units)

    @cached_property
    def _marker_points(self) -> Floats:
        return marker_points(self._patches)

    @cached_property
    def _class_looks(self) -> Looks:
        with serial_blas:
            return class_looks(self._patches)

    @cached_property
    def _appearance(self) -> Appearance:
        return Appearance.of(self._patches, self._class_looks)


def _check_options(
    n_segments: int | None,
    level: float | None,
    min_size: int,
    n_classes: int | None,
    markers: ArrayLike | None,
    classes: Classes | None = None,
) -> None:
    """Refuse options that are wrong for any image."""
    check_cut(n_segments, level, min_size)
    choices = {
        "n_segments": n_segments,
        "level": level,
        "n_classes": n_classes,
        "markers": markers,
        "classes": classes,
    }
    given = [name for name, value in choices.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"give {given[0]} or {given[1]}, not both")
    if n_classes is not None:
        check_n_classes(n_classes)
    if not isinstance(classes, Classes | None):
        raise ValueError(
            f"classes must come from fit_classes, got {type(classes).__name__}; "
            "for a number of classes, use n_classes"
        )


def _checked(features: ArrayLike | None, image: Image) -> Array | None:
    return None if features is None else as_feature_maps(features, image.valid.shape)


def analyse(
    image: ImageLike,
    *,
    method: str | Method = "auto",
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    features: ArrayLike | None = None,
    progress: Progress = quietly,
) -> Analysis:
    """Solve an image once, to cut, mark or classify it many times.

    The parameters are those of `segment`. `progress` is told each stage's name, and
    how many of how many of its jobs are done; it may raise to stop the solve.
    """
    method = as_method(method)
    image = as_image(image, mask=mask, channel_axis=channel_axis, spacing=spacing)
    analysis = Analysis(image, method, progress, _checked(features, image))
    _ = analysis.solution
    return analysis


def segment(
    image: ImageLike,
    *,
    method: str | Method = "auto",
    n_segments: int | None = None,
    level: float | None = None,
    min_size: int = 1,
    n_classes: int | None = None,
    markers: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    features: ArrayLike | None = None,
) -> Ints:
    """Split an image into regions of coherent brightness, colour and texture.

    Parameters
    ----------
    image : array_like or Image
        Of shape (H, W) or (H, W, bands), in any real dtype and range. NaN and the
        hidden values of a masked array are masked out.
    method : str or Method
        "auto", "points", "luminance", "rgb", "hsv", "texton" or "adaptive", or one
        of the classes in `springcut.methods` with settings of your own.
    n_segments : int, optional
        The exact number of connected regions. By default the method chooses.
    level : float, optional
        Instead of a count, keep the borders stronger than this, in [0, 1].
    min_size : int
        The fewest pixels in a region.
    n_classes : int, optional
        Give like regions the same id, from 1 to `n_classes`, touching or not.
        The darkest class is 1.
    markers : array_like of int, shape (H, W), optional
        Ids to spread over the image by looks and boundaries; 0 is unmarked.
        Give at most one of `n_segments`, `level`, `n_classes` and `markers`.
    mask : array_like of bool, shape (H, W), optional
        True where pixels are to be used.
    channel_axis : int, optional
        The axis of the bands. It is needed if they are not last, or are over 32.
    spacing : sequence of float, optional
        The sides of a voxel, (dz, dy, dx). They make `image` a volume of shape
        (D, H, W) or (D, H, W, bands), whose regions are connected in 3-D.
    features : array_like of shape (h, w, channels), optional
        Feature maps of any size that span the image, such as DINOv2's, with up to
        4,096 channels. They set the affinities, and the image sets the boundaries.

    Returns
    -------
    labels : ndarray of int, shape (H, W)
        Regions from 1; 0 is masked out. The "auto" regions of a Dask array, of any
        size, are found in tiles and returned as a Dask array.

    Examples
    --------
    >>> import skimage, springcut
    >>> int(springcut.segment(skimage.data.coffee(), n_segments=8).max())
    8
    """
    _check_options(n_segments, level, min_size, n_classes, markers)
    wants_regions = n_classes is None and markers is None and features is None
    if (
        is_dask(image)
        and wants_regions
        and isinstance(as_method(method), LearnedMethod)
    ):
        tiled = large.analyse(
            image, method=method, mask=mask, channel_axis=channel_axis, spacing=spacing
        )
        labels = tiled.segment(n_segments=n_segments, level=level, min_size=min_size)
        return large.to_dask(labels)
    image = as_image(image, mask=mask, channel_axis=channel_axis, spacing=spacing)
    return Analysis(
        image, as_method(method), features=_checked(features, image)
    ).segment(
        n_segments=n_segments,
        level=level,
        min_size=min_size,
        n_classes=n_classes,
        markers=markers,
    )


def superpixels(
    image: ImageLike,
    *,
    n_segments: int | None = None,
    size: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
) -> Ints:
    """Split an image into compact, even, connected pieces that follow its boundaries.

    Parameters
    ----------
    n_segments : int, optional
        The exact number, unless the mask has more islands than that.
    size : float, optional
        Instead of a number, their mean area in pixels, or volume in voxels.

    The other parameters, and the result, are those of `segment`.

    Examples
    --------
    >>> import skimage, springcut
    >>> int(springcut.superpixels(skimage.data.coffee(), n_segments=600).max())
    600
    """
    method = ForSuperpixels(n_segments=n_segments, size=size)
    if is_dask(image):
        tiled = large.analyse(
            image, method=method, mask=mask, channel_axis=channel_axis, spacing=spacing
        )
        return large.to_dask(tiled.superpixels(n_segments=n_segments, size=size))
    image = as_image(image, mask=mask, channel_axis=channel_axis, spacing=spacing)
    return Analysis(image, method).superpixels(n_segments=n_segments, size=size)


def region_hierarchy(
    image: ImageLike,
    *,
    method: str | Method = "auto",
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    features: ArrayLike | None = None,
) -> Hierarchy:
    """Return an image's nested regions, to cut at any count or level.

    The parameters are those of `segment`.

    Examples
    --------
    >>> import skimage, springcut
    >>> tree = springcut.region_hierarchy(skimage.data.coffee())
    >>> int(tree.cut(n_segments=12).max()), tree.ucm().shape
    (12, (801, 1201))
    """
    return analyse(
        image,
        method=method,
        mask=mask,
        channel_axis=channel_axis,
        spacing=spacing,
        features=features,
    ).hierarchy


def boundary_map(
    image: ImageLike,
    *,
    method: str | Method = "auto",
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    features: ArrayLike | None = None,
) -> Floats:
    """Return each pixel's boundary strength in [0, 1], with shape (H, W).

    The parameters are those of `segment`.

    Examples
    --------
    >>> import skimage, springcut
    >>> springcut.boundary_map(skimage.data.coffee()).shape
    (400, 600)
    """
    analysis = analyse(
        image,
        method=method,
        mask=mask,
        channel_axis=channel_axis,
        spacing=spacing,
        features=features,
    )
    return analysis.boundaries


def pixel_graph(
    image: ImageLike,
    *,
    method: str | Method = "rgb",
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> sparse.csr_array:
    """Return a paper method's symmetric affinities, of shape (H·W, H·W).

    Pixels are numbered in C order, and masked ones have no edges. The parameters
    are those of `segment`.

    Examples
    --------
    >>> import skimage, springcut
    >>> springcut.pixel_graph(skimage.data.coffee()[:40, :50]).shape
    (2000, 2000)
    """
    method = as_method(method)
    scene = as_scene(image, mask=mask, channel_axis=channel_axis)
    with serial_blas:
        return method.pixel_graph(scene)
