"""Labels of any size: saved."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zarr

from springcut.core.arrays import Array
from springcut.core.grid import Grid, Window
from springcut.core.threads import map_items, thread_count
from springcut.io.paths import PathLike, atomic
from springcut.io.tiff_tags import placement_options
from springcut.large.tasks import Progress, quietly
from springcut.regions.chunked import ChunkedLabels

_FILE_TILE = 512
_BLOCK = 4 * _FILE_TILE


def write_labels(
    path: PathLike,
    labels: ChunkedLabels,
    metadata: Mapping[str, Any] | None = None,
    *,
    progress: Progress = quietly,
) -> None:
    """Write labels as a tiled BigTIFF (.tif) or a Zarr array (.zarr).

    The TIFF keeps the pixel size and placement in `metadata`; the Zarr array has
    `metadata` as its attributes.
    """
    suffix, dtype = Path(path).suffix.lower(), np.min_scalar_type(labels.highest)
    if suffix not in (".tif", ".tiff", ".zarr"):
        raise ValueError(f"{path}: labels in tiles are saved as .tif or .zarr")
    rows = _rows_of_blocks(labels.shape, progress)
    with atomic(path) as draft:
        if suffix == ".zarr":
            array = zarr.create_array(
                draft,
                shape=labels.shape,
                dtype=dtype,
                chunks=(_FILE_TILE, _BLOCK),
                dimension_names=("y", "x"),
                attributes=dict(metadata or {}),
            )
            for row in rows:
                map_items(lambda w: array.set_basic_selection(w, labels.read(w)), row)
        else:
            tifffile.imwrite(
                draft,
                (
                    tile
                    for row in rows
                    for w in row
                    for tile in _tiles(labels, w, dtype)
                ),
                shape=labels.shape,
                dtype=dtype,
                tile=(_FILE_TILE, _FILE_TILE),
                bigtiff=True,
                compression="zlib",
                maxworkers=thread_count(),
                buffersize=2**24,
                **placement_options(metadata or {}),
            )


def _rows_of_blocks(
    shape: tuple[int, int], progress: Progress
) -> Iterator[list[Window]]:
    """Yield windows that are one file tile high, a row at a time."""
    grid = Grid.in_steps(shape, (_FILE_TILE, _BLOCK))
    for done, rows in enumerate(pairwise(grid.rows)):
        progress("Writing labels", done, len(grid.rows) - 1)
        yield Grid(rows, grid.cols).windows


def _tiles(labels: ChunkedLabels, window: Window, dtype: np.dtype) -> list[Array]:
    block = labels.read(window).astype(dtype)
    return np.hsplit(block, range(_FILE_TILE, block.shape[1], _FILE_TILE))
