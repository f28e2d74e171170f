"""One self-contained web page with a slider through the hierarchy."""

import base64
import html
import io
import json
import re
import shlex
from collections.abc import Mapping, Sequence
from importlib.resources import files
from math import sqrt
from string import Template
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Ints
from springcut.core.image import Image, ImageLike, as_image
from springcut.draw.colours import PALETTE, to_rgb
from springcut.draw.regions import rescale, under_centres
from springcut.io.labels import as_labels
from springcut.io.paths import PathLike, atomic
from springcut.io.table import region_table
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.sums import run_starts

# These keep the slider smooth and the file small. Figures use every pixel.
_MOST_REGIONS, _MOST_BANDS = 2000, 16
_MOST_PIXELS, _LONGEST_SIDE = 6_000_000, 16_000


def write_html(
    path: PathLike,
    hierarchy: Hierarchy,
    image: ImageLike,
    *,
    n_segments: int | None = None,
    level: float | None = None,
    min_size: int = 1,
    labels: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    names: Mapping[int, str] | None = None,
    title: str = "Regions",
    command: Sequence[str] = (),
) -> None:
    """Save a page for exploring the hierarchy, which needs no network.

    Parameters
    ----------
    path : str or path
    hierarchy : Hierarchy
    image : array_like or Image
    n_segments, level, min_size
        The cut on which the page opens, as in `Hierarchy.cut`. The slider keeps
        `min_size`.
    labels, classes : array of int, shape (H, W), optional
        Regions to open on instead, and the class of each, as in `region_table`.
    names : mapping, optional
        A name for each class.
    title : str
    command : sequence of str
        The words of a command that makes this hierarchy. The page shows it with the
        options for the cut on screen; without it, the call of `Hierarchy.cut`.

    Examples
    --------
    >>> springcut.io.write_html("photo.html", springcut.region_hierarchy(image), image)
    """
    shape = hierarchy.leaves.shape
    if len(shape) != 2:
        raise ValueError("the page shows one plane, not a volume")
    image = as_image(image)
    scale = min(1, sqrt(_MOST_PIXELS / np.prod(shape)), _LONGEST_SIDE / max(shape))
    opening = hierarchy.groups(n_segments=n_segments, level=level, min_size=min_size)
    cells, tree = _cuts(hierarchy, int(opening.max()), min_size)
    tree |= _layer(cells[hierarchy.leaves], image, None, scale)
    picture, _ = rescale(to_rgb(image), hierarchy.leaves, scale)
    data = {
        "shape": picture.shape[:2],
        "scale": scale,
        "tree": tree,
        "names": {int(key): name for key, name in (names or {}).items()},
        "minSize": int(min_size),
        "command": shlex.join(command),
        "palette": PALETTE.tolist(),
    }
    if labels is not None and (
        classes is not None or not np.array_equal(labels, opening[hierarchy.leaves])
    ):
        saved = _layer(as_labels(labels), image, classes, scale)
        data["saved"] = saved | {"merges": [], "start": len(saved["ids"])}
    template, script = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.js")
    )
    page = Template(template).substitute(
        title=html.escape(title),
        picture=_jpeg(picture),
        notes=_notes(int(cells.max()), scale, image.bands.shape[-1]),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        script=script,
    )
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _cuts(tree: Hierarchy, start: int, min_size: int) -> tuple[Ints, dict[str, Any]]:
    """Return each leaf's region in the page's finest cut, and the merges above it.

    The cut after k of these merges holds from `levels[k]` up to `levels[k + 1]`.
    """

    def undone(groups: Ints) -> Array:
        return np.not_equal(*groups[tree.merges].T)

    cells = tree.groups(level=0, min_size=min_size)
    if start > cells.max():  # It keeps borders of strength 0.
        cells = tree.groups(n_segments=start, min_size=min_size)
    levels = np.insert(tree.levels[undone(cells)], 0, 0)
    limit = max(start, tree.n_leaves - len(tree.merges) + _MOST_REGIONS - 1)
    if cells.max() > limit:
        cells = tree.groups(n_segments=limit, min_size=min_size)
    merges = cells[tree.merges[undone(cells)]].tolist()
    levels = levels[-len(merges) - 1 :]
    return cells, {"start": start, "merges": merges, "levels": levels.tolist()}


def _layer(
    labels: Ints, image: Image, classes: ArrayLike | None, scale: float
) -> dict[str, Any]:
    """Return the table's columns that add up over merges, and the map of its rows."""
    table = {
        name: column.tolist()
        for name, column in region_table(labels, image, classes=classes).items()
    }
    # The map's own area misleads wherever the table also has that on the ground.
    areas = [
        (found[1].replace("um", "µm"), table[name])
        for name in table
        if (found := re.fullmatch(r"(?:ground_)?area_(.+)2", name))
    ]
    means = [(name[5:], table[name]) for name in table if name.startswith("mean_")]
    rows, cols = (under_centres(max(1, round(n * scale)), n) for n in labels.shape)
    drawn = labels[rows][:, cols] if scale < 1 else labels
    firsts = run_starts(drawn)
    return {
        "ids": table["label"],
        "classes": table.get("class"),
        "pixels": table["area_px"],
        "shares": table["area_fraction"],
        "areas": areas[-1:],
        "centres": [table["centroid_row"], table["centroid_col"]],
        "starts": [table["min_row"], table["min_col"]],
        "stops": [table["max_row"], table["max_col"]],
        "means": means[:_MOST_BANDS],
        "runs": np.searchsorted(table["label"], drawn.flat[firsts], "right").tolist(),
        "lengths": np.diff(firsts, append=drawn.size).tolist(),
    }


def _notes(finest: int, scale: float, n_bands: int) -> str:
    """Say what the page leaves out."""
    notes = {
        f"This page goes up to {finest:,} regions.": finest >= _MOST_REGIONS,
        f"Drawn at {scale:.0%} of full size; figures use every pixel.": scale < 1,
        f"Only {_MOST_BANDS} of {n_bands} bands are listed.": n_bands > _MOST_BANDS,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _jpeg(picture: Array) -> str:
    buffer = io.BytesIO()
    PIL.Image.fromarray(picture).save(buffer, "JPEG", quality=90, subsampling=0)
    return base64.b64encode(buffer.getvalue()).decode()
