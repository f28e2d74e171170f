"""Looking values up in a table, without NumPy's copy of the indices as int64."""

import numpy as np

from springcut.core.arrays import Array, Ints
from springcut.core.jit import kernel


@kernel
def look_up(table: Array, indices: Ints, out: Array) -> None:
    """Write `table[indices]` to `out`. All are flat, and no index is checked."""
    for place in range(len(out)):
        out[place] = table[np.uint32(indices[place])]
