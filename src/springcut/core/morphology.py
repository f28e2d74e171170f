"""Grey-level morphology with small boxes, many times faster than SciPy's."""

import numpy as np

from springcut.core.arrays import Floats


def opened(values: Floats, erosion: int, dilation: int) -> Floats:
    """Return the maximum within one reach of the minimum within another."""
    for extreme, reach in (np.minimum, erosion), (np.maximum, dilation):
        for axis in list(range(values.ndim)) * reach:
            old, values = np.moveaxis(values, axis, 0), values.copy()
            new = np.moveaxis(values, axis, 0)
            extreme(new[1:], old[:-1], out=new[1:])
            extreme(new[:-1], old[1:], out=new[:-1])
    return values
