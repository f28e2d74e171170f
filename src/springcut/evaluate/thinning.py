"""Boundary pixels of a label image, and their thinning to lines one pixel wide."""

from functools import cache

import numpy as np

from springcut.core.arrays import Array, Bools, Ints
from springcut.core.jit import kernel


def label_edges(labels: Array) -> Bools:
    """Mark each pixel whose 2×2 block, down and to the right, holds two labels."""
    edges = np.zeros(labels.shape, bool)
    edges[:, :-1] = labels[:, :-1] != labels[:, 1:]
    edges[:-1] |= edges[1:] | (labels[:-1] != labels[1:])
    return edges


@cache
def _removable() -> Bools:
    """Tabulate, for both passes, the 256 neighbourhoods whose centre is removed."""
    table = np.zeros((2, 256), bool)
    around = (np.arange(256) >> np.arange(8)[:, None]) & 1  # Anticlockwise from east.
    for turn in range(2):
        ring = np.roll(around, 4 * turn, axis=0)
        side, corner = ring[::2], ring[1::2]
        next_side = np.roll(side, -1, axis=0)
        n_arms = ((1 - side) & (corner | next_side)).sum(axis=0)
        bulk = np.minimum((side | corner).sum(axis=0), (corner | next_side).sum(axis=0))
        sheltered = (ring[1] | ring[2] | (1 - ring[7])) & ring[0]
        table[turn] = (n_arms == 1) & (bulk >= 2) & (bulk <= 3) & (sheltered == 0)
    return table


@kernel
def _peel(grid: Array, width: int, removable: Bools, queue: Ints, gone: Ints) -> None:
    """Thin a flat, padded grid whose set pixels fill `queue`.

    A pixel is looked at again only after a neighbour goes, so thick shapes cost
    no more than their area. Its cell holds 1, plus 2 for each pass it is still due.
    """
    ring = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    n_queued, turn = len(queue), 0
    for pixel in queue:
        grid[pixel] = 5
    while n_queued:
        n_gone = n_kept = 0
        for index in range(n_queued):
            pixel, code = queue[index], 0
            for bit in range(8):
                code |= (grid[np.uint64(pixel + ring[bit])] & 1) << bit
            if removable[turn, code]:
                gone[n_gone] = pixel
                n_gone += 1
            else:
                grid[pixel] -= 2
                queue[n_kept] = pixel
                n_kept += grid[pixel] > 1
        for index in range(n_gone):
            grid[gone[index]] = 0
        for index in range(n_gone):
            for step in ring:
                pixel = gone[index] + step
                if grid[pixel] == 1:
                    queue[n_kept] = pixel
                    n_kept += 1
                if grid[pixel]:
                    grid[pixel] = 5
        n_queued, turn = n_kept, 1 - turn


def thin(edges: Bools, margin: int = 0) -> Bools:
    """Return lines one pixel wide, inside an empty `margin`.

    This is Guo and Hall's first algorithm (1989), as in MATLAB's `bwmorph`. It equals
    `skimage.morphology.thin`, which would take most of an evaluation's time.
    """
    height, width = edges.shape
    pad = max(margin, 1)
    lines = np.zeros((height + 2 * pad, width + 2 * pad), bool)
    lines[pad:-pad, pad:-pad] = edges
    queue = np.flatnonzero(lines)
    grid = lines.ravel().view(np.uint8)
    _peel(grid, lines.shape[1], _removable(), queue, np.empty_like(queue))
    return lines if margin else lines[1:-1, 1:-1]
