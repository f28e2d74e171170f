"""The hierarchy file: NumPy's zip of arrays, with a version and no pickle."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from springcut.core.image import MAX_PIXELS, TooLargeError
from springcut.io.paths import ContentError, PathLike, atomic, reading
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import linked_groups

_VERSION = 1
_VERSION_KEY = "springcut_hierarchy"
_MOST_BYTES = 24 * MAX_PIXELS  # Leaves, merges and levels if each pixel is a leaf.


def write_hierarchy(
    path: PathLike, hierarchy: Hierarchy, metadata: Mapping[str, Any] | None = None
) -> None:
    """Save a hierarchy, so that it can be cut again without solving.

    Parameters
    ----------
    path : str or path
        By convention it ends in `.hierarchy.npz`.
    hierarchy : Hierarchy
    metadata : mapping, optional
        The image's metadata, so that later cuts keep pixel size and placement.

    Examples
    --------
    >>> springcut.write_hierarchy("photo.hierarchy.npz", tree, image.metadata)
    >>> springcut.read_hierarchy("photo.hierarchy.npz").cut(n_segments=12)
    """
    arrays: dict[str, Any] = {
        _VERSION_KEY: _VERSION,
        "leaves": hierarchy.leaves.astype(np.min_scalar_type(hierarchy.n_leaves)),
        "merges": hierarchy.merges.astype(np.int32),
        "levels": hierarchy.levels.astype(np.float64),
        "default_level": float(hierarchy.default_level),
        "metadata": json.dumps(dict(metadata or {})),
    }
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def read_hierarchy(path: PathLike) -> Hierarchy:
    """Load what `write_hierarchy` saved, checking that it is a sound tree."""
    with _archive(path) as arrays:
        leaves, merges, levels = arrays["leaves"], arrays["merges"], arrays["levels"]
        default_level = float(arrays["default_level"])
        if fault := _fault(leaves, merges, levels, default_level):
            raise ContentError(f"the hierarchy is damaged: {fault}")
    leaves, merges = (each.astype(np.int32, order="C") for each in (leaves, merges))
    return Hierarchy(leaves, merges, levels.astype(np.float64), default_level)


def read_hierarchy_metadata(path: PathLike) -> dict[str, Any]:
    """Return the image metadata that was saved with a hierarchy."""
    with _archive(path) as arrays:
        return dict(json.loads(arrays["metadata"].item()))


@contextmanager
def _archive(path: PathLike) -> Iterator[Any]:
    with reading(path):
        if not zipfile.is_zipfile(path):
            raise ContentError("not a hierarchy file, or a truncated one")
        with np.load(path, allow_pickle=False) as arrays:
            if _VERSION_KEY not in arrays:
                raise ContentError("not a hierarchy file")
            if sum(entry.file_size for entry in arrays.zip.infolist()) > _MOST_BYTES:
                raise TooLargeError("the hierarchy is too large to hold in memory")
            if (version := int(arrays[_VERSION_KEY])) != _VERSION:
                raise ContentError(
                    f"the hierarchy has format version {version}, and this springcut "
                    f"reads version {_VERSION}; upgrade it"
                )
            yield arrays


def _fault(leaves: Any, merges: Any, levels: Any, default_level: float) -> str | None:
    """Name what is unsound, if anything: the kernels do not check their bounds."""
    if leaves.ndim != 2 or leaves.size == 0 or leaves.dtype.kind not in "ui":
        return "leaves must be integers of shape (H, W)"
    if levels.ndim != 1 or merges.shape != (len(levels), 2):
        return "there must be one level for each pair of merged leaves"
    n_leaves = int(leaves.max())
    in_range = leaves.min() >= 0 and 1 <= n_leaves <= leaves.size
    if not in_range or not np.bincount(leaves.ravel().astype(np.intp))[1:].all():
        return "leaves must be numbered from 1 without gaps"
    if merges.dtype.kind not in "ui" or ((merges < 1) | (merges > n_leaves)).any():
        return "a merge names a leaf that does not exist"
    n_trees = linked_groups(n_leaves + 1, merges.astype(np.int32)).max()
    if n_trees != n_leaves - len(merges):
        return "a merge joins leaves that are already joined"
    if (
        not (np.diff(levels, prepend=0, append=1) >= 0).all()
        or not 0 <= default_level <= 1
    ):
        return "levels must ascend from 0 to 1"
    return None
