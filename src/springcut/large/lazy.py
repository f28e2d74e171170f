"""Results as Dask arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np

from springcut.core.arrays import Array
from springcut.core.grid import Grid, Shape, Window
from springcut.regions.chunked import ChunkedLabels

_CHUNKS = {2: (2048, 2048), 3: (128, 256, 256)}


def to_dask(labels: ChunkedLabels) -> Any:
    """Return labels as a Dask array of int32, whose chunks are unpacked when needed."""
    return by_windows(
        labels.shape, np.int32, lambda w: partial(labels.around(w).read, w)
    )


def by_windows(
    shape: Shape, dtype: type, maker: Callable[[Window], Callable[[], Array]]
) -> Any:
    """Return a Dask array, given for each window the function that makes its values."""
    grid, name = Grid.in_steps(shape, _CHUNKS[len(shape)]), f"springcut-{uuid4().hex}"
    chunks = tuple(tuple(np.diff(edges).tolist()) for edges in grid.edges)
    places = zip(np.ndindex(grid.counts), grid.windows, strict=True)
    graph = {(name, *place): (maker(window),) for place, window in places}
    return dask.array.Array(graph, name, chunks, dtype=dtype)
