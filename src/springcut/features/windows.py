"""Means over a sliding window, at a cost that does not depend on its size."""

import numpy as np

from springcut.core.arrays import Bools, Floats
from springcut.core.jit import kernel


@kernel
def _slide_window(
    values: Floats, valid: Bools, reach: int, sums: Floats, means: Floats
) -> None:
    """Keep running sums down each column, and of those along each row."""
    height, width, depth = values.shape
    columns, total = sums[:width], sums[width]  # The last entry counts pixels.
    for row in range(-reach, height):
        for edge, sign in ((row + reach, 1.0), (row - reach - 1, -1.0)):
            for col in range(width if 0 <= edge < height else 0):
                if valid[edge, col]:
                    columns[col, depth] += sign
                    for d in range(depth):
                        columns[col, d] += sign * values[edge, col, d]
        for d in range(depth + 1):
            total[d] = 0
        for col in range(-reach, width if row >= 0 else -reach):
            for edge, sign in ((col + reach, 1.0), (col - reach - 1, -1.0)):
                if 0 <= edge < width:
                    for d in range(depth + 1):
                        total[d] += sign * columns[edge, d]
            if col >= 0 and total[depth] > 0:
                for d in range(depth):
                    means[row, col, d] = total[d] / total[depth]


def window_mean(values: Floats, window: int, valid: Bools | None = None) -> Floats:
    """Average (H, W) or (H, W, D) values over a square around each pixel.

    `window` is its odd side. Only pixels that are in the image and `valid` count,
    and a window with none gives 0.
    """
    if window < 1 or window % 2 == 0:
        raise ValueError(f"window must be odd and positive, got {window}")
    planes = np.require(np.atleast_3d(values), np.float32, ["C", "W"])
    counted = np.ones(planes.shape[:2], bool)
    if valid is not None:
        counted &= valid
    means = np.zeros_like(planes)
    sums = np.zeros((planes.shape[1] + 1, planes.shape[2] + 1))
    _slide_window(planes, counted, min(window // 2, max(counted.shape)), sums, means)
    return means.reshape(values.shape)
