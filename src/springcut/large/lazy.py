"""Labels as a Dask array."""

from functools import partial
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np

from springcut.core.grid import Grid
from springcut.regions.chunked import ChunkedLabels

_CHUNKS = {2: (2048, 2048), 3: (128, 256, 256)}


def to_dask(labels: ChunkedLabels) -> Any:
    """Return labels as a Dask array of int32, whose chunks are unpacked when needed."""
    grid = Grid.in_steps(labels.shape, _CHUNKS[len(labels.shape)])
    chunks = tuple(tuple(np.diff(edges).tolist()) for edges in grid.edges)
    name, places = f"labels-{uuid4().hex}", np.ndindex(*map(len, chunks))
    graph = {
        (name, *place): (partial(labels.around(window).read, window),)
        for place, window in zip(places, grid.windows, strict=True)
    }
    return dask.array.Array(graph, name, chunks, dtype=np.int32)
