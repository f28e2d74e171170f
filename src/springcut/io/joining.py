"""One image from several files: a file a band, or a file a slice."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from springcut.core.grid import Window, shifted, whole, within
from springcut.io.choosing import ReadOptions, only_part
from springcut.io.formats import find_series, looks_like_image
from springcut.io.paths import ContentError, PathLike, naming
from springcut.io.placement import bounds_in, offset_on, overlaps
from springcut.io.raster import Raster, RasterFile, check_same_size, from_one
from springcut.io.series import BY_BAND, Series, open_series

_PLACEMENT = "transform", "crs", "pixel_size", "unit"


def open_file(
    path: PathLike, found: Sequence[Series], options: ReadOptions
) -> RasterFile:
    """Return the one image that the options pick among a file's series."""
    with naming(path):
        part = only_part(found, options)
        file = open_series(path, part.series, part.time, part.planes, options.bands)
    return replace(file, metadata=file.metadata | part.metadata)


def on_grid(
    file: RasterFile,
    options: ReadOptions,
    shape: tuple[int, ...],
    metadata: Mapping[str, Any],
    *,
    smoothly: bool,
) -> RasterFile:
    """Return a placed file on the pixels of a placed image; the rest is no-data."""
    from springcut.io.gdal import GdalSeries

    if offset := offset_on(file.metadata, metadata):
        window = (*whole(file.shape[:-2]), *shifted(whole(shape[-2:]), offset))
        if within(window, whole(file.shape)) == window:
            return file.within(window)
    found = find_series(file.path)
    warped = [
        each.warped(shape[-2:], metadata, smoothly=smoothly)
        for each in found
        if isinstance(each, GdalSeries)
    ]
    if not warped:
        raise ContentError(
            f"{file.path}: it lies on another grid than the image; save it as GeoTIFF "
            "to have it aligned"
        )
    return open_file(file.path, warped, options)


def join_bands(paths: Sequence[PathLike], options: ReadOptions) -> RasterFile:
    """Return the bands of several files, resampled onto the finest grid among them."""
    if not paths:
        raise ValueError("no files were given")
    each_whole = replace(options, bands=None)
    files = [open_file(path, find_series(path), each_whole) for path in paths]
    finest = min(files, key=partial(_pixel_area, files[0].metadata.get("crs")))
    for n, file in enumerate(files):
        with naming(file.path):
            if ("transform" in file.metadata) != ("transform" in finest.metadata):
                raise ContentError(
                    f"of it and {finest.path}, only one is placed on a map"
                )
            if "transform" in file.metadata:
                grid = finest.shape, finest.metadata
                _check_overlap(file, finest)
                files[n] = on_grid(file, each_whole, *grid, smoothly=True)
            check_same_size(files[n].shape, finest.shape)
    by_band = _by_band(files)
    wanted: Sequence[int] = range(len(by_band["band_names"]))
    if options.bands is not None:
        wanted = [from_one("band", n, len(wanted)) for n in options.bands]
    metadata = {k: v for k, v in finest.metadata.items() if k not in BY_BAND}
    metadata |= {key: [values[n] for n in wanted] for key, values in by_band.items()}
    chunk = tuple(map(max, *(file.chunk for file in (finest, *files))))
    owners = [(file, n) for file in files for n in range(file.n_bands)]
    decode = partial(_decode_bands, [owners[n] for n in wanted])
    return RasterFile(paths[0], finest.shape, chunk, len(wanted), metadata, decode)


def _pixel_area(crs: str | None, file: RasterFile) -> float:
    if "transform" not in file.metadata:
        return 0
    west, south, east, north = bounds_in(file.shape, file.metadata, crs)
    area = abs((east - west) * (north - south)) / prod(file.shape[-2:])
    return float(f"{area:.3g}")  # Of grids that are as fine, the first is taken.


def _check_overlap(file: RasterFile, finest: RasterFile) -> None:
    if not overlaps(file.shape, file.metadata, finest.shape, finest.metadata):
        raise ContentError(f"it does not overlap {finest.path}")


def _by_band(files: Sequence[RasterFile]) -> dict[str, list[Any]]:
    """Return each band's name and, if any has them, scale and offset."""
    names = [name for file in files for name in file.metadata.get("band_names", ())]
    if len(set(names)) < sum(file.n_bands for file in files):
        names = [
            stem if file.n_bands == 1 else f"{stem}_{n + 1}"
            for file, stem in zip(files, _distinct_parts(files), strict=True)
            for n in range(file.n_bands)
        ]
    return {"band_names": names} | {
        key: [
            n for file in files for n in file.metadata.get(key, [plain] * file.n_bands)
        ]
        for key, plain in (("band_scales", 1.0), ("band_offsets", 0.0))
        if any(key in file.metadata for file in files)
    }


def _distinct_parts(files: Sequence[RasterFile]) -> list[str]:
    """Return the files' stems without the leading words that all share."""
    stems = [Path(file.path).stem for file in files]
    words = [re.split(r"(?<=[-_. ])", stem) for stem in stems]
    alike = (len(set(each)) == 1 for each in zip(*words, strict=False))
    n_shared = sum(takewhile(bool, alike))
    return ["".join(each[n_shared:] or each) for each in words]


def _decode_bands(owners: Sequence[tuple[RasterFile, int]], window: Window) -> Raster:
    rasters = {file: file.decode(window) for file in dict(owners)}
    bands = np.stack([rasters[file].bands[..., n] for file, n in owners], axis=-1)
    return Raster(bands, np.all([each.valid for each in rasters.values()], axis=0))


def join_slices(folder: Path, options: ReadOptions) -> RasterFile:
    """Return the numbered images in a folder as the planes of a volume."""
    if not options.volume:
        raise IsADirectoryError(
            f"{folder} is a folder: --volume (volume=True in Python) takes its "
            "numbered images as the slices of a volume"
        )
    with naming(folder):
        paths = _numbered(folder)
        numbers = range(1, len(paths) + 1) if options.planes is None else options.planes
        if list(numbers) != list(range(numbers[0], numbers[-1] + 1)):
            raise ContentError("the planes of a volume must follow one another")
        chosen = [paths[from_one("plane", n, len(paths))].absolute() for n in numbers]
    each = ReadOptions(bands=options.bands, channel_axis=options.channel_axis)
    first = _open_slice(chosen[0], each, None)
    metadata = dict(first.metadata)
    if len(chosen) < len(paths):
        span = [int(numbers[0]), int(numbers[-1])]
        stack = {
            "frame": 1,
            "n_frames": 1,
            "time": 1,
            "n_planes": len(paths),
            "planes": span,
        }
        metadata["stack"] = stack
    if len(chosen) == 1:
        return replace(first, metadata=metadata)
    for key in (*_PLACEMENT, "dpi"):  # No slice knows how far it is to the next.
        metadata.pop(key, None)
    decode = partial(_decode_slices, chosen, each, first)
    shape, chunk = (len(chosen), *first.shape), (1, *first.chunk)
    return RasterFile(folder, shape, chunk, first.n_bands, metadata, decode)


def _numbered(folder: Path) -> list[Path]:
    """Return the slices in order: the most images whose names differ by a number."""
    runs: dict[tuple[str, str], dict[int, Path]] = {}
    images = [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith(".") and path.is_file() and looks_like_image(path)
    ]
    for path in images:
        for digits in re.finditer(r"\d+", path.stem):
            around = path.name[: digits.start()], path.name[digits.end() :]
            runs.setdefault(around, {})[int(digits[0])] = path
    best, *others = sorted([*runs.values(), {}, {}], key=len, reverse=True)
    if len(best) < 2:
        raise ContentError("it holds no images whose names differ only by a number")
    if rival := next((run for run in others if 2 * len(run) > max(len(best), 2)), None):
        ours, theirs = (run[min(run)].name for run in (best, rival))
        raise ContentError(f"it holds several runs of slices, as {ours} and {theirs}")
    numbers = sorted(best)
    step = min(np.diff(numbers))
    for before, after in pairwise(numbers):
        if after - before != step:
            raise ContentError(f"a slice is missing after {best[before].name}")
    return [best[number] for number in numbers]


def _open_slice(
    path: Path, options: ReadOptions, first: RasterFile | None
) -> RasterFile:
    file = open_file(path, find_series(path), options)
    with naming(path):
        if len(file.shape) != 2:
            raise ContentError("it is a volume itself, and no slice")
        if first is not None:
            check_same_size((*file.shape, file.n_bands), (*first.shape, first.n_bands))
    return file


def _decode_slices(
    paths: Sequence[Path], options: ReadOptions, first: RasterFile, window: Window
) -> Raster:
    planes = [
        _open_slice(path, options, first).decode(window[1:])
        for path in paths[window[0]]
    ]
    if len({plane.bands.dtype for plane in planes}) > 1:
        raise ContentError(f"{paths[0].parent}: its slices differ in bit depth")
    stacked: dict[str, Any] = {
        name: np.stack(arrays)
        for name in ("bands", "valid", "indices")
        for arrays in [[getattr(plane, name) for plane in planes]]
        if all(each is not None for each in arrays)
    }
    return Raster(**stacked, lossy=planes[0].lossy)
