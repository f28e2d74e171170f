"""The public functions: an image in; labels, a hierarchy or boundaries out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from numpy.typing import ArrayLike
from scipy import sparse

from springcut import large
from springcut.analysis import Analysis
from springcut.classes.model import Classes
from springcut.classes.samples import Appearance
from springcut.classes.training import learn_classes
from springcut.core.arrays import Floats, Ints
from springcut.core.blocks import Progress, quietly
from springcut.core.image import ImageLike, as_image
from springcut.core.threads import serial_blas
from springcut.io.inputs import Given
from springcut.io.paths import PathLike
from springcut.learned.feature_maps import as_feature_maps
from springcut.methods import as_method
from springcut.methods.base import Method
from springcut.methods.learned import LearnedMethod
from springcut.methods.superpixels import ForSuperpixels
from springcut.regions.hierarchy import Hierarchy


def _in_memory(
    given: Given,
    method: str | Method,
    reading: dict[str, Any],
    features: ArrayLike | None = None,
    progress: Progress = quietly,
) -> Analysis:
    method, image = as_method(method), as_image(given.image, **reading)
    maps = None if features is None else as_feature_maps(features, image.valid.shape)
    return Analysis(image, method, progress, maps, given)


def _unwrap(
    image: Any, mask: Any, channel_axis: int | None, spacing: Sequence[float] | None
) -> tuple[Given, dict[str, Any]]:
    """Return any kind of image as an array or `Image`, and how that is to be read."""
    given = Given.of(image, channel_axis, spacing)
    reading = {"channel_axis": channel_axis, "spacing": spacing}
    return given, {"mask": given.mask(mask), **reading}


def analyse(
    image: ImageLike | PathLike,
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
    given, reading = _unwrap(image, mask, channel_axis, spacing)
    analysis = _in_memory(given, method, reading, features, progress)
    _ = analysis.solution
    return analysis


def segment(
    image: ImageLike | PathLike,
    *,
    method: str | Method = "auto",
    n_segments: int | None = None,
    level: float | None = None,
    min_size: int | str = 1,
    mean_size: float | str | None = None,
    n_classes: int | None = None,
    markers: ArrayLike | None = None,
    classes: Classes | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    features: ArrayLike | None = None,
) -> Ints:
    """Split an image into regions of coherent brightness, colour and texture.

    Parameters
    ----------
    image : array_like, Image, path, Pillow image or xarray.DataArray
        Of shape (H, W) or (H, W, bands), in any real dtype and range. NaN, no-data and
        the hidden values of a masked array are masked out.
    method : str or Method
        "auto" for regions, "particles" for objects on a ground, "grains" for cells that
        fill the image, or one of the papers' methods. The classes in
        `springcut.methods` take settings of your own.
    n_segments : int, optional
        The exact number of connected regions. By default the method chooses.
    level : float, optional
        Instead of a count, keep the borders stronger than this, in [0, 1].
    min_size : int or str
        The fewest pixels in a region, or a size such as "0.5 ha" or "20 um2".
    mean_size : float or str, optional
        Instead of a count, the regions' mean size, written likewise.
    n_classes : int, optional
        Give like pixels the same id, from 1 to `n_classes`, touching or not.
        The darkest class is 1.
    markers : array_like of int, shape (H, W), or path, optional
        Ids to spread over the image by appearance and boundaries; 0 is unmarked.
    classes : Classes, optional
        From `train_classes`, `fit_classes` or `read_classes`. Give at most one of
        `n_segments`, `level`, `mean_size`, `n_classes`, `markers` and `classes`.
    mask : array_like of bool, shape (H, W), or path, optional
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
        Regions from 1; 0 is masked out, or the ground of particles. A DataArray gives
        a DataArray. A Dask array of any size goes through tiles, and gives one.

    Examples
    --------
    >>> import skimage, springcut
    >>> int(springcut.segment(skimage.data.coffee(), n_segments=8).max())
    8
    """
    given, reading = _unwrap(image, mask, channel_axis, spacing)
    options: dict[str, Any] = {
        "n_segments": n_segments,
        "level": level,
        "min_size": min_size,
        "mean_size": mean_size,
        "n_classes": n_classes,
        "classes": classes,
    }
    works_in_tiles = isinstance(as_method(method), LearnedMethod) and features is None
    if given.is_lazy and works_in_tiles:
        tiled = large.TiledAnalysis.of(large.as_source(given.image, **reading), method)
        labels = tiled.segment(markers=given.markers(markers), **options)
        return given.like(large.to_dask(labels))
    analysis = _in_memory(given, method, reading, features)
    return analysis.segment(markers=markers, **options)


def train_classes(
    images: Iterable[ImageLike | PathLike],
    markers: Iterable[ArrayLike | PathLike | None],
    *,
    names: Mapping[int, str] | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    features: Iterable[ArrayLike] | None = None,
) -> Classes:
    """Learn classes from strokes on some images, to apply to any others of their kind.

    Parameters
    ----------
    images : sequence of images
        They are read one at a time, so a generator will do. Dask arrays go in tiles.
    markers : sequence of array_like of int
        One for each image, with its shape; 0 is unmarked. None skips an image.
    names : mapping of int to str, optional
        A name for any of the ids.
    features : sequence of array_like, optional
        One for each image. These and the other parameters are as in `segment`.

    Examples
    --------
    >>> import numpy as np, skimage, springcut
    >>> top, bottom = np.split(skimage.data.coins(), [160])
    >>> markers = np.zeros(top.shape, int)
    >>> markers[85, 20:360], markers[52, 145:165] = 3, 7
    >>> classes = springcut.train_classes([top], [markers], names={7: "coin"})
    >>> np.unique(springcut.segment(bottom, classes=classes)).tolist()
    [3, 7]
    """

    def examples(image: Any, strokes: Any, maps: Any = None) -> Appearance | None:
        given, reading = _unwrap(image, None, channel_axis, spacing)
        is_source = type(image).__name__ == "Source"  # Asking `large` would load Dask.
        if maps is None and (given.is_lazy or is_source):
            source = large.as_source(given.image, **reading)
            return large.TiledAnalysis.of(source, "auto").examples(
                given.markers(strokes)
            )
        return _in_memory(given, "auto", reading, maps).examples(strokes)

    cases = _side_by_side(images=images, markers=markers, features=features)
    found = (examples(*case) for case in cases if case[1] is not None)
    return learn_classes(found).named(names)


def _side_by_side(**sequences: Any) -> Iterator[tuple[Any, ...]]:
    """Zip the sequences that are given, and refuse others by name."""
    given = {name: each for name, each in sequences.items() if each is not None}
    for name in {*given, "images", "markers"}:
        each = sequences[name]
        is_one = isinstance(each, str) or (name == "markers" and _is_plane(each))
        if is_one or not isinstance(each, Iterable):
            raise ValueError(f"{name} must be a sequence with one entry for each image")
    for case in zip_longest(*given.values(), fillvalue=...):
        if any(entry is ... for entry in case):
            raise ValueError(f"{' and '.join(given)} must have the same length")
        yield case


def _is_plane(values: Any) -> bool:
    return getattr(values, "ndim", None) == 2


def superpixels(
    image: ImageLike | PathLike,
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
    given, reading = _unwrap(image, mask, channel_axis, spacing)
    if given.is_lazy:
        tiled = large.TiledAnalysis.of(large.as_source(given.image, **reading), method)
        labels = tiled.superpixels(n_segments=n_segments, size=size)
        return given.like(large.to_dask(labels))
    analysis = _in_memory(given, method, reading)
    return analysis.superpixels(n_segments=n_segments, size=size)


def region_hierarchy(
    image: ImageLike | PathLike,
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
    given, reading = _unwrap(image, mask, channel_axis, spacing)
    return _in_memory(given, method, reading, features).hierarchy


def boundary_map(
    image: ImageLike | PathLike,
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
    given, reading = _unwrap(image, mask, channel_axis, spacing)
    return _in_memory(given, method, reading, features).boundaries


def pixel_graph(
    image: ImageLike | PathLike,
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
    given, reading = _unwrap(image, mask, channel_axis, None)
    analysis = _in_memory(given, method, reading)
    with serial_blas:
        return analysis.method.pixel_graph(analysis.scene)
