"""The table of regions, for labels of any size."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from springcut.core.arrays import Ints
from springcut.core.blocks import Job, Progress, block_side, quietly
from springcut.core.grid import Grid, Window, padded, shape_of, whole
from springcut.core.image import Image
from springcut.io.paths import PathLike
from springcut.io.table import write_table
from springcut.large.sources import Source
from springcut.large.tasks import OnDask, task
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.labelled import blank_image
from springcut.regions.measurements import (
    Measurements,
    Table,
    class_pairs,
    region_classes,
)
from springcut.regions.outlines import HALO


def region_table(
    labels: ChunkedLabels,
    source: Source | None = None,
    *,
    classes: ChunkedLabels | None = None,
    metadata: Mapping[str, Any] | None = None,
    progress: Progress = quietly,
) -> Table:
    """Return the columns of `io.region_table`, reading one window at a time."""
    source = source or Source(labels.shape, 1, _read_no_bands)
    metadata = metadata or source.metadata
    for each in (labels, classes or labels):
        if each.shape != source.shape:
            raise ValueError(
                f"labels must have the image's shape {source.shape}, got {each.shape}"
            )
    blocks = OnDask(
        source.shape, source.n_bands, source.read, source.metadata, progress
    )
    windows, jobs = Grid.over(whole(source.shape), block_side(blocks)).windows, []
    for block in windows:
        outer = padded(block, HALO, source.shape)
        jobs.append(Job(partial(_measure, labels.around(outer), block, outer), [outer]))
    measured = Measurements.total(blocks.run("Measuring regions", jobs))
    if classes is None:
        return measured.table(metadata)
    jobs = [
        Job(partial(_pair, labels.around(w), classes.around(w), w)) for w in windows
    ]
    pairs = np.concatenate(blocks.run("Finding the regions' classes", jobs))
    return measured.table(metadata, region_classes(pairs))


def write_regions(
    path: PathLike,
    labels: ChunkedLabels,
    source: Source,
    *,
    progress: Progress = quietly,
) -> None:
    """Save `region_table` as CSV."""
    write_table(path, region_table(labels, source, progress=progress))


def _read_no_bands(window: Window) -> Any:
    return task(blank_image)(shape_of(window))


def _measure(
    labels: ChunkedLabels, block: Window, outer: Window, image: Image
) -> Measurements:
    return Measurements.of(labels.read(outer), image, block, outer)


def _pair(labels: ChunkedLabels, classes: ChunkedLabels, block: Window) -> Ints:
    return class_pairs(labels.read(block), classes.read(block))
