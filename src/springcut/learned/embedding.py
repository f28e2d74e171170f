"""The spectral embedding of a region graph, and the distances in it."""

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats
from springcut.cuts.intergroup import mode_amplitudes
from springcut.learned.affinities import region_affinities
from springcut.regions.graph import RegionGraph
from springcut.spectral import normal_modes

_N_MODES = 12
_TOLERANCE = 0.05
_STIFFNESS = 7  # A certain boundary weakens an affinity by this many factors of e.
_LINK_WEIGHT = 0.02
_LINK_POWER = 3


def embedded(graph: RegionGraph, probabilities: Floats) -> RegionGraph:
    """Return the graph with its embedding, completed affinities and distances.

    Affinities across a border are weaker the greater its probability of being a
    boundary. Longer ones join like regions, with the area between completed.
    """
    size, length, (one, other) = len(graph.area), graph.length, graph.pairs.T
    completed = region_affinities(graph)
    short = (length * np.exp(-_STIFFNESS * probabilities)).astype(np.float32)
    short = sparse.csr_array((short, (one, other)), (size, size))
    reach = sparse.diags_array(np.float32(_LINK_WEIGHT * graph.area**0.5) ** 0.5)
    weights = short + short.T + reach @ completed.power(_LINK_POWER) @ reach
    modes = normal_modes(weights, _N_MODES, tolerance=_TOLERANCE, check=False)
    points = mode_amplitudes(modes) * np.sqrt(weights.sum()) / 100
    distance = np.abs(points[one] - points[other]).sum(axis=1)
    along = {
        "completion": completed[one, other],
        "mode_distance": distance,
        "embedded": 1,
    }
    return graph.with_features(
        {"embedding": (points * graph.area[:, None]).astype(np.float32)},
        {name: (value * length).astype(np.float32) for name, value in along.items()},
    )
