"""The distribution of the objects' sizes, as a picture."""

from collections.abc import Mapping

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from springcut.core.arrays import Array, Floats
from springcut.regions.summary import PERCENTILES, diameters_by_unit

_SIZE = 900, 560
_LEFT, _TOP, _RIGHT, _BOTTOM = 90, 90, 860, 480
_BAR, _MARK, _GRID = (86, 132, 190), (190, 60, 40), (225, 225, 225)
_MOST_BINS, _MOST_CHARTS = 50, 12
_WIDE = 12  # Where the largest is this many times the median, the axis is logarithmic.


def size_histogram(table: Mapping[str, Array]) -> Array:
    """Return an RGB chart of the equivalent diameters, with D10, D50 and D90.

    There is one chart for each class, unless they are many, and for each unit where
    only some images have a scale.

    Examples
    --------
    >>> size_histogram(springcut.io.region_table(labels)).shape
    (560, 900, 3)
    """
    charts = [
        (name, unit, diameters)
        for name, part in _by_class(table).items()
        for unit, diameters in diameters_by_unit(part).items()
    ]
    filled = [chart for chart in charts if len(chart[2])]
    return np.vstack([_chart(*chart) for chart in filled or charts[:1]])


def _by_class(table: Mapping[str, Array]) -> dict[str, Mapping[str, Array]]:
    """Return the rows of each class, by the words that begin its title."""
    ids = np.nan_to_num(np.asarray(table.get("class", ()), float))
    if not 0 < len(np.unique(ids)) <= _MOST_CHARTS:
        return {"": table}
    parts: dict[str, Mapping[str, Array]] = {}
    for number in np.unique(ids):
        part = {key: np.asarray(cells)[ids == number] for key, cells in table.items()}
        names = {name for name in part.get("class_name", ()) if name.isascii()}
        name = f" {names.pop()}".rstrip() if len(names) == 1 else ""
        parts[f"Class {number:.0f}{name}: " if number else ""] = part
    return parts


def _chart(name: str, unit: str, diameters: Floats) -> Array:
    unit = unit.replace("Å", "angstrom")  # The font has only ASCII.
    picture = PIL.Image.new("RGB", _SIZE, "white")
    pen = ImageDraw.Draw(picture)
    pen.font = ImageFont.load_default(16)
    title, middle = f"{name}{len(diameters):,} objects", (_LEFT + _RIGHT) / 2
    if len(diameters):
        marks = np.percentile(diameters, PERCENTILES)
        named = zip(PERCENTILES, marks, strict=True)
        title += "".join(f"      D{n} = {_number(mark)} {unit}" for n, mark in named)
        _draw_bars(pen, diameters, marks)
    pen.line([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], "black")
    pen.text((middle, 30), title, "black", anchor="mm")
    pen.text(
        (middle, _BOTTOM + 50), f"Equivalent diameter ({unit})", "black", anchor="mm"
    )
    pen.text((_LEFT - 10, _TOP - 22), "Count", "black", anchor="rm")
    return np.array(picture)


def _draw_bars(pen: ImageDraw.ImageDraw, diameters: Floats, marks: Floats) -> None:
    is_wide = diameters.max() > _WIDE * marks[1]
    warp = np.log10 if is_wide else np.asarray
    if is_wide:
        low, high = np.floor(warp(diameters.min())), np.ceil(warp(diameters.max()))
        ticks = 10 ** np.arange(low, high + 1)
    else:
        ticks = _round_steps(diameters.min() * 0.95, diameters.max() * 1.05)
    ends = warp(ticks[[0, -1]])
    # Half again as many bins as the Rice rule gives, made to fit the ticks.
    per_tick = min(3 * len(diameters) ** (1 / 3), _MOST_BINS) / (len(ticks) - 1)
    n_bins = (len(ticks) - 1) * int(np.ceil(per_tick))
    counts, edges = np.histogram(warp(diameters), n_bins, tuple(ends))
    levels = _round_steps(0, max(counts.max(), 5))

    def x(place: float) -> float:
        return float(np.interp(place, ends, (_LEFT, _RIGHT)))

    def y(count: float) -> float:
        return float(np.interp(count, (0, levels[-1]), (_BOTTOM, _TOP)))

    for level in levels:
        pen.line([(_LEFT, y(level)), (_RIGHT, y(level))], _GRID)
        pen.text((_LEFT - 10, y(level)), f"{level:,.0f}", "black", anchor="rm")
    for index in np.flatnonzero(counts):
        box = x(edges[index]), y(counts[index]), x(edges[index + 1]) - 1, _BOTTOM
        pen.rectangle(box, _BAR)
    for tick, place in zip(ticks, map(x, warp(ticks)), strict=True):
        pen.line([(place, _BOTTOM), (place, _BOTTOM + 5)], "black")
        pen.text((place, _BOTTOM + 10), _number(tick), "black", anchor="mt")
    for place in map(x, warp(marks)):
        pen.line([(place, _TOP - 10), (place, _BOTTOM)], _MARK, 2)


def _round_steps(low: float, high: float) -> Floats:
    """Return about five even steps between round numbers that span a range."""
    steps = 10 ** np.floor(np.log10((high - low) / 7)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax(steps >= (high - low) / 7)]
    return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)


def _number(value: float) -> str:
    return np.format_float_positional(value, 4, fractional=False, trim="-")
