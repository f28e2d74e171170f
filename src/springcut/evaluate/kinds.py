"""Whether a picture holds labels or boundary strengths, where its pixels can tell."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from skimage.measure import label

from springcut.core.arrays import Array
from springcut.core.threads import map_items
from springcut.evaluate.pairing import list_names, role_of
from springcut.evaluate.thinning import label_edges
from springcut.io.labels import is_grey
from springcut.io.reading import read_raster

_FEW_VALUES = 32
_PIECES_PER_SHADE = 4  # Shading scatters each value; a region keeps its own together.
_GRADUAL = 0.8
_FAINTEST = 0.05  # Of the full scale: a map that stays below it would score nothing.


def plain_picture_kind(paths: Sequence[Path]) -> str:
    """Return "labels" or "boundaries" for pictures whose names do not say.

    One set holds one kind, so a blank or doubtful picture follows the others.
    """
    looks = map_items(_look_of_file, paths)
    clear = dict(zip(looks, paths, strict=True))
    if "labels" in clear and "boundaries" in clear:
        doubt = (
            f"{clear['labels']} looks like labels and {clear['boundaries']} like a "
            "boundary map"
        )
    elif "boundaries" in clear:
        return "boundaries"
    elif "labels" in clear or "either" not in clear:
        return "labels"
    else:
        doubt = f"{list_names(paths)} could be either labels or a boundary map"
    raise ValueError(f"{doubt}: choose with --kind labels or --kind boundaries")


def is_plain_picture(path: Path) -> bool:
    """Whether neither the name nor the format says what the file holds."""
    return role_of(path) is None and path.suffix.lower() not in (".mat", ".npz")


def _look_of_file(path: Path) -> str:
    raster = read_raster(path)
    if not is_grey(raster.bands):
        return "labels"
    values = np.where(
        raster.valid, raster.bands[..., 0], np.zeros((), raster.bands.dtype)
    )
    if values.min() == values.max():
        return "blank"
    if values.dtype.kind == "f" and (values % 1).any():
        return "boundaries"
    if values.dtype.kind == "i" or values.max() >= 2**16:
        return "labels"
    return _look(values)


def _look(values: Array) -> str:
    """Labels fill areas or count up from 0 or 1; boundaries are lines or shading."""
    whole = values.astype(np.int32)
    area = np.bincount(whole.ravel())
    n_values, counts_up = int(np.count_nonzero(area)), area[1:].all()
    on_black = area[0] > whole.size / 2
    inside = ~label_edges(whole) & ~label_edges(whole[::-1, ::-1])[::-1, ::-1]
    solid_share = inside[whole != area.argmax()].mean()
    is_scattered = n_values > _FEW_VALUES and _count_pieces(whole) > min(
        _PIECES_PER_SHADE * n_values, whole.size / 2
    )
    if not is_scattered and (solid_share > 0.5 or (counts_up and not on_black)):
        return "labels"
    # Lines of one value may be an edge map, or a mask of cracks or vessels.
    if n_values == 2 or values.dtype.kind != "u":
        return "either"
    is_bright = values.max() > _FAINTEST * np.iinfo(values.dtype).max
    is_lines = on_black and solid_share < 0.1 and (is_scattered or not counts_up)
    is_shaded = is_scattered and _changes_gradually(whole)
    return "boundaries" if is_bright and (is_lines or is_shaded) else "either"


def _count_pieces(values: Array) -> int:
    return int(label(values, background=-1, return_num=True)[1])


def _changes_gradually(values: Array) -> bool:
    """Between arbitrary ids, the mean step is about 1.1 standard deviations."""
    steps = np.abs(np.diff(values.ravel()))
    return bool(steps[steps > 0].mean() < _GRADUAL * values.std())
