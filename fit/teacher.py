"""Model-labelled photographs: the default's regions when given DINOv2's features."""

from dataclasses import replace
from functools import partial

import numpy as np
import PIL.Image
from dinov2 import patch_features
from photographs import Photograph

from springcut.core.grid import whole
from springcut.core.scene import as_scene
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.bands import BandMix
from springcut.learned.edge_classifier import border_probabilities
from springcut.learned.feature_maps import with_feature_maps
from springcut.learned.model import Model
from springcut.learned.network import run_network
from springcut.learned.oversegmentation import Evidence

PIXELS, SHORTEST_SIDE = 481 * 321, 200  # Photographs are reduced to BSDS500's size.
# A level is the share of people who would draw a border, so even cuts stand for them.
LEVELS = (0.11, 0.2, 0.31, 0.44, 0.56, 0.69, 0.81, 0.92)


def teacher_tree(pixels, features):
    """Return the hierarchy of the shipped model, seeing the image two ways round."""
    model, scene = Model.load("auto"), as_scene(pixels)
    mix = BandMix.measure(scene.values, scene.valid, scene.is_colour)
    evidence = Evidence.of(model, mix.apply(scene.values))
    other = run_network(model, np.flip(evidence.views[0], (0, 1)).swapaxes(0, 1))
    other = np.flip(other.probabilities, (0, 1)).swapaxes(0, 1)
    evidence = replace(evidence, probabilities=(evidence.probabilities + other) / 2)
    leaves = evidence.superpixels(model, scene.valid)
    place = whole(leaves.shape), leaves.shape
    merging = Agglomeration.start(
        with_feature_maps(evidence.graph(leaves), leaves, features, *place)
    )
    classifier = replace(Model.load("auto_with_features"), favours_large_regions=False)
    merging.finish(partial(border_probabilities, classifier))
    return merging.hierarchy(leaves, 0)


def model_labelled(paths):
    """Yield the photographs in some files, each with a labelling at every level."""
    for path in paths:
        picture = PIL.Image.open(path).convert("RGB")
        zoom = min((PIXELS / np.prod(picture.size)) ** 0.5, 1)
        size = [round(side * zoom) for side in picture.size]
        if min(size) < SHORTEST_SIDE:
            continue
        pixels = np.array(picture.resize(size, PIL.Image.Resampling.LANCZOS))
        features = patch_features(pixels)
        tree = teacher_tree(pixels, features)
        groups = np.uint16([tree.groups(level=level) for level in LEVELS])
        labels = groups[:, np.unique(groups[0], return_index=True)[1]]
        found = Photograph(pixels, groups[0][tree.leaves], labels, None, True)
        yield for_the_network(found, features)


def for_the_network(photograph, features):
    """Give a photograph the product's intensity range, and its cells their features."""
    cells, unit = photograph.cells, _unit(np.float32(features))
    rows, cols = (
        np.arange(n) * k // n for n, k in zip(cells.shape, unit.shape[:2], strict=True)
    )
    overlap = np.zeros((cells.max() + 1, *unit.shape[:2]), np.float32)
    np.add.at(overlap, (cells, rows[:, None], cols), 1)
    values = as_scene(photograph.pixels).values * np.ones(3)
    return photograph._replace(
        pixels=np.uint8(np.round(values * 255)),
        features=np.float16(_unit(np.tensordot(overlap, unit))),
    )


def _unit(vectors):
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
