"""Labels of any size: saved, measured and drawn."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zarr

from springcut import io
from springcut.core.arrays import Array
from springcut.core.grid import Grid, Window, whole
from springcut.core.image import Image
from springcut.core.intensity import IntensityRange
from springcut.core.reduction import GREATEST_DETAIL, WorkingImage
from springcut.core.threads import map_items, thread_count
from springcut.draw.colours import shown_bands
from springcut.draw.regions import under_centres
from springcut.io.paths import PathLike, atomic
from springcut.io.tiff_tags import placement_options
from springcut.large.analysis import TiledAnalysis
from springcut.large.tasks import Progress, quietly
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.measurements import band_names

_FILE_TILE = 512
_BLOCK = 4 * _FILE_TILE
_OVERLAY_PIXELS = 4_000_000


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


def write_overlay(
    path: PathLike,
    labels: ChunkedLabels,
    analysis: TiledAnalysis,
    *,
    progress: Progress = quietly,
) -> None:
    """Save the image with its regions tinted and outlined, at up to 4 megapixels."""
    source, intensity = analysis.source, analysis.intensity
    factor = min((prod(source.shape) / _OVERLAY_PIXELS) ** 0.5, GREATEST_DETAIL)
    names = [band_names(source.metadata, source.n_bands)[n] for n in intensity.bands]
    shown = np.unique(np.arange(len(names))[shown_bands(names, len(names))])
    intensity = IntensityRange(
        intensity.bands[shown], intensity.low[shown], intensity.high[shown], False
    )
    working = analysis.regions.working
    sample = working.sample._replace(intensity=intensity, box=whole(source.shape))
    blocks = replace(analysis.blocks, progress=progress)
    small = WorkingImage(blocks, sample, source.shape).reduced(factor).scene
    picture = (small.values * 255 + 0.5).astype(np.uint8)
    image = Image(picture, small.valid, {"band_names": [names[n] for n in shown]})
    io.write_overlay(path, _nearest(labels, small.shape), image)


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


def _nearest(labels: ChunkedLabels, shape: tuple[int, int]) -> Array:
    """Return the labels under the centres of a smaller image's pixels."""
    centres = list(map(under_centres, shape, labels.shape))

    def pick(window: Window) -> Array:
        rows, cols = (
            each[(each >= part.start) & (each < part.stop)] - part.start
            for each, part in zip(centres, window, strict=True)
        )
        return labels.read(window)[np.ix_(rows, cols)]

    return labels.grid.assemble(map_items(pick, labels.grid.windows))
