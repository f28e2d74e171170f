"""Area completion: what lies between two similar points belongs with them."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_blocks
from springcut.graph.stencil import Stencil

Symmetry = Literal["max", "min"]

_BLOCK_ROWS = 64  # Each block reads again the rows that rays reach back over.


class _Rays(NamedTuple):
    """The steps that are short enough to take part, and those that follow each."""

    steps: Ints
    """Their places in the stencil."""
    offsets: Ints
    starts: Ints
    beyond: Ints
    """The ray of step k goes on through `beyond[starts[k] : starts[k + 1]]`."""


@kernel
def _raise_to(line: Floats, other: Floats, first: int) -> None:
    for col in range(len(line)):
        line[col] = max(line[col], other[np.uint64(first + col)])


@kernel
def _complete_rows(
    weights: Floats,
    rays: _Rays,
    by_max: bool,
    recent: Floats,
    lines: Floats,
    found: Floats,
    start: int,
    stop: int,
) -> None:
    """Lift each link to the best on its ray, from both ends, a row of pixels at a time.

    `recent` holds the last rows' links with a margin of zeros, one line for each step.
    In that order, a whole line takes each maximum at once.
    """
    steps, offsets, starts, beyond = rays
    width, depth = weights.shape[1], len(recent)
    margin, backward = (recent.shape[2] - width) // 2, lines[-1]
    for row in range(max(start - depth + 1, 0), stop):
        here = recent[row % depth]
        for col in range(width):
            for k in range(len(steps)):
                here[k, np.uint64(margin + col)] = weights[row, col, steps[k]]
        if row < start:
            continue
        for k in range(len(steps)):
            onward = lines[k]
            for col in range(width):
                onward[col] = backward[col] = here[k, np.uint64(margin + col)]
            for far in beyond[starts[k] : starts[k + 1]]:
                _raise_to(onward, here[far], margin)
                origin = row + offsets[k, 0] - offsets[far, 0]
                if origin >= 0:
                    first = margin + offsets[k, 1] - offsets[far, 1]
                    _raise_to(backward, recent[origin % depth, far], first)
            for col in range(width):
                one, other = onward[col], backward[col]
                both = max(one, other) if by_max else min(one, other)
                is_linked = here[k, np.uint64(margin + col)] > 0
                onward[col] = both if is_linked else np.float32(0)
        for col in range(width):
            for k in range(weights.shape[2]):
                found[row, col, k] = weights[row, col, k]
            for k in range(len(steps)):
                found[row, col, steps[k]] = lines[k, col]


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
    rays, (height, width, _) = (
        _find_rays(stencil.offsets, length),
        stencil.weights.shape,
    )
    tall, wide = np.abs(rays.offsets).max(axis=0, initial=0)
    found, by_max = np.empty_like(stencil.weights), symmetry == "max"

    def complete(*span: int) -> None:
        recent = np.zeros((tall + 1, len(rays.steps), width + 2 * wide), np.float32)
        lines = np.empty((len(rays.steps) + 1, width), np.float32)
        _complete_rows(stencil.weights, rays, by_max, recent, lines, found, *span)

    map_blocks(complete, height, _BLOCK_ROWS)
    return replace(stencil, weights=found)


def _find_rays(offsets: Ints, length: float) -> _Rays:
    length = min(length, 2 * np.abs(offsets).max(initial=0))  # No link is longer.
    steps = np.flatnonzero(np.square(offsets).sum(axis=1) <= length**2)
    index = {(row, col): k for k, (row, col) in enumerate(offsets[steps].tolist())}
    rays = [[index[s] for s in _ray(*step, length) if s in index] for step in index]
    beyond = np.array([k for ray in rays for k in ray], np.uint32)
    starts = np.cumsum([0, *map(len, rays)])
    return _Rays(steps.astype(np.uint32), offsets[steps], starts, beyond)


def _ray(row: int, col: int, length: float) -> list[tuple[int, int]]:
    """Return the pixels that follow (row, col) on the digital line from the origin."""
    major = max(abs(row), abs(col))
    line = (
        (round(row * step / major), round(col * step / major))
        for step in range(major + 1, int(length) + 1)
    )
    return [(r, c) for r, c in line if r * r + c * c <= length**2]
