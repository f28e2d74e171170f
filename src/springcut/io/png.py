"""Writing PNG, set for speed: a picture must not cost more than its segmentation."""

import zlib

import PIL.Image

from springcut.core.arrays import Array
from springcut.io.paths import PathLike, atomic


def write_png(path: PathLike, pixels: Array, dpi: list[float] | None = None) -> None:
    """Write 8-bit colour, or grey of 8 or 16 bits."""
    with atomic(path) as draft:
        PIL.Image.fromarray(pixels).save(
            draft, "PNG", compress_type=zlib.Z_RLE, dpi=dpi
        )
