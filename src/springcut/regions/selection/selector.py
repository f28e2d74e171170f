"""From clicks and a box to a mask that honours every click."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from springcut.core.arrays import Bools, Floats, Ints
from springcut.core.caching import cached_property
from springcut.core.scene import Scene
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import linked_groups
from springcut.regions.selection.cues import Cues
from springcut.regions.selection.network import node_scores, trained_weights
from springcut.regions.selection.nodes import Nodes
from springcut.regions.selection.prompt import Prompt, window_of

# With 600 nodes, the best mask of a photographed object is within 0.005 IoU of the
# best from all leaves. A crowded image gets more, by the regions of its own cut.
N_NODES, _NODES_A_REGION = 600, 4
_ENOUGH_OF_A_REGION = 1 / 3  # What a disc covers of a 2:1 ellipse, less a margin.
_STRAY = 0.05  # Of the largest piece. Most smaller ones are glints of like colour.
_NOISE = 0.05  # Differences in a scene's values that a click does not mean.


@dataclass(frozen=True, eq=False)
class Selector:
    """Picks objects in one solved image.

    If `found_objects`, the regions of the method's own cut are the objects.
    Otherwise a network decides which small regions make one.
    """

    tree: Hierarchy
    scene: Scene
    boundaries: Floats
    spacing: Floats
    found_objects: bool = False

    def select(self, prompt: Prompt) -> Bools:
        """Return the object's mask."""
        mask = np.zeros(self.scene.valid.shape, bool)
        if not self.found_objects:
            self._fill(mask, prompt)
        elif prompt.box is not None and not len(prompt.inside):
            prompt = prompt._replace(inside=self._boxed_object(prompt))
        for click in prompt.inside:
            self._honour(mask, click, True, prompt.inside[:0], prompt.box)
        for click in prompt.outside:
            self._honour(mask, click, False, prompt.inside, prompt.box)
        return mask

    @cached_property
    def _count(self) -> int:
        """The regions of the cut that a selection is made from."""
        own = int(self.tree.groups().max())
        if self.found_objects:
            return own
        return min(self.tree.n_leaves, max(N_NODES, _NODES_A_REGION * own))

    @cached_property
    def _graph(self) -> tuple[Cues, sparse.csr_array, sparse.csr_array]:
        nodes = Nodes.measure(
            self.tree, self._count, self.scene.values, self.boundaries, self.spacing
        )
        return Cues(nodes), *nodes.operators()

    def _fill(self, mask: Bools, prompt: Prompt) -> None:
        """Set the nodes that the network chooses."""
        cues, gather, scatter = self._graph
        nodes = cues.nodes
        scores = node_scores(
            cues(prompt), lambda sent: scatter @ (gather @ sent), trained_weights()
        )
        chosen = scores > 0
        if prompt.box is not None:
            boxed = nodes.shares_in(prompt.box) > 0
            chosen = boxed & (
                chosen | (scores >= scores.max(where=boxed, initial=-np.inf))
            )
        if chosen.any():
            chosen = _without_strays(nodes, chosen, prompt.inside)
            boxes = nodes.boxes[chosen]
            window = window_of(
                boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0), prompt.box
            )
            mask[window] = np.insert(chosen, 0, False).take(nodes.labels[window])

    def _boxed_object(self, prompt: Prompt) -> Ints:
        """Return a click on the object that best fills the box, if there is one."""
        assert prompt.box is not None
        groups = self.tree.groups()
        boxed = groups[self.tree.leaves[window_of(*prompt.box)]]
        held = np.bincount(boxed.ravel(), minlength=self._count + 1) * 1.0
        fit = held**2 / np.bincount(groups, self._leaf_sizes).clip(1)
        if not fit[1:].any():
            return prompt.inside
        pixels = np.argwhere(boxed == fit[1:].argmax() + 1)
        central = pixels[np.square(pixels - pixels.mean(axis=0)).sum(axis=1).argmin()]
        click = central[None] + prompt.box[0]
        return click[~(click[:, None] == prompt.outside).all(axis=2).any(axis=1)]

    @cached_property
    def _leaf_sizes(self) -> Ints:
        return np.bincount(self.tree.leaves.ravel())

    def _honour(
        self, mask: Bools, click: Ints, wanted: bool, rivals: Ints, box: Ints | None
    ) -> None:
        """Mend the mask where it goes against a click; `rivals` must stay as they are.

        People click in the middle of a fault, so it is taken to fill the ball that
        reaches from the click to the mask's edge. If that ball is much of the click's
        region, all of the region changes. If not, only like pixels in the ball do.
        """
        if mask[tuple(click)] == wanted:
            return
        region = self._region_of(click, rivals)
        window, ball = self._ball(mask, click, wanted, box)
        part = region[self.tree.leaves[window]] & self.scene.valid[window]
        size = self._leaf_sizes[region].sum()
        shared = region[self.tree.leaves[tuple(rivals.T)]].any()
        if (
            not shared
            and not region[0]
            and (part & ball).sum() >= _ENOUGH_OF_A_REGION * size
        ):
            window = window_of(0 * click, np.array(mask.shape), box)
            mask[window][region[self.tree.leaves[window]]] = wanted
            return
        own = self._square_distances(window, click)
        for rival in rivals:
            ball &= own < self._square_distances(window, rival)
        corner = [side.start for side in window]
        mask[window][
            _like(self.scene.values[window], part, ball, tuple(click - corner))
        ] = wanted

    def _region_of(self, click: Ints, rivals: Ints) -> Bools:
        """Mark the leaves of the click's region, up to the borders with its rivals."""
        tree, leaf = self.tree, self.tree.leaves[tuple(click)]
        others = tree.leaves[tuple(rivals.T)]
        borders = tree.joining_merges(
            np.column_stack([others, np.full_like(others, leaf)])
        )
        kept = np.setdiff1d(np.arange(tree.n_leaves - self._count), borders)
        groups = linked_groups(tree.n_leaves + 1, tree.merges[kept])
        return groups == groups[leaf]

    def _ball(
        self, mask: Bools, click: Ints, wanted: bool, box: Ints | None
    ) -> tuple[tuple[slice, ...], Bools]:
        """Return a window, and in it all that is nearer than any pixel as wanted."""
        shape, reach = np.array(mask.shape), 8 * self.spacing.min()
        while True:
            sides = np.ceil(reach / self.spacing).astype(int)
            window = window_of(
                np.maximum(click - sides, 0), np.minimum(click + sides + 1, shape), box
            )
            distances = self._square_distances(window, click)
            nearest = distances.min(where=mask[window] == wanted, initial=np.inf)
            if nearest <= reach**2 or (sides >= shape).all():
                return window, distances <= nearest
            reach *= 3

    def _square_distances(self, window: tuple[slice, ...], click: Ints) -> Floats:
        axes = zip(np.ogrid[window], click, self.spacing, strict=True)
        return np.asarray(
            sum(np.square((at - to) * step, dtype=np.float32) for at, to, step in axes)
        )


def _without_strays(nodes: Nodes, chosen: Bools, clicks: Ints) -> Bools:
    """Drop the small separate pieces of a selection, unless they hold a click."""
    piece = linked_groups(len(chosen), nodes.pairs[chosen[nodes.pairs].all(axis=1)])
    sizes = np.bincount(piece, nodes.pixels * chosen)
    stays = sizes >= _STRAY * sizes.max()
    stays[piece[nodes.labels[tuple(clicks.T)] - 1]] = True
    return chosen & stays[piece]


def _like(values: Floats, region: Bools, ball: Bools, click: tuple[int, ...]) -> Bools:
    """Return the patch in the ball that is more like the click than like its region."""
    near = region & ball
    to_click, to_region = (
        np.sqrt(np.square(values[near] - colour).mean(axis=1))
        for colour in (values[click], np.median(values[region], axis=0))
    )
    near[near] = to_click <= to_region + _NOISE
    patches = ndimage.label(near)[0]
    return patches == patches[click]
