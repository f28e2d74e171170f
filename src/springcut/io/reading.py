"""Reading an image or a volume from its file or files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from springcut.core.grid import Window, shape_of, whole
from springcut.core.image import Image
from springcut.io.captions import without_caption
from springcut.io.choosing import ReadOptions, list_parts
from springcut.io.formats import find_series
from springcut.io.joining import join_bands, join_slices, open_file
from springcut.io.paths import ContentError, PathLike, is_zarr, naming
from springcut.io.placement import moved
from springcut.io.raster import Raster, RasterFile
from springcut.io.units import parse_pixel_size

Files: TypeAlias = PathLike | Sequence[PathLike]
_AS_STORED = ReadOptions()


def read_image(
    path: Files,
    *,
    plane: int | Sequence[int] | None = None,
    bands: Sequence[int] | None = None,
    series: int | None = None,
    time: int | None = None,
    volume: bool = False,
    channel_axis: int | None = None,
    pixel_size: str | None = None,
    crop: Sequence[int] | None = None,
    keep_caption: bool = False,
) -> Image:
    """Read an image or a volume, upright and at full depth, with mask and metadata.

    Parameters
    ----------
    path : str or path, or a sequence of them
        A file in any format that the manual lists, or a Zarr store. Several files
        are the bands of one scene. With `volume`, a folder holds numbered slices.
    plane : int or sequence of int, optional
        One plane of a stack or, with `volume`, a range. From 1, as in ImageJ.
    bands : sequence of int, optional
        The bands to keep, numbered from 1 as in GDAL. Alpha is not a band.
    series, time : int, optional
        The image or position, and the time point, where a file has several. From 1.
    volume : bool
        Take planes as depth. A file that calls them Z is a volume anyway.
    channel_axis : int, optional
        The axis of the bands in an array whose axes have no names.
    pixel_size : str, optional
        In place of the file's: "0.5um", or "2x0.5x0.5um" with z first.
    crop : (min_row, min_col, max_row, max_col), optional
        The window to keep. Each maximum is one past the last pixel.
    keep_caption : bool
        Do not mask the caption bar of a micrograph.

    Returns
    -------
    image : Image
        Transparent, NaN and no-data pixels are False in `image.valid`.

    Raises
    ------
    ValueError
        If the file is not one whole image, or its header declares a size past the
        limits (`TooLargeError`). The message names the file and the cause.

    Examples
    --------
    >>> image = springcut.read_image("scene.tif", bands=[4, 3, 2])
    >>> labels = springcut.segment(image)
    """
    options = ReadOptions(
        plane=plane,
        bands=bands,
        series=series,
        time=time,
        volume=volume,
        channel_axis=channel_axis,
        pixel_size=pixel_size,
        crop=crop,
        keep_caption=keep_caption,
    )
    return open_raster(path, options).image()


def open_raster(path: Files, options: ReadOptions = _AS_STORED) -> RasterFile:
    """Return what `read_image` would read, as a file to read whole or by the window."""
    file = without_caption(_open(path, options), keep=options.keep_caption)
    with naming(file.path):
        if options.pixel_size is not None:
            file = replace(file, metadata=_rescaled(file, options.pixel_size))
        return file if options.crop is None else cropped(file, options.crop)


def read_raster(path: PathLike) -> Raster:
    """Decode a file as it is stored, taking any unnamed planes as depth."""
    found = find_series(path)
    volume = any("Q" in each.axes for each in found)
    return open_file(path, found, ReadOptions(volume=volume)).read()


@dataclass(frozen=True)
class Listed:
    """One of a file's images.

    Attributes
    ----------
    options : ReadOptions
        With which `open_raster` opens it.
    index : dict
        The numbers that tell it from the others, such as {"series": 2, "time": 3}.
    shape : tuple of int
        The sides ([D,] H, W).
    n_samples : int
        The values decoded for each pixel.
    """

    options: ReadOptions
    index: dict[str, int]
    shape: tuple[int, ...]
    n_samples: int


def list_images(path: Files, options: ReadOptions = _AS_STORED) -> list[Listed]:
    """List the positions, time points or chosen planes of a file, from its header.

    Examples
    --------
    >>> [each.index for each in springcut.io.list_images("scene.tif")]
    [{}]
    """
    if not isinstance(path, Sequence) or isinstance(path, str):
        if not _is_folder(path):
            return _list_file(path, options)
        if options.planes is not None and len(options.planes) == 1:
            return [_list_joined(path, options, {"plane": options.planes[0]})]
    return [_list_joined(path, options, {})]


def _list_file(path: PathLike, options: ReadOptions) -> list[Listed]:
    found, listed = find_series(path), []
    with naming(path):
        for part in list_parts(found, options):
            series, depth = part.series, len(part.planes)
            shape = (depth,) * (depth > 1) + series.upright(series.shape)
            n_samples = series.n_colours or series.size("B")
            n_samples = n_samples if options.bands is None else len(options.bands)
            shape = shape_of(_window(shape, options.crop))
            listed.append(Listed(part.options, part.index, shape, n_samples))
    return listed


def _list_joined(path: Files, options: ReadOptions, index: dict[str, int]) -> Listed:
    file = _open(path, options)
    with naming(file.path):
        shape = shape_of(_window(file.shape, options.crop))
    return Listed(options, index, shape, file.n_bands)


def _open(path: Files, options: ReadOptions) -> RasterFile:
    if isinstance(path, Sequence) and not isinstance(path, str):
        return join_bands(path, options)
    if _is_folder(path):
        return join_slices(Path(path), options)
    return open_file(path, find_series(path), options)


def _is_folder(path: PathLike) -> bool:
    return Path(path).is_dir() and not is_zarr(path)


def cropped(file: RasterFile, crop: Sequence[int]) -> RasterFile:
    """Return a box of each plane, still in its place on the map."""
    window = _window(file.shape, crop)
    origin, shape = [int(crop[0]), int(crop[1])], list(file.shape[-2:])
    metadata = moved(file.metadata, *origin) | {
        "crop": {"origin": origin, "shape": shape}
    }
    if (n_rows := metadata.pop("caption_bar", 0) - (shape[0] - window[-2].stop)) > 0:
        metadata["caption_bar"] = n_rows
    return replace(file.within(window), metadata=metadata)


def _window(shape: Sequence[int], crop: Sequence[int] | None) -> Window:
    """Return the part of a box that lies in the image."""
    if crop is None:
        return whole(shape)
    (top, left, bottom, right), (height, width) = map(int, crop), shape[-2:]
    if top >= height or left >= width:
        raise ContentError(f"the crop lies outside its {height}×{width} pixels")
    rows, cols = slice(top, min(bottom, height)), slice(left, min(right, width))
    return *whole(shape[:-2]), rows, cols


def _rescaled(file: RasterFile, pixel_size: str) -> dict[str, Any]:
    """Return a file's metadata with the user's scale."""
    if "transform" in file.metadata:
        raise ContentError(
            "it is placed on a map, which sets its scale: drop --pixel-size"
        )
    scale, n_axes = parse_pixel_size(pixel_size), len(file.shape)
    sizes = scale["pixel_size"]
    if n_axes == 3 and len(sizes) == 2:
        raise ContentError(
            "it is a volume, so --pixel-size needs z, y and x, or one size for all"
        )
    scale["pixel_size"] = sizes * n_axes if len(sizes) == 1 else sizes[-n_axes:]
    return {key: value for key, value in file.metadata.items() if key != "dpi"} | scale
