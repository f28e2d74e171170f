"""One stored array of a file, in any format, and what its samples mean."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, TypeAlias

import numpy as np

from springcut.core.arrays import Array
from springcut.core.grid import Grid, Window
from springcut.core.image import MAX_PIXELS
from springcut.io.axes import in_order, size_of
from springcut.io.paths import PathLike, naming
from springcut.io.raster import Raster, RasterFile, finite, from_one, has_data

Index: TypeAlias = tuple[slice | list[int], ...]

# EXIF and TIFF orientations: whether to transpose, then the row and column steps.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_ALPHA_WINDOWS, _ALPHA_SIDE = 64, 256
BY_BAND = "band_names", "band_scales", "band_offsets"


@dataclass(frozen=True, eq=False, kw_only=True)
class Series(ABC):
    """An array as its file's header describes it. No file is held open.

    Attributes
    ----------
    shape, chunk : tuple of int
        As stored: the whole, and the pieces that are decoded together.
    axes : str
        The letters of `io.axes`; all Q for a bare array.
    metadata : dict
        With an entry for each stored sample in the lists that go by band.
    orientation : int
    alpha : int, optional
        The sample that is tagged as opacity.
    nodata : float, optional
    n_colours : int, optional
        The bands that `colours` makes, if the samples are not bands themselves.
    lossy : bool
    is_listed : bool
        Whether the file lists it as an image of its own, as OME does.
    """

    shape: tuple[int, ...]
    axes: str
    chunk: tuple[int, ...]
    metadata: dict[str, Any] = field(default_factory=dict)
    orientation: int = 1
    alpha: int | None = None
    nodata: float | None = None
    n_colours: int | None = None
    lossy: bool = False
    is_listed: bool = False

    @abstractmethod
    def load(self, index: Index) -> Array:
        """Return stored samples, masked where missing. Only bands may be a list."""

    def colours(self, stored: Array, alpha: Array | None) -> Array:
        """Return the `n_colours` bands for which samples, on the last axis, stand."""
        return stored

    @property
    def has_palette(self) -> bool:
        """Whether the one sample is an index into a table of colours."""
        return False

    def size(self, role: str) -> int:
        """Return the stored size along the axes of a role."""
        return size_of(role, self.shape, self.axes)

    def upright(self, sides: Sequence[int]) -> tuple[int, int]:
        """Return the height and width, as shown, of a stored shape or chunk."""
        rows, cols = (size_of(role, sides, self.axes) for role in "YX")
        return (cols, rows) if _turn(self.orientation)[0] else (rows, cols)


def _turn(orientation: int) -> tuple[bool, int, int]:
    return _TURNS.get(orientation, (False, 1, 1))


def look_up(palette: Array, stored: Array) -> Array:
    """Return the colours of indices that lie on a last axis of length 1."""
    return palette.take(stored[..., 0].astype(np.intp), axis=0, mode="clip")


def shortest(palette: Array) -> Array:
    """Return an (N, 3) palette as (N, 1) if it holds only greys."""
    return palette[:, :1] if (palette == palette[:, :1]).all() else palette


def open_series(
    path: PathLike,
    series: Series,
    time: int,
    planes: range,
    bands: Sequence[int] | None,
) -> RasterFile:
    """Return one plane or several of a time point, counted from 0, as an image."""
    reader = _Reader(path, series, time, planes, None).judging_alpha()
    count = reader.series.n_colours or len(reader.samples)
    if bands is not None:
        reader = replace(reader, bands=[from_one("band", n, count) for n in bands])
    chunk = size_of("Z", series.chunk, series.axes), *series.upright(series.chunk)
    shape = len(planes), *series.upright(series.shape)
    first = int(len(planes) == 1)
    n_bands = count if bands is None else len(bands)
    metadata = reader.metadata(len(shape) - first)
    return RasterFile(path, shape[first:], chunk[first:], n_bands, metadata, reader)


@dataclass(frozen=True, eq=False)
class _Reader:
    path: PathLike
    series: Series
    time: int
    planes: range
    bands: list[int] | None

    @property
    def samples(self) -> list[int]:
        """The stored samples, alpha aside, that the wanted bands need."""
        series = self.series
        samples = [n for n in range(series.size("B")) if n != series.alpha]
        if self.bands is None or series.n_colours:
            return samples
        return [samples[n] for n in self.bands]

    def metadata(self, n_axes: int) -> dict[str, Any]:
        """Return the file's metadata, for the wanted bands and axes."""
        metadata = dict(self.series.metadata)
        for key in BY_BAND:
            values = metadata.pop(key, ())
            if len(values) == self.series.size("B") and not self.series.n_colours:
                metadata[key] = [values[n] for n in self.samples]
        if self.bands is not None:
            metadata.setdefault("band_names", [f"band{n + 1}" for n in self.bands])
        size = list(metadata.pop("pixel_size", ()))
        if _turn(self.series.orientation)[0]:
            size[-2:] = size[-2:][::-1]
        if len(size) >= n_axes and ("unit" in metadata or len(set(size[-n_axes:])) > 1):
            return metadata | {"pixel_size": size[-n_axes:]}
        metadata.pop("unit", None)
        return metadata

    def judging_alpha(self) -> "_Reader":
        """Take alpha as a band if, all over the image, it is neither clear nor solid.

        GDAL and tifffile tag any fourth band as alpha unless they are told not to.
        """
        series = self.series
        chunk = series.upright(series.chunk)
        if series.alpha is None or series.n_colours or prod(chunk) > MAX_PIXELS:
            return self
        steps = [-(-_ALPHA_SIDE // side) * side for side in chunk]
        windows = Grid.in_steps(series.upright(series.shape), steps).windows
        picks = np.random.default_rng(0).permutation(len(windows))[:_ALPHA_WINDOWS]
        blocks = (self._load((slice(0, 1), *windows[n]), [series.alpha]) for n in picks)
        alpha = np.concatenate(
            [np.asarray(each).flat[:: 1 + each.size // 2**14] for each in blocks]
        )
        alpha = alpha[alpha > 0]
        is_band = 2 * np.count_nonzero(alpha < alpha.max(initial=0)) > alpha.size
        return replace(self, series=replace(series, alpha=None)) if is_band else self

    def __call__(self, window: Window) -> Raster:
        series, samples = self.series, self.samples
        is_flat = len(window) == 2
        wanted = samples if series.alpha is None else [*samples, series.alpha]
        with naming(self.path):
            block = self._load((slice(0, 1), *window) if is_flat else window, wanted)
            return self._interpret(block[0] if is_flat else block, len(samples))

    def _interpret(self, block: Array, n_samples: int) -> Raster:
        series, values = self.series, np.ma.getdata(block)
        bands = stored = values[..., :n_samples]
        alpha = None if series.alpha is None else values[..., -1]
        if series.n_colours:
            bands = series.colours(stored, alpha)
            if bands.shape[-1] > series.n_colours:  # A palette with opacities.
                bands, alpha = bands[..., :-1], bands[..., -1]
            bands = bands if self.bands is None else bands[..., self.bands]
        valid = finite(bands)
        if np.ma.is_masked(block):
            missing = np.ma.getmaskarray(block)[..., :n_samples]
            valid &= has_data(missing, series.nodata, block.dtype)
        if alpha is not None:
            valid &= alpha > 0
        indices = stored[..., 0] if series.has_palette else None
        return Raster(bands, valid, {}, indices, alpha, series.lossy)

    def _load(self, window: Window, samples: list[int]) -> Array:
        """Return a window (planes, rows, columns) of the upright image, bands last."""
        series, axes = self.series, self.series.axes
        transposed, *steps = _turn(series.orientation)
        sides = zip(window[1:], steps, series.upright(series.shape), strict=True)
        spans = [p if s > 0 else slice(n - p.stop, n - p.start) for p, s, n in sides]
        parts: dict[str, Any] = dict(
            zip("XY" if transposed else "YX", spans, strict=True)
        )
        planes = self.planes[window[0]]
        parts["Z"] = slice(planes.start, planes.stop)
        is_all = samples == list(range(series.size("B")))
        is_picked = axes.count("B") == 1 and not is_all
        sizes = [n for n, role in zip(series.shape, axes, strict=True) if role == "T"]
        times = (slice(int(n), int(n) + 1) for n in np.unravel_index(self.time, sizes))
        index = tuple(
            next(times)
            if role == "T"
            else parts.get(role, samples if is_picked else slice(0, size))
            for role, size in zip(axes, series.shape, strict=True)
        )
        block = in_order(series.load(index), axes)
        block = block if is_all or is_picked else block[..., samples]
        return (block.swapaxes(1, 2) if transposed else block)[
            :, :: steps[0], :: steps[1]
        ]
