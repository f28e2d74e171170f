"""Reading any window of a TIFF file, with the meaning that `io.tiff` gives it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zarr
from zarr.storage import WrapperStore

from springcut.core.arrays import Array
from springcut.core.grid import Window
from springcut.io.axes import bands_last, windowed
from springcut.io.raster import Raster, upright
from springcut.io.tiff import TiffPlane

_N_ALPHA_CHUNKS = 64
_MAPPED_CHUNK = 256, 256  # Uncompressed pixels can be read in any window.


@dataclass(frozen=True)
class TiffWindows:
    """A plane of a file, which each call opens anew, so that it can run anywhere."""

    path: Path
    plane: int | None
    bands: Sequence[int] | None
    alpha_is_band: bool = False

    def describe(self) -> tuple[tuple[int, int], tuple[int, int, int]]:
        """Return the upright shape, and the (h, w, samples) that decode together."""
        with self._open() as plane:
            plane.check_complete(plane.series)
            step = -1 if plane.orientation > 4 else 1
            (height, width), (rows, cols) = (
                plane.shape[:2][::step],
                _chunk(plane)[::step],
            )
            return (height, width), (rows, cols, plane.shape[2])

    def judging_alpha(self) -> "TiffWindows":
        """Decide whether alpha is a band, on chunks from all over the image."""
        with self._open() as plane:
            if plane.alpha is None:
                return self
            chunk = np.array(_chunk(plane))
            counts = -(-np.array(plane.shape[:2]) // chunk)
            picks = np.random.default_rng(0).permutation(counts.prod())[
                :_N_ALPHA_CHUNKS
            ]
            samples = []
            for corner in np.transpose(np.unravel_index(picks, counts)) * chunk:
                rows, cols = map(slice, corner.tolist(), (corner + chunk).tolist())
                stored = _samples(plane, (rows, cols)).reshape(-1, plane.shape[2])
                samples.append(stored[:: 1 + len(stored) // 2**14].copy())
            judged = plane.judging_alpha(np.concatenate(samples))
            return replace(self, alpha_is_band=judged.alpha is None)

    def __call__(self, window: Window) -> Raster:
        """Decode a window of the upright image."""
        with self._open() as plane:
            turn, window = plane.orientation, _as_stored(plane, window)
            raster = plane.interpret(upright(_samples(plane, window), turn))
            if (mask := plane.mask_page()) is not None:
                raster.valid[upright(_decode(mask.aszarr(), window), turn) == 0] = False
            return raster

    @contextmanager
    def _open(self) -> Iterator[TiffPlane]:
        with tifffile.TiffFile(self.path) as file:
            plane = TiffPlane.choose(file, self.plane, self.bands)
            yield replace(plane, alpha=None) if self.alpha_is_band else plane


def _is_mappable(plane: TiffPlane) -> bool:
    return plane.series.dataoffset is not None and not plane.series.is_multifile


def _chunk(plane: TiffPlane) -> tuple[int, int]:
    page = plane.series.keyframe
    if _is_mappable(plane):
        return _MAPPED_CHUNK
    if plane.axes == "YXB" and page.ndim == 2:  # Each row is a page of its own.
        return 1, plane.shape[1]
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return min(page.rowsperstrip, page.imagelength), page.imagewidth


def _as_stored(plane: TiffPlane, window: Window) -> Window:
    """Return where a window of the upright image lies in the file."""
    places = np.broadcast_arrays(*np.indices(plane.shape[:2], sparse=True))
    turned = (upright(each, plane.orientation)[window] for each in places)
    ends = (sorted((int(each[0, 0]), int(each[-1, -1]))) for each in turned)
    rows, cols = (slice(first, last + 1) for first, last in ends)
    return rows, cols


def _samples(plane: TiffPlane, window: Window) -> Array:
    series, index = plane.series, windowed(plane.index, plane.axes, window)
    if not _is_mappable(plane):
        return bands_last(_decode(series.aszarr(level=0), index), plane.axes)
    stored = series.parent.byteorder + series.dtype.char
    mapped = np.memmap(
        series.parent.filehandle.path, stored, "r", series.dataoffset, series.shape
    )
    return bands_last(np.array(mapped[index], series.dtype), plane.axes)


def _decode(store: Any, index: Any) -> Array:
    with store:
        return np.asarray(zarr.open_array(_InParts(store), mode="r")[index])


class _InParts(WrapperStore[Any]):
    """Zarr asks for parts of chunks, and tifffile's store gives only whole ones."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype)
        if chunk is None or byte_range is None:
            return chunk
        return chunk[byte_range.start : byte_range.end]
