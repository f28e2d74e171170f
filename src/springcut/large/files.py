"""Images, masks and markers on disk as sources, read a window at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zarr
from dask.delayed import Delayed

from springcut.core.arrays import Array
from springcut.core.grid import Grid, Window, shape_of, whole
from springcut.core.image import MAX_PIXELS, MAX_SAMPLES, Image, TooLargeError
from springcut.io.choosing import ReadOptions
from springcut.io.labels import stored_labels
from springcut.io.markers import marker_ids, open_marker_file
from springcut.io.masks import lit, open_mask_file, used_pixels
from springcut.io.paths import ContentError, PathLike, naming
from springcut.io.placement import Target
from springcut.io.raster import Raster, RasterFile
from springcut.io.reading import Files, open_raster
from springcut.io.vectors import is_vector
from springcut.large.sources import Source, as_source
from springcut.large.tasks import Progress, quietly, run, task

# By the number of sides. Longer chunks would be decoded again for many windows.
_LONGEST_CHUNK = {2: 4096, 3: 512}
_COPY_CHUNK = {2: (256, 1024), 3: (32, 128, 256)}


def open_image(
    path: Files | RasterFile,
    *,
    plane: int | None = None,
    bands: Sequence[int] | None = None,
    scratch: PathLike | None = None,
    progress: Progress = quietly,
) -> Source:
    """Open an image or a volume of any size, as `read_image` would read it.

    For the other options of `read_image`, pass what `io.open_raster` returns.

    A file in long compressed strips is first copied into tiles, in a folder under
    `scratch` that lasts as long as the source. On a cluster, the workers must see
    both the file and `scratch`.

    Examples
    --------
    >>> source = springcut.large.open_image("scene.tif", bands=[4, 3, 2])
    """
    if not isinstance(path, RasterFile):
        path = open_raster(path, ReadOptions(plane=plane, bands=bands))
    if prod(path.shape) <= min(prod(path.chunk), MAX_PIXELS):
        return as_source(path.image())
    return _as_source(path, scratch, progress)


def open_mask(
    path: PathLike,
    image: Source | tuple[int, ...],
    *,
    scratch: PathLike | None = None,
    progress: Progress = quietly,
) -> Source:
    """Open the mask of a source, or of an array's shape, as `io.read_mask` reads it."""
    target = _target(image)
    file = open_mask_file(path, target)
    if prod(file.shape) <= MAX_PIXELS and not is_vector(path):
        return _in_memory(np.broadcast_to(used_pixels(file.read()), target.shape))
    with naming(path):
        if (
            corner := file.read(whole([1] * len(file.shape)))
        ).lossy or corner.alpha is not None:
            raise ContentError("a mask this large must be lossless and without alpha")
    return _as_source(_meaning(file, lit, target), scratch, progress)


def open_markers(
    path: PathLike,
    image: Source,
    *,
    field: str | None = None,
    names: Mapping[int, str] | None = None,
    scratch: PathLike | None = None,
    progress: Progress = quietly,
) -> Source:
    """Open the markers of a source as one band of ids, as `io.read_markers` would."""
    target = _target(image)
    file = open_marker_file(path, target, field, names)
    with naming(path):
        if prod(file.shape) <= MAX_PIXELS and not is_vector(path):
            # Strokes may have been painted on a copy of the image.
            is_copy = image.n_bands <= 3 and "transform" not in file.metadata
            beneath = image.read(whole(image.shape)).compute() if is_copy else None
            return _in_memory(marker_ids(file.read(), beneath))
        corner = file.read(whole([1] * len(file.shape)))
        if corner.lossy or (file.n_bands > 1 and corner.indices is None):
            raise ContentError(
                "markers this large must be shapes, or grey values or palette indices "
                "in a lossless file"
            )
    return _as_source(_meaning(file, stored_labels, target), scratch, progress)


def _target(image: Source | tuple[int, ...]) -> Target:
    if isinstance(image, Source):
        return Target.of(image.shape, image.metadata)
    return Target(tuple(image))


def _in_memory(values: Array) -> Source:
    return replace(as_source(values, spacing=[1] * values.ndim), metadata={})


def _meaning(
    file: RasterFile, mean: Callable[[Raster], Array], target: Target
) -> RasterFile:
    """Return what a file's pixels mean, on all the planes of an image."""
    chunk = (1, *file.chunk)[-len(target.shape) :]
    return RasterFile(
        file.path, target.shape, chunk, 1, {}, partial(_read_meaning, file, mean)
    )


def _read_meaning(
    file: RasterFile, mean: Callable[[Raster], Array], window: Window
) -> Raster:
    with naming(file.path):
        values = mean(file.read(window[-len(file.shape) :]))
    values = np.broadcast_to(values, shape_of(window))
    return Raster(values[..., None], np.ones(values.shape, bool))


def _as_source(
    file: RasterFile, scratch: PathLike | None, progress: Progress
) -> Source:
    def read(window: Window) -> Delayed:
        return task(_read_block, file, window)()

    if (n_values := prod(file.chunk) * file.n_bands) > MAX_SAMPLES:
        raise TooLargeError(
            f"{file.path}: it is compressed in pieces of {n_values:,} values, and the "
            f"limit is {MAX_SAMPLES:,}: save it in tiles"
        )
    source = Source(file.shape, file.n_bands, read, file.metadata)
    corner = _read_block(file, whole([1] * len(file.shape)))
    if max(np.minimum(file.chunk, file.shape)) <= _LONGEST_CHUNK[len(file.shape)]:
        return source
    folder = TemporaryDirectory(prefix="springcut-", dir=scratch)
    _copy(source, corner.pixels.dtype, file.chunk, Path(folder.name), progress)

    def read_copy(window: Window) -> Delayed:
        return task(_read_copy, Path(folder.name).absolute(), window)()

    return replace(source, read=read_copy)


def _read_block(file: RasterFile, window: Window) -> Image:
    return file.read(window).as_image()


def _copy(
    source: Source, dtype: np.dtype, chunk: Sequence[int], to: Path, progress: Progress
) -> None:
    """Copy an image into small chunks, in windows that hold whole chunks of both."""
    small = _COPY_CHUNK[len(source.shape)]
    for name, depth, kind in (("pixels", source.n_bands, dtype), ("valid", 1, bool)):
        shape, chunks = (*source.shape, depth), (*small, depth)
        zarr.create_array(to / name, shape=shape, chunks=chunks, dtype=kind)
    steps = [-(-old // new) * new for old, new in zip(chunk, small, strict=True)]
    tasks = [
        task(_write_copy, to.absolute(), window)(source.read(window))
        for window in Grid.in_steps(source.shape, steps).windows
    ]
    run("Copying into tiles", tasks, progress)


def _write_copy(folder: Path, window: Window, image: Image) -> None:
    zarr.open_array(folder / "pixels", mode="r+")[window] = image.bands
    zarr.open_array(folder / "valid", mode="r+")[window] = image.valid[..., None]


def _read_copy(folder: Path, window: Window) -> Image:
    pixels, valid = (
        np.asarray(zarr.open_array(folder / name, mode="r")[window])
        for name in ("pixels", "valid")
    )
    return Image(pixels, valid[..., 0])
