"""Area completion: what lies between two similar points belongs with them."""

from dataclasses import replace
from typing import Literal

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_blocks
from springcut.graph.stencil import Stencil

Symmetry = Literal["max", "min"]

_BLOCK_ROWS = 4


@kernel
def _complete_rows(
    weights: Floats,
    offsets: Ints,
    raised: Ints,
    starts: Ints,
    beyond: Ints,
    by_max: bool,
    first: int,
    found: Floats,
) -> None:
    """Lift the links along the `raised` steps to the best on their rays, both ways.

    The ray of step k goes on through the steps `beyond[starts[k] : starts[k + 1]]`.
    """
    width = weights.shape[1]
    for row in range(first, first + len(found)):
        for col in range(width):
            for k in raised:
                onward = backward = weights[row, col, k]
                if onward > 0:
                    for index in range(starts[k], starts[k + 1]):
                        far = beyond[index]
                        onward = max(onward, weights[row, col, far])
                        r = row + offsets[k, 0] - offsets[far, 0]
                        c = col + offsets[k, 1] - offsets[far, 1]
                        if r >= 0 and 0 <= c < width:
                            backward = max(backward, weights[r, c, far])
                both = max(onward, backward) if by_max else min(onward, backward)
                found[row - first, col, k] = both


def complete_areas(
    stencil: Stencil, length: float = 10, *, symmetry: Symmetry = "max"
) -> Stencil:
    """Return the weights after area completion (Belongie and Malik, section 4.1).

    The weight from pixel i to a pixel j within `length` becomes the greatest from i
    to any pixel on the ray that runs on from j to that length. Longer links stay as
    they are. `symmetry` keeps the greater or the lesser of a pair's two results.
    """
    if symmetry not in ("max", "min"):
        raise ValueError(f"symmetry must be 'max' or 'min', got {symmetry!r}")
    offsets = stencil.offsets
    index = {(row, col): k for k, (row, col) in enumerate(offsets.tolist())}
    length = min(length, 2 * np.abs(offsets).max(initial=0))  # No link is longer.
    rays = [[index[s] for s in _ray(*step, length) if s in index] for step in index]
    starts = np.cumsum([0, *map(len, rays)])
    raised = np.flatnonzero(np.diff(starts))
    beyond = np.array([k for ray in rays for k in ray], np.int64)
    weights, by_max = np.empty_like(stencil.weights), symmetry == "max"

    def complete(start: int, stop: int) -> None:
        found = weights[start:stop]
        found[:] = stencil.weights[start:stop]
        _complete_rows(
            stencil.weights, offsets, raised, starts, beyond, by_max, start, found
        )

    map_blocks(complete, len(weights), _BLOCK_ROWS)
    return replace(stencil, weights=weights)


def _ray(row: int, col: int, length: float) -> list[tuple[int, int]]:
    """Return the pixels that follow (row, col) on the digital line from the origin."""
    major = max(abs(row), abs(col))
    line = (
        (round(row * step / major), round(col * step / major))
        for step in range(major + 1, int(length) + 1)
    )
    return [(r, c) for r, c in line if r * r + c * c <= length**2]
