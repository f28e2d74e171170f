"""Laying a file of masks or markers on the pixels of its image."""

from dataclasses import replace
from pathlib import Path

from springcut.core.grid import shifted, whole
from springcut.io.choosing import Part, ReadOptions, list_parts
from springcut.io.formats import find_series
from springcut.io.joining import join_slices, on_grid, open_file
from springcut.io.paths import ContentError, PathLike, is_zarr, naming
from springcut.io.placement import NOT_PLACED, Target
from springcut.io.raster import RasterFile, check_same_size
from springcut.io.vectors import is_vector, read_shapes


def is_placed(path: PathLike) -> bool:
    """Whether a raster or vector file lies on a map, and can serve several scenes."""
    if is_vector(path):
        return not read_shapes(path).in_pixels
    is_folder = Path(path).is_dir() and not is_zarr(path)
    return not is_folder and "transform" in find_series(path)[0].metadata


def open_companion(path: PathLike, target: Target | None) -> RasterFile:
    """Return a raster on the image's pixels. One plane stays 2-D, even for a volume."""
    metadata = (target and target.metadata) or {}
    is_stack = target is None or len(target.shape) == 3 or "stack" in metadata
    if Path(path).is_dir() and not is_zarr(path):
        depth = join_slices(Path(path), ReadOptions(volume=True)).shape[0]
        with naming(path):
            planes = _matching_planes(depth, target)
        options = ReadOptions(volume=True, plane=[n + 1 for n in planes])
        file = join_slices(Path(path), options)
    else:
        found = find_series(path)
        is_unnamed = any("Q" in each.axes for each in found)
        volume = is_unnamed or (is_stack and target is not None)
        with naming(path):
            parts = list_parts(found, ReadOptions(volume=volume))
            options = _pick(parts, target)
        file = open_file(path, found, options)
    if target is None:
        return file
    with naming(path):
        return _aligned(file, options, target)


def _pick(parts: list[Part], target: Target | None) -> ReadOptions:
    """Return the options that pick the image's planes from a file of these parts."""
    depth = len(parts[0].planes)
    planes = _matching_planes(len(parts) * depth, target)
    frame, first = divmod(planes.start, depth)
    if first + len(planes) > depth:
        raise ContentError("its planes are saved as separate images, and not as depth")
    numbers = range(first + 1, first + len(planes) + 1)
    return replace(parts[frame].options, plane=numbers)


def _matching_planes(count: int, target: Target | None) -> range:
    """Return which of a file's planes, from 0, go with the image."""
    if target is None or count == 1:
        return range(count)
    depth = target.shape[0] if len(target.shape) == 3 else 1
    if stack := (target.metadata or {}).get("stack"):
        first = stack["planes"][0] - 1
        if count == stack["n_frames"] * stack["n_planes"]:
            first += (stack["frame"] - 1) * stack["n_planes"]
            return range(first, first + depth)
        if count == stack["n_planes"]:
            return range(first, first + depth)
    if count != depth:
        depth = stack["n_frames"] * stack["n_planes"] if stack else depth
        raise ContentError(f"it has {count} planes, and the image has {depth}")
    return range(count)


def _aligned(file: RasterFile, options: ReadOptions, target: Target) -> RasterFile:
    metadata = target.metadata or {}
    if "transform" in file.metadata and "transform" in metadata:
        return on_grid(file, options, target.shape, metadata, smoothly=False)
    if "crs" in file.metadata and target.metadata is not None:
        raise ContentError(NOT_PLACED)
    sides, crop = target.shape[-2:], metadata.get("crop")
    if crop and list(file.shape[-2:]) == crop["shape"]:
        return file.within(
            (*whole(file.shape[:-2]), *shifted(whole(sides), crop["origin"]))
        )
    check_same_size(file.shape[-2:], sides)
    return file
