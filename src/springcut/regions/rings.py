"""Region outlines, traced along pixel edges into valid polygons, a tile at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import Grid, Shape, Window, padded, whole
from springcut.core.jit import kernel
from springcut.core.threads import map_items
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.pieces import connected_pieces

_TILE = 1024
_CORNERS_AT_ONCE = 500_000


class Polygons(NamedTuple):
    """The multipolygons of consecutive labels, in GeoArrow's and Shapely's layout.

    Attributes
    ----------
    points : ndarray of shape (M, 2)
        The x and y of closed rings. Outlines have positive area, and holes negative.
    rings, parts, regions : ndarray of int
        Where each ring begins among the points, each piece among the rings (outline
        first), and each label among the pieces. Each has the end as its last entry.
    """

    points: Floats
    rings: Ints
    parts: Ints
    regions: Ints


class _Paths(NamedTuple):
    """Stretches of outline. An edge is 4 · its pixel's index + its heading."""

    corners: Ints  # Flat indices, in rows one longer than the image's
    lengths: Ints
    pieces: Ints
    first_edges: Ints
    next_edges: Ints


@kernel
def _trace(
    pieces: Ints, width: int, inner: Bools, starts: Ints, corners: Ints, paths: Ints
) -> int:
    """Walk borders with their piece on the right, while `inner`; count the paths.

    `pieces` is flat and padded, and a corner has the index of the pixel below and
    right of it. Turning left wherever possible keeps a ring from touching itself
    where its piece meets itself diagonally. A corner is kept where the neighbour
    changes too, so that adjoining polygons share all their points.
    """
    steps = (1, width, -1, -width)
    to_corner = (0, 1, width + 1, width)
    seen = np.zeros(len(pieces), np.bool_)
    n_paths = n_corners = 0
    for start in starts:
        pixel, heading, before = start >> 2, start & 3, n_corners
        if inner[pixel] and seen[pixel]:
            continue
        piece = pieces[pixel]
        while True:
            seen[pixel] |= heading == 0
            ahead, left = pixel + steps[heading], steps[(heading + 3) & 3]
            beside, was_heading = pieces[pixel + left], heading
            if pieces[ahead + left] == piece:
                pixel, heading = ahead + left, (heading + 3) & 3
            elif pieces[ahead] == piece:
                pixel = ahead
            else:
                heading = (heading + 1) & 3
            if heading != was_heading or pieces[ahead + left] != beside:
                corners[n_corners] = pixel + to_corner[heading]
                n_corners += 1
            if not inner[pixel] or 4 * pixel + heading == start:
                break
        paths[n_paths, 0], paths[n_paths, 1] = n_corners - before, start
        paths[n_paths, 2] = 4 * pixel + heading
        n_paths += 1
    return n_paths


def _trace_tile(pieces: ChunkedLabels, tile: Window) -> _Paths:
    """Return whole rings, and paths that break at every edge of the tile's rim."""
    near = padded(tile, 1, pieces.shape)
    ends = zip(tile, near, strict=True)
    missing = [(1 - t.start + n.start, 1 - n.stop + t.stop) for t, n in ends]
    framed = np.pad(pieces.read(near), missing)
    flat, width = framed.ravel(), framed.shape[1]
    is_own, inner = np.zeros((2, *framed.shape), bool)
    is_own[1:-1, 1:-1], inner[2:-2, 2:-2] = True, True
    is_own &= framed > 0
    rim = np.flatnonzero(is_own & ~inner)[:, None]
    is_edge = flat[rim] != flat[rim + np.array([-width, 1, width, -1])]
    is_top = framed[1:] != framed[:-1]
    tops = np.flatnonzero((is_own & inner)[1:] & is_top) + width
    starts = np.append((4 * rim + np.arange(4))[is_edge], 4 * tops)
    n_cracks = np.count_nonzero(is_top) + np.count_nonzero(np.diff(framed))
    corners = np.empty(2 * n_cracks, np.int64)  # Each crack is walked at most twice.
    paths = np.empty((len(starts), 3), np.int64)
    count = _trace(flat, width, inner.ravel(), starts, corners, paths)
    lengths, *edges = paths[:count].T

    def in_image(index: Ints) -> Ints:
        rows, cols = np.divmod(index, width)
        stride = pieces.shape[1] + 1
        return (rows + tile[0].start - 1) * stride + cols + tile[1].start - 1

    return _Paths(
        in_image(corners[: lengths.sum()]),
        lengths.copy(),
        flat[edges[0] >> 2],
        *(4 * in_image(edge >> 2) + (edge & 3) for edge in edges),
    )


@kernel
def _link(
    corners: Ints, bounds: Ints, following: Ints, joined: Ints, rings: Ints
) -> int:
    """Join paths into rings, each (first path, start, length, least corner)."""
    n_rings = n_joined = 0
    for first in range(len(following)):
        path, start, least = first, n_joined, n_joined
        while following[path] >= 0:
            for index in range(bounds[path], bounds[path + 1]):
                joined[n_joined] = corners[index]
                least = n_joined if corners[index] < joined[least] else least
                n_joined += 1
            onward, following[path] = following[path], -1
            path = onward
        if n_joined > start:
            rings[n_rings, 0], rings[n_rings, 1] = first, start
            rings[n_rings, 2], rings[n_rings, 3] = n_joined - start, least - start
            n_rings += 1
    return n_rings


def _rings(pieces: ChunkedLabels) -> tuple[Ints, Ints]:
    """Return all corners, and each ring's (piece, start, length, least corner)."""
    tiles = map_items(partial(_trace_tile, pieces), pieces.grid.windows)
    paths = _Paths(*map(np.concatenate, zip(*tiles, strict=True)))
    del tiles
    order = np.argsort(paths.first_edges)
    following = order[np.searchsorted(paths.first_edges[order], paths.next_edges)]
    corners, rings = np.empty_like(paths.corners), np.empty((len(order), 4), np.int64)
    count = _link(paths.corners, _offsets(paths.lengths), following, corners, rings)
    rings[:count, 0] = paths.pieces[rings[:count, 0]]
    return corners, rings[:count]


def trace_polygons(read: Callable[[Window], Ints], shape: Shape) -> Iterator[Polygons]:
    """Yield the polygons of the non-zero labels, in ascending order, in batches.

    x is the column and y the row, from the image's corner. Each ring begins at its
    first corner in reading order, so nothing depends on the tiles.
    """
    pieces, label_of = connected_pieces(read, Grid.over(whole(shape), _TILE))
    corners, rings = _rings(pieces)
    piece, start, _, least = rings.T
    rings = rings[np.lexsort((corners[start + least], piece, label_of[piece]))]
    firsts = _changes(label_of[rings[:, 0]])
    batch = _offsets(rings[:, 2])[firsts[:-1]] // _CORNERS_AT_ONCE
    for begin, end in pairwise(firsts[_changes(batch)]):
        piece, start, length, least = rings[begin:end].T
        bounds = _offsets(length + 1)
        ring = np.repeat(np.arange(end - begin), length + 1)
        along = (np.arange(bounds[-1]) + (least - bounds[:-1])[ring]) % length[ring]
        y, x = np.divmod(corners[start[ring] + along], shape[1] + 1)
        parts = _changes(piece)
        regions = _changes(label_of[piece[parts[:-1]]])
        yield Polygons(np.stack([x, y], axis=1, dtype=float), bounds, parts, regions)


def _offsets(lengths: Ints) -> Ints:
    return np.append(0, np.cumsum(lengths))


def _changes(values: Ints) -> Ints:
    """Return where each run of equal values from 0 begins, and then the end."""
    return np.append(np.flatnonzero(np.diff(values, prepend=-1)), len(values))
