"""Whole images, oversegmented by the product, beside their true regions."""

import numpy as np
import PIL.Image
from dinov2 import patch_features
from mosaics import blank, layout, mosaic
from photographs import develop
from plain_scenes import close_objects, crowd, plain_scene, with_flaws
from textures import log_uniform, resize, smooth_field
from train_classifier import Case

from springcut.core.blocks import InMemory
from springcut.core.grid import whole
from springcut.core.image import as_image
from springcut.core.reduction import WorkingImage
from springcut.core.resampling import LINEAR, resample
from springcut.learned.feature_maps import with_feature_maps
from springcut.learned.recipe import oversegment

N_VIEWS = 3  # Of each photograph.
N_GENERATED = 520
N_CONTRARY = 80


def superpixels(model, image, features=None):
    """Return an image's leaves and their graph, at full detail."""
    leaves, graph, _ = oversegment(WorkingImage.of(InMemory(as_image(image))), model)
    leaves = leaves.read()
    if features is not None:
        shape = leaves.shape
        graph = with_feature_maps(graph, leaves, features, whole(shape), shape)
    return leaves, graph


def photograph_case(rng, model, photograph, features):
    zoom = log_uniform(rng, 0.8, 1.2)
    size = [round(side * zoom) for side in photograph.cells.shape[::-1]]
    pixels = PIL.Image.fromarray(photograph.pixels).resize(size)
    cells = PIL.Image.fromarray(photograph.cells).resize(size, PIL.Image.NEAREST)
    # The network knows these photographs; on their side, they are nearer to new ones.
    turns, step = rng.choice([0, 0, 1, 2, 3]), rng.choice([-1, 1])
    pixels, cells, features = (
        np.rot90(np.array(one)[:, ::step], turns) for one in (pixels, cells, features)
    )
    image = develop(rng, pixels / np.float32(255))
    return Case.of(*superpixels(model, image, features), photograph.labels[:, cells])


def enlarged(texture, zoom):
    side = int(len(texture) / zoom)
    return resize(np.float32(texture[:side, :side]), texture.shape)


def coarsened(rng, texture):
    """Return the texture enlarged, toward the limit of what the network can see."""
    return enlarged(texture, rng.uniform(1.3, 2.2))


def hard_mosaic(rng, bank, shape):
    """A mosaic whose textures may be coarse, near copies of each other, or flawed."""
    kind = rng.random()
    chosen = [bank[index] for index in rng.integers(len(bank), size=12)]
    if kind < 0.3 and min(shape) > 250:
        chosen = [coarsened(rng, texture) for texture in chosen]
    elif kind > 0.85:
        chosen = [enlarged(one, zoom) for one in chosen[:2] for zoom in (1, 1.2, 1.45)]
    image, labels = mosaic(rng, chosen, shape, rng.integers(1, 3 + min(shape) // 70))
    return with_flaws(rng, bank, image) if rng.random() < 0.45 else image, labels


def generated_scene(rng, bank):
    kind = rng.random()
    side = log_uniform(rng, 110, 620) if rng.random() < 0.7 else rng.uniform(380, 560)
    if kind < 0.12:
        side = log_uniform(rng, 24, 110)
    elif kind > 0.9:
        side = rng.uniform(250, 560)
    shape = int(side), int(side * rng.uniform(0.7, 1.2))
    if 0.12 < kind < 0.24:
        return plain_scene(rng, bank, rng.integers(150, 340, 2).tolist(), close_objects)
    if kind < 0.45:
        return plain_scene(rng, bank, shape)
    if kind > 0.9:
        return plain_scene(rng, bank, shape, crowd)
    return blank(rng, shape) if kind < 0.5 else hard_mosaic(rng, bank, shape)


def invented_features(rng, labels, noise):
    """Return maps of any size with a vector for each label, and `noise` beside it."""
    n_channels = int(log_uniform(rng, 1, 48))
    cell = min(log_uniform(rng, 2, 24), min(labels.shape) / 4)
    cells = [round(side / cell) for side in labels.shape]
    vectors = rng.standard_normal((labels.max() + 1, n_channels), np.float32)
    vectors[:, 0] = rng.permutation(len(vectors)) * 3 / len(vectors)
    maps = resample(vectors[labels[::2, ::2]], cells, LINEAR)
    length = log_uniform(rng, 2, 20)
    drift = np.dstack([smooth_field(rng, cells, length) for _ in range(n_channels)])
    return maps + noise * (rng.standard_normal(maps.shape) + rng.random() * drift)


def generated_case(rng, model, bank):
    image, labels = generated_scene(rng, bank)
    if rng.random() < 0.15:
        pixels = np.uint8(255 * (image - image.min()) / (np.ptp(image) + 1e-6))
        features = patch_features(pixels)
    else:
        features = invented_features(rng, labels, log_uniform(rng, 0.05, 30))
    return Case.of(*superpixels(model, image, features), [labels])


def contrary_case(rng, model, photograph, bank):
    """Clean features whose regions are not those that the image alone suggests."""
    if rng.random() < 0.35:
        image, labels = photograph.pixels, photograph.labels[0, photograph.cells]
    else:
        image, labels = generated_scene(rng, bank)
    labels = rng.integers(rng.integers(2, 5), size=int(labels.max()) + 1)[labels]
    if rng.random() < 0.5 or not np.ptp(labels):
        labels = labels * 3 + layout(rng, labels.shape, rng.integers(2, 4))
    features = invented_features(rng, labels, log_uniform(rng, 0.003, 0.4))
    return Case.of(*superpixels(model, image, features), [labels])


def training_cases(rng, model, photographs, features, bank):
    """Return the cases for both classifiers, and more for the one with features."""
    pairs = list(zip(photographs, features, strict=True))
    cases = [photograph_case(rng, model, *pair) for pair in pairs * N_VIEWS]
    cases += [generated_case(rng, model, bank) for _ in range(N_GENERATED)]
    chosen = photographs[:N_CONTRARY]
    return cases, [contrary_case(rng, model, one, bank) for one in chosen]
