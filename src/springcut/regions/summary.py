"""The count and size distribution of an image's objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from springcut.core.arrays import Array, Floats

PERCENTILES = 10, 50, 90

_DIAMETER = "equivalent_diameter_"


def summarise_objects(table: Mapping[str, Array], n_pixels: int) -> dict[str, Any]:
    """Return the count, area fraction, D10, D50 and D90 of one image's objects.

    Parameters
    ----------
    table : dict of ndarray
        The result of `region_table`.
    n_pixels : int
        The image's valid pixels, ground included.

    Returns
    -------
    summary : dict
        D50 is the equivalent diameter that half of the objects are below, and None if
        there are none. The keys that begin with "whole_" leave out cut objects.

    Examples
    --------
    >>> table = springcut.io.region_table(labels, image)
    >>> summarise_objects(table, image.valid.sum())["area_fraction"]
    1.0
    """
    size = "area" if "area_px" in table else "volume"
    unit, diameters = next(iter(diameters_by_unit(table).items()))

    def spread(prefix: str, values: Floats) -> dict[str, float | None]:
        return {
            f"{prefix}d{n}_{unit}": float(np.percentile(values, n))
            if len(values)
            else None
            for n in PERCENTILES
        }

    whole = diameters[np.asarray(table["touches_edge"]) == 0]
    return {
        "count": len(diameters),
        f"{size}_fraction": float(np.sum(table[f"{size}_px"]) / n_pixels),
        **spread("", diameters),
        "whole_count": len(whole),
        **spread("whole_", whole),
    }


def diameters_by_unit(table: Mapping[str, Array]) -> dict[str, Floats]:
    """Return the equivalent diameters in each unit that a table has them in."""
    columns = {
        name.removeprefix(_DIAMETER): np.asarray(column, float)
        for name, column in table.items()
        if name.startswith(_DIAMETER)
    }
    if not columns:
        raise ValueError("the table has no column of equivalent diameters")
    return {unit: column[np.isfinite(column)] for unit, column in columns.items()}
