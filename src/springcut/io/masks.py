"""Masks, as people save them."""

from springcut.core.arrays import Bools
from springcut.io.paths import PathLike, reading
from springcut.io.raster import check_same_size
from springcut.io.reading import read_raster


def read_mask(path: PathLike, shape: tuple[int, ...] | None = None) -> Bools:
    """Read a mask of shape (H, W), True where pixels are to be used.

    Black, transparent and no-data pixels are left out. Where a shape is painted on
    transparency, or cut out of a picture, all of it is used. In a JPEG, the darker
    half of the range is black.

    Examples
    --------
    >>> mask = springcut.io.read_mask("field.png", image.valid.shape)
    >>> labels = springcut.segment(image, mask=mask)
    """
    raster = read_raster(path)
    if shape is not None:
        with reading(path):
            check_same_size(raster.valid.shape, shape)
    brightness = raster.bands.max(axis=2)
    lit = brightness > (brightness.max() / 2 if raster.lossy else 0)
    if raster.alpha is not None and not raster.valid.all():
        shown = brightness[raster.valid & lit]
        if shown.size == 0 or shown.min() < shown.max():
            return raster.alpha >= raster.alpha.max() / 2
    return lit & raster.valid
