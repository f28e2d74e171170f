"""TIFF files that are not placed on a map, through tifffile."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from springcut.core.arrays import Array
from springcut.core.grid import Window, shape_of, whole, within
from springcut.io.conventions import masked
from springcut.io.paths import ContentError
from springcut.io.series import Index, Series, look_up, shortest
from springcut.io.tiff_tags import is_from_microscope, read_metadata
from springcut.io.units import as_number

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_YCBCR_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])
_ROLES = {"Y": "Y", "X": "X", "Z": "Z", "S": "B", "C": "B", "Q": "Q", "I": "Q"}
# Scale, tie points, matrix, keys, and a satellite's RPCs.
_PLACEMENT_TAGS = 33550, 33922, 34264, 34735, 50844
_GDAL_METADATA, _GDAL_NODATA = 42112, 42113


@dataclass(frozen=True, eq=False, kw_only=True)
class TiffSeries(Series):
    """One of tifffile's series, or several alike along a first axis of their own."""

    path: Path
    numbers: list[int]
    photometric: int
    palette: Array | None
    bits: int
    is_premultiplied: bool

    @property
    def has_palette(self) -> bool:
        return self.palette is not None

    def load(self, index: Index) -> Array:
        with tifffile.TiffFile(self.path) as file:
            if len(self.numbers) == 1:
                values = _read_series(file.series[self.numbers[0]], index)
            else:
                chosen = (file.series[n] for n in np.array(self.numbers)[index[0]])
                values = np.stack([_read_series(each, index[1:]) for each in chosen])
        return masked(values, self.nodata)

    def colours(self, stored: Array, alpha: Array | None) -> Array:
        if self.is_premultiplied and alpha is not None:
            stored = _unmultiply(stored, alpha)
        top = 2**self.bits - 1 if stored.dtype.kind == "u" else 1
        match self.photometric:
            case PHOTOMETRIC.PALETTE if self.palette is not None:
                return look_up(self.palette, stored)
            case PHOTOMETRIC.MINISWHITE:
                return ~stored if stored.dtype.kind in "bi" else top - stored
            case PHOTOMETRIC.SEPARATED if stored.shape[-1] == 4:
                light = top - stored
                colours = light[..., :3] * (light[..., 3:] / np.float32(top))
                return (colours + 0.5 * (top > 1)).astype(stored.dtype)
            case PHOTOMETRIC.YCBCR:
                colours = (stored - np.array([0, top + 1, top + 1]) / 2) @ _YCBCR_TO_RGB
                return np.rint(colours).clip(0, top).astype(stored.dtype)
            case PHOTOMETRIC.MINISBLACK:
                return stored
        kind = getattr(self.photometric, "name", self.photometric)
        raise ContentError(
            f"colours stored as {kind} cannot be read: save as RGB or grey"
        )


def find_tiff_series(path: Path) -> list[Series] | None:
    """Describe a file's images, or return None if it has tags that are GDAL's."""
    with tifffile.TiffFile(path) as file:
        if _is_for_gdal(file):
            return None
        alike = defaultdict(list)  # A stack that was saved a page at a time.
        for number, series in enumerate(file.series):
            if series.keyframe.is_mask:
                return None
            key = (
                number
                if series.kind == "ome"
                else (series.shape, series.axes, series.dtype)
            )
            alike[key].append(number)
        if not alike:
            raise ContentError("the file is truncated or damaged: it holds no image")
        metadata = read_metadata(file)
        return [
            _describe(path, file, each, metadata[each[0]]) for each in alike.values()
        ]


def _is_for_gdal(file: tifffile.TiffFile) -> bool:
    """Whether it is placed, or has GDAL's notes and is no stack or micrograph."""
    first = file.pages.first
    if any(code in first.tags for code in _PLACEMENT_TAGS):
        return True
    has_notes = _GDAL_METADATA in first.tags or _GDAL_NODATA in first.tags
    return has_notes and len(file.series[0]) == 1 and not is_from_microscope(first)


def _describe(
    path: Path, file: tifffile.TiffFile, numbers: list[int], metadata: dict[str, Any]
) -> TiffSeries:
    series = file.series[numbers[0]]
    page = series.keyframe
    shape, axes, chunk = _layout(series, len(numbers))
    photometric, palette = _meaning(page)
    first_extra = page.samplesperpixel - len(page.extrasamples)
    extras = enumerate(page.extrasamples, first_extra)
    alpha = next((n for n, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED), None)
    is_premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
    n_colours = None
    if palette is not None:
        n_colours = palette.shape[1]
    elif photometric != PHOTOMETRIC.MINISBLACK or is_premultiplied:
        is_inks = photometric == PHOTOMETRIC.SEPARATED
        n_colours = 3 if is_inks else page.samplesperpixel - (alpha is not None)
    return TiffSeries(
        shape=shape,
        axes=axes,
        chunk=chunk,
        metadata=metadata,
        orientation=int(page.tags.valueof("Orientation", 1)),
        alpha=alpha,
        nodata=as_number(page.tags.valueof(_GDAL_NODATA))
        if _GDAL_NODATA in page.tags
        else None,
        n_colours=n_colours,
        lossy=page.compression in _JPEG,
        is_listed=series.kind == "ome",
        path=path,
        numbers=numbers,
        photometric=photometric,
        palette=palette,
        bits=page.bitspersample,
        is_premultiplied=is_premultiplied,
    )


def _layout(series: Any, n_series: int) -> tuple[tuple[int, ...], str, tuple[int, ...]]:
    """Return the shape, the axes' roles and the chunk of so many like series."""
    page = series.keyframe
    shape, axes = series.shape, "".join(_ROLES.get(axis, "T") for axis in series.axes)
    sides = {"Y": page.rowsperstrip, "X": page.imagewidth}
    if _is_mappable(series):
        sides = {}
    elif page.is_tiled:
        sides = {"Y": page.tilelength, "X": page.tilewidth}
    chunk = tuple(min(sides.get(r, 1), n) for r, n in zip(axes, shape, strict=True))
    if n_series > 1:
        shape, axes, chunk = (n_series, *shape), f"Q{axes}", (1, *chunk)
    elif series.kind == "shaped" and set(axes) == set("QYX"):
        # tifffile saves any array so: its last axis may be bands.
        axes = "Q" * len(axes)
    return shape, axes, chunk


def _meaning(page: Any) -> tuple[int, Array | None]:
    """Return how the samples stand for colours, and any palette.

    MINISBLACK stands for all that is to be measured as it is decoded.
    """
    kind = page.photometric
    # tifffile saves booleans with white as zero, and microscopes a table for display.
    is_display = is_from_microscope(page) or (
        page.is_shaped and page.bitspersample == 1
    )
    if kind == PHOTOMETRIC.PALETTE:
        if not is_display and page.samplesperpixel == 1 and page.colormap is not None:
            table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return kind, shortest(table.astype(np.uint8))
    elif not (
        kind == PHOTOMETRIC.RGB
        or (kind == PHOTOMETRIC.MINISWHITE and is_display)
        or (kind == PHOTOMETRIC.YCBCR and page.compression in _JPEG)
    ):
        return kind, None
    return PHOTOMETRIC.MINISBLACK, None


def _unmultiply(colours: Array, alpha: Array) -> Array:
    top = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else None
    gain = np.float32(top or 1) / np.where(alpha > 0, alpha, 1)[..., None]
    plain = colours * gain
    return (plain if top is None else np.rint(plain).clip(max=top)).astype(alpha.dtype)


def _is_mappable(series: Any) -> bool:
    return series.dataoffset is not None and not series.is_multifile


def _read_series(series: Any, index: Index) -> Array:
    """Return part of a series, decoding only the strips or tiles that hold it."""
    shape, page = series.shape, series.keyframe
    if _is_mappable(series):
        stored = series.parent.byteorder + series.dtype.char
        path = series.parent.filehandle.path
        mapped = np.memmap(path, stored, "r", series.dataoffset, shape)
        return np.array(mapped[index], series.dtype)
    n_outer = next(n for n in range(len(shape) + 1) if prod(shape[n:]) == page.size)
    numbers = np.arange(prod(shape[:n_outer])).reshape(shape[:n_outer])[index[:n_outer]]
    spans = [
        part if isinstance(part, slice) else slice(0, size)
        for part, size in zip(index[n_outer:], shape[n_outer:], strict=True)
    ]
    long = (span for span, size in zip(spans, shape[n_outer:], strict=True) if size > 1)
    box = tuple(next(long) if size > 1 else slice(0, 1) for size in page.shaped)
    block = np.empty((numbers.size, *shape_of(box)), series.dtype)
    for out, number in zip(block, np.ravel(numbers).tolist(), strict=True):
        _read_page(series[number], box, out)
    picks = (p if isinstance(p, list) else slice(None) for p in index[n_outer:])
    return block.reshape(np.shape(numbers) + shape_of(tuple(spans)))[..., *picks]


def _read_page(page: Any, box: Window, out: Array) -> None:
    """Fill `out` with a box of a page's five axes: samples, depth, Y, X, samples."""
    if page is None:  # tifffile would fill it with zeros.
        raise ContentError("the file is truncated: a page is missing")
    key, file = page.keyframe, page.parent.filehandle
    was_closed = file.closed  # As the other files of an OME set are.
    file.open()
    try:
        if np.add(page.dataoffsets, page.databytecounts).max() > file.size:
            raise ContentError("the file is truncated: its pixels end early")
        if box == whole(key.shaped):
            page.asarray(out=out)
            return
        tile = key.tiledepth, key.tilelength, key.tilewidth
        steps = 1, *(tile if key.is_tiled else (1, key.rowsperstrip, key.imagewidth))
        counts = [
            -(-size // step) for size, step in zip(key.shaped, steps, strict=False)
        ]
        spans = [
            range(part.start // step, -(-part.stop // step))
            for part, step in zip(box, steps, strict=False)
        ]
        jpeg = {"jpegtables": page.jpegtables, "jpegheader": key.jpegheader}
        out[:] = 0
        for place in product(*spans):
            number = int(np.ravel_multi_index(place, counts))
            file.seek(page.dataoffsets[number])
            data = file.read(page.databytecounts[number]) or None
            piece, corner, _ = key.decode(data, number, **jpeg)
            if piece is not None:
                ends = np.add(corner, (1, *piece.shape)).tolist()
                held = tuple(map(slice, corner, ends))
                out[within(held, box)] = piece[None][within(box, held)]
    finally:
        if was_closed:
            file.close()
