"""Small placed rasters for the tests of reading and writing."""

import numpy as np
import rasterio
from rasterio import Affine

from springcut.core.grid import Grid, whole

GRID = Affine(10, 0, 5e5, 0, -10, 5e6)


def save_placed(path, bands, driver="GTiff", **options):
    """Save (H, W) or (bands, H, W) on `GRID` in UTM, unless the options differ."""
    bands = np.reshape(bands, (-1, *np.shape(bands)[-2:]))
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    options = {"crs": "EPSG:32633", "transform": GRID} | options
    with rasterio.open(path, "w", driver, dtype=bands.dtype, **size, **options) as file:
        file.write(bands)
    return path


def read_in_windows(source, side=23):
    """Return a source's bands and validity, read in windows that end anywhere."""
    grid = Grid.over(whole(source.shape), side)
    blocks = [source.read(window).compute() for window in grid.windows]
    bands, valid = zip(*((each.bands, each.valid) for each in blocks), strict=True)
    return grid.assemble(bands), grid.assemble(valid)
