"""Files as sources: TIFF, Zarr and NPY by the window, other formats as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import zarr
from dask.delayed import Delayed

from springcut.core.grid import Grid, Window, whole
from springcut.core.image import MAX_PIXELS, MAX_SAMPLES, Image, TooLargeError
from springcut.io.axes import by_role
from springcut.io.masks import read_mask
from springcut.io.paths import ContentError, PathLike, is_zarr, reading
from springcut.io.raster import Raster, check_same_size, copy_bands
from springcut.io.reading import is_npy, is_tiff, map_array, read_image
from springcut.io.stores import ZarrPlane
from springcut.large.sources import Source, as_source
from springcut.large.tasks import Progress, quietly, run, task
from springcut.large.tiff_windows import TiffWindows

Reader = Callable[[Window], Raster]

_LONGEST_CHUNK = 4096  # Longer ones would be decoded again for many windows.
_COPY_CHUNK = 256, 1024
_CORNER = whole((1, 1))


class _File(NamedTuple):
    read: Reader
    shape: tuple[int, int]
    chunk: tuple[int, int]


def open_image(
    path: PathLike,
    *,
    plane: int | None = None,
    bands: Sequence[int] | None = None,
    scratch: PathLike | None = None,
    progress: Progress = quietly,
) -> Source:
    """Open an image of any size, as `read_image` would read it.

    A file in long compressed strips is first copied into tiles, in a folder under
    `scratch` that lasts as long as the source. On a cluster, the workers must see
    both the file and `scratch`.

    Examples
    --------
    >>> source = springcut.large.open_image("scene.tif", bands=[4, 3, 2])
    """
    file = _open(Path(path), plane, bands)
    if file is None:
        return as_source(_whole(path, partial(read_image, plane=plane, bands=bands)))
    return _as_source(Path(path), file, scratch, progress)


def open_mask(
    path: PathLike,
    shape: tuple[int, int],
    *,
    scratch: PathLike | None = None,
    progress: Progress = quietly,
) -> Source:
    """Open the mask of an image of this shape; 0, clear and no-data are left out."""
    file = _open(Path(path), None, None) if prod(shape) > MAX_PIXELS else None
    if file is None:
        return as_source(_whole(path, partial(read_mask, shape=shape)))
    with reading(path):
        check_same_size(file.shape, shape)
        corner = file.read(_CORNER)
        if corner.lossy or corner.alpha is not None:
            raise ContentError("a mask this large must be lossless and without alpha")
    return _as_source(Path(path), file, scratch, progress)


def _whole(path: PathLike, read: Callable[[PathLike], object]) -> object:
    try:
        return read(path)
    except TooLargeError as error:
        raise TooLargeError(f"{error}. Past them, save it as TIFF or Zarr") from None


def _open(path: Path, plane: int | None, bands: Sequence[int] | None) -> _File | None:
    """Describe a file, if its format can be read a window at a time."""
    place = path.absolute(), plane, bands
    with reading(path):
        if is_zarr(path):
            store = ZarrPlane.choose(*place)
            rows, cols, depth = by_role(store.array.chunks, store.axes)
            _check_chunk(rows, cols, depth)
            return _File(store.read, store.shape[:2], (rows, cols))
        if is_tiff(path):
            shape, chunk = TiffWindows(*place).describe()
            _check_chunk(*chunk)
            return _File(TiffWindows(*place).judging_alpha(), shape, chunk[:2])
        if is_npy(path):
            height, width, _ = map_array(*place).shape
            return _File(partial(_read_npy, *place), (height, width), (1, 1))
    return None


def _check_chunk(*sides: int) -> None:
    if prod(sides) > MAX_SAMPLES:
        raise TooLargeError(
            f"it is compressed in pieces of {prod(sides):,} values, and the limit is "
            f"{MAX_SAMPLES:,}: save it in tiles"
        )


def _read_npy(
    path: Path, plane: int | None, bands: Sequence[int] | None, window: Window
) -> Raster:
    return copy_bands(map_array(path, plane, bands)[window], bands)


def _as_source(
    path: Path, file: _File, scratch: PathLike | None, progress: Progress
) -> Source:
    def read(window: Window) -> Delayed:
        return task(_read_block, path.absolute(), file.read, window)()

    corner = _read_block(path, file.read, _CORNER)
    source = Source(file.shape, corner.bands.shape[2], read, corner.metadata)
    if max(np.minimum(file.chunk, file.shape)) <= _LONGEST_CHUNK:
        return source
    folder = TemporaryDirectory(prefix="springcut-", dir=scratch)
    _copy(source, corner.pixels.dtype, file.chunk, Path(folder.name), progress)

    def read_copy(window: Window) -> Delayed:
        return task(_read_copy, Path(folder.name).absolute(), window)()

    return replace(source, read=read_copy)


def _read_block(path: Path, read: Reader, window: Window) -> Image:
    with reading(path):
        return read(window).as_image()


def _copy(
    source: Source, dtype: np.dtype, chunk: Sequence[int], to: Path, progress: Progress
) -> None:
    """Copy an image into small chunks, in windows that hold whole chunks of both."""
    for name, depth, kind in (("pixels", source.n_bands, dtype), ("valid", 1, bool)):
        shape, chunks = (*source.shape, depth), (*_COPY_CHUNK, depth)
        zarr.create_array(to / name, shape=shape, chunks=chunks, dtype=kind)
    steps = [-(-old // new) * new for old, new in zip(chunk, _COPY_CHUNK, strict=True)]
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
