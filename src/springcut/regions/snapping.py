"""Moving the borders of superpixels onto the nearest step in the pixels' values."""

from collections.abc import Sequence

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.core.jit import kernel
from springcut.regions.graph import RegionGraph, sum_map
from springcut.regions.labels import connected_regions, relabelled
from springcut.regions.specks import adopt_across

_SWEEPS = 3  # Each moves a border by a pixel at most.
_SMOOTHNESS = 0.3  # The Potts prior's cost of an unlike neighbour, in log likelihood.
_LEAST_VARIANCE = 1e-3  # In a view's units: a step of two grey levels is no evidence.


@kernel
def _sweep(
    labels: Ints,
    values: Floats,
    means: Floats,
    variance: Floats,
    steps: Ints,
    costs: Floats,
    out: Ints,
) -> None:
    """Give each pixel the likeliest label beside it; the labels are walled with 0."""
    for here in range(len(labels)):
        own, least = labels[here], np.inf
        if own == 0:
            continue
        noise, is_inner = variance[own], True
        for step in steps:
            other = labels[here + step]
            is_inner &= other == own or other == 0
            noise = max(noise, variance[other])
        for step in steps[: 0 if is_inner else len(steps)]:
            label, cost = labels[here + step], 0.0
            for k in range(values.shape[1]):
                cost += (values[here, k] - means[label, k]) ** 2 / (2 * noise)
            for side in range(len(steps)):
                cost += costs[side] * (labels[here + steps[side]] != label)
            if label and cost < least:
                least, out[here] = cost, label


def snapped(labels: Ints, values: Floats, spacing: Sequence[float]) -> Ints:
    """Return connected superpixels, refined by iterated conditional modes.

    `values` have a last axis of bands. Where a texture makes them no guide, its
    variance is large, and the borders stay where they were.
    """
    inner, size = (slice(1, -1),) * labels.ndim, int(labels.max())
    walled, padded = (
        np.pad(labels, 1),
        np.pad(values, [(1, 1)] * labels.ndim + [(0, 0)]),
    )
    strides = np.array(walled.strides) // walled.itemsize
    steps, faces = np.r_[0, strides, -strides], np.min(spacing) / np.array(spacing)
    costs, squares = (
        _SMOOTHNESS * np.r_[1, faces, faces],
        np.square(values).sum(axis=-1),
    )
    for _ in range(_SWEEPS):
        labels = walled[inner]
        area = np.bincount(labels.ravel(), minlength=size + 1)[1:].clip(1)
        means = sum_map(labels, values, size) / area[:, None]
        variance = sum_map(labels, squares, size) / area - np.square(means).sum(axis=1)
        model = (
            np.pad(means, ((1, 0), (0, 0))),
            np.append(0, variance + _LEAST_VARIANCE),
        )
        flat, walled = walled.ravel(), walled.copy()
        _sweep(
            flat, padded.reshape(len(flat), -1), *model, steps, costs, walled.ravel()
        )
    return _without_crumbs(connected_regions(walled[inner]))


def _without_crumbs(parts: Ints) -> Ints:
    graph = RegionGraph.of(parts)
    owner = adopt_across(graph.pairs, graph.length, graph.area < 2**parts.ndim)
    return relabelled(parts, np.unique(np.append(-1, owner), return_inverse=True)[1])
