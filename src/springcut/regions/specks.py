"""Clear small pieces out of a labelling that no tree holds."""

import numpy as np

from springcut.core.arrays import Ints
from springcut.regions.labels import connected_regions
from springcut.regions.upsampling import adopt_strays


def without_specks(labels: Ints, min_size: int, keep: Ints | None = None) -> Ints:
    """Give each piece of under `min_size` pixels to the neighbour it touches most.

    Pieces that hold one of the flat indices in `keep` stay, and so does the largest
    piece on each island of the mask.
    """
    if min_size == 1:
        return labels
    parts, islands = connected_regions(labels), connected_regions(labels.clip(0, 1))
    area = np.bincount(parts.ravel())
    label, island = np.zeros((2, len(area)), labels.dtype)
    label[parts], island[parts] = labels, islands
    small = area < min_size
    by_size = np.argsort(-area, kind="stable")
    small[by_size[np.unique(island[by_size], return_index=True)[1]]] = False
    if keep is not None:
        small[parts.flat[keep]] = False
    return label[adopt_strays(parts, small)][parts]
