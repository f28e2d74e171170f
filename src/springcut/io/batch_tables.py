"""One table, and one summary row, for each image of a batch."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from springcut.core.arrays import Array
from springcut.io.units import METRES
from springcut.regions.measurements import Table
from springcut.regions.summary import summarise_objects

__all__ = ["join_tables", "summarise_objects"]

_METRES = {unit.replace("µ", "u"): metres for unit, metres in METRES.items()}
_WITH_UNIT = re.compile(rf"(?!mean_|std_|ground_)(.+)_({'|'.join(_METRES)})([23]?)")


def join_tables(tables: Mapping[str, Mapping[str, Any]]) -> Table:
    """Return one table from the tables, or the summaries, of named images.

    Its first column is `image`. Lengths take the unit of the first image that
    has one, and a column that an image lacks is NaN, or "" if it is text.

    Examples
    --------
    >>> join_tables({"a": {"d50_um": 2.0}, "b": {"d50_nm": 500.0}})["d50_um"].tolist()
    [2.0, 0.5]
    """
    parts = _in_one_unit(tables.values())
    sizes = [max(map(len, part.values()), default=0) for part in parts]
    joined: Table = {"image": np.repeat(np.array(list(tables), object), sizes)}
    for name in dict.fromkeys(name for part in parts for name in part):
        is_text = any(part[name].dtype.kind in "OU" for part in parts if name in part)
        blank = np.array([""], object) if is_text else np.array([np.nan])
        columns = [
            part[name] if name in part else blank.repeat(size)
            for part, size in zip(parts, sizes, strict=True)
        ]
        # An empty column would turn whole numbers into floats.
        joined[name] = np.concatenate([c for c in columns if len(c)] or columns)
    return joined


def _in_one_unit(tables: Iterable[Mapping[str, Any]]) -> list[Table]:
    parts: list[Table] = []
    common = ""
    for table in tables:
        parts.append({})
        for name, cells in table.items():
            column = _as_column(cells)
            if found := _WITH_UNIT.fullmatch(name):
                measure, unit, power = found.groups()
                common = common or unit
                name = f"{measure}_{common}{power}"
                ratio = _METRES[unit] / _METRES[common]
                column = column * ratio ** int(power or 1)
            parts[-1][name] = column
    return parts


def _as_column(cells: Any) -> Array:
    column = np.atleast_1d(cells)
    if column.dtype == object and not any(isinstance(cell, str) for cell in column):
        return column.astype(float)  # None becomes NaN.
    return column
