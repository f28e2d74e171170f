"""The survey of the default method, with one Dask task for each tile."""

from functools import partial

import numpy as np

from springcut.core.arrays import Bools, Floats
from springcut.core.grid import Grid, Window, shape_of, within
from springcut.core.image import Image
from springcut.core.intensity import fill_gaps
from springcut.large.reduction import Reduction
from springcut.large.sources import Source
from springcut.large.tasks import Progress, run, task
from springcut.learned.edge_classifier import border_chances
from springcut.learned.tiles import Piece, Tiling
from springcut.learned.views import ViewMix
from springcut.methods.auto import find_basins, fitted_weights
from springcut.regions.chunked import Packed


def survey_tiles(
    source: Source,
    reduction: Reduction,
    mix: ViewMix,
    tiling: Tiling,
    progress: Progress,
) -> list[Piece]:
    """Return the small regions of every tile.

    Tiles share no task. Halos are thus read twice, but nothing waits in memory.
    """
    tasks = []
    for tile in tiling.grid.windows:
        grid = reduction.blocks(tiling.with_halo(tile), source.block_side(tiling.side))
        blocks = [
            task(_view_block, reduction, mix, w)(source.read(reduction.needs(w)))
            for w in grid.windows
        ]
        tasks.append(task(_survey_tile, tiling, tile, grid)(*blocks))
    return run("Finding small regions", tasks, progress)


def _view_block(
    reduction: Reduction, mix: ViewMix, block: Window, image: Image
) -> tuple[Floats, Bools]:
    """Return a block's views, one after another along the last axis, and its mask."""
    full = reduction.expose(image)
    small = reduction.reduce(block, full)
    amplitudes = reduction.amplitudes(block, full) if mix.fine else np.empty(0)
    return np.dstack(mix.apply(small.values, amplitudes)), small.valid


def _survey_tile(
    tiling: Tiling, tile: Window, grid: Grid, *blocks: tuple[Floats, Bools]
) -> Piece:
    stacked, valid = (grid.assemble(parts) for parts in zip(*blocks, strict=True))
    if not valid[within(tile, tiling.with_halo(tile))].any():
        return Piece(Packed.of(np.zeros(shape_of(tile), np.uint8)))
    if len(blocks) > 1:  # Each has filled its gaps from its own pixels, if it had any.
        fill_gaps(stacked, valid)
    views, weights = np.dsplit(stacked, stacked.shape[2] // 3), fitted_weights()
    basins, chances, cues = find_basins(views, valid, weights)
    judge = partial(border_chances, weights=weights)
    return tiling.cut_out(tile, basins, chances, views, cues, judge)
