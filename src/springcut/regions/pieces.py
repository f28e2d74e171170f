"""The connected pieces of labels that are read one window at a time."""

from collections.abc import Callable

import numpy as np

from springcut.core.arrays import Array, Ints
from springcut.core.grid import Grid, Window, faces
from springcut.core.threads import map_items
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.labels import connected_regions, linked_groups


def connected_pieces(
    read: Callable[[Window], Ints], grid: Grid
) -> tuple[ChunkedLabels, Ints]:
    """Return what `connected_regions` would, and each piece's label; entry 0 is 0."""

    def split(window: Window) -> tuple[Packed, Ints, list[tuple[Array, Array]]]:
        labels = read(window)
        pieces = connected_regions(labels)
        chunk = Packed.of(pieces)
        return chunk, labels.ravel()[chunk.firsts[1:]], faces(pieces)

    chunks, labels, sides = zip(*map_items(split, grid.windows), strict=True)
    pieces, label = ChunkedLabels.numbered(grid, chunks), np.concatenate([[0], *labels])
    links = [np.zeros((0, 2), np.int32)]
    for one, other, axis in grid.seams():
        near = pieces.chunks[one].names[sides[one][axis][1]]
        far = pieces.chunks[other].names[sides[other][axis][0]]
        links.append(np.stack([near, far], axis=1)[label[near] == label[far]])
    groups = linked_groups(len(label), np.concatenate(links))
    order = pieces.renamed(groups).reading_order()
    numbers, owners = np.argsort(order)[groups], np.zeros(len(order), np.int32)
    owners[numbers] = label
    return pieces.renamed(numbers), owners
