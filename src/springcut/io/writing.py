"""Label images and other rasters, written a block at a time and without loss."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Ints
from springcut.core.blocks import Progress, quietly
from springcut.core.grid import Grid, Window
from springcut.core.image import MAX_PIXELS
from springcut.core.threads import thread_count
from springcut.draw.colours import label_colours
from springcut.io.labels import as_labels
from springcut.io.paths import INSTALL_LARGE, PathLike, atomic
from springcut.io.placement import as_crs, has_placement, plain_metadata
from springcut.io.png import write_png
from springcut.io.units import LONG_NAMES

_PNG_MOST = 2**16 - 1
_TILE = 512
_BLOCK = 4 * _TILE
_SLAB = 2**25  # The values that are read at once for a stack.
_CUBE = 64, 256, 256
_GDAL_CACHE = 2**27


@dataclass(frozen=True, kw_only=True)
class Output:
    """A raster to write. `read` gives a window's values, with any bands last.

    Labels have no `band_names`, and only a class map has `class_names`.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Window], Array]
    metadata: dict[str, Any]
    band_names: Sequence[str] = ()
    class_names: Mapping[int, str] | None = None
    report: Callable[[int, int], None] = field(
        default_factory=lambda: partial(quietly, "")
    )

    def in_steps(self, steps: Sequence[int]) -> Iterator[tuple[Window, Array]]:
        """Yield each window with its values, bands first."""
        windows = Grid.in_steps(self.shape, steps).windows
        self.report(0, len(windows))
        for done, window in enumerate(windows, 1):
            values = np.asarray(self.read(window)).astype(self.dtype, copy=False)
            self.report(done, len(windows))
            yield (
                window,
                np.moveaxis(values, -1, 0) if self.band_names else values[None],
            )

    @property
    def spacing(self) -> list[float] | None:
        """The pixel's size along each side, if the metadata has that."""
        size = list(self.metadata.get("pixel_size", ()))
        return size[-len(self.shape) :] if len(size) >= len(self.shape) else None

    @property
    def palette(self) -> Array | None:
        """The colour of every value that a class map can hold."""
        if self.class_names is None or self.dtype.itemsize > 2:
            return None
        return label_colours(np.arange(256**self.dtype.itemsize))


def label_suffix(labels: Ints, metadata: Mapping[str, Any]) -> str:
    """Return ".png", or ".tif" where PNG cannot hold the labels or the metadata."""
    calibrated = "pixel_size" in metadata and "dpi" not in metadata
    fits = labels.ndim == 2 and labels.max() <= _PNG_MOST
    return ".png" if fits and not (calibrated or has_placement(metadata)) else ".tif"


def write_labels(
    path: PathLike,
    labels: ArrayLike,
    metadata: Mapping[str, Any] | None = None,
    *,
    class_names: Mapping[int, str] | None = None,
) -> None:
    """Write labels as PNG, TIFF or OME-Zarr, in 8, 16 or 32 bits.

    Parameters
    ----------
    path : str or path
        Ends in .png, .tif, .tiff or .zarr. `label_suffix` says when PNG will do.
    labels : array of int, shape (H, W) or (D, H, W)
    metadata : mapping, optional
        The image's metadata, whose pixel size and placement the file keeps. It may
        hold rasterio's `transform` and `crs`.
    class_names : mapping of int to str, optional
        Even if empty, makes it a class map: TIFF and OME-Zarr get colours.

    Examples
    --------
    >>> springcut.io.write_labels("scene.labels.tif", labels, image.metadata)
    """
    labels, metadata = as_labels(labels), plain_metadata(metadata)
    dtype = np.min_scalar_type(labels.max())
    if Path(path).suffix.lower() != ".png":
        read = labels.__getitem__
        write_output(
            path,
            Output(
                shape=labels.shape,
                dtype=dtype,
                read=read,
                metadata=metadata,
                class_names=class_names,
            ),
        )
    elif label_suffix(labels, metadata) == ".png":
        write_png(path, labels.astype(dtype), metadata.get("dpi"))
    else:
        raise ValueError(
            f"{path}: PNG holds one plane of labels up to {_PNG_MOST:,}, and no "
            "placement or unit; use .tif"
        )


def write_bands(
    path: PathLike,
    values: Any,
    metadata: Mapping[str, Any] | None = None,
    *,
    names: Sequence[str] | None = None,
    progress: Progress = quietly,
) -> None:
    """Write a NumPy or Dask array ([D,] H, W, bands) as a TIFF of float32.

    It keeps the pixel size and placement in `metadata`, and the bands' `names`.
    """
    if values.ndim not in (3, 4) or Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise ValueError(
            f"{path}: values of shape ([D,] H, W, bands) are saved as .tif"
        )
    output = Output(
        shape=values.shape[:-1],
        dtype=np.dtype(np.float32),
        read=values.__getitem__,
        metadata=plain_metadata(metadata),
        band_names=names or [f"band{n + 1}" for n in range(values.shape[-1])],
        report=partial(progress, "Writing bands"),
    )
    write_output(path, output)


def write_output(path: PathLike, output: Output) -> None:
    """Write a TIFF, which is a cloud-optimised GeoTIFF if placed, or an OME-Zarr."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".tif", ".tiff", ".zarr"):
        raise ValueError(f"{path}: labels are saved as .png or .tif, or as .zarr")
    with atomic(path) as draft:
        if suffix == ".zarr":
            _write_ome_zarr(draft, output)
        elif has_placement(output.metadata) and len(output.shape) == 2:
            _write_geotiff(draft, output)
        else:
            _write_tiff(draft, output)


def _write_geotiff(path: Path, output: Output) -> None:
    import rasterio.shutil

    from springcut.io.offline import unplaced_quietly

    (height, width), n_bands = output.shape, len(output.band_names) or 1
    options = {"compress": "deflate", "bigtiff": "if_safer"}
    # GDAL makes a COG only by copying.
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        plain = Path(folder, "plain.tif")
        with rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE):
            with unplaced_quietly():
                file = rasterio.open(
                    plain, "w", "GTiff", width, height, n_bands, dtype=output.dtype,
                    tiled=True, blockxsize=_TILE, blockysize=_TILE, zlevel=1,
                    **_placement(output.metadata), **options,
                )  # fmt: skip
            with file:
                _describe(file, output)
                for window, values in output.in_steps((_BLOCK, _BLOCK)):
                    file.write(
                        values, window=rasterio.windows.Window.from_slices(*window)
                    )
            rasterio.shutil.copy(
                plain, path, "COG", blocksize=_TILE, resampling="nearest",
                num_threads=thread_count(), **options,
            )  # fmt: skip


def _placement(metadata: Mapping[str, Any]) -> dict[str, Any]:
    from rasterio import Affine
    from rasterio.control import GroundControlPoint

    options, crs = {"rpcs": metadata.get("rpcs")}, metadata.get("crs")
    if "transform" in metadata:
        options["transform"] = Affine(*metadata["transform"])
    elif gcps := metadata.get("gcps"):
        options["gcps"] = [GroundControlPoint(*point) for point in gcps["points"]]
        crs = gcps["crs"] or 'LOCAL_CS["unknown"]'
    return options | {"crs": as_crs(crs) if crs else None}


def _describe(file: Any, output: Output) -> None:
    if output.band_names:
        file.descriptions = output.band_names
        return
    file.nodata = 0
    if (palette := output.palette) is not None:
        file.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
    names = output.class_names or {}
    file.update_tags(1, **{f"CLASS_{number}": name for number, name in names.items()})


def _write_tiff(path: Path, output: Output) -> None:
    """Write pages that ImageJ opens or, if a page is too large for it, tiles."""
    import tifffile  # Slow to import.

    *depth, height, width = output.shape
    n_bands = len(output.band_names) or 1
    is_tiled = height * width > MAX_PIXELS and not depth
    shape, axes = (prod(depth), n_bands, height, width), "ZCYX"
    options = _imagej_options(output, shape, axes)
    if is_tiled and n_bands > 1:  # The bands of a tile are read together.
        shape = height, width, n_bands, 1
        options = options | {"planarconfig": "contig", "description": None}
    if (palette := output.palette) is not None:
        options |= {"photometric": "palette", "colormap": palette.T * np.uint16(257)}
    n_bytes = prod(shape) * output.dtype.itemsize
    tifffile.imwrite(
        path,
        _tiles(output) if is_tiled else _pages(output, n_bands),
        shape=shape[:3]
        if "planarconfig" in options
        else (prod(shape[:2]), height, width),
        dtype=output.dtype,
        tile=(_TILE, _TILE) if is_tiled else None,
        # ImageJ reads no BigTIFF, and labels shrink at least fourfold.
        bigtiff=is_tiled or n_bytes > (2**31 if output.band_names else 2**34),
        compression="zlib",
        maxworkers=thread_count(),
        buffersize=2**24,
        metadata=None,
        **options,
    )


def _pages(output: Output, n_bands: int) -> Iterator[Array]:
    *depth, height, width = output.shape
    n_planes = max(_SLAB // (height * width * n_bands), 1)
    for _, slab in output.in_steps([*[n_planes] * len(depth), height, width]):
        for plane in slab.reshape(n_bands, -1, height, width).swapaxes(0, 1):
            yield from plane


def _tiles(output: Output) -> Iterator[Array]:
    for _, values in output.in_steps((_TILE, _BLOCK)):
        block = np.moveaxis(values, 0, -1)
        yield from np.hsplit(block, range(_TILE, block.shape[1], _TILE))


def _imagej_options(output: Output, shape: Sequence[int], axes: str) -> dict[str, Any]:
    """Return the tags from which ImageJ takes the axes and the scale."""
    import tifffile

    notes: dict[str, Any] = {}
    options: dict[str, Any] = {"photometric": "minisblack"}
    if size := output.spacing:
        unit = output.metadata.get("unit", "pixel")
        notes["unit"] = {"µm": "micron", "Å": r"\u00C5"}.get(unit, unit)
        options["resolution"] = 1 / size[-1], 1 / size[-2]
        options["resolutionunit"] = {"inch": 2, "cm": 3}.get(unit, 1)
    if len(output.shape) == 3:
        notes["spacing"] = size[0] if size else 1
    if notes or shape[1] > 1:
        options["description"] = tifffile.imagej_description(
            shape, axes, rgb=False, **notes
        )
    return options


def _write_ome_zarr(path: Path, output: Output) -> None:
    """Write a pyramid whose levels halve the rows and columns."""
    try:
        import zarr
        from ome_zarr.writer import add_metadata, write_multiscales_metadata
    except ImportError:
        raise ValueError(f"to write OME-Zarr, {INSTALL_LARGE}") from None

    metadata, n_axes = output.metadata, len(output.shape)
    names, chunks = "zyx"[-n_axes:], _CUBE if n_axes == 3 else (_TILE, _TILE)
    placement = {key: metadata[key] for key in ("transform", "crs") if key in metadata}
    group = zarr.create_group(path, attributes={**placement})
    n_levels = 1 + ((max(output.shape[-2:]) - 1) // _TILE).bit_length()
    steps = [np.array([1, 2**n, 2**n][-n_axes:]) for n in range(n_levels)]
    arrays = [
        group.create_array(
            str(n),
            shape=tuple((-(-np.array(output.shape) // step)).tolist()),
            dtype=output.dtype,
            chunks=chunks,
            dimension_names=tuple(names),
        )
        for n, step in enumerate(steps)
    ]
    sides = [*chunks[:-2], *[_BLOCK // (2 if n_axes == 3 else 1)] * 2]
    for window, values in output.in_steps(sides):
        arrays[0][window] = values[0]
    for finer, coarser in pairwise(arrays):
        for window in Grid.in_steps(coarser.shape, chunks).windows:
            twice = (slice(2 * part.start, 2 * part.stop) for part in window[-2:])
            coarser[window] = np.asarray(finer[(*window[:-2], *twice)])[..., ::2, ::2]
    size = np.array(metadata.get("pixel_size", [1.0] * n_axes))
    unit = {"unit": LONG_NAMES[u]} if (u := metadata.get("unit")) in LONG_NAMES else {}
    levels = [
        {
            "path": str(n),
            "coordinateTransformations": [
                {"type": "scale", "scale": (size * step).tolist()}
            ],
        }
        for n, step in enumerate(steps)
    ]
    axes = [{"name": name, "type": "space", **unit} for name in names]
    write_multiscales_metadata(group, levels, axes=axes, name="labels")
    add_metadata(group, {"image-label": _label_notes(output.class_names or {})})


def _label_notes(names: Mapping[int, str]) -> dict[str, Any]:
    if not names:
        return {}
    colours = zip(names, label_colours(list(names)).tolist(), strict=True)
    return {
        "colors": [{"label-value": int(n), "rgba": [*rgb, 255]} for n, rgb in colours],
        "properties": [
            {"label-value": int(n), "name": name} for n, name in names.items()
        ],
    }
