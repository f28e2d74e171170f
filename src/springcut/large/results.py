"""Saving labels of any size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from springcut.io.output import Output
from springcut.io.paths import PathLike
from springcut.io.placement import plain_metadata
from springcut.io.writing import write_output
from springcut.large.tasks import Progress, quietly
from springcut.regions.chunked import ChunkedLabels


def write_labels(
    path: PathLike,
    labels: ChunkedLabels,
    metadata: Mapping[str, Any] | None = None,
    *,
    class_names: Mapping[int, str] | None = None,
    progress: Progress = quietly,
) -> None:
    """Write labels as TIFF or OME-Zarr by the block, as `io.write_labels` does."""
    output = Output(
        shape=labels.shape,
        dtype=np.min_scalar_type(labels.highest),
        read=labels.read,
        metadata=plain_metadata(metadata),
        class_names=class_names,
        progress=progress,
    )
    write_output(path, output)
