"""Shake a region graph, and note on each border how far its springs stretch."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from springcut.core.arrays import Floats
from springcut.cuts.intergroup import mode_amplitudes
from springcut.learned.affinities import region_links
from springcut.regions import graph as regions
from springcut.regions.graph import RegionGraph
from springcut.spectral import normal_modes

_N_MODES = 12
_TOLERANCE = 0.05
_STIFFNESS = 7  # A certain boundary weakens a spring by this many factors of e.
_LINK_WEIGHT = 0.02
_LINK_POWER = 3


def shaken(graph: RegionGraph, chances: Floats) -> RegionGraph:
    """Return the graph with its completed weights and inter-group distances.

    Short springs cross each border, weaker the greater its `chances` of being a
    boundary. Long springs join like regions, with the area between completed.
    """
    if len(graph.pairs) == 0:
        return graph
    size, length = len(graph.area), graph.borders[:, regions.LENGTH]
    one, other = graph.pairs.T
    completed = region_links(graph)
    short = length * np.exp(-_STIFFNESS * chances)
    short = sparse.csr_array((short, (one, other)), (size, size))
    reach = sparse.diags_array((_LINK_WEIGHT * graph.area**0.5) ** 0.5)
    springs = short + short.T + reach @ completed.power(_LINK_POWER) @ reach
    modes = normal_modes(springs, _N_MODES, tolerance=_TOLERANCE, check=False)
    swings = mode_amplitudes(modes) * np.sqrt(springs.sum()) / 100
    stretch = np.abs(swings[one] - swings[other]).sum(axis=1)
    figures = completed[one, other], stretch, np.ones_like(length)
    borders = graph.borders.copy()
    borders[:, regions.COMPLETION : regions.SHAKEN + 1] = (
        np.stack(figures, axis=1) * length[:, None]
    )
    shapes = np.hstack([graph.shapes, swings * graph.area[:, None]], dtype=np.float32)
    return replace(graph, shapes=shapes, borders=borders)
