"""One self-contained web page with a slider through the hierarchy."""

import base64
import html
import io
import json
from importlib.resources import files
from math import sqrt
from string import Template
from typing import Any

import numpy as np
import PIL.Image

from springcut.core.arrays import Array, Ints
from springcut.core.image import ImageLike
from springcut.draw.colours import PALETTE, to_rgb
from springcut.draw.regions import rescale
from springcut.io.paths import PathLike, atomic
from springcut.io.table import band_names, measure, metadata_of, pixel_area
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.sums import RegionSums, run_starts

# These keep the slider smooth and the file small. Figures use every pixel.
_MOST_REGIONS, _MOST_BANDS = 2000, 16
_MOST_PIXELS, _LONGEST_SIDE = 1_500_000, 8000
_LEAST_SIDE = 900  # Smaller images are enlarged, so that outlines stay thin.


def write_html(
    path: PathLike,
    hierarchy: Hierarchy,
    image: ImageLike,
    *,
    n_segments: int | None = None,
    title: str = "Regions",
) -> None:
    """Save a page for exploring the hierarchy, which needs no network.

    Parameters
    ----------
    path : str or path
    hierarchy : Hierarchy
    image : array_like or Image
    n_segments : int, optional
        Where the slider starts; by default, at the method's own cut.
    title : str

    Examples
    --------
    >>> springcut.io.write_html("photo.html", springcut.region_hierarchy(image), image)
    """
    start = int(hierarchy.groups(n_segments=n_segments).max())
    fewest = hierarchy.n_leaves - len(hierarchy.merges)
    finest = min(hierarchy.n_leaves, max(start, fewest + _MOST_REGIONS - 1))
    groups = hierarchy.groups(n_segments=finest)
    sums, metadata = measure(hierarchy.leaves, image), metadata_of(image)
    sums = RegionSums.total([sums._replace(labels=groups[sums.labels])])
    picture, leaves = rescale(to_rgb(image), hierarchy.leaves, _scale(hierarchy.leaves))
    first = hierarchy.n_leaves - finest
    data = {
        "start": start,
        "merges": groups[hierarchy.merges[first:]].tolist(),
        "levels": hierarchy.levels[first:].round(4).tolist(),
        "areas": sums.areas.tolist(),
        "centres": sums.centres.tolist(),
        "boxes": np.hstack([sums.starts, sums.stops]).tolist(),
        "values": sums.values[:, :_MOST_BANDS].tolist(),
        "bands": band_names(metadata, sums.values.shape[1])[:_MOST_BANDS],
        "pixelArea": pixel_area(metadata),
        "palette": PALETTE.tolist(),
        **_run_lengths(groups[leaves]),
    }
    template = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.substitute(
        title=html.escape(title),
        picture=_jpeg(picture),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
    )
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _scale(leaves: Ints) -> float:
    longest = max(leaves.shape)
    fitting = min(sqrt(_MOST_PIXELS / leaves.size), _LONGEST_SIDE / longest)
    return min(fitting, max(1, round(_LEAST_SIDE / longest)))


def _run_lengths(labels: Ints) -> dict[str, Any]:
    firsts = run_starts(labels)
    return {
        "shape": labels.shape,
        "runs": labels.ravel()[firsts].tolist(),
        "lengths": np.diff(firsts, append=labels.size).tolist(),
    }


def _jpeg(picture: Array) -> str:
    buffer = io.BytesIO()
    PIL.Image.fromarray(picture).save(buffer, "JPEG", quality=88)
    return base64.b64encode(buffer.getvalue()).decode()
