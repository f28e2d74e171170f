"""Finding the image in a TIFF file, and what its stored samples mean.

`TiffPlane.choose` reads only the header, and `TiffPlane.interpret` takes any block
of samples, so both also serve images that are read a tile at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from springcut.core.arrays import Array, Bools
from springcut.io.axes import Index, bands_last, by_role, plane_index, sizes_of
from springcut.io.paths import ContentError
from springcut.io.raster import (
    Raster,
    check_header,
    choose_bands,
    choose_plane,
    finite,
    has_bands_last,
    upright,
)
from springcut.io.tiff_tags import GDAL_NODATA, read_metadata

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_YCBCR_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])


def read_tiff(path: Path, plane: int | None, bands: Sequence[int] | None) -> Raster:
    """Decode one plane of the file's largest image."""
    with tifffile.TiffFile(path) as file:
        chosen = TiffPlane.choose(file, plane, bands)
        check_header(*chosen.shape, bands)
        stored = upright(chosen.load(), chosen.orientation)
        raster = chosen.judging_alpha(stored).interpret(stored)
        if (mask := chosen.mask_page()) is not None:
            raster.valid[upright(mask.asarray(), chosen.orientation) == 0] = False
        return raster


def stored_shape(
    path: Path, plane: int | None, bands: Sequence[int] | None
) -> tuple[int, int, int]:
    """Return the height, width and samples of what `read_tiff` would load."""
    with tifffile.TiffFile(path) as file:
        return TiffPlane.choose(file, plane, bands).shape


@dataclass(frozen=True, eq=False)
class TiffPlane:
    """One 2-D image, with all its bands, in an open file.

    Attributes
    ----------
    series : tifffile.TiffPageSeries
    axes : str
        A letter for each axis of the series: Y, X, B for bands, P for planes.
    index : tuple
        Picks the plane out of an array shaped like the series.
    alpha : int, optional
        The sample that holds opacity.
    bands : sequence of int, optional
        The bands that are wanted, numbered from 1.
    """

    series: Any
    axes: str
    index: Index
    alpha: int | None
    bands: Sequence[int] | None

    @classmethod
    def choose(
        cls, file: tifffile.TiffFile, plane: int | None, bands: Sequence[int] | None
    ) -> "TiffPlane":
        """Pick among the largest images; thumbnails and pyramids do not count."""
        images = [each for each in file.series if not each.keyframe.is_mask]
        if not images:
            raise ContentError("the file is truncated or damaged: it holds no image")
        largest = max(_area(each) for each in images)
        images = [each for each in images if _area(each) == largest]
        may_be_bands = len(images) == 1 and images[0].axes in ("QYX", "IYX")
        as_bands = may_be_bands and plane is None and bands is not None
        roles = [_roles(each, as_bands) for each in images]
        stacks = [
            prod(sizes_of("P", each.shape, axes))
            for each, axes in zip(images, roles, strict=True)
        ]
        starts = np.cumsum([0, *stacks])
        number = choose_plane(int(starts[-1]), plane, may_be_bands=may_be_bands)
        which = int(np.searchsorted(starts, number, side="right")) - 1
        series, axes = images[which], roles[which]
        index = plane_index(number - starts[which], series.shape, axes)
        return cls(series, axes, index, _alpha(series.keyframe), bands)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Stored height, width and number of samples."""
        return by_role(self.series.shape, self.axes)

    @property
    def orientation(self) -> int:
        """The tag's value; as in GDAL, a map's placement overrides it."""
        tags = self.series.keyframe.tags
        placed = "ModelTiepointTag" in tags or "ModelTransformationTag" in tags
        return 1 if placed else int(tags.valueof("Orientation", 1))

    @property
    def metadata(self) -> dict[str, Any]:
        """Pixel size, placement and the names of the wanted bands."""
        metadata, names = read_metadata(self.series.keyframe, self.orientation > 4)
        numbers = [n for n in range(self.shape[2]) if n != self.alpha]
        if names and not self._is_converted:
            wanted = np.array(numbers)[choose_bands(len(numbers), self.bands)]
            metadata["band_names"] = [names.get(n, f"band{n + 1}") for n in wanted]
        elif self.bands is not None:
            metadata["band_names"] = [f"band{number}" for number in self.bands]
        return metadata

    def mask_page(self) -> Any:
        """Return the page in which GDAL marks valid pixels, or None."""
        masks = (each.keyframe for each in self.series.parent.series)
        return next((p for p in masks if p.is_mask and p.shape == self.shape[:2]), None)

    def load(self) -> Array:
        """Return the stored samples as (H, W, samples), reading only their pages."""
        series, n_outer = self.series, self.series.ndim - self.series.keyframe.ndim
        if "P" not in self.axes:
            self.check_complete(series)
            return bands_last(series.asarray(), self.axes)
        if series.dataoffset is not None:
            mapped = series.asarray(out="memmap")
            return bands_last(np.array(mapped[self.index]), self.axes)
        outer = series.shape[:n_outer]
        numbers = np.arange(prod(outer)).reshape(outer)[self.index[:n_outer]]
        pages = [series[int(number)] for number in np.ravel(numbers)]
        self.check_complete(pages)
        stored = np.stack([page.asarray() for page in pages])
        stored = stored.reshape(np.shape(numbers) + series.keyframe.shape)
        return bands_last(stored[..., *self.index[n_outer:]], self.axes)

    def judging_alpha(self, sample: Array) -> "TiffPlane":
        """Take alpha as a band if, in `sample`, it is mostly neither clear nor solid.

        GDAL and tifffile tag any fourth band as alpha unless they are told not to.
        """
        if self.alpha is None:
            return self
        alpha = sample[..., self.alpha]
        alpha = alpha[alpha > 0]
        is_band = 2 * np.count_nonzero(alpha < alpha.max(initial=0)) > alpha.size
        return replace(self, alpha=None) if is_band else self

    def interpret(self, stored: Array) -> Raster:
        """Return the colours and the mask of any (h, w, samples) block."""
        page, alpha, indices = self.series.keyframe, None, None
        if self.alpha is not None:
            alpha = stored[..., self.alpha]
            stored = np.delete(stored, self.alpha, axis=2)
            if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
                stored = _unmultiply(stored, alpha)
        colours = _colours(stored, page)
        if page.photometric == PHOTOMETRIC.PALETTE and stored.shape[2] == 1:
            indices = stored[..., 0]
        colours = colours[..., choose_bands(colours.shape[2], self.bands)]
        valid = finite(colours)
        if GDAL_NODATA in page.tags:
            values = stored if self._is_converted else colours
            valid &= ~_is_nodata(values, page.tags[GDAL_NODATA].value)
        if alpha is not None:
            valid &= alpha > 0
        lossy = page.compression in _JPEG
        return Raster(colours, valid, self.metadata, indices, alpha, lossy)

    @property
    def _is_converted(self) -> bool:
        return self.series.keyframe.photometric not in (
            PHOTOMETRIC.MINISBLACK,
            PHOTOMETRIC.RGB,
        )

    def check_complete(self, pages: Any) -> None:
        """Refuse missing data, which tifffile would fill with zeros."""
        for page in pages:
            if page is None:
                raise ContentError("the file is truncated: a page is missing")
            ends = np.add(page.dataoffsets, page.databytecounts)
            if ends.max() > page.parent.filehandle.size:
                raise ContentError("the file is truncated: its pixels end early")


def _area(series: Any) -> int:
    return series.keyframe.imagelength * series.keyframe.imagewidth


def _roles(series: Any, planes_are_bands: bool) -> str:
    # tifffile saves an (H, W, bands) array as H narrow pages unless told otherwise.
    if series.axes == "QYX" and has_bands_last(series.shape):
        return "YXB"
    other = "B" if planes_are_bands else "P"
    roles = {"Y": "Y", "X": "X", "S": "B", "C": "B"}
    return "".join(roles.get(axis, other) for axis in series.axes)


def _alpha(page: Any) -> int | None:
    first = page.samplesperpixel - len(page.extrasamples)
    extra = enumerate(page.extrasamples, first)
    return next((n for n, kind in extra if kind != EXTRASAMPLE.UNSPECIFIED), None)


def _unmultiply(colours: Array, alpha: Array) -> Array:
    top = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else None
    gain = np.float32(top or 1) / np.where(alpha > 0, alpha, 1)[..., None]
    plain = colours * gain
    return (plain if top is None else np.rint(plain).clip(max=top)).astype(alpha.dtype)


def _colours(stored: Array, page: Any) -> Array:
    """Return grey, RGB or measured bands, in which more is brighter."""
    top = 2**page.bitspersample - 1 if stored.dtype.kind == "u" else 1
    match page.photometric:
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.RGB:
            return stored
        case PHOTOMETRIC.MINISWHITE if _only_displays_inverted(page):
            return stored
        case PHOTOMETRIC.MINISWHITE:
            return ~stored if stored.dtype.kind in "bi" else top - stored
        case PHOTOMETRIC.PALETTE if stored.shape[2] > 1 or page.colormap is None:
            return stored
        case PHOTOMETRIC.PALETTE:
            table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return table.astype(np.uint8).take(stored[..., 0], axis=0)
        case PHOTOMETRIC.SEPARATED if stored.shape[2] == 4:
            light = top - stored
            colours = light[..., :3] * (light[..., 3:] / np.float32(top))
            return (colours + 0.5 * (top > 1)).astype(stored.dtype)
        case PHOTOMETRIC.YCBCR if page.compression in _JPEG:
            return stored  # The decoder has made it RGB.
        case PHOTOMETRIC.YCBCR:
            colours = (stored - np.array([0, top + 1, top + 1]) / 2) @ _YCBCR_TO_RGB
            return np.rint(colours).clip(0, top).astype(stored.dtype)
    kind = getattr(page.photometric, "name", page.photometric)
    raise ContentError(f"colours stored as {kind} cannot be read: save as RGB or grey")


def _only_displays_inverted(page: Any) -> bool:
    """Whether the stored values are meant, as in masks from ImageJ or tifffile."""
    return page.is_imagej or (page.is_shaped and page.bitspersample == 1)


def _is_nodata(values: Array, text: str) -> Bools:
    nodata = float(text.replace(",", "."))
    with np.errstate(over="ignore"):
        missing = values == nodata
    # Zero, like any 8-bit value, is also a true reading in one band of a dark pixel.
    could_be_real = nodata == 0 or values.dtype.itemsize == 1
    return missing.all(axis=2) if could_be_real else missing.any(axis=2)
