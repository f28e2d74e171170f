"""Regions shown on their image: tinted and outlined, or cut out one by one."""

from math import ceil, sqrt

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools, Ints
from springcut.core.image import ImageLike
from springcut.core.threads import map_blocks
from springcut.draw.colours import MASKED_GREY, label_colours, to_rgb

_PIXELS_PER_LINE_WIDTH = 1200
_PANEL_SIDE, _CAPTION, _GAP = 240, 20, 8
_PANEL_BACKGROUND = np.array([226, 230, 236], np.uint8)


def overlay(image: ImageLike, labels: ArrayLike) -> Array:
    """Return the image with each region tinted in its own colour, and outlined.

    Parameters
    ----------
    image : array_like or Image
    labels : array of int, shape (H, W)

    Returns
    -------
    picture : ndarray of uint8, shape (H, W, 3)

    Examples
    --------
    >>> picture = springcut.draw.overlay(image, springcut.segment(image))
    """
    picture, labels = _picture_and_labels(image, labels)
    width = ceil(sqrt(labels.size) / _PIXELS_PER_LINE_WIDTH)
    light, dark = _outlines(labels, width)

    def paint(start: int, stop: int) -> None:
        rows = picture[start:stop]
        grey = np.asarray(PIL.Image.fromarray(rows).convert("L").convert("RGB"))
        # The image's own colours are faded, or they would muddy the tints.
        tints = label_colours(labels[start:stop])
        rows[:] = rows // 2 + grey // 4 + tints // 4
        rows[labels[start:stop] == 0] = MASKED_GREY
        rows[dark[start:stop]] //= 3
        rows[light[start:stop]] = 255

    map_blocks(paint, len(labels), max(1, 2**17 // labels.shape[1]))
    return picture


def region_sheet(image: ImageLike, labels: ArrayLike, *, most: int = 24) -> Array:
    """Return the image and its `most` largest regions, each masked, by area.

    This is how Belongie and Malik show their results.

    Returns
    -------
    picture : ndarray of uint8, shape (h, w, 3)

    Examples
    --------
    >>> picture = springcut.draw.region_sheet(image, springcut.segment(image))
    """
    picture, labels = _picture_and_labels(image, labels)
    ids, areas = np.unique(labels[labels > 0], return_counts=True)
    largest = np.argsort(-areas, kind="stable")[:most]
    side = np.clip(2 * max(labels.shape), _PANEL_SIDE // 2, _PANEL_SIDE)
    picture, labels = rescale(picture, labels, side / max(labels.shape))
    panels = {f"largest {len(largest)} of {len(ids)}": picture}
    for index in largest:
        inside = labels == ids[index]
        panel = np.where(inside[..., None], picture, _PANEL_BACKGROUND)
        # Without a rim, a pale region would be lost in the background.
        panel[np.logical_or(*_outlines(inside, 1)) & ~inside] = MASKED_GREY
        panels[f"{ids[index]}:  {areas[index] / areas.sum():.1%}"] = panel
    return _lay_out(panels)


def rescale(picture: Array, labels: Ints, scale: float) -> tuple[Array, Ints]:
    """Resize an RGB picture and its labels alike."""
    rows, cols = (
        under_centres(max(1, round(old * scale)), old) for old in labels.shape
    )
    resized = PIL.Image.fromarray(picture).resize(
        (len(cols), len(rows)), PIL.Image.Resampling.BOX
    )
    return np.asarray(resized), labels[rows][:, cols]


def under_centres(new: int, old: int) -> Ints:
    """Return which of `old` pixels lies under the centre of each of `new` ones."""
    return ((np.arange(new) + 0.5) * old / new).astype(np.intp)


def _picture_and_labels(image: ImageLike, labels: ArrayLike) -> tuple[Array, Ints]:
    picture, labels = to_rgb(image), np.asarray(labels)
    if labels.shape != picture.shape[:2] or labels.dtype.kind not in "bui":
        raise ValueError(
            f"labels must be integers with the image's shape {picture.shape[:2]}, "
            f"got {labels.dtype} of shape {labels.shape}"
        )
    return picture, labels


def _outlines(labels: Array, width: int) -> tuple[Bools, Bools]:
    """Mark `width` pixels before each border, and as many after it."""
    before, after = np.zeros((2, *labels.shape), bool)
    for values, one, other in ((labels, before, after), (labels.T, before.T, after.T)):
        differ = values[1:] != values[:-1]
        for step in range(min(width, len(differ))):
            one[: -1 - step] |= differ[step:]
            other[1 + step :] |= differ[: len(differ) - step]
    return before, after


def _lay_out(panels: dict[str, Array]) -> Array:
    from PIL import ImageDraw, ImageFont

    height, width, _ = next(iter(panels.values())).shape
    across, down = max(width, _PANEL_SIDE // 2) + _GAP, height + _CAPTION + _GAP
    n_columns = min(len(panels), ceil(sqrt(len(panels) * down / across)))
    size = n_columns * across + _GAP, ceil(len(panels) / n_columns) * down + _GAP
    sheet = PIL.Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for index, (caption, panel) in enumerate(panels.items()):
        row, column = divmod(index, n_columns)
        left, top = _GAP + column * across, _GAP + row * down
        sheet.paste(PIL.Image.fromarray(panel), (left, top))
        pen.text((left, top + height + 3), caption, fill="black", font=font)
    return np.array(sheet)
