"""Ward's criterion, as a floor under the edge classifier's probabilities.

The classifier learned from photographs, where a patchwork is one texture and a border
is a line. On a map, a town and a forest must stay apart however they interlock; in a
volume, two phases must, however many faces they share.
"""

import numpy as np

from springcut.core.arrays import Floats
from springcut.learned.agglomeration import EdgeClassifier
from springcut.regions.graph import RegionGraph

# At this cost a border is as likely as not: two regions of 200 pixels that differ by a
# quarter of the range. Chosen by eye on Landsat and Sentinel-2 scenes.
_EVEN_COST = 100
_MOST_PIXELS = 1000  # Larger regions count as this many, so that a gentle ramp is one.


def with_ward(classify: EdgeClassifier, graph: RegionGraph) -> Floats:
    """Return each border's probability, raised by the variance that merging adds."""
    means = graph.mean("colour").reshape(len(graph.area), -1)
    step = np.subtract(*means.take(graph.pairs.T, axis=0))
    weights = 1 / np.minimum(graph.area ** (2 / graph.n_axes), _MOST_PIXELS)
    cost = np.einsum("ek,ek->e", step, step) / np.add(*weights.take(graph.pairs.T))
    return np.maximum(classify(graph), cost / (cost + _EVEN_COST), dtype=np.float32)
