"""The modes of eigenvalue 0, which are constant on each connected component."""

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.regions.labels import linked_groups
from springcut.spectral.rows import Rows


def find_components(weights: Rows) -> Ints:
    """Return each node's connected component, counted from 0."""
    links = np.stack([weights.entry_rows(), weights.indices], axis=1)
    return linked_groups(weights.n_rows, links[weights.data != 0])


def null_table(component: Ints, mass: Floats, most: int) -> Floats:
    """Return up to `most` D-orthonormal modes of eigenvalue 0, as one row a component.

    The first is constant. Each of the others sets one component, from the second
    heaviest down, against the heaviest and all that are lighter.
    """
    volume = np.bincount(component, mass)
    table = np.zeros((volume.size, min(volume.size, most)))
    table[:, 0] = volume.sum() ** -0.5
    is_rest = np.ones(volume.size, bool)
    for mode, moved in enumerate(np.argsort(-volume, kind="stable")[1:most], start=1):
        is_rest[moved] = False
        ratio = volume[moved] / volume[is_rest].sum()
        table[moved, mode] = (volume[moved] * (1 + ratio)) ** -0.5
        table[is_rest, mode] = -ratio * table[moved, mode]
    return table
