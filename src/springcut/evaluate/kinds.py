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
    n_values = np.count_nonzero(area)
    figure = whole != area.argmax()
    inside = ~label_edges(whole) & ~label_edges(whole[::-1, ::-1])[::-1, ::-1]
    solid_share = inside[figure].mean()
    n_pieces = label(whole, background=-1, return_num=True)[1]
    is_shaded = n_values > _FEW_VALUES and n_pieces > _PIECES_PER_SHADE * n_values
    on_black = area[0] > whole.size / 2
    counts_up = area[1:].all()
    if not is_shaded and (solid_share > 0.5 or (counts_up and not on_black)):
        return "labels"
    is_lines = on_black and solid_share < 0.1 and not counts_up
    # Lines of one value may be an edge map, or a mask of cracks or vessels.
    is_graded = n_values > 2 and values.dtype.kind == "u"
    if is_graded and values.max() > _FAINTEST * np.iinfo(values.dtype).max:
        return "boundaries" if is_lines or is_shaded else "either"
    return "either"
