"""What the selection network sees: each node's relation to the clicks and the box."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from springcut.core.arrays import Floats, Ints
from springcut.regions.selection.nodes import MINIMAX_POWER, Nodes
from springcut.regions.selection.prompt import Prompt

_TYPICAL = np.array([[0.2], [0.5], [0.15], [0.15], [0.15]])  # Of each kind of distance.


def box_overlaps(boxes: Ints, box: Ints) -> Floats:
    """Return the IoU of each of (N, 2, ndim) boxes with one box."""
    sides = np.minimum(boxes[:, 1], box[1]) - np.maximum(boxes[:, 0], box[0])
    common = np.maximum(sides, 0).prod(axis=1)
    both = (boxes[:, 1] - boxes[:, 0]).prod(axis=1) + (box[1] - box[0]).prod()
    return common / (both - common)


def group_boxes(nodes: Nodes, group: Ints) -> Ints:
    """Return the box around each group of nodes."""
    boxes = nodes.boxes[np.unique(group, return_index=True)[1]]
    np.minimum.at(boxes[:, 0], group, nodes.boxes[:, 0])
    np.maximum.at(boxes[:, 1], group, nodes.boxes[:, 1])
    return boxes


class Cues:
    """Turns any prompt into one row of numbers, each of about unit size, a node."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._costs, self._cuts = nodes.path_costs(), nodes.cuts()
        self._boxes = [group_boxes(nodes, cut) for cut in self._cuts]
        shape = np.array(nodes.labels.shape)
        self._on_frame = ((nodes.boxes[:, 0] == 0) | (nodes.boxes[:, 1] == shape)).any(
            axis=1
        )
        self._whole = np.stack([0 * shape, shape])
        self._fixed = [
            nodes.log_width(nodes.pixels) + 3,
            *(5 * nodes.looks[:, 1:3].T),
            *(cue for cut in self._cuts for cue in self._shape_cues(cut)),
        ]
        self._from_frame = self._geodesics(np.flatnonzero(self._on_frame))

    def __call__(self, prompt: Prompt) -> Floats:
        """Return the cues, of shape (N, columns)."""
        shares = self.nodes.shares_in(prompt.box)
        beyond = np.flatnonzero(shares < 0.4)
        ground = self._geodesics(beyond) if len(beyond) else self._from_frame
        # The first click is in the object's middle; the others mend faults.
        clicks = prompt.inside[:1], prompt.inside[1:], prompt.outside
        first, later, outside = map(self._distances, clicks)
        inside = np.minimum(first, later)
        cues = [*self._fixed, *self._box_cues(prompt.box, shares)]
        cues += self._nearness(self._from_frame)[:2]
        for distances in (first, inside, outside, ground):
            cues += self._nearness(distances)
        cues += list(3 / (1 + later / _TYPICAL))
        near, far = np.minimum(inside, 50) + 0.01, np.minimum(outside, 50) + 0.01
        cues += list((far - near) / (far + near))
        far = np.minimum(far[:3], ground + 0.01)
        cues += list((far - near[:3]) / (far + near[:3]))
        cues += list(np.tanh(10 * (far[:1] - near[:1])))
        for each in prompt.inside, prompt.outside:
            cues.append(np.full(len(shares), np.log1p(min(len(each), 8))))
        return np.array(cues, np.float32).T

    def _shape_cues(self, cut: Ints) -> list[Floats]:
        """Return the size, outline and contact with the frame of each node's region."""
        nodes = self.nodes
        ends = cut[nodes.pairs]
        length = nodes.length * (ends[:, 0] != ends[:, 1])
        pixels = np.bincount(cut, nodes.pixels)
        outline, strength = (
            np.bincount(ends.ravel(), weights.repeat(2), len(pixels))
            for weights in (length, length * nodes.levels)
        )
        framed = np.bincount(cut, self._on_frame) / (self._on_frame.sum() + 1)
        cues = (
            nodes.log_width(pixels) / 2 + 1,
            3 * strength / (outline + 1) - 1.5,
            2 * framed**0.5,
        )
        return [cue[cut] for cue in cues]

    def _box_cues(self, box: Ints | None, shares: Floats) -> list[Floats]:
        nodes, given = self.nodes, box is not None
        box = self._whole if box is None else box
        offsets = abs(2 * nodes.centres + 1 - box.sum(axis=0)) / (box[1] - box[0])
        offsets = np.minimum(offsets, 1.5)
        cues = [np.ones_like(shares), shares, offsets.max(axis=1), offsets.min(axis=1)]
        cues += [(offsets**2).mean(axis=1)]
        cues += [np.full_like(shares, nodes.log_width(np.prod(box[1] - box[0])) + 1)]
        for cut, boxes in zip(self._cuts, self._boxes, strict=True):
            held = np.bincount(cut, shares * nodes.pixels) / np.bincount(
                cut, nodes.pixels
            )
            cues += [2 * held[cut] ** 2 - 1, 2 * box_overlaps(boxes, box)[cut]]
        return [cue * given for cue in cues]

    def _geodesics(self, sources: Ints) -> Floats:
        if not len(sources):
            return np.full((len(self._costs), len(self.nodes.pixels)), np.inf)
        paths = [dijkstra(cost, indices=sources, min_only=True) for cost in self._costs]
        return np.array([paths[0] ** (1 / MINIMAX_POWER), *paths[1:]])

    def _distances(self, clicks: Ints) -> Floats:
        """Return each node's least geodesic, plain and colour distance to a click."""
        nodes = self.nodes
        clicked = np.unique(nodes.labels[tuple(clicks.T)]) - 1
        plain = cdist(clicks * nodes.step, nodes.centres * nodes.step)
        unlike = cdist(nodes.looks[clicked], nodes.looks)
        least = [each.min(axis=0, initial=np.inf) for each in (plain, unlike)]
        return np.vstack([self._geodesics(clicked), least])

    def _nearness(self, distances: Floats) -> list[Floats]:
        """Return two views of each distance, and the size of all that is as near."""
        ratios = distances / _TYPICAL[: len(distances)]
        levels, order = distances[0], np.argsort(distances[0])
        # The margin takes in the rest of a region that joins at one level.
        reach = np.searchsorted(levels[order], 1.06 * levels, "right") - 1
        size = self.nodes.log_width(np.cumsum(self.nodes.pixels[order])[reach])
        return [
            3 * np.minimum(levels, 1) - 3,
            size / 2,
            *(3 / (1 + ratios)),
            *np.exp(-4 * ratios),
        ]
