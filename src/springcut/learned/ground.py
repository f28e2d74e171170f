"""Telling the objects of a hierarchy from specks of its ground."""

import numpy as np

from springcut.learned.model import Model
from springcut.regions.graph import RegionGraph
from springcut.regions.hierarchy import ChunkedHierarchy

_LEAST_AREA = 4  # Working pixels; the smallest objects in training are larger.


def without_false_objects(
    found: ChunkedHierarchy, graph: RegionGraph, model: Model
) -> ChunkedHierarchy:
    """Give the regions of the default cut that are no objects to the ground."""
    group = found.tree.groups()[1:] - 1
    is_kept = (graph.merged(group).area >= _LEAST_AREA)[group]
    table = np.append(0, np.cumsum(is_kept) * is_kept)
    leaves, source = found.leaves.renamed(table), np.flatnonzero(is_kept) + 1
    return found.on_leaves(source, leaves, graph.merged(table[1:] - 1))
