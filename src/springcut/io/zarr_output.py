"""Writing labels as an OME-Zarr pyramid, whose levels halve the rows and columns."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from springcut.core.grid import Grid
from springcut.draw.colours import label_colours
from springcut.io.output import Output
from springcut.io.paths import require_extra
from springcut.io.units import LONG_NAMES

# By the number of sides.
_CHUNK = {2: (512, 512), 3: (64, 256, 256)}
_BLOCK = {2: (2048, 2048), 3: (64, 512, 512)}
_SMALLEST_LEVEL = 512


def write_ome_zarr(path: Path, output: Output) -> None:
    """Write a label image. A placement, which OME lacks, goes in its attributes."""
    require_extra("large", "writing OME-Zarr", "zarr", "ome_zarr")
    import zarr
    from ome_zarr.writer import add_metadata, write_multiscales_metadata

    metadata, names = output.metadata, "zyx"[-len(output.shape) :]
    group = zarr.create_group(path)
    group.attrs.update({k: metadata[k] for k in ("transform", "crs") if k in metadata})
    n_levels = 1 + ((max(output.shape[-2:]) - 1) // _SMALLEST_LEVEL).bit_length()
    steps = np.array([(1, 2**n, 2**n)[-len(names) :] for n in range(n_levels)])
    arrays = [
        group.create_array(
            str(level),
            shape=tuple(shape),
            dtype=output.dtype,
            chunks=_CHUNK[len(names)],
            dimension_names=tuple(names),
        )
        for level, shape in enumerate((-(-np.array(output.shape) // steps)).tolist())
    ]
    _fill(arrays, output)
    levels = [
        {
            "path": str(n),
            "coordinateTransformations": [{"type": "scale", "scale": size}],
        }
        for n, size in enumerate((steps * np.array(output.spacing or 1.0)).tolist())
    ]
    unit = LONG_NAMES.get(metadata.get("unit", "")) if output.spacing else None
    axes = [
        {"name": n, "type": "space"} | ({"unit": unit} if unit else {}) for n in names
    ]
    write_multiscales_metadata(group, levels, axes=axes, name="labels")
    add_metadata(group, {"image-label": _class_notes(output.class_names or {})})


def _fill(levels: list[Any], output: Output) -> None:
    steps = _BLOCK[len(output.shape)]
    for window, values in output.in_steps(steps):
        levels[0][window] = values[0]
    for finer, coarser in pairwise(levels):
        for window in Grid.in_steps(coarser.shape, steps).windows:
            under = (slice(2 * part.start, 2 * part.stop, 2) for part in window[-2:])
            coarser[window] = finer[(*window[:-2], *under)]


def _class_notes(names: Mapping[int, str]) -> dict[str, Any]:
    if not names:
        return {}
    colours = zip(names, label_colours(list(names)).tolist(), strict=True)
    return {
        "colors": [{"label-value": int(n), "rgba": [*rgb, 255]} for n, rgb in colours],
        "properties": [{"label-value": int(n), "name": names[n]} for n in names],
    }
