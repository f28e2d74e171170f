"""Region merging: undo the cuts that run through no real border, weakest first.

A border's strength is the root of a product of three things:

- how much weaker its affinities are than those on either side;
- how different the two sides look, shading aside, which makes a texture or a sky
  whole again;
- the size of the smaller side, which keeps specks away from the top of the tree.
"""

from collections.abc import Sequence

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.graph.stencil import Stencil
from springcut.regions.graph import sum_map
from springcut.regions.hierarchy import Hierarchy

# These were chosen on BSDS500 train and on generated mosaics. The drop is the logarithm
# of the ratio between the affinities inside the two sides and those across.
_BROKEN = 1e-4  # Affinities with this share of their usual value are as good as none.
_LEAST_DROP = 0.03  # Affinities alone never prove that two sides are one.
_TELLING_DROP = 20  # A drop this great would prove by itself that they are unlike.
_INNER_LEVEL = 0.1  # Borders inside the given regions have levels up to this.
_HALF_STRENGTH = 0.3  # The strength that lies halfway up the remaining levels.
# Columns of the sums for a region, and for a border. A size is a share of the area, or
# a length. The features of a border are the squared steps in colour between its leaves.
_WEIGHT, _CAPACITY, _SIZE, _FEATURES = range(4)


@kernel
def _rise(regions: Floats, a: int, b: int, borders: Floats, edge: int) -> float:
    """Return a border's strength, brought into (0, 1]."""
    area, other_area = regions[a, _SIZE], regions[b, _SIZE]
    weight, capacity, gap = borders[edge, _WEIGHT], borders[edge, _CAPACITY], 0.0
    for k in range(_FEATURES, regions.shape[1]):
        square = (regions[a, k] / area - regions[b, k] / other_area) ** 2
        if k < borders.shape[1]:
            square = min(square, 2 * borders[edge, k] / borders[edge, _SIZE])
        gap += square
    usual = (regions[a, _WEIGHT] + weight) / (regions[a, _CAPACITY] + capacity) / 2
    usual += (regions[b, _WEIGHT] + weight) / (regions[b, _CAPACITY] + capacity) / 2
    drop = max(-np.log(weight / capacity / usual + _BROKEN), _LEAST_DROP)
    # Shading can give equal means to the two sides of a clean break.
    unlike = max(gap / (1 + gap), (drop / _TELLING_DROP) ** 2)
    strength = np.sqrt(drop * unlike * 4 / (1 / area + 1 / other_area))
    return strength / (strength + _HALF_STRENGTH) if strength < np.inf else 1.0


@kernel
def _set_level(lowest: Floats, edge: int, level: float) -> None:
    """Set a leaf of the tournament tree, in which each node is its lower child."""
    node = len(lowest) // 2 + edge
    lowest[node] = level
    while node > 1 and lowest[node // 2] != min(lowest[node], lowest[node ^ 1]):
        lowest[node // 2] = min(lowest[node], lowest[node ^ 1])
        node //= 2


@kernel
def _merge(
    regions: Floats,
    borders: Floats,
    ends: Ints,
    spans: Floats,
    work: tuple[Ints, Ints, Ints, Floats],
    removed: Ints,
    levels: Floats,
) -> int:
    """Remove the lowest border until none is left, and return how many went.

    Border e has the ends 2e and 2e + 1, which `first` and `following` list by region.
    Its level, within `spans[e]`, is a leaf of the tournament tree `lowest`.
    """
    (first, following, border_to, lowest), n_borders = work, len(borders)

    def update(edge: int) -> None:
        rise = _rise(regions, ends[2 * edge], ends[2 * edge + 1], borders, edge)
        _set_level(lowest, edge, spans[edge, 0] + rise * spans[edge, 1])

    for end in range(len(ends)):
        following[end], first[ends[end]] = first[ends[end]], end
    for edge in range(n_borders):
        update(edge)
    count = 0
    while n_borders and lowest[1] < np.inf:
        node = 1
        while node < n_borders:
            node = 2 * node + (lowest[2 * node] > lowest[node])
        edge = removed[count] = node - n_borders
        levels[count], kept, gone = lowest[1], ends[2 * edge], ends[2 * edge + 1]
        count += 1
        _set_level(lowest, edge, np.inf)
        for k in range(regions.shape[1]):
            inside = 2 * borders[edge, k] if k < _SIZE else 0.0
            regions[kept, k] += regions[gone, k] + inside
        lists, first[kept] = (first[kept], first[gone]), -1
        for after in lists:
            while after >= 0:
                end, after = after, following[after]
                edge, twin = end // 2, border_to[ends[end ^ 1]]
                if lowest[n_borders + edge] == np.inf:
                    continue
                if twin < 0:
                    border_to[ends[end ^ 1]], ends[end] = edge, kept
                    following[end], first[kept] = first[kept], end
                    continue
                for k in range(borders.shape[1]):
                    borders[twin, k] += borders[edge, k]
                _set_level(lowest, edge, np.inf)
        end = first[kept]
        while end >= 0:
            border_to[ends[end ^ 1]] = -1
            update(end // 2)
            end = following[end]
    return count


def _agglomerate(
    regions: Floats, borders: Floats, pairs: Ints, spans: Floats
) -> tuple[Ints, Floats]:
    """Return the borders that are removed, in order, and their ascending levels."""
    first, border_to, removed = np.full((3, len(regions)), -1)
    work = first, np.empty(pairs.size, int), border_to, np.full(pairs.size, np.inf)
    regions, borders = (np.array(each, float, order="C") for each in (regions, borders))
    ends, levels = pairs.astype(int).ravel(), np.empty(len(regions))
    count = _merge(regions, borders, ends, spans, work, removed, levels)
    return removed[:count], np.maximum.accumulate(levels[:count])


def merge_regions(
    leaves: Ints,
    links: Stencil,
    appearance: Floats,
    *,
    threshold: float,
    n_colours: int = 0,
    within: Sequence[Ints] = (),
) -> Hierarchy:
    """Return the tree that merges regions across their weakest borders.

    Parameters
    ----------
    leaves : ndarray of int, shape (H, W)
        Connected regions, numbered from 1 without gaps; 0 is masked out.
    links : Stencil
        The pixel graph.
    appearance : ndarray of shape (H, W, D)
        Features whose means over two regions are about 1 apart if they look unlike.
    threshold : float
        The tree's default cut keeps the borders that are stronger. A clear border
        between two halves of the image has a strength of about 1.
    n_colours : int
        This many leading features are colours, which shading may change. They count
        only as far as they also differ between the leaves right beside a border.
    within : sequence of ndarray of int, shape (H, W)
        Nested unions of leaves, finest first. Each is a cut of the tree, and the
        default cut splits none of them.
    """
    graph = links.summed(leaves)
    touch, area = graph.length > 0, graph.area[:, None]
    pairs, length = graph.pairs[touch], graph.length[touch, None]
    means, shares = sum_map(leaves, appearance, len(area)) / area, area / area.sum()
    steps = np.square(np.subtract(*means[pairs.T, :n_colours]))
    borders = np.hstack([graph.borders["links"][touch], length, steps * length])
    regions = np.hstack([graph.regions["links"], shares, means * shares])

    stage, group = np.zeros(len(pairs), np.intp), np.zeros(len(regions) + 1, np.intp)
    for labels in within:
        group[leaves] = labels
        stage += np.not_equal(*group[pairs.T + 1])
    floors = np.append(np.linspace(0, _INNER_LEVEL, len(within) + 1), 1)
    spans = np.column_stack([floors, np.diff(floors, append=1)])[stage]
    removed, levels = _agglomerate(regions, borders, pairs, spans)
    default = np.interp(threshold / (threshold + _HALF_STRENGTH), (0, 1), floors[-2:])
    return Hierarchy(leaves, pairs[removed] + 1, levels, float(default))
