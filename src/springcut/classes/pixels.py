"""From the probabilities of superpixels to those of pixels, with smooth borders."""

from itertools import product

import numpy as np

from springcut.classes.superpixels import Superpixels
from springcut.classes.walks import LEAST_VARIANCE
from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel

_VOTE_WIDTH = 24  # In variances: a superpixel this unlike a pixel has 1/16 of a vote.
_MOST_AT_ONCE = 2**22


def pixel_classes(superpixels: Superpixels, probabilities: Floats) -> Ints:
    """Return each pixel's likeliest class, from 1, given (N, K) probabilities."""
    return _decide(superpixels, probabilities)[0]


def pixel_probabilities(superpixels: Superpixels, probabilities: Floats) -> Floats:
    """Return (N, K) probabilities at each pixel; 0 where masked out."""
    _, border, sources = _decide(superpixels, probabilities)
    found = np.pad(probabilities, ((1, 0), (0, 0))).take(superpixels.labels.ravel(), 0)
    found[border] = _votes(superpixels, probabilities, border)
    found[border] = found[sources]
    return found.reshape(*superpixels.labels.shape, -1)


def _decide(superpixels: Superpixels, probabilities: Floats) -> tuple[Ints, Ints, Ints]:
    """Return the classes, the pixels near a border, and whose result each takes."""
    best = np.append(0, probabilities.argmax(axis=1) + 1).astype(np.uint16)
    classes = best.take(superpixels.labels)
    is_near = np.zeros(classes.shape, bool)
    for axis, reach in enumerate(_reach(superpixels)):
        along, near = classes.swapaxes(0, axis), is_near.swapaxes(0, axis)
        for step in range(1, reach + 1):
            changes = along[step:] != along[:-step]
            near[step:] |= changes
            near[:-step] |= changes
    border = np.flatnonzero(is_near & (classes > 0))
    n_parts = 1 + len(border) * probabilities.shape[1] // _MOST_AT_ONCE
    for part in np.array_split(border, n_parts):
        classes.put(part, _votes(superpixels, probabilities, part).argmax(axis=1) + 1)
    sources = _without_lone_pixels(classes, border, superpixels.is_solid)
    classes.put(border, classes.take(sources))
    return classes, border, sources


def _reach(superpixels: Superpixels) -> tuple[int, int, int]:
    return (1, 1, 1) if superpixels.is_solid else (0, 2, 2)


@kernel
def _add_votes(
    labels: Ints,
    guide: Floats,
    tones: Floats,
    variances: Floats,
    shares: Floats,
    reach: tuple[int, int, int],
    pixels: Ints,
    out: Floats,
) -> None:
    depth, height, width, n_tones = guide.shape
    for index in range(len(pixels)):
        line, col = divmod(pixels[index], width)
        plane, row = divmod(line, height)
        variance = variances[labels[plane, row, col] - 1] + LEAST_VARIANCE
        scale, stop = 1 / (_VOTE_WIDTH * variance), min(col + reach[2] + 1, width)
        for z in range(max(plane - reach[0], 0), min(plane + reach[0] + 1, depth)):
            for y in range(max(row - reach[1], 0), min(row + reach[1] + 1, height)):
                run = 0
                for x in range(max(col - reach[2], 0), stop):
                    label, run = labels[z, y, x], run + 1
                    if x + 1 < stop and labels[z, y, x + 1] == label:
                        continue
                    if label:
                        gap, voter = 0.0, np.uint32(label - 1)
                        for k in range(n_tones):
                            gap += (guide[plane, row, col, k] - tones[voter, k]) ** 2
                        weight = np.float32(run / (1 + scale * gap) ** 4 + 1e-20)
                        for k in range(out.shape[1]):
                            out[index, k] += weight * shares[voter, k]
                    run = 0


def _votes(superpixels: Superpixels, probabilities: Floats, pixels: Ints) -> Floats:
    """Joint bilateral upsampling: superpixels near a pixel, and like it, vote on it."""
    out = np.zeros((len(pixels), probabilities.shape[1]), np.float32)
    shares = np.require(probabilities, np.float32, ["C", "W"])
    maps = superpixels.labels, superpixels.guide
    moments = superpixels.tone, superpixels.variance
    _add_votes(*maps, *moments, shares, _reach(superpixels), pixels, out)
    return out / (out @ np.ones((out.shape[1], 1), np.float32))


def _without_lone_pixels(classes: Ints, pixels: Ints, is_solid: bool) -> Ints:
    """Return the pixels, but a neighbour for each that is alone in its class.

    Such a pixel cannot be told from noise. One in a diagonal line is not alone.
    """
    wall = np.pad(classes, 1)
    strides = np.array(wall.strides) // wall.itemsize
    steps = np.array(list(product((-1, 0, 1) if is_solid else (0,), *[(-1, 0, 1)] * 2)))
    faces = steps[abs(steps).sum(axis=1) == 1]
    at = (np.transpose(np.unravel_index(pixels, classes.shape)) + 1) @ strides
    lone = np.arange(len(pixels))
    for step in faces @ strides:
        lone = lone[wall.take(at[lone] + step) != wall.take(at[lone])]
    n_alike = (
        wall.take(at[lone] + (steps @ strides)[:, None]) == wall.take(at[lone])
    ).sum(0)
    beside = wall.take(at[lone] + (faces @ strides)[:, None])
    support = (beside[:, None] == beside).sum(axis=0) * (beside > 0)
    moves = faces[support.argmax(axis=0)] @ (
        np.array(classes.strides) // classes.itemsize
    )
    sources = pixels.copy()
    sources[lone] += moves * ((n_alike < 3) & support.any(axis=0))
    return sources
