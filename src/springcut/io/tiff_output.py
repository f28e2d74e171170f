"""Writing TIFF: pages that ImageJ opens, or cloud-optimised tiles through GDAL."""

from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile

from springcut.core.arrays import Array
from springcut.core.image import MAX_PIXELS
from springcut.core.threads import thread_count
from springcut.io.output import Output
from springcut.io.placement import as_crs, has_placement
from springcut.io.units import METRES

_TILE, _BLOCK = 512, 2048
_SLAB = 2**25  # The values that are read at once for a stack.
_GDAL_CACHE = 2**27
_IMAGEJ_UNITS = {"µm": "micron", "Å": r"\u00C5"}
_RESOLUTION_UNITS = {"inch": 2, "cm": 3}


def write_tiff(path: Path, output: Output) -> None:
    """Write tiles if it is placed on a map or too large for one page."""
    is_tiled = has_placement(output.metadata) or prod(output.shape) > MAX_PIXELS
    if is_tiled and len(output.shape) == 2:
        _write_tiles(path, output)
    else:
        _write_pages(path, output)


def _write_pages(path: Path, output: Output) -> None:
    *depth, height, width = output.shape
    shape = prod(depth), output.n_bands, height, width
    options = _imagej_tags(output, shape)
    if (palette := output.palette) is not None:
        options |= {"photometric": "palette", "colormap": palette.T * np.uint16(257)}
    if output.band_names:  # ImageJ shows a label above each page.
        labels = {"Labels": [*output.band_names] * shape[0]}
        options["extratags"] = tifffile.imagej_metadata_tag(labels, "<")
    n_bytes = prod(shape) * output.dtype.itemsize
    tifffile.imwrite(
        path,
        _pages(output),
        shape=(prod(shape[:2]), height, width),
        dtype=output.dtype,
        byteorder="<",
        # ImageJ reads no BigTIFF, and labels shrink at least fourfold.
        bigtiff=n_bytes > (2**31 if output.band_names else 2**34),
        # Floats hardly shrink, and ImageJ drops the labels of compressed pages.
        compression=None if output.band_names else "zlib",
        maxworkers=thread_count(),
        metadata=None,
        **options,
    )


def _pages(output: Output) -> Iterator[Array]:
    *depth, height, width = output.shape
    n_planes = max(_SLAB // (height * width * output.n_bands), 1)
    for _, slab in output.in_steps([*[n_planes] * len(depth), height, width]):
        for plane in slab.reshape(output.n_bands, -1, height, width).swapaxes(0, 1):
            yield from plane


def _imagej_tags(output: Output, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the tags from which ImageJ takes the scale, and the axes ZCYX."""
    notes: dict[str, Any] = {}
    tags: dict[str, Any] = {"photometric": "minisblack"}
    if size := output.spacing:
        unit = output.metadata.get("unit", "pixel")
        notes["unit"] = _IMAGEJ_UNITS.get(unit, unit)
        tags["resolution"] = 1 / size[-1], 1 / size[-2]
        tags["resolutionunit"] = _RESOLUTION_UNITS.get(unit, 1)
    if len(output.shape) == 3:
        notes["spacing"] = size[0] if size else 1
    if notes or output.band_names:
        tags["description"] = tifffile.imagej_description(
            shape, "ZCYX", rgb=False, **notes
        )
    return tags


def _write_tiles(path: Path, output: Output) -> None:
    """Write plain tiles, and copy them: only so does GDAL make a COG."""
    import rasterio.shutil
    from rasterio.windows import Window

    from springcut.io.offline import unplaced_quietly

    options = {"compress": "deflate", "bigtiff": "if_safer"}
    profile = {
        "height": output.shape[0],
        "width": output.shape[1],
        "count": output.n_bands,
        "dtype": output.dtype,
        "tiled": True,
        "zlevel": 1,
    }
    with (
        TemporaryDirectory(prefix=".", dir=path.parent) as folder,
        rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE),
    ):
        plain, placement = Path(folder, "plain.tif"), _placement(output.metadata)
        with unplaced_quietly():
            file = rasterio.open(plain, "w", **profile, **placement, **options)
        with file:
            _describe(file, output)
            for window, values in output.in_steps((_BLOCK, _BLOCK)):
                file.write(values, window=Window.from_slices(*window))
        options |= {"resampling": "nearest", "num_threads": str(thread_count())}
        rasterio.shutil.copy(plain, path, "COG", blocksize=_TILE, **options)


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
    """Give an open dataset its names, colours and no-data, and a slide's scale."""
    metres = METRES.get(output.metadata.get("unit", ""))
    if metres and output.spacing and not has_placement(output.metadata):
        down, across = (METRES["cm"] / metres / side for side in output.spacing)
        file.update_tags(
            TIFFTAG_XRESOLUTION=across,
            TIFFTAG_YRESOLUTION=down,
            TIFFTAG_RESOLUTIONUNIT=_RESOLUTION_UNITS["cm"],
        )
    if output.band_names:
        file.descriptions = output.band_names
        return
    file.nodata = 0
    if (palette := output.palette) is not None:
        file.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
    names = output.class_names or {}
    file.update_tags(1, **{f"CLASS_{number}": name for number, name in names.items()})
