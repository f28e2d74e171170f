"""Reading an image from any supported file, whatever its name says it is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from springcut.core.arrays import Array
from springcut.core.image import Image, TooLargeError
from springcut.io.paths import ContentError, PathLike, is_zarr, reading
from springcut.io.pictures import open_picture, read_picture
from springcut.io.raster import (
    Raster,
    check_header,
    choose_plane,
    copy_bands,
    has_bands_last,
)
from springcut.io.stores import ZarrPlane

_SUFFIXES = {
    *("png", "apng", "jpg", "jpeg", "jpe", "jfif", "mpo", "jp2", "j2k", "webp", "avif"),
    *("tif", "tiff", "btf", "tf8", "gtif", "svs", "qptiff", "lsm", "stk", "npy"),
    *("bmp", "gif", "pbm", "pgm", "ppm", "pnm", "pfm"),
    *("heic", "heif", "jxl", "czi", "nd2", "lif", "dcm", "dm3", "dm4"),
}
_NPY_SIGNATURE = b"\x93NUM"
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(
    path: PathLike, *, plane: int | None = None, bands: Sequence[int] | None = None
) -> Image:
    """Read an image upright and at full depth, with its mask and metadata.

    Parameters
    ----------
    path : str or path
        A TIFF, GeoTIFF, PNG, JPEG, JPEG 2000, WebP, AVIF, BMP, GIF, PNM or NPY file,
        or a Zarr or OME-Zarr store.
    plane : int, optional
        The plane of a stack, numbered from 1 as in ImageJ. A stack needs one.
    bands : sequence of int, optional
        The bands to keep, numbered from 1 as in GDAL. Alpha is not a band.

    Returns
    -------
    image : Image
        Transparent, NaN and no-data pixels are False in `image.valid`.

    Raises
    ------
    ValueError
        If the file is not one whole 2-D image, or its header declares a size past
        the limits (`TooLargeError`). The message names the file and the cause.

    Examples
    --------
    >>> image = springcut.read_image("scene.tif", bands=[4, 3, 2])
    >>> labels = springcut.segment(image)
    """
    return read_raster(path, plane, bands).as_image()


def read_raster(
    path: PathLike, plane: int | None = None, bands: Sequence[int] | None = None
) -> Raster:
    """Decode a file by what its first bytes say it is."""
    with reading(path):
        if is_zarr(path):
            store = ZarrPlane.choose(path, plane, bands)
            check_header(*store.shape, bands)
            return store.read()
        if is_tiff(path):
            from springcut.io.tiff import read_tiff  # Slow to import.

            return read_tiff(Path(path), plane, bands)
        if is_npy(path):
            stored = map_array(path, plane, bands)
            check_header(stored.shape[0], stored.shape[1], stored.shape[2], bands)
            return copy_bands(stored, bands)
        return read_picture(Path(path), plane, bands)


def count_values(
    path: PathLike, plane: int | None = None, bands: Sequence[int] | None = None
) -> tuple[int, int]:
    """Return the numbers of pixels and of stored bands, from the header alone."""
    with reading(path):
        if is_zarr(path):
            height, width, n_bands = ZarrPlane.choose(path, plane, bands).shape
        elif is_tiff(path):
            from springcut.io.tiff import stored_shape

            height, width, n_bands = stored_shape(Path(path), plane, bands)
        elif is_npy(path):
            height, width, n_bands = map_array(path, plane, bands).shape
        else:
            with open_picture(Path(path)) as picture:
                (width, height), n_bands = picture.size, len(picture.getbands())
    return height * width, n_bands


def looks_like_image(path: Path) -> bool:
    """Whether a file in a folder is meant as an image, by its suffix if it has one.

    Formats that cannot be read count too, so that they are named and not passed over.
    """
    if path.suffix:
        return path.suffix.lower()[1:] in _SUFFIXES
    try:
        count_values(path)
    except ContentError:
        return is_tiff(path)
    except (TooLargeError, OSError):
        pass
    return True


def is_tiff(path: PathLike) -> bool:
    """Whether the file starts as a TIFF or BigTIFF does."""
    return _signature(path) in _TIFF_SIGNATURES


def is_npy(path: PathLike) -> bool:
    """Whether the file starts as NumPy's do."""
    return _signature(path) == _NPY_SIGNATURE


def _signature(path: PathLike) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(4)


def map_array(path: PathLike, plane: int | None, bands: Sequence[int] | None) -> Array:
    """Return one plane of an NPY file as (H, W, bands), without loading it."""
    stored = np.load(path, mmap_mode="r")
    if stored.ndim not in (2, 3, 4):
        raise ContentError(f"an array of shape {stored.shape} is not an image")
    grey_planes = stored.ndim == 3 and not has_bands_last(stored.shape)
    if grey_planes and plane is None and bands is not None:
        return np.moveaxis(stored, 0, 2)
    stack = stored if grey_planes or stored.ndim == 4 else stored[None]
    return np.atleast_3d(
        stack[choose_plane(len(stack), plane, may_be_bands=grey_planes)]
    )
