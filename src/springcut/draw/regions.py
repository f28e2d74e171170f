"""Regions shown on their image: tinted and outlined, or cut out one by one."""

from collections.abc import Mapping, Sequence
from math import ceil, sqrt

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools, Ints
from springcut.core.grid import Shape, Window, whole
from springcut.core.image import Image, ImageLike
from springcut.core.threads import map_blocks
from springcut.draw.colours import MASKED_GREY, label_colours, to_rgb
from springcut.regions.labelled import image_under

_PIXELS_PER_LINE_WIDTH = 1200
_CUTS_SIDE = 400, 4000  # The least and the greatest length of a volume's longest side.
_KEY_SHARE = 0.06  # The most of a picture that its key may hide.
_PANEL_SIDE, _CAPTION, _GAP = 240, 20, 8
_PANEL_BACKGROUND = np.array([226, 230, 236], np.uint8)


def overlay(
    image: ImageLike, labels: ArrayLike, *, class_names: Mapping[int, str] | None = None
) -> Array:
    """Return the image with each region tinted in its own colour, and outlined.

    Parameters
    ----------
    image : array_like or Image
    labels : array of int, shape (H, W) or (D, H, W)
        Where valid pixels are 0, they are a ground and keep their colours.
    class_names : mapping of int to str, optional
        Adds a key to these ids in the lower left corner, if it hides little.

    Returns
    -------
    picture : ndarray of uint8, shape (H, W, 3)
        For a volume, three orthogonal cuts through its middle.

    Examples
    --------
    >>> picture = springcut.draw.overlay(image, springcut.segment(image))
    """
    image, labels = _checked(image, labels)
    if labels.ndim == 3:
        cuts = [
            (Image(image.bands[cut], image.valid[cut], image.metadata), labels[cut])
            for cut in middle_cuts(labels.shape)
        ]
        image, labels = side_by_side(cuts, image.metadata.get("pixel_size", (1, 1, 1)))
    picture, has_ground = to_rgb(image), (image.valid & (labels == 0)).any()
    width = ceil(sqrt(labels.size) / _PIXELS_PER_LINE_WIDTH)
    light, dark = _outlines(labels, width)

    def paint(start: int, stop: int) -> None:
        rows, inside = picture[start:stop], labels[start:stop] != 0
        grey = np.asarray(PIL.Image.fromarray(rows).convert("L").convert("RGB"))
        # The image's own colours are faded, or they would muddy the tints.
        tints = label_colours(labels[start:stop])
        np.copyto(rows, rows // 2 + grey // 4 + tints // 4, where=inside[..., None])
        if has_ground:  # Two lines would bury a small object, and blur its extent.
            rim = inside & (dark[start:stop] | light[start:stop])
            rows[rim] = tints[rim] // 4 * 3 + 64  # Paler, to show on a dark ground.
        else:
            rows[dark[start:stop]] //= 3
            rows[light[start:stop]] = 255

    map_blocks(paint, len(labels), max(1, 2**17 // labels.shape[1]))
    return _with_key(picture, class_names) if class_names else picture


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
    image, labels = _checked(image, labels)
    if labels.ndim == 3:
        raise ValueError("a sheet of regions needs an image, and this is a volume")
    ids, areas = np.unique(labels[labels > 0], return_counts=True)
    largest = np.argsort(-areas, kind="stable")[:most]
    side = np.clip(2 * max(labels.shape), _PANEL_SIDE // 2, _PANEL_SIDE)
    picture, labels = rescale(to_rgb(image), labels, side / max(labels.shape))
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


def middle_cuts(shape: Shape) -> list[Window]:
    """Return the three windows, one voxel thick, through the middle of a volume."""
    box = whole(shape)
    return [
        (*box[:axis], slice(side // 2, side // 2 + 1), *box[axis + 1 :])
        for axis, side in enumerate(shape)
    ]


def side_by_side(
    cuts: Sequence[tuple[Image, Ints]], spacing: Sequence[float]
) -> tuple[Image, Ints]:
    """Lay out the `middle_cuts` in true proportion: xy, with zy right and xz below."""
    sides = np.max([labels.shape for _, labels in cuts], axis=0) * np.array(spacing)
    scale = np.clip(sides.max() / min(spacing), *_CUTS_SIDE) / sides.max()
    depth, height, width = np.maximum(1, np.rint(sides * scale)).astype(int).tolist()

    def lay_out(xy: Array, xz: Array, yz: Array) -> Array:
        size = height + _GAP + depth, width + _GAP + depth
        sheet = np.zeros((*size, *xy.shape[3:]), xy.dtype)
        for panel, cut in (
            (sheet[:height, :width], xy[0]),
            (sheet[-depth:, :width], xz[:, 0]),
            (sheet[:height, -depth:], yz[:, :, 0].swapaxes(0, 1)),
        ):
            panel[:] = cut[np.ix_(*map(under_centres, panel.shape[:2], cut.shape))]
        return sheet

    arrays = [(image.bands, image.valid, labels) for image, labels in cuts]
    pixels, valid, labels = map(lay_out, *arrays)
    return Image(pixels, valid, cuts[0][0].metadata), labels


def _checked(image: ImageLike, labels: ArrayLike) -> tuple[Image, Ints]:
    labels = np.asarray(labels)
    if labels.dtype.kind not in "bui":
        raise ValueError(f"labels must be integers, got {labels.dtype}")
    return image_under(labels, image), labels


def _outlines(labels: Array, width: int) -> tuple[Bools, Bools]:
    """Mark `width` pixels before each border, and as many after it."""
    before, after = np.zeros((2, *labels.shape), bool)
    for values, one, other in ((labels, before, after), (labels.T, before.T, after.T)):
        differ = values[1:] != values[:-1]
        for step in range(min(width, len(differ))):
            one[: -1 - step] |= differ[step:]
            other[1 + step :] |= differ[: len(differ) - step]
    return before, after


def _with_key(picture: Array, class_names: Mapping[int, str]) -> Array:
    from PIL import ImageDraw, ImageFont

    height, width, _ = picture.shape
    size = max(11, round(sqrt(height * width) / 50))
    font, step = ImageFont.load_default(size), round(1.4 * size)
    # The font has only ASCII; the tables tell the other names by their ids.
    lines = {
        n: f"{n}  {name * name.isascii()}".strip()
        for n, name in sorted(class_names.items())
    }
    across = round(max(map(font.getlength, lines.values())) + 1.5 * step)
    down = step * len(lines)
    if across > width or down > height or across * down > _KEY_SHARE * height * width:
        return picture
    key = PIL.Image.new("RGB", (across, down), "white")
    pen = ImageDraw.Draw(key)
    for row, (number, line) in enumerate(lines.items()):
        tint = label_colours([number])[0] // 2 + 64  # Between its colour and its tint.
        pen.rectangle((0, row * step, step - 1, (row + 1) * step), tuple(tint.tolist()))
        pen.text((1.25 * step, (row + 0.5) * step), line, "black", font, "lm")
    picture[-down:, :across] = key
    return picture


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
