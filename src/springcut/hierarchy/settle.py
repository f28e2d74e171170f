"""Region competition: move smeared borders to where the appearance really changes."""

import math

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.jit import kernel
from springcut.core.threads import map_blocks, map_items
from springcut.features.windows import window_mean
from springcut.regions.graph import sum_by_group
from springcut.regions.labels import connected_regions
from springcut.regions.specks import adopt_strays

# These were chosen on BSDS500 train and on generated mosaics.
_REACHES = (0.5, 0.5, 0.35, 0.35, 0.2, 0.2, 0.1, 0.05)  # Of each round, in windows.
_CELL = 1.5  # The spacing of a region's local means, in windows.
_MOST_MEANS = 30_000  # Many regions make that spacing wider.
# The least misfit at each scale. A blend of two regions can mimic a third, so only
# the pixel itself is ever trusted to fit perfectly.
_LEAST_MISFITS = (0.1, 0.1, 0.001)
_SEAM_WIDTH = 11  # About how far the filters spread an edge.
_PLAIN = 0.2  # A region whose appearance has less variance is one plain colour.
_BLOCK_PIXELS = 2**14


@kernel
def _reassign(
    scales: Floats,
    means: Floats,
    cell: int,
    labels: Ints,
    reach: int,
    start: int,
    moved: Ints,
) -> None:
    """Give each pixel the nearby region with the least product of misfits."""
    height, width = labels.shape
    candidates = np.empty(9, np.int32)
    for row in range(start, start + len(moved)):
        for col in range(width):
            candidates[0], count = labels[row, col], 1
            for probe in range(9 if labels[row, col] else 0):
                r = min(max(row + reach * (probe // 3 - 1), 0), height - 1)
                c = min(max(col + reach * (probe % 3 - 1), 0), width - 1)
                is_new = labels[r, c] > 0
                for index in range(count):
                    is_new &= labels[r, c] != candidates[index]
                if is_new:
                    candidates[count] = labels[r, c]
                    count += 1
            least = np.inf
            for index in range(count if count > 1 else 0):
                mean, cost = means[candidates[index], row // cell, col // cell], 1.0
                for scale in range(len(scales)):
                    misfit = np.float32(_LEAST_MISFITS[scale])
                    for d in range(len(mean)):
                        gap = scales[scale, row, col, d] - mean[d]
                        misfit += gap * gap
                    cost *= float(misfit)
                if cost < least:
                    least, moved[row - start, col] = cost, candidates[index]


def settle_borders(regions: Ints, appearance: Floats, window: int) -> Ints:
    """Let neighbouring regions compete for the pixels near their borders.

    A window that straddles a border sees a blend of the two sides, and the blend is
    nearer to the side that holds its centre. So each pixel goes to the region whose
    local appearance best fits its surroundings. It is judged through a wide window, a
    narrow one and alone: in plain areas the last fits best and keeps corners sharp.

    Parameters
    ----------
    regions : ndarray of int, shape (H, W)
        From 1; 0 is masked out.
    appearance : ndarray of shape (H, W, D)
        Each pixel's own features, not averaged, scaled as for `merge_regions`.
    window : int
        The odd side of a square that holds a fair sample of any texture.

    Returns
    -------
    regions : ndarray of int32, shape (H, W)
        Connected regions from 1.
    """
    if appearance.ndim != 3 or appearance.shape[:2] != regions.shape:
        raise ValueError(
            f"appearance must have shape (H, W, D) with (H, W) = {regions.shape}, "
            f"got {appearance.shape}"
        )
    scales, valid = np.empty((3, *appearance.shape), np.float32), regions > 0
    scales[2] = appearance

    def blur(index: int) -> None:
        side = (window, window // 3 | 1)[index]
        boxed = window_mean(appearance, side, valid)
        scales[index] = window_mean(boxed, side // 2 | 1, valid)

    map_items(blur, range(2))
    labels = _without_seams(connected_regions(regions), scales[2], window)
    least_cell = math.sqrt(labels.size * int(labels.max()) / _MOST_MEANS)
    cell = math.ceil(max(_CELL * window, least_cell))
    for reach in _REACHES:
        labels = _compete(labels, scales, cell, max(1, round(reach * window)))
    return _without_seams(_absorb_fragments(labels, window**2), scales[2], window)


def _compete(labels: Ints, scales: Floats, cell: int, reach: int) -> Ints:
    means, moved = _local_means(labels, scales[2], cell), labels.copy()

    def reassign(start: int, stop: int) -> None:
        _reassign(scales, means, cell, labels, reach, start, moved[start:stop])

    map_blocks(reassign, len(labels), max(1, _BLOCK_PIXELS // labels.shape[1]))
    return moved


def _local_means(labels: Ints, appearance: Floats, cell: int) -> Floats:
    """Return each region's mean around each cell of a grid, to allow for shading."""
    rows, cols = (np.arange(side, dtype=np.int32) // cell for side in labels.shape)
    shape = (labels.max() + 1, rows[-1] + 1, cols[-1] + 1)
    index = ((labels * shape[1] + rows[:, None]) * shape[2] + cols).ravel()
    size = math.prod(shape)
    sums = sum_by_group(appearance.reshape(labels.size, -1), index, size)
    counts = np.bincount(index, minlength=size).astype(np.float32)
    sums = np.column_stack([sums, counts]).reshape(*shape, -1)
    whole = sums.sum(axis=(1, 2), keepdims=True)
    near = 9 * ndimage.uniform_filter(sums, 3, mode="constant", axes=(1, 2))
    # Where a region has few pixels, its overall mean takes over.
    near += whole * (cell**2 / whole[..., -1:].clip(1))
    return near[..., :-1] / near[..., -1:].clip(1)


def _absorb_fragments(labels: Ints, min_area: int) -> Ints:
    """Lump together the fragments of regions, and give away small lumps.

    Two regions of one texture may shred each other. The shreds, taken one by one,
    could each go to a third region that they barely touch.
    """
    parts = connected_regions(labels)
    area = np.bincount(parts.ravel())
    source = np.zeros(len(area), np.int32)
    source[parts] = labels
    largest = np.zeros(labels.max() + 1, area.dtype)
    np.maximum.at(largest, source, area)
    is_fragment = (area < largest[source])[parts]
    parts = connected_regions(np.where(is_fragment, len(area), parts))
    lumps = np.bincount(parts[is_fragment], minlength=parts.max() + 1)
    is_small = (lumps > 0) & (lumps < min_area)
    return connected_regions(adopt_strays(parts, is_small)[parts])


def _without_seams(labels: Ints, appearance: Floats, window: int) -> Ints:
    """Give away thin regions that are only the filters' echo of a border."""
    flat, pixels = labels.ravel(), appearance.reshape(labels.size, -1)
    area = np.bincount(flat).clip(1)
    means = sum_by_group(pixels, flat, len(area)) / area[:, None]
    squares = np.bincount(flat, np.einsum("nd,nd->n", pixels, pixels)) / area
    is_uneven = squares - np.square(means).sum(axis=1) > _PLAIN
    width = min(window, _SEAM_WIDTH)
    is_seam = _thinner(labels, width // 3 | 1) | is_uneven & _thinner(labels, width)
    return connected_regions(adopt_strays(labels, is_seam)[labels])


def _thinner(labels: Ints, side: int) -> Bools:
    """Mark the regions that hold no square of this side."""
    lowest = ndimage.minimum_filter(labels, side, mode="constant")
    cores = labels[lowest == ndimage.maximum_filter(labels, side)]
    return np.bincount(cores, minlength=labels.max() + 1) == 0
