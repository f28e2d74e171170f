"""From a tile's views to its superpixels, and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.grid import Window, whole
from springcut.core.jit import kernel
from springcut.learned.model import Model
from springcut.learned.network import Maps, run_network
from springcut.learned.objects import with_wide_objects
from springcut.learned.planes import run_on_planes
from springcut.learned.watershed import watershed
from springcut.regions.graph import Features, RegionGraph, astride, sum_map

_BINS = 12  # Of each opponent channel's value encoding,
_BIN_RANGE = np.array([2, 1.6, 1.6], np.float32)  # which spans ± this much.


@kernel
def _add_colours(labels: Ints, view: Floats, reach: Floats, sums: Floats) -> None:
    """Add each channel, its square, and its share of the two nearest bins."""
    half = np.float32((_BINS - 1) / 2)
    for channel in range(3):
        gain, last = half / reach[channel], np.float32(_BINS - 1.001)
        for pixel in range(len(labels)):
            label, value = np.uint32(labels[pixel]), view[pixel, channel]
            sums[label, channel] += value
            sums[label, 3 + channel] += value * value
            place = min(max(value * gain + half, np.float32(0)), last)
            low = np.uint32(6 + channel * _BINS + int(place))
            share = place - np.floor(place)
            sums[label, low] += np.float32(1) - share
            sums[label, low + np.uint32(1)] += share


def _colour_sums(labels: Ints, views: Sequence[Floats], size: int) -> Features:
    colours = np.zeros((len(views), size + 1, 6 + 3 * _BINS), np.float32)
    for view, out in zip(views, colours, strict=True):
        _add_colours(labels.ravel(), view.reshape(-1, 3), _BIN_RANGE, out)
    parts = np.split(colours[:, 1:].swapaxes(0, 1), [3, 6], axis=2)
    return dict(zip(("colour", "colour_square", "histogram"), parts, strict=True))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known at each pixel: the views, and the network's maps of each."""

    views: Sequence[Floats]  # Empty, if no cue reads colours
    maps: Sequence[Maps]
    probabilities: Floats  # The greatest in any view

    @classmethod
    def of(
        cls,
        model: Model,
        views: Sequence[Floats],
        spacing: Sequence[float] = (1, 1),
        part: Window | None = None,
    ) -> "Evidence":
        """Run the network. Of a volume, only a `part` may be kept."""
        if model.finds_objects:  # The other views are made to show textures.
            views = views[:1]
        if len(spacing) == 2:
            maps = [run_network(model, view) for view in views]
            if model.foreground is not None:
                outputs = with_wide_objects(model, views[0], maps[0].probabilities)
                maps = [Maps(outputs, {})]
        else:
            part = part or whole(views[0].shape[:3])
            maps = [m for v in views for m in run_on_planes(model, v, spacing, part)]
            views = [view[part] for view in views]
        views = [np.ascontiguousarray(view) for view in views if "colour" in model.cues]
        return cls(views, maps, reduce(np.maximum, (m.probabilities for m in maps)))

    def superpixels(self, model: Model, valid: Bools) -> Ints:
        """Return the watershed's basins, from 1; the mask and any ground are 0."""
        if model.foreground is not None:
            valid = valid & (self.probabilities[..., model.foreground] > 0.5)
        return watershed(self.probabilities[..., 0], valid)

    def graph(self, labels: Ints) -> RegionGraph:
        """Return the graph of labels from 1.

        Features of the views and descriptors have the shape (N, views, columns).
        """
        maps = {"probabilities": self.probabilities}
        graph = RegionGraph.of(labels, maps, self.at_cracks)
        size, sums = len(graph.area), dict(graph.regions)
        if self.views:
            sums |= _colour_sums(labels, self.views, size)
        for name in self.maps[0].descriptors:
            seen = [maps.descriptors[name] for maps in self.maps]
            sums[name] = np.stack([sum_map(labels, one, size) for one in seen], axis=1)
            if name == "descriptor":
                squares = (np.einsum("...k,...k->...", one, one) for one in seen)
                found = [sum_map(labels, square, size) for square in squares]
                sums["descriptor_square"] = np.stack(found, axis=1)
        return replace(graph, regions=sums)

    def at_cracks(self, pixels: Ints) -> Features:
        """Return the features of the cracks between (2, M) pixels."""
        n_axes = self.probabilities.ndim - 1
        probabilities = np.add(*astride(self.probabilities, pixels, n_axes)) / 2
        features = {
            "probabilities": probabilities,
            "boundary_root": np.sqrt(probabilities[:, 0]),
            "boundary_square": np.square(probabilities[:, 0]),
        }
        if self.views:
            steps = (np.subtract(*astride(view, pixels, n_axes)) for view in self.views)
            ones = np.ones(3, np.float32)
            features["colour_step"] = reduce(np.maximum, (abs(s) @ ones for s in steps))
        return features
