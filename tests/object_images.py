"""Plain images of discs and cells with known labels, unrelated to those in training."""

import numpy as np
from scipy import ndimage, spatial


def discs(rng, side, diameters, gap=3):
    """Return the labels and the cover of as many of these discs as fit, in order.

    A negative `gap` lets them overlap by that many pixels.
    """
    placed = np.empty((0, 3))
    for radius in np.divide(diameters, 2):
        tries = rng.uniform(radius + 2, side - radius - 3, (60, 2))
        room = spatial.distance.cdist(tries, placed[:, :2]) - placed[:, 2] - radius
        for centre in tries[(room >= gap).all(axis=1)][:1]:
            placed = np.vstack([placed, [*centre, radius]])
    labels, depth = np.zeros((side, side), int), np.full((side, side), -1.0)
    for label, (row, col, radius) in enumerate(placed, 1):
        box = tuple(
            slice(int(at - radius - 1), int(at + radius + 3)) for at in (row, col)
        )
        rows, cols = np.ogrid[box]
        inset = radius - np.hypot(rows - row, cols - col)
        labels[box][inset > depth[box].clip(0)] = label
        depth[box] = np.maximum(depth[box], inset)
    return labels, (depth + 0.5).clip(0, 1)


def cells(rng, side, diameter):
    """Return the labels of Voronoi cells around the points of a shaken grid."""
    across = round(side / diameter)
    seeds = np.indices((across, across)).reshape(2, -1).T + 0.5
    seeds = (seeds + rng.uniform(-0.35, 0.35, seeds.shape)) * side / across
    pixels = np.moveaxis(np.indices((side, side)), 0, -1)
    return spatial.KDTree(seeds).query(pixels)[1] + 1


def outlines(labels, width=2):
    """Return the cover of lines between labels."""
    highest = ndimage.maximum_filter(labels, width + 1)
    return 1.0 * (highest != ndimage.minimum_filter(labels, width + 1))


def photographed(rng, cover, *, is_dark=False, noise=0.06):
    """Return a 16-bit image of a cover, a little blurred, noisy and unevenly lit."""
    light = np.linspace(0.85, 1.15, len(cover))
    scene = 0.5 + ndimage.gaussian_filter(1 - cover if is_dark else cover, 0.6)
    return np.uint16(8000 * (scene * light + rng.normal(0, noise, cover.shape)).clip(0))


def count_and_diameter(labels):
    """Return the number of objects and their median equivalent diameter."""
    areas = np.bincount(labels.ravel())[1:]
    areas = areas[areas > 0]
    return len(areas), np.median(np.sqrt(areas * 4 / np.pi)) if len(areas) else 0
