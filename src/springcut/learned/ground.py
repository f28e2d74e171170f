"""Telling the objects of a hierarchy from specks of its ground."""

import numpy as np

from springcut.core.arrays import Floats
from springcut.learned.model import Model
from springcut.learned.objects import FOREGROUND, widths
from springcut.regions.graph import RegionGraph
from springcut.regions.hierarchy import ChunkedHierarchy

# The mean over three axes is less sure than one plane. Chosen on fluorescent nuclei,
# whose logits lie about 0 where those of specks lie under −5.
_VOLUME_ALLOWANCE = 3


def object_cues(graph: RegionGraph) -> Floats:
    """Return (N, n) cues: the mean outputs, and how the size agrees with them."""
    outputs, diameter = graph.mean("probabilities"), graph.area ** (1 / graph.n_axes)
    doubt = np.log(1.01 - outputs[:, FOREGROUND])
    shortfall = np.log(diameter / widths(outputs)).clip(max=0)
    return np.column_stack([outputs, doubt, shortfall, 1 / diameter])


def without_false_objects(
    found: ChunkedHierarchy, graph: RegionGraph, model: Model
) -> ChunkedHierarchy:
    """Give to the ground the regions of the default cut that are likely no objects.

    A logistic regression on the `object_cues` decides.
    """
    group, weights = found.tree.groups()[1:] - 1, model.weights
    logits = object_cues(graph.merged(group)) @ weights["object"]
    logits += weights["object_bias"] + _VOLUME_ALLOWANCE * (graph.n_axes == 3)
    is_kept = (logits > 0)[group]
    table = np.append(0, np.cumsum(is_kept) * is_kept)
    leaves, source = found.leaves.renamed(table), np.flatnonzero(is_kept) + 1
    return found.on_leaves(source, leaves, graph.merged(table[1:] - 1))
