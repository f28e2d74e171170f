"""Masks, as people save them."""

import numpy as np

from springcut.core.arrays import Bools
from springcut.core.image import Image
from springcut.io.companions import open_companion
from springcut.io.paths import PathLike, naming
from springcut.io.placement import Target
from springcut.io.raster import Raster, RasterFile
from springcut.io.vectors import burn, is_vector, read_shapes


def read_mask(path: PathLike, image: Image | tuple[int, ...] | None = None) -> Bools:
    """Read a mask for an `Image`, or for an array's shape: True where pixels are used.

    Black, transparent and no-data pixels are left out. Where a shape is painted on
    transparency, or cut out of a picture, all of it is used. In a JPEG, the darker
    half of the range is black. A placed raster is aligned to the image, a vector file
    keeps what is inside its shapes, and one plane serves all those of a volume.

    Examples
    --------
    >>> mask = springcut.io.read_mask("field.png", image)
    >>> labels = springcut.segment(image, mask=mask)
    """
    target = None
    if isinstance(image, Image):
        target = Target.of(image.valid.shape, image.metadata)
    elif image is not None:
        target = Target(tuple(image))
    used = used_pixels(open_mask_file(path, target).read())
    return used if target is None else np.broadcast_to(used, target.shape).copy()


def used_pixels(raster: Raster) -> Bools:
    """Return what a whole decoded mask means."""
    brightness = raster.bands.max(axis=-1)
    used = lit(raster, brightness.max() / 2 if raster.lossy else 0)
    if raster.alpha is not None and not raster.valid.all():
        shown = brightness[used]
        if shown.size == 0 or shown.min() < shown.max():
            return raster.valid & (raster.alpha >= raster.alpha.max() / 2)
    return used


def lit(raster: Raster, dark: float = 0) -> Bools:
    """Mark the valid pixels that are not black; on a map, that are not 0."""
    if raster.indices is not None and "transform" in raster.metadata:
        return raster.valid & (raster.indices > 0)
    return raster.valid & (raster.bands.max(axis=-1) > dark)


def open_mask_file(path: PathLike, target: Target | None) -> RasterFile:
    """Return a raster or vector file on the pixels of an image."""
    if not is_vector(path):
        return open_companion(path, target)
    shapes = read_shapes(path)
    with naming(path):
        return burn(path, shapes, [1] * len(shapes.geometries), target)
