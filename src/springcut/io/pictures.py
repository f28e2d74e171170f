"""PNG, JPEG and the other everyday formats, through Pillow."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ExifTags

from springcut.core.arrays import Array
from springcut.core.image import MAX_PIXELS, TooLargeError
from springcut.io.paths import ContentError
from springcut.io.raster import (
    Raster,
    check_header,
    choose_bands,
    choose_plane,
    finite,
    upright,
)

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "F")
_PNG_DEPTH_OFFSET = 24
# Cameras and editors write up to 350 dots an inch whatever the subject's size.
_LEAST_MEASURED_DPI = 400


def read_picture(path: Path, plane: int | None, bands: Sequence[int] | None) -> Raster:
    """Decode one frame at its full depth."""
    with open_picture(path) as picture:
        check_header(picture.height, picture.width, len(picture.getbands()), bands)
        # The later frames of a camera's JPEG are previews and depth maps.
        n_frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        picture.seek(choose_plane(n_frames, plane))
        samples = np.atleast_3d(_decode(picture, path))
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        samples = upright(samples, orientation)
        indices = None
        if picture.mode == "P":
            indices = upright(np.asarray(picture), orientation)
        metadata = _scale(picture, transposed=orientation in (5, 6, 7, 8))
        lossy = picture.format in ("JPEG", "MPO", "AVIF") or _is_lossy_webp(path)
    alpha = None
    if samples.shape[2] in (2, 4):
        samples, alpha = samples[..., :-1], samples[..., -1]
    samples = samples[..., choose_bands(samples.shape[2], bands)]
    valid = finite(samples) if alpha is None else alpha > 0
    return Raster(samples, valid, metadata, indices, alpha, lossy)


def open_picture(path: Path) -> PIL.Image.Image:
    """Read a file's header."""
    try:
        return PIL.Image.open(path, formats=FORMATS)
    except PIL.UnidentifiedImageError:
        raise ContentError(
            "not an image in a format that can be read (TIFF, PNG, JPEG, JPEG 2000, "
            "WebP, AVIF, BMP, GIF, PNM or NPY), or its header is damaged"
        ) from None
    except PIL.Image.DecompressionBombError:
        raise TooLargeError(
            f"image is too large to hold in memory; the limit is {MAX_PIXELS:,} pixels"
        ) from None


def _decode(picture: PIL.Image.Image, path: Path) -> Array:
    """Return grey or RGB samples, then alpha if anything can be transparent."""
    deep = _decode_deep(picture, path)
    if deep is not None:
        return deep
    if "transparency" in picture.info or picture.mode not in _PLAIN_MODES:
        mode = "L" if picture.mode == "L" else "RGB"
        return np.array(picture.convert(mode + "A" * picture.has_transparency_data))
    return np.array(picture)


def _decode_deep(picture: Any, path: Path) -> Array | None:
    """Decode what Pillow would cut to 8 bits, or whose colour key it would miss."""
    if picture.format == "PNG" and picture.mode != "P" and picture.tell() == 0:
        with path.open("rb") as file:
            depth = file.read(_PNG_DEPTH_OFFSET + 1)[-1]
        if depth != 8:
            from imagecodecs import png_decode

            return png_decode(path.read_bytes())
    if picture.format == "JPEG2000" and picture.mode in ("RGB", "RGBA"):
        from imagecodecs import jpeg2k_decode

        return jpeg2k_decode(path.read_bytes())
    if picture.format == "PPM" and picture.tile[0].codec_name == "ppm":
        _, _, offset, (_, highest) = picture.tile[0]
        if highest > 255:
            shape = picture.height, picture.width, len(picture.getbands())
            return np.fromfile(path, ">u2", np.prod(shape), offset=offset).reshape(
                shape
            )
    return None


def _is_lossy_webp(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16)[8:] == b"WEBPVP8 "


def _scale(picture: PIL.Image.Image, *, transposed: bool) -> dict[str, Any]:
    dpi = [float(value) for value in picture.info.get("dpi", (0, 0))]
    if not all(0 < value < 5e7 for value in dpi):  # PNG can store no more.
        return {}
    across, down = dpi[::-1] if transposed else dpi
    if min(dpi) < _LEAST_MEASURED_DPI:
        return {"dpi": [across, down]}
    return {"dpi": [across, down], "pixel_size": [1 / down, 1 / across], "unit": "inch"}
