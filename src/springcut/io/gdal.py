"""Rasters that are placed on a map, and every format that only GDAL reads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from math import prod
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from springcut.core.arrays import Array
from springcut.io.offline import check_local, open_local
from springcut.io.paths import ContentError
from springcut.io.placement import describe_dataset, describe_placement
from springcut.io.series import Index, Series, look_up, shortest
from springcut.io.units import as_number, scanned_scale

_RGB = ColorInterp.red, ColorInterp.green, ColorInterp.blue
_NAMELESS = ColorInterp.undefined, ColorInterp.gray, ColorInterp.palette
_ANY_SYSTEM = "EPSG:3857"  # Warping needs one, even between grids that name none.
_WARP_ERROR = 1e-4  # In pixels: every window must sample the same places.


@dataclass(frozen=True, eq=False, kw_only=True)
class GdalSeries(Series):
    """The bands of a dataset, or of a container's variables on one grid.

    `bands` has the dataset's name and the band's number for each sample, and `warp`
    the arguments of a `WarpedVRT` through which they are read.
    """

    bands: list[tuple[str, int]]
    has_mask: bool
    palette: Array | None = None
    warp: dict[str, Any] | None = None

    @property
    def has_palette(self) -> bool:
        return self.palette is not None

    def load(self, index: Index) -> Array:
        wanted = [self.bands[n] for n in np.arange(len(self.bands))[index[0]]]
        rows, cols = (
            np.arange(n)[i] for n, i in zip(self.shape[1:], index[1:], strict=True)
        )
        window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
        blocks = []
        for name, run in groupby(wanted, itemgetter(0)):
            with self._open(name) as dataset:
                blocks.append(_read(dataset, [number for _, number in run], window))
        block = blocks[0] if len(blocks) == 1 else np.ma.concatenate(blocks)
        picks = zip((rows, cols), index[1:], strict=True)
        return block[
            :,
            *(at - at.min() if isinstance(i, list) else slice(None) for at, i in picks),
        ]

    def colours(self, stored: Array, alpha: Array | None) -> Array:
        return stored if self.palette is None else look_up(self.palette, stored)

    def warped(
        self, shape: tuple[int, ...], onto: Mapping[str, Any], *, smoothly: bool
    ) -> "GdalSeries":
        """Return it resampled onto the grid of an image of this shape and metadata."""
        crs = onto.get("crs") or self.metadata.get("crs") or _ANY_SYSTEM
        is_smooth = smoothly and not self.has_palette
        warp = {
            "src_crs": self.metadata.get("crs", crs),
            "crs": crs,
            "transform": rasterio.Affine(*onto["transform"]),
            "height": shape[0],
            "width": shape[1],
            "resampling": Resampling.bilinear if is_smooth else Resampling.nearest,
            "tolerance": _WARP_ERROR,
        }
        placement = {
            k: onto[k] for k in ("transform", "crs", "pixel_size", "unit") if k in onto
        }
        return replace(
            self,
            shape=(self.shape[0], *shape),
            metadata=self.metadata | placement,
            warp=warp,
        )

    @contextmanager
    def _open(self, name: str) -> Iterator[Any]:
        with open_local(name) as dataset:
            if self.warp is None:
                yield dataset
                return
            # What lies outside the file is told by no-data, or else by alpha.
            is_told = (
                dataset.nodata is not None or ColorInterp.alpha in dataset.colorinterp
            )
            with WarpedVRT(dataset, add_alpha=not is_told, **self.warp) as warped:
                yield warped


def _read(dataset: Any, numbers: list[int], window: Window) -> Array:
    """Return bands, masked by GDAL's masks; a file's own alpha is judged elsewhere."""
    kinds = [dataset.dtypes[number - 1] for number in numbers]
    if len(set(kinds)) > 1:
        return np.ma.concatenate([_read(dataset, [n], window) for n in numbers])
    values = dataset.read(numbers, window=window)
    if isinstance(dataset, WarpedVRT) and dataset.count > dataset.src_dataset.count:
        masks = dataset.read([dataset.count], window=window)
    elif _has_mask(dataset):
        masks = dataset.read_masks(numbers, window=window)
    else:
        return values
    return np.ma.array(values, mask=np.broadcast_to(masks == 0, values.shape))


def _has_mask(dataset: Any) -> bool:
    maskless = {MaskFlags.all_valid, MaskFlags.alpha}
    return any(maskless.isdisjoint(flags) for flags in dataset.mask_flag_enums)


def find_gdal_series(path: Path) -> list[GdalSeries] | None:
    """Describe a raster or those in a container; return None if GDAL knows of none."""
    if not check_local(str(path)):
        return None
    with open_local(str(path)) as dataset:
        listed = dataset.tags(ns="SUBDATASETS")
        names = [name for key, name in listed.items() if key.endswith("_NAME")]
        if not names or (dataset.count and dataset.driver != "GTiff"):
            return [_describe(dataset, str(path))] if dataset.count else None
        are_variables = dataset.driver == "netCDF"
    found = []
    for name in names:
        with open_local(name) as dataset:
            found.append(_describe(dataset, name))
    return _join_variables(found) if are_variables else found


def _join_variables(found: list[GdalSeries]) -> list[GdalSeries]:
    """Take variables of one band each on the largest grid as the bands of one image."""
    first = max(found, key=lambda each: prod(each.shape[1:]))
    alike = [each for each in found if each.shape == (1, *first.shape[1:])]
    if len(alike) < 2:
        return found
    metadata = alike[0].metadata | {
        key: [each.metadata.get(key, [default])[0] for each in alike]
        for key, default in (("band_scales", 1.0), ("band_offsets", 0.0))
        if any(key in each.metadata for each in alike)
    }
    bands = [each.bands[0] for each in alike]
    metadata["band_names"] = [name.rpartition(":")[2].strip('"/') for name, _ in bands]
    shape = len(alike), *first.shape[1:]
    joined = replace(alike[0], shape=shape, bands=bands, metadata=metadata)
    return [joined, *(each for each in found if each not in alike)]


def _describe(dataset: Any, name: str) -> GdalSeries:
    _check_length(dataset)
    roles, palette = dataset.colorinterp, None
    if roles == (ColorInterp.palette,):
        colours = np.array(list(dataset.colormap(1).values()), np.uint8)
        palette = shortest(colours[:, :3])
    metadata = _describe_grid(dataset) | _describe_bands(dataset)
    rows, cols = dataset.block_shapes[0]
    is_array = dataset.driver == "HDF5Image" and "transform" not in metadata
    return GdalSeries(
        shape=(dataset.count, *dataset.shape),
        axes="QQQ" if is_array else "BYX",
        # JPEG 2000 is so slow that it is best decoded once, as long strips are.
        chunk=(1, rows, dataset.width if dataset.driver.startswith("JP2") else cols),
        metadata=metadata,
        alpha=roles.index(ColorInterp.alpha)
        if ColorInterp.alpha in roles[1:]
        else None,
        nodata=dataset.nodata,
        n_colours=None if palette is None else palette.shape[1],
        lossy="JPEG"
        in (
            dataset.driver,
            dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", "")[-4:],
        ),
        bands=[(name, number) for number in dataset.indexes],
        has_mask=_has_mask(dataset),
        palette=palette,
    )


def _describe_grid(dataset: Any) -> dict[str, Any]:
    """Return the placement or, failing that, the scale of a TIFF's resolution."""
    found, tags = describe_dataset(dataset), dataset.tags()
    is_bare = "transform" in found and "crs" not in found
    if is_bare and "degrees_east" in tags.values():  # As NetCDF says it.
        return found | describe_placement(found["transform"], "EPSG:4326")
    unit = {"2": "inch", "3": "cm"}.get(tags.get("TIFFTAG_RESOLUTIONUNIT", "")[:1])
    down, across = (as_number(tags.get(f"TIFFTAG_{n}RESOLUTION")) for n in "YX")
    return found or (scanned_scale(down, across, unit) if unit else {})


def _describe_bands(dataset: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    roles = dataset.colorinterp
    is_plain = roles[:3] == _RGB and not any(dataset.descriptions)
    names = [
        text
        or (None if is_plain or role in (*_NAMELESS, ColorInterp.alpha) else role.name)
        for text, role in zip(dataset.descriptions, roles, strict=True)
    ]
    if any(names):
        found["band_names"] = [name or f"band{n}" for n, name in enumerate(names, 1)]
    if set(dataset.scales) != {1} or set(dataset.offsets) != {0}:
        found |= {"band_scales": [*dataset.scales], "band_offsets": [*dataset.offsets]}
    return found


def _check_length(dataset: Any) -> None:
    """Refuse an ENVI file that ends early, which GDAL would fill with zeros."""
    if (
        dataset.driver == "ENVI"
        and dataset.tags(ns="ENVI").get("file_compression") != "1"
    ):
        size = (
            dataset.count * prod(dataset.shape) * np.dtype(dataset.dtypes[0]).itemsize
        )
        if Path(dataset.name).is_file() and Path(dataset.name).stat().st_size < size:
            raise ContentError("the file is truncated: its pixels end early")
