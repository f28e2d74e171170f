"""The hierarchy file: NumPy's zip of arrays, with a version and no pickle."""

import json
import zipfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from math import prod
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from springcut.core.arrays import Ints
from springcut.core.grid import Grid, Shape, Window, shape_of, whole
from springcut.core.image import MAX_PIXELS, MAX_VOXELS, TooLargeError
from springcut.io.archives import open_archive
from springcut.io.paths import ContentError, PathLike, atomic
from springcut.io.placement import plain_metadata
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.hierarchy import ChunkedHierarchy, Hierarchy
from springcut.regions.labels import linked_groups

_VERSION = 2  # Version 1 had no volumes or ground, and kept GeoTIFF tags.
_VERSION_KEY = "springcut_hierarchy"
_MOST_BYTES = 16 * MAX_PIXELS  # Merges and levels, if each pixel is a leaf.
_MOST_IN_CHUNKS = 10**11  # As for the solve in tiles.
_SLAB, _CHUNK_SIDE = 2**24, 2048


def write_hierarchy(
    path: PathLike,
    hierarchy: Hierarchy | ChunkedHierarchy,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Save a hierarchy, so that it can be cut again without solving.

    Parameters
    ----------
    path : str or path
        By convention it ends in `.hierarchy.npz`.
    hierarchy : Hierarchy, or the hierarchy of an analysis in tiles
    metadata : mapping, optional
        The image's metadata, so that later cuts keep pixel size and placement.

    Examples
    --------
    >>> springcut.write_hierarchy("photo.hierarchy.npz", tree, image.metadata)
    >>> springcut.read_hierarchy("photo.hierarchy.npz").cut(n_segments=12)
    """
    read: Callable[[Window], Ints]
    if isinstance(hierarchy, ChunkedHierarchy):
        tree, read = hierarchy.tree, hierarchy.leaves.read
    else:
        tree, read = hierarchy, hierarchy.leaves.__getitem__
    shape, dtype = hierarchy.leaves.shape, np.min_scalar_type(tree.n_leaves)
    arrays = {
        _VERSION_KEY: _VERSION,
        "merges": tree.merges.astype(np.int32),
        "levels": tree.levels.astype(np.float64),
        "default_level": float(tree.default_level),
        "has_ground": tree.has_ground,
        "metadata": json.dumps(plain_metadata(metadata)),
    }
    with (
        atomic(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                np.save(entry, np.asarray(values))
        with archive.open("leaves.npy", "w", force_zip64=True) as entry:
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(entry, header)
            for slab in _slabs(shape).windows:
                entry.write(read(slab).astype(dtype).tobytes())


def read_hierarchy(path: PathLike) -> Any:
    """Load what `write_hierarchy` saved, checking that it is a sound tree.

    Returns
    -------
    hierarchy : Hierarchy
        Past the limits of memory it is a `ChunkedHierarchy`, whose `cut` returns
        compressed labels for the writers of `springcut.large`.
    """
    with _archive(path) as arrays, arrays.zip.open("leaves.npy") as entry:
        shape, dtype, is_turned = _read_header(entry)
        leaves: Any
        if is_small := prod(shape) <= (MAX_PIXELS if len(shape) == 2 else MAX_VOXELS):
            leaves = arrays["leaves"]
            areas = _count_areas(leaves, leaves.size)
        elif is_turned:
            raise _damaged("leaves must be in C order")
        else:
            leaves, areas = _read_chunks(entry, shape, dtype)
        merges, levels = arrays["merges"], arrays["levels"]
        default_level = float(arrays["default_level"])
        _check_tree(areas, merges, levels, default_level)
        has_ground = "has_ground" in arrays and bool(arrays["has_ground"])
    merges, levels = merges.astype(np.int32, order="C"), levels.astype(np.float64)
    rest = merges, levels, default_level, has_ground
    if is_small:
        return Hierarchy(leaves.astype(np.int32, order="C"), *rest)
    areas[0] = 0
    numbers = np.arange(len(areas), dtype=np.int32)[None]
    return ChunkedHierarchy(leaves, areas, Hierarchy(numbers, *rest))


def read_hierarchy_metadata(path: PathLike) -> dict[str, Any]:
    """Return the image metadata that was saved with a hierarchy."""
    with _archive(path) as arrays:
        return plain_metadata(json.loads(arrays["metadata"].item()))


def _archive(path: PathLike) -> AbstractContextManager[Any]:
    return open_archive(path, "hierarchy", _VERSION, _MOST_BYTES, ["leaves.npy"])


def _slabs(shape: Shape) -> Grid:
    """Split an image along its first axis, as it lies in the file."""
    return Grid.in_steps(shape, (max(_SLAB // prod(shape[1:]), 1), *shape[1:]))


def _read_header(entry: IO[bytes]) -> tuple[Shape, np.dtype, bool]:
    npy.read_magic(entry)
    shape, is_turned, dtype = npy.read_array_header_1_0(entry)
    if len(shape) not in (2, 3) or 0 in shape or dtype.kind not in "ui":
        raise _damaged("leaves must be integers of shape (H, W) or (D, H, W)")
    if prod(shape) > _MOST_IN_CHUNKS or prod(shape[1:]) > MAX_VOXELS:
        raise TooLargeError(f"the hierarchy is too large: its shape is {shape}")
    return shape, dtype, is_turned


def _read_chunks(
    entry: IO[bytes], shape: Shape, dtype: np.dtype
) -> tuple[ChunkedLabels, Ints]:
    """Compress the leaves as they are read, and count each one's pixels."""
    slabs, across = _slabs(shape), Grid.over(whole(shape[1:]), _CHUNK_SIDE)
    chunks, areas = [], np.zeros(1, np.int64)
    for sides in map(shape_of, slabs.windows):
        slab = np.frombuffer(entry.read(prod(sides) * dtype.itemsize), dtype).reshape(
            sides
        )
        for window in across.windows:
            counts = _count_areas(block := slab[:, *window], MAX_PIXELS)
            areas = np.pad(areas, (0, max(len(counts) - len(areas), 0)))
            areas[: len(counts)] += counts
            small = (np.cumsum(counts > 0, dtype=np.int32) - 1)[block]
            chunks.append(Packed.of(small).renamed(np.flatnonzero(counts)))
    return ChunkedLabels(Grid(slabs.edges[0], *across.edges), chunks), areas


def _count_areas(leaves: Ints, most: int) -> Ints:
    if leaves.min() < 0 or leaves.max() > most:
        raise _damaged("leaves must be numbered from 1 without gaps")
    return np.bincount(leaves.ravel().astype(np.intp))


def _check_tree(areas: Ints, merges: Any, levels: Any, default_level: float) -> None:
    """Refuse whatever is unsound: the kernels do not check their bounds."""
    n_leaves = len(areas) - 1
    if levels.ndim != 1 or merges.shape != (len(levels), 2):
        raise _damaged("there must be one level for each pair of merged leaves")
    if not areas[1:].all():
        raise _damaged("leaves must be numbered from 1 without gaps")
    if merges.dtype.kind not in "ui" or ((merges < 1) | (merges > n_leaves)).any():
        raise _damaged("a merge names a leaf that does not exist")
    n_trees = linked_groups(n_leaves + 1, merges.astype(np.int32)).max()
    if n_trees != n_leaves - len(merges):
        raise _damaged("a merge joins leaves that are already joined")
    ascends = (np.diff(levels, prepend=0, append=1) >= 0).all()
    if not (ascends and 0 <= default_level <= 1):
        raise _damaged("levels must ascend from 0 to 1")


def _damaged(fault: str) -> ContentError:
    return ContentError(f"the hierarchy is damaged: {fault}")
