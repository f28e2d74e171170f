"""Markers and probabilities for an image that is never in memory as a whole."""

from functools import partial
from typing import Any

import dask.array
import numpy as np

from springcut.classes.labelling import Labeller
from springcut.classes.markers import Marks
from springcut.classes.model import Classes
from springcut.core.blocks import block_side
from springcut.core.grid import Grid, Window, corner_of, shape_of, whole
from springcut.core.image import Image
from springcut.large.sources import Source, as_source
from springcut.large.tasks import OnDask, run, task


def gather_marks(markers: Any, blocks: OnDask) -> Marks:
    """Return the marks in an array, a Dask array or a `Source`, less those masked."""
    if not isinstance(markers, Source) and np.shape(markers) == blocks.shape:
        markers = as_source(markers, spacing=[1] * len(blocks.shape))
    if not isinstance(markers, Source) or markers.shape != blocks.shape:
        raise ValueError(
            f"markers must have the image's shape {blocks.shape}, "
            f"got {np.shape(markers)}"
        )
    tasks = [
        task(partial(_marks, window))(markers.read(window), blocks.read(window))
        for window in Grid.over(whole(blocks.shape), block_side(blocks)).windows
    ]
    return Marks.joined(run("Reading markers", tasks, blocks.progress))


def _marks(window: Window, markers: Image, image: Image) -> Marks:
    marks = Marks.read(markers.bands[..., 0], image.valid & markers.valid)
    return Marks(marks.places + np.array(corner_of(window), np.int32), marks.ids)


def lazy_probabilities(labeller: Labeller, blocks: OnDask, classes: Classes) -> Any:
    """Return each pixel's probability of each class, as a Dask array."""
    parts = np.empty((*labeller.tiling.grid.counts, 1), object)
    for number, decision in enumerate(labeller.from_classes(classes)):
        measured = blocks.delayed(labeller.measuring(decision.tile))
        shape = *shape_of(decision.tile.core), classes.n_classes
        found = task(decision.probabilities)(measured)
        parts[np.unravel_index(number, parts.shape)] = dask.array.from_delayed(
            found, shape, np.float32
        )
    return dask.array.block(parts.tolist())
