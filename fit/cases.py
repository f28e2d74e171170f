"""Whole images, surveyed by the product, beside their true regions."""

from typing import NamedTuple

import numpy as np
from mosaics import blank, mosaic, swatch
from photographs import develop, view
from scipy import ndimage
from textures import TURN, log_uniform

from springcut.core.scene import as_scene, resize
from springcut.methods.auto import survey, views_of
from springcut.regions.graph import RegionGraph

N_VIEWS = 3  # Of each photograph.
N_GENERATED = 300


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


def enlarged(texture, zoom):
    side = int(len(texture) / zoom)
    return resize(texture[:side, :side], texture.shape)


def coarsened(rng, texture):
    """Return the texture enlarged, toward the limit of what the filters can see."""
    return enlarged(texture, rng.uniform(1.3, 2.2))


def spots(rng, shape, count, radius):
    """Return labels from 1 for up to `count` ellipses that do not touch."""
    labels, (rows, cols) = np.zeros(shape, np.int64), np.indices(shape, np.float32)
    for _ in range(count):
        row, col = (rng.random(2) * shape).tolist()
        reach = np.hypot(rows - row, (cols - col) * log_uniform(rng, 0.75, 1.3))
        reach -= radius * log_uniform(rng, 0.85, 1.2)
        if not labels[reach < 4].any():
            labels[reach < 0] = labels.max() + 1
    return labels


def objects(rng, bank, shape):
    """Like objects, such as cells or coins, on a plain ground. Each is a region."""
    labels = spots(rng, shape, rng.integers(5, 70), log_uniform(rng, 13, 36))
    image = (labels > 0) * rng.choice([-1, 1]) * rng.uniform(0.85, 1.15, 99)[labels]
    for part in (labels > 0, labels == 0):
        image += part * swatch(rng, bank, shape) * log_uniform(rng, 0.005, 0.2)
    image = ndimage.gaussian_filter(image, rng.choice([0, 0.6, 1.2]))
    return image + rng.standard_normal(shape) * log_uniform(rng, 0.005, 0.2), labels


def hard_mosaic(rng, bank, shape):
    """A mosaic whose textures may be coarse, near copies of each other, or flawed."""
    kind = rng.random()
    chosen = [bank[index] for index in rng.integers(len(bank), size=30)]
    if kind < 0.3 and min(shape) > 250:
        chosen = [coarsened(rng, texture) for texture in chosen]
    elif kind > 0.8:
        chosen = [enlarged(one, zoom) for one in chosen[:2] for zoom in (1, 1.2, 1.45)]
    image, labels = mosaic(rng, chosen, shape, rng.integers(1, 9))
    if rng.random() < 0.35:
        flaws = spots(rng, shape, rng.integers(3, 25), log_uniform(rng, 4, 10)) > 0
        grain = image.std() * flaws * (swatch(rng, bank, shape) + rng.normal(0, 0.5))
        image = image + rng.uniform(0.8, 2) * grain[..., None]
    return image, labels


def generated_case(rng, bank, weights):
    side = log_uniform(rng, 110, 620) if rng.random() < 0.5 else rng.uniform(380, 560)
    shape, kind = (int(side), int(side * rng.uniform(0.7, 1.2))), rng.random()
    if kind < 0.08:
        image, labels = blank(rng, shape)
    else:
        image, labels = (objects if kind < 0.22 else hard_mosaic)(rng, bank, shape)
    return make_case(image, labels[None], weights)


def training_cases(rng, photographs, bank, weights):
    cases = [photograph_case(rng, one, weights) for one in photographs * N_VIEWS]
    return cases + [generated_case(rng, bank, weights) for _ in range(N_GENERATED)]
