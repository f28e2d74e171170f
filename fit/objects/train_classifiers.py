"""Train the edge and object classifiers on generated images, and write the model.

Run from `fit/`, after `train_network.py`, as
``PYTHONPATH=. python objects/train_classifiers.py KIND FOLDER``.
"""

import argparse
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from examples import FAMILIES, Examples
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from train_classifier import train_perceptron

import springcut.learned
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.bands import opponent_colours
from springcut.learned.edge_classifier import Borders, border_cues, border_probabilities
from springcut.learned.ground import object_cues
from springcut.learned.model import Model
from springcut.learned.objects import CONTACT, FOREGROUND
from springcut.learned.oversegmentation import Evidence
from springcut.regions.graph import RegionGraph

CUES = "contour", "outputs", "shape", "colour"
SHARED = {"finds_objects": True, "halo": 128, "cues": CUES}
# The levels, and CAUTION, are near the best for the development images.
FIELDS = {
    "particles": {**SHARED, "default_level": 0.33, "foreground": FOREGROUND},
    "grains": {**SHARED, "default_level": 0.65},
}
CAUTION = 1.25  # In logits: real images hold more false objects than generated ones.
SHRINKAGE = 0.25  # In logits: without it, the smallest discs come out too wide.
SIDE = 192
BORDERS_PER_IMAGE = 300
LEVELS = np.arange(0.05, 0.9, 0.05)
SLIVER = 0.5  # The target for the real border of a mere sliver of an object


class Case(NamedTuple):
    """An image's superpixels, and their overlaps with the ground and each object."""

    graph: RegionGraph
    overlaps: sparse.csr_array
    areas: np.ndarray

    @classmethod
    def of(cls, model, values, truth):
        evidence = Evidence.of(model, [opponent_colours(values)])
        basins = evidence.superpixels(model, np.ones(truth.shape, bool))
        where = basins.ravel(), truth.ravel()
        overlaps = sparse.coo_array((np.ones(truth.size), where)).tocsr()
        return cls(evidence.graph(basins), overlaps[1:], overlaps.sum(axis=0))

    def rounds(self, classify, levels=LEVELS):
        """Yield the case before each round of merging, and after the last."""
        merging, case = Agglomeration.start(self.graph), self
        yield case
        for level in levels:
            if len(case.graph.pairs) == 0:
                return
            group = merging.merge_round(classify(case.graph), level)
            joining = sparse.csr_array(
                (np.ones(len(group)), (group, np.r_[: len(group)]))
            )
            case = Case(merging.graph, joining @ case.overlaps, self.areas)
            yield case

    def best_objects(self):
        """Return the object that each region overlaps most, or 0, and the overlap."""
        overlaps = self.overlaps.toarray()
        overlaps[:, 0] *= 0.1
        return overlaps.argmax(axis=1), overlaps.max(axis=1)

    def border_targets(self):
        """Return whether each border is real; less so if a side is a mere sliver."""
        best, overlap = self.best_objects()
        sides, share = best[self.graph.pairs], overlap / self.areas[best] * (best > 0)
        is_whole = (share[self.graph.pairs].min(axis=1) / 0.4).clip(0, 1)
        return (sides[:, 0] != sides[:, 1]) * (SLIVER + (1 - SLIVER) * is_whole)

    def matches(self):
        """Return whether each region is an object, by an IoU above a half."""
        best, overlap = self.best_objects()
        return (best > 0) & (3 * overlap > self.graph.area + self.areas[best])


def border_samples(rng, cases, classify, kinds):
    """Return the cues and targets of borders met while merging."""
    samples = []
    for case in cases:
        seen = [one for one in case.rounds(classify) if len(one.graph.pairs)][::2]
        if seen:
            cues = np.hstack([border_cues(Borders(one.graph), kinds) for one in seen]).T
            wanted = np.concatenate([one.border_targets() for one in seen])
            chosen = rng.permutation(len(cues))[:BORDERS_PER_IMAGE]
            samples.append((cues[chosen], np.float32(wanted[chosen])))
    return samples


def fit_edge_classifier(rng, cases, fields):
    """Train on the merges of a plain rule, then also on the classifier's own."""

    def classify(graph):
        return graph.along("probabilities")[:, CONTACT]

    samples = []
    for part, n_steps in ((cases[::3], 1000), (cases, 3000)):
        samples += border_samples(rng, part, classify, fields["cues"])
        columns = map(np.concatenate, zip(*samples, strict=True))
        weights = train_perceptron(rng, *columns, n_steps=n_steps)
        classify = partial(border_probabilities, Model.of(weights | fields))
    return weights


def fit_object_classifier(cases, model):
    """Return a logistic regression on whether the default cut's regions are objects."""
    classify = partial(border_probabilities, model)
    levels = np.linspace(0.05, model.default_level, 14)
    cuts = [list(case.rounds(classify, levels))[-1] for case in cases]
    cuts = [cut for cut in cuts if len(cut.graph.area)]
    fitted = LogisticRegression(C=30, max_iter=1000).fit(
        np.vstack([object_cues(cut.graph) for cut in cuts]),
        np.concatenate([cut.matches() for cut in cuts]),
        np.concatenate(
            [np.full(len(c.graph.area), len(c.graph.area) ** -0.5) for c in cuts]
        ),
    )
    return {"object": fitted.coef_[0], "object_bias": fitted.intercept_ - CAUTION}


def train(kind, folder, images):
    rng, fields = np.random.default_rng(2**32), FIELDS[kind]
    network = np.load(folder / f"{kind}-network.npz")
    weights = {name: np.float16(array) for name, array in network.items()}
    weights["boundary_bias"][FOREGROUND] -= SHRINKAGE
    model, examples = Model.of(weights | fields), Examples(rng, kind, SIDE, reuse=3)
    large = Examples(rng, kind, 2 * SIDE, reuse=2, magnification=3)
    drawn = chain(
        (examples.draw(SIDE) for _ in range(images)),
        (large.draw(2 * SIDE) for _ in range(images // 10)),
        (large.draw_empty(2 * SIDE) for _ in range(images // 15)),
    )
    cases = [Case.of(model, values, layout.labels) for values, layout in drawn]
    weights |= fit_edge_classifier(rng, cases, fields)
    if "foreground" in fields:
        weights |= fit_object_classifier(cases, Model.of(weights | fields))
    path = Path(springcut.learned.__file__).with_name(f"{kind}.npz")
    np.savez_compressed(path, **weights, **fields)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=FAMILIES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=600)
    train(**vars(parser.parse_args()))
