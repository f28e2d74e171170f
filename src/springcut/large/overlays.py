"""The overlay of labels of any size, reduced to fit a screen."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import ceil, prod, sqrt

import numpy as np

from springcut import io
from springcut.core.arrays import Array, Ints
from springcut.core.blocks import Blocks, Job, Progress, block_side, quietly
from springcut.core.grid import Grid, Window, shape_of, whole
from springcut.core.image import Image
from springcut.draw.colours import shown_bands
from springcut.draw.regions import middle_cuts, side_by_side
from springcut.io.paths import PathLike
from springcut.large.analysis import TiledAnalysis
from springcut.regions.chunked import ChunkedLabels

_MOST_PIXELS = 4_000_000


def write_overlay(
    path: PathLike,
    labels: ChunkedLabels,
    analysis: TiledAnalysis,
    *,
    class_names: Mapping[int, str] | None = None,
    progress: Progress = quietly,
) -> None:
    """Save the image with its regions tinted and outlined, at up to 4 megapixels."""
    blocks = replace(analysis.blocks, progress=progress)
    is_volume = len(blocks.shape) == 3
    windows = middle_cuts(blocks.shape) if is_volume else [whole(blocks.shape)]
    step = ceil(sqrt(max(prod(shape_of(each)) for each in windows) / _MOST_PIXELS))
    cuts = [_reduced(blocks, labels, window, step) for window in windows]
    spacing = blocks.metadata.get("pixel_size", (1, 1, 1))
    image, small = side_by_side(cuts, spacing) if is_volume else cuts[0]
    io.write_overlay(path, small, image, class_names=class_names)


def _reduced(
    blocks: Blocks, labels: ChunkedLabels, window: Window, step: int
) -> tuple[Image, Ints]:
    """Return a window's shown bands and its labels, `step` times smaller each way."""
    names = blocks.metadata.get("band_names", ())
    bands = np.arange(blocks.n_bands)[shown_bands(names, blocks.n_bands)]
    grid = Grid.over(window, block_side(blocks), step)
    jobs = [
        Job(partial(_reduce_block, labels.around(block), block, bands, step), [block])
        for block in grid.windows
    ]
    parts = zip(*blocks.run("Drawing the overlay", jobs), strict=True)
    pixels, valid, small = map(grid.assemble, parts)
    # Named bands are each stretched alone, as they would be in memory.
    is_photograph = blocks.n_bands == 3 and not names
    shown = [] if is_photograph else ["red", "green", "blue"][: len(bands)]
    return Image(pixels, valid, {"band_names": shown}), small


def _reduce_block(
    labels: ChunkedLabels, block: Window, bands: Ints, step: int, image: Image
) -> tuple[Array, Array, Array]:
    """Return the valid pixels' mean in each cell, and its centre's mask and label."""
    sums = np.where(image.valid[..., None], image.bands[..., bands], 0)
    counts, centres = image.valid, []
    for axis, side in enumerate(image.valid.shape):
        starts = np.arange(0, side, step)
        sums, counts = (np.add.reduceat(x, starts, axis, float) for x in (sums, counts))
        centres.append(np.minimum(starts + step // 2, side - 1))
    means, index = sums / counts.clip(1)[..., None], np.ix_(*centres)
    pixels = np.rint(means).astype(np.uint8) if image.bands.dtype == np.uint8 else means
    return pixels, image.valid[index], labels.read(block)[index]
