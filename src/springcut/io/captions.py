"""The caption bar under a micrograph: flat paper with a straight top and text."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from springcut.core.arrays import Array, Bools
from springcut.core.grid import Window
from springcut.core.image import MAX_PIXELS
from springcut.io.placement import has_placement
from springcut.io.raster import Raster, RasterFile
from springcut.io.units import METRES

_TALLEST = 0.3  # Of the image. Makers' bars take 5% to 15%.
_FEWEST_ROWS, _FEWEST_COLS = 8, 64  # Less holds no legible text.
_COLUMNS = 640  # Rows are judged on at least so many of their pixels.
_JPEG_NOISE = 0.05  # Of the range: how far ringing moves most of the paper.
_JPEG_BLOCK = 8
_MOST_EDGES = 24  # With more straight edges than any bar has, it is a pattern.
_INK = 0.4  # Of the greatest contrast in the bar.
_FEWEST_LETTERS = 3
_PRINT_PIXEL = 1e-5  # In metres. A micrograph's dpi that gives more is a print size.


def without_caption(file: RasterFile, *, keep: bool) -> RasterFile:
    """Return a file with any bar masked, and its rows counted in `caption_bar`."""
    metadata = dict(file.metadata)
    n_rows = metadata.pop("caption_bar", 0)
    if not 0 < n_rows < file.shape[-2]:
        n_rows = _detect(file)
    unit = metadata.get("unit", "")
    is_dpi = n_rows and unit in ("inch", "cm")
    if is_dpi and metadata["pixel_size"][-1] * METRES[unit] > _PRINT_PIXEL:
        del metadata["pixel_size"], metadata["unit"]
    if keep or not n_rows:
        return replace(file, metadata=metadata)
    decode = partial(_hide_rows, file.decode, file.shape[-2] - n_rows)
    return replace(file, metadata=metadata | {"caption_bar": n_rows}, decode=decode)


def _hide_rows(
    decode: Callable[[Window], Raster], first: int, window: Window
) -> Raster:
    raster = decode(window)
    raster.valid[..., max(first - window[-2].start, 0) :, :] = False
    return raster


def _detect(file: RasterFile) -> int:
    *depth, height, width = file.shape
    n_rows = int(_TALLEST * height)
    fits = max(height * width, prod(file.chunk)) <= MAX_PIXELS
    is_legible = n_rows > _FEWEST_ROWS and width >= _FEWEST_COLS
    if has_placement(file.metadata) or file.n_bands > 3 or not (fits and is_legible):
        return 0
    foot = slice(height - n_rows, height), slice(0, width)
    raster = file.decode((*[slice(0, 1)] * len(depth), *foot))
    if not raster.valid.all():
        return 0
    return caption_rows(raster.bands.reshape(n_rows, width, -1))


def caption_rows(foot: Array) -> int:
    """Return the height of the bar that ends these last rows (h, W, bands), or 0."""
    grey = _grey(foot[:, :: max(foot.shape[1] // _COLUMNS, 1)])
    span = float(np.ptp(grey))
    middles = np.partition(grey, grey.shape[1] // 2, axis=1)[:, grey.shape[1] // 2]
    n_runs = grey.shape[1] // _JPEG_BLOCK  # Ringing averages out along a row.
    runs = grey[:, : n_runs * _JPEG_BLOCK].reshape(len(grey), n_runs, -1).mean(axis=2)
    for rows, noise in (grey, 0), (runs, _JPEG_NOISE * span):
        is_flat = (np.abs(rows - middles[:, None]) <= noise).mean(axis=1) > 0.85
        is_new = (np.abs(rows[:-1] - middles[1:, None]) > noise).mean(axis=1) > 0.4
        tops = 1 + np.flatnonzero((is_flat[1:] & is_new)[: 1 - _FEWEST_ROWS])
        for top in tops[-_MOST_EDGES:]:
            paper = np.sort(middles[top:])[(len(grey) - top) // 2]
            bare = np.abs(grey - paper) <= noise
            is_chart = bare[:top].mean() > 0.7 and bare[top].mean() > 0.05
            if is_chart or not _is_paper(bare[top:]):
                continue
            # Under a noisy specimen, perfectly flat paper was drawn: any mark will do.
            is_drawn = not noise and np.mean(np.diff(grey[:top]) != 0) > 0.5
            contrast = np.abs(_grey(foot[top:]) - paper)
            if contrast.max() > _INK * span and _has_text(contrast, any_mark=is_drawn):
                return int(len(grey) - top + _ringing_rows(grey[:top], paper))
    return 0


def _ringing_rows(above: Array, paper: float) -> int:
    """Count the last rows that are paper, though JPEG or resizing has ruffled them."""
    gaps = np.abs(above[::-1][: 3 * _JPEG_BLOCK] - paper).mean(axis=1)
    reach = 2 * _JPEG_BLOCK  # Colour is coded in blocks of twice the side.
    return int(np.argmin(gaps[: reach + 1] < gaps[-1] / 2))


def _grey(bands: Array) -> Array:
    return bands.astype(np.float32) @ np.ones(bands.shape[-1], np.float32)


def _is_paper(bare: Bools) -> bool:
    """Whether most is bare, from the top on, but for rules and a sliver of specimen."""
    has_paper = bare.mean(axis=1) > 0.25
    starts_soon = has_paper[: max(len(bare) // 8, 3) + 1].any()
    return bool(starts_soon and bare.mean() > 0.5 and has_paper.mean() > 0.7)


def _has_text(contrast: Array, *, any_mark: bool) -> bool:
    """Whether marks of thin strokes stand in a line."""
    from scipy import ndimage

    ink = contrast > _INK * contrast.max()
    marks, _ = ndimage.label(ink, np.ones((3, 3)))
    depth = ndimage.distance_transform_cdt(ink, "taxicab")
    feet = np.zeros(len(ink), int)
    for rows, cols in ndimage.find_objects(marks):
        height, width = rows.stop - rows.start, cols.stop - cols.start
        if rows.start > 0 and rows.stop < len(ink):
            if any_mark:
                return True
            feet[rows.stop] += 4 * depth[rows, cols].max() <= height >= width / 8
    return bool((feet[1:] + feet[:-1]).max() >= _FEWEST_LETTERS)
