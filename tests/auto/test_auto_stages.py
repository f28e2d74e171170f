"""Each of the default method's kernels against its slowly written definition."""

from importlib import resources

import numpy as np
import pytest
from scipy import ndimage, special

from springcut.learned import network
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.convolution import Layer
from springcut.learned.model import Model
from springcut.learned.oversegmentation import Evidence
from springcut.learned.watershed import watershed
from springcut.regions.labels import connected_regions

AUTO = Model.load("auto")


def slow_layer(maps, filters, bias, residual):
    framed = np.pad(maps, ((1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(framed, (3, 3), (0, 1))
    filters = filters.reshape(3, 3, maps.shape[2], -1)
    out = np.einsum("rcdij,ijdo->rco", windows, filters, optimize=True)
    return np.maximum(out + bias + (maps if residual else 0), 0)


@pytest.mark.parametrize("height", [1, 4, 5, 19])
@pytest.mark.parametrize(
    ("width", "depth", "n_out"), [(1, 64, 64), (25, 16, 16), (7, 32, 48), (48, 5, 16)]
)
def test_a_layer_matches_the_plain_sum(height, width, depth, n_out):
    rng = np.random.default_rng(height)
    shapes = (height, width, depth), (9 * depth, n_out), n_out
    parts = [rng.standard_normal(shape, np.float32) for shape in shapes]
    found = Layer.of(*parts[1:])(parts[0], depth == n_out)
    np.testing.assert_allclose(found, slow_layer(*parts, depth == n_out), atol=2e-3)


def slow_network(opponents, weights):
    def layer(maps, name, residual=False):
        return slow_layer(maps, weights[name], weights[f"{name}_bias"], residual)

    maps, pyramid = network.network_inputs(opponents).astype(float), []
    for scale, depth in enumerate(AUTO.depths):
        if scale:
            maps = sum(maps[i::2, j::2] for i in (0, 1) for j in (0, 1)) / 4
        maps = layer(maps, f"down{scale}")
        for step in range(depth):
            maps = layer(maps, f"down{scale}_{step}", residual=True)
        pyramid.append(maps)
    for scale in reversed(range(len(pyramid) - 1)):
        lifted = (maps @ weights[f"lift{scale}"]).repeat(2, 0).repeat(2, 1)
        maps = layer(pyramid[scale] + lifted, f"up{scale}", residual=True)
    return special.expit(maps @ weights["boundary"] + weights["boundary_bias"])


def test_the_network_matches_plain_convolutions():
    view = np.random.default_rng(0).standard_normal((32, 64, 3), np.float32) / 4
    view[10:, 20:] += 1
    probabilities = network.single_pass(AUTO, view).probabilities
    assert probabilities.max() > 0.5
    np.testing.assert_allclose(
        probabilities, slow_network(view, AUTO.weights), atol=1e-4
    )


def test_all_weights_take_under_eight_megabytes():
    files = resources.files("springcut").rglob("*.npz")
    assert 0 < sum(path.stat().st_size for path in files) < 8e6


@pytest.mark.parametrize("shape", [(30, 41), (9, 14, 11)])
@pytest.mark.parametrize("seed", range(3))
def test_basins_are_connected_and_cover_the_mask(seed, shape):
    rng = np.random.default_rng(seed)
    valid = rng.random(shape) > 0.2
    basins = watershed(rng.random(valid.shape, np.float32), valid)
    assert np.array_equal(basins > 0, valid)
    assert connected_regions(basins).max() == basins.max() == len(np.unique(basins)) - 1


def test_no_basin_crosses_a_ridge():
    ridge = np.zeros((40, 50), np.float32)
    ridge[:, 22:24] = 0.8
    basins = watershed(ridge, np.ones(ridge.shape, bool))
    assert not set(basins[:, :23].flat) & set(basins[:, 23:].flat)


@pytest.fixture
def scraps():
    rng = np.random.default_rng(0)
    labels = connected_regions(rng.integers(0, 4, (7, 9)).repeat(3, 0).repeat(3, 1))
    return labels, Evidence.of(AUTO, [rng.random((*labels.shape, 3), np.float32)])


def test_superpixels_hold_the_sums_over_their_pixels(scraps):
    labels, evidence = scraps
    graph = evidence.graph(labels)
    for label in range(1, labels.max() + 1):
        rows, cols = np.nonzero(labels == label)
        sums = {name: values[label - 1] for name, values in graph.regions.items()}
        descriptors = evidence.maps[0].descriptors["descriptor"][rows // 2, cols // 2]
        for name, values in (
            ("colour", evidence.views[0][rows, cols]),
            ("descriptor", descriptors),
            ("descriptor_square", np.square(descriptors).sum(axis=1)),
        ):
            np.testing.assert_allclose(sums[name][0], values.sum(axis=0), atol=1e-3)
        assert sums["histogram"].sum() == pytest.approx(3 * len(rows), rel=1e-5)


def test_agglomeration_ends_in_one_region_for_each_island(scraps):
    labels, evidence = scraps
    merging = Agglomeration.start(evidence.graph(labels))
    merging.finish(lambda graph: graph.along("probabilities")[:, 0])
    tree = merging.hierarchy(labels, 0.5)
    assert np.all(np.diff(tree.levels) >= 0)
    assert np.array_equal(tree.cut(level=1), ndimage.label(labels)[0])
