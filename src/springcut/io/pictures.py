"""PNG, JPEG and the other everyday formats, through Pillow."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ExifTags

from springcut.core.arrays import Array
from springcut.core.image import MAX_PIXELS, TooLargeError
from springcut.io.paths import signature
from springcut.io.series import Index, Series, look_up
from springcut.io.units import scanned_scale

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF")
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")
_TOO_LARGE = (
    f"image is too large to hold in memory; the limit is {MAX_PIXELS:,} pixels. Past "
    "it, save it as TIFF or Zarr"
)
_PNG_DEPTH_OFFSET = 24
_PNG_TAIL = 2**17  # Holds any EXIF chunk that follows the pixels.


@dataclass(frozen=True, eq=False, kw_only=True)
class PictureSeries(Series):
    """The frames of a picture, of which the last one decoded is kept."""

    path: Path
    mode: str
    decoded: dict[str, Any] = field(default_factory=dict)

    @property
    def has_palette(self) -> bool:
        return self.mode == "P"

    def load(self, index: Index) -> Array:
        if self.shape[1] * self.shape[2] > MAX_PIXELS:
            raise TooLargeError(_TOO_LARGE)
        numbers = np.arange(self.shape[0])[index[0]].tolist()
        last, frame = self.decoded.get("last", (None, None))
        if numbers == [last]:
            return frame[None, *index[1:]]
        frames = []
        with PIL.Image.open(self.path, formats=_FORMATS) as picture:
            for number in numbers:
                picture.seek(number)
                frame = np.atleast_3d(_decode(picture, self.path, self.mode))
                frames.append(frame[index[1:]])
            if self.has_palette:
                self.decoded["palette"] = _palette(picture)
        self.decoded["last"] = number, frame
        return frames[0][None] if len(frames) == 1 else np.stack(frames)

    def colours(self, stored: Array, alpha: Array | None) -> Array:
        return look_up(self.decoded["palette"], stored) if self.has_palette else stored


def find_picture_series(path: Path) -> list[Series] | None:
    """Describe a picture, or return None if it is in none of these formats."""
    try:
        picture = PIL.Image.open(path, formats=_FORMATS)
    except PIL.UnidentifiedImageError:
        return None
    except PIL.Image.DecompressionBombError:
        raise TooLargeError(_TOO_LARGE) from None
    with picture:
        # The later frames of a camera's JPEG are previews and depth maps.
        n_frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        mode = plain_mode(picture)
        if picture.mode == "P" and (n_frames == 1 or picture.format == "PNG"):
            mode = "P"
        n_samples, has_alpha = len(mode), mode.endswith("A")
        orientation = _orientation(picture, path)
        series = PictureSeries(
            shape=(n_frames, picture.height, picture.width, n_samples),
            axes="QYXB",
            chunk=(1, picture.height, picture.width, n_samples),
            metadata=_scale(picture, transposed=orientation in (5, 6, 7, 8)),
            orientation=orientation,
            alpha=n_samples - 1 if has_alpha else None,
            n_colours=3 if mode == "P" else n_samples - has_alpha,
            lossy=picture.format in ("JPEG", "MPO", "AVIF")
            or signature(path, 16)[8:] == b"WEBPVP8 ",
            path=path,
            mode=mode,
        )
    return [series]


def plain_mode(picture: PIL.Image.Image) -> str:
    """Return "L" or "RGB", with an "A" if anything can be transparent."""
    colours = "L" if picture.mode in _GREY_MODES else "RGB"
    return colours + "A" * picture.has_transparency_data


def samples_of(picture: PIL.Image.Image, mode: str) -> Array:
    """Return a picture's samples in a plain mode; "L" stands for grey of any depth."""
    is_as_held = picture.mode == mode or (mode == "L" and picture.mode in _GREY_MODES)
    return np.array(picture if is_as_held else picture.convert(mode))


def _decode(picture: Any, path: Path, mode: str) -> Array:
    """Also decode what Pillow would cut to 8 bits, or whose colour key it misses."""
    if picture.format == "PNG" and picture.mode != "P" and picture.tell() == 0:
        if signature(path, _PNG_DEPTH_OFFSET + 1)[-1] != 8:
            from imagecodecs import png_decode

            samples = np.atleast_3d(png_decode(path.read_bytes()))
            # Pillow takes 16-bit grey with alpha for RGBA.
            is_short = samples.shape[2] < len(mode)
            return samples[..., [0, 0, 0, 1]] if is_short else samples
    elif picture.format == "PPM" and picture.tile[0].codec_name == "ppm":
        _, _, offset, (_, highest) = picture.tile[0]
        if highest > 255:
            shape = picture.height, picture.width, len(mode)
            return np.fromfile(path, ">u2", np.prod(shape), offset=offset).reshape(
                shape
            )
    return samples_of(picture, mode)


def _palette(picture: PIL.Image.Image) -> Array:
    """Return the colour of each index, and its opacity if any is transparent."""
    swatches = picture.crop((0, 0, 256, 1))
    swatches.frombytes(bytes(range(256)))
    return np.array(swatches.convert(plain_mode(picture)))[0]


def _orientation(picture: PIL.Image.Image, path: Path) -> int:
    if picture.format == "PNG":  # Pillow would decode it all to look for EXIF.
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _PNG_TAIL, 0))
            if b"eXIf" not in file.read():
                return int(
                    PIL.Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
                )
    return int(picture.getexif().get(ExifTags.Base.Orientation, 1))


def _scale(picture: PIL.Image.Image, *, transposed: bool) -> dict[str, Any]:
    dpi = [float(value) for value in picture.info.get("dpi", (0, 0))]
    if not all(0 < value < 5e7 for value in dpi):  # PNG can store no more.
        return {}
    across, down = dpi
    scale = scanned_scale(down, across, "inch")
    return {"dpi": dpi[::-1] if transposed else dpi, **scale}
