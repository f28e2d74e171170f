"""Solved images with true objects, and a simulated user who clicks on them."""

import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage

import springcut
from springcut.regions.selection.cues import Cues
from springcut.regions.selection.nodes import Nodes
from springcut.regions.selection.prompt import Prompt
from springcut.regions.selection.selector import N_NODES

sys.path.append(str(Path(__file__).parents[1] / "objects"))
from examples import Examples

NO_CLICKS = np.empty((0, 2), np.int64)


class Target:
    """One true object on one graph."""

    def __init__(self, cues, operators, mask):
        self.cues, self.operators, labels = cues, operators, cues.nodes.labels
        self.pixels = np.bincount(labels[mask], minlength=len(cues.nodes.pixels) + 1)[
            1:
        ]
        (window,) = ndimage.find_objects(mask.view(np.uint8))
        self.box = np.array([(side.start, side.stop) for side in window]).T
        # Clicks are placed on a coarse grid, which is many times faster.
        self.stride = stride = int(np.clip(np.sqrt(mask.sum()) / 12, 1, 8))
        if not mask[::stride, ::stride].any():
            self.stride = stride = 1
        self.mask, self.labels = (
            mask[::stride, ::stride].copy(),
            labels[::stride, ::stride],
        )

    def first_prompt(self, rng):
        """Return a click, a tight box or a careless one."""
        empty = Prompt(NO_CLICKS, NO_CLICKS, None)
        if rng.random() < 0.6:
            return self.corrected(rng, empty, np.zeros(len(self.pixels), bool))
        carelessness = rng.choice([0, 0.05, 0.13], p=[0.65, 0.23, 0.12])
        slack = rng.normal([[-0.8], [0.8]], 1, (2, 2)).clip(-3, 3) * carelessness
        box = np.rint(self.box + slack * (self.box[1] - self.box[0]))
        return Prompt.read(
            [], [], box, np.broadcast_to(True, self.cues.nodes.labels.shape)
        )

    def corrected(self, rng, prompt, chosen):
        """Add a click deep in the worst fault, or at times anywhere well in one."""
        wrong = np.insert(chosen, 0, False)[self.labels] != self.mask
        if prompt.box is not None:
            rows, cols = (np.arange(n) * self.stride for n in wrong.shape)
            (top, left), (bottom, right) = prompt.box
            wrong &= (
                ((rows >= top) & (rows < bottom))[:, None]
                & (cols >= left)
                & (cols < right)
            )
        if not wrong.any():
            return None
        rows, cols = (np.flatnonzero(wrong.any(axis)) for axis in (1, 0))
        wrong = wrong[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
        depth = ndimage.distance_transform_edt(np.pad(wrong, 1))[1:-1, 1:-1]
        deep = np.argwhere(depth >= depth.max() * (1 if rng.random() < 0.7 else 0.4))
        place = rng.choice(deep) + np.array([rows[0], cols[0]])
        side = "inside" if self.mask[tuple(place)] else "outside"
        return prompt._replace(
            **{side: np.vstack([getattr(prompt, side), place * self.stride])}
        )


def targets_in(rng, pixels, masks, n_graphs):
    """Solve an image, and return its objects on several slightly different graphs."""
    analysis, targets = springcut.analyse(pixels), []
    tree = analysis.hierarchy
    for _ in range(n_graphs):
        count = min(tree.n_leaves, round(N_NODES * rng.uniform(0.6, 1.1)))
        nodes = Nodes.measure(
            tree, count, analysis.scene.values, analysis.boundaries, np.ones(2)
        )
        power, gains = np.exp(rng.normal(0, 0.15)), np.exp(rng.normal(0, 0.2, 4))
        looks = nodes.looks * gains[np.arange(nodes.looks.shape[1]).clip(max=3)]
        nodes = replace(nodes, levels=nodes.levels**power, looks=looks)
        cues, operators = Cues(nodes), nodes.operators()
        targets += [Target(cues, operators, mask) for mask in masks if mask.any()]
    return targets


def photographed(rng, folder):
    """Yield the objects of each photograph, and of a cropped and perhaps grey copy."""

    def photograph(path):
        return path.stem.split("_")[-1]

    for _, paths in groupby(
        sorted((folder / "images").iterdir(), key=photograph), photograph
    ):
        paths = list(paths)
        picture = PIL.Image.open(paths[0]).convert("RGB")
        masks = [
            PIL.Image.open(folder / "labels" / f"{path.stem}.png") for path in paths
        ]
        yield from targets_in(
            rng, np.array(picture), [np.array(m) > 0 for m in masks], 2
        )
        corners = np.reshape(masks[0].getbbox(), (2, 2))
        whole = np.array([(0, 0), picture.size])
        crop = corners + (whole - corners) * rng.uniform(0.15, 1, (2, 2)).round(1)
        sides = crop[1] - crop[0]
        size = np.rint(sides * min(2.5, rng.uniform(280, 480) / np.sqrt(sides.prod())))
        view = {"size": size.astype(int).tolist(), "box": crop.ravel().tolist()}
        picture = picture.resize(**view).convert("L" if rng.random() < 0.3 else "RGB")
        masks = [np.array(m.resize(resample=0, **view)) > 0 for m in masks]
        yield from targets_in(
            rng, np.array(picture)[:, ::-1], [m[:, ::-1] for m in masks], 1
        )


def generated(rng, count):
    """Yield a few particles or grains of each of `count` generated micrographs."""
    streams = [Examples(rng, kind, reuse=3) for kind in ("particles", "grains")]
    for index in range(count):
        pixels, layout = streams[index % 2].draw(256)
        sizes = np.bincount(layout.labels.ravel())
        large = np.flatnonzero((sizes > 150) & (sizes < pixels[..., 0].size / 3))
        masks = [
            layout.labels == each for each in rng.permutation(large[large > 0])[:4]
        ]
        if sizes[0] > sizes.sum() / 3 and rng.random() < 0.6:
            masks.append(layout.labels == 0)  # Users pick grounds too.
        if masks:
            yield from targets_in(rng, pixels, masks, 1)
