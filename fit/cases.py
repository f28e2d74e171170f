"""Whole images, surveyed by the product, beside their true regions."""

from typing import NamedTuple

import numpy as np
from mosaics import blank, mosaic
from photographs import develop, view
from textures import TURN, log_uniform

from springcut.core.scene import as_scene, resize
from springcut.graph.regions import RegionGraph
from springcut.methods.auto import survey, views_of

N_VIEWS = 3  # Of each photograph.
N_GENERATED = 200


class Case(NamedTuple):
    """A surveyed image; `votes[leaf, person, label]` counts its true pixels."""

    leaves: np.ndarray
    graph: RegionGraph
    votes: np.ndarray


def make_case(image, truths, weights):
    scene = as_scene(image)
    leaves, _, graph = survey(views_of(scene, scene), scene.valid, weights)
    shape = len(graph.area), int(truths.max()) + 1
    votes = [
        np.bincount(((leaves - 1) * shape[1] + truth).ravel(), minlength=np.prod(shape))
        for truth in truths
    ]
    votes = np.stack([one.reshape(shape) for one in votes], axis=1)
    return Case(leaves, graph, np.minimum(votes, 2**16 - 1).astype(np.uint16))


def photograph_case(rng, photograph, weights):
    zoom = log_uniform(rng, 0.8, 1.3)
    shape = tuple(int(side * min(zoom, 1.15)) for side in photograph.cells.shape)
    # The filters know these photographs; on their side, they are nearer to new ones.
    on_side = rng.random() < 0.5
    shape, angle = (shape[::-1], TURN / 4) if on_side else (shape, 0)
    pixels, cells = view(rng, photograph, shape, zoom, angle)
    values = develop(rng, pixels / np.float32(255))
    return make_case(values, photograph.people[:, cells], weights)


def coarsened(rng, texture):
    """Return the texture enlarged, toward the limit of what the filters can see."""
    side = int(len(texture) / rng.uniform(1.3, 2.2))
    return resize(texture[:side, :side], texture.shape)


def generated_case(rng, bank, weights):
    side = log_uniform(rng, 110, 620) if rng.random() < 0.5 else rng.uniform(380, 560)
    shape = int(side), int(side * rng.uniform(0.7, 1.2))
    if side > 300 and rng.random() < 0.35:
        bank = [coarsened(rng, bank[i]) for i in rng.integers(len(bank), size=30)]
    if rng.random() < 0.1:
        image, labels = blank(rng, shape)
    else:
        image, labels = mosaic(rng, bank, shape, rng.integers(1, 9))
    return make_case(image, labels[None], weights)


def training_cases(rng, photographs, bank, weights):
    cases = [photograph_case(rng, one, weights) for one in photographs * N_VIEWS]
    return cases + [generated_case(rng, bank, weights) for _ in range(N_GENERATED)]
