"""Each of the default method's kernels against its slowly written definition."""

from collections import Counter
from importlib import resources

import numpy as np
import pytest
from scipy import ndimage, special

from springcut.learned import network
from springcut.learned.affinities import region_links
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.convolution import filter_layer
from springcut.learned.embedding import shaken
from springcut.learned.watershed import drainage_basins
from springcut.methods.auto import fitted_weights
from springcut.regions import graph as regions
from springcut.regions.labels import connected_regions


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
    found, wanted = (f(*parts, depth == n_out) for f in (filter_layer, slow_layer))
    np.testing.assert_allclose(found, wanted, atol=2e-3)


def slow_stack(opponents, weights):
    def layer(maps, name, residual=False):
        return slow_layer(maps, weights[name], weights[f"{name}_bias"], residual)

    maps, pyramid = network.stack_inputs(opponents).astype(float), []
    for scale, depth in enumerate(network.DEPTHS):
        if scale:
            maps = sum(maps[i::2, j::2] for i in (0, 1) for j in (0, 1)) / 4
        maps = layer(maps, f"down{scale}")
        for step in range(depth):
            maps = layer(maps, f"down{scale}_{step}", residual=True)
        pyramid.append(maps)
    for scale in (3, 2, 1, 0):
        lifted = (maps @ weights[f"lift{scale}"]).repeat(2, 0).repeat(2, 1)
        maps = layer(pyramid[scale] + lifted, f"up{scale}", residual=True)
    return special.expit(maps @ weights["boundary"] + weights["boundary_bias"])


def test_the_filter_stack_matches_plain_convolutions():
    view = np.random.default_rng(0).standard_normal((32, 48, 3), np.float32) / 4
    view[10:, 20:] += 1
    chances = network.run_stack(view, fitted_weights())[0]
    assert chances.max() > 0.5
    np.testing.assert_allclose(chances, slow_stack(view, fitted_weights()), atol=1e-4)


def test_the_parameters_are_under_a_megabyte():
    assert len((resources.files("springcut.methods") / "auto.npz").read_bytes()) < 1e6


@pytest.mark.parametrize("seed", range(3))
def test_basins_are_connected_and_cover_the_mask(seed):
    rng = np.random.default_rng(seed)
    valid = rng.random((30, 41)) > 0.2
    basins = drainage_basins(rng.random(valid.shape, np.float32), valid)
    assert np.array_equal(basins > 0, valid)
    assert connected_regions(basins).max() == basins.max() == len(np.unique(basins)) - 1


def test_no_basin_crosses_a_ridge():
    ridge = np.zeros((40, 50), np.float32)
    ridge[:, 22:24] = 0.8
    basins = drainage_basins(ridge, np.ones(ridge.shape, bool))
    assert not set(basins[:, :23].flat) & set(basins[:, 23:].flat)


def measured(labels, view, chances):
    cues = network.stack_responses(view, fitted_weights())
    return regions.region_graph(labels, chances, [view], [cues]), cues


@pytest.fixture
def scraps():
    rng = np.random.default_rng(0)
    labels = connected_regions(rng.integers(0, 4, (7, 9)).repeat(3, 0).repeat(3, 1))
    return labels, *rng.random((2, *labels.shape, 3), np.float32)


def test_a_region_graph_holds_the_sums_over_pixels_and_cracks(scraps):
    labels, view, chances = scraps
    graph, cues = measured(*scraps)
    for label in range(1, labels.max() + 1):
        rows, cols = np.nonzero(labels == label)
        look = graph.looks[label - 1, 0]
        np.testing.assert_allclose(graph.centres[label - 1], [rows.mean(), cols.mean()])
        for columns, values in (
            (regions.COLOUR, view[rows, cols]),
            (regions.DESCRIPTOR, cues.descriptors[rows // 2, cols // 2]),
            (regions.WIDE, cues.wide_descriptors[rows // 4, cols // 4]),
        ):
            np.testing.assert_allclose(look[columns], values.sum(axis=0), atol=1e-3)
        assert look[regions.HISTOGRAM].sum() == pytest.approx(3 * len(rows), rel=1e-5)
    expected = Counter()
    for here in np.ndindex(labels.shape):
        for there in ((here[0] + 1, here[1]), (here[0], here[1] + 1)):
            if there[0] < len(labels) and there[1] < labels.shape[1]:
                low, high = sorted((labels[here] - 1, labels[there] - 1))
                if 0 <= low < high:
                    expected[low, high] += (chances[here][0] + chances[there][0]) / 2
    found = zip(map(tuple, graph.pairs), graph.borders[:, regions.CHANCE], strict=True)
    assert dict(found) == pytest.approx(expected, rel=1e-5)


def test_merging_a_graph_equals_measuring_the_merged_labels(scraps):
    labels, *maps = scraps
    group = np.arange(labels.max()) % 5
    merged = measured(*scraps)[0].merged(group)
    direct = measured(np.append(0, group + 1).astype(np.int32)[labels], *maps)[0]
    for name in ("shapes", "looks", "pairs", "borders"):
        np.testing.assert_allclose(
            getattr(merged, name), getattr(direct, name), atol=2e-3
        )


def row_of_regions(colours):
    labels = np.arange(1, len(colours) + 1, dtype=np.int32).repeat(8) * np.ones(
        (8, 1), np.int32
    )
    view = np.float32(colours)[labels - 1, None] * np.ones(3, np.float32)
    graph = measured(labels, view, np.zeros_like(view))[0]
    graph.looks[..., regions.DESCRIPTOR] = 0
    return graph


def test_area_completion_bridges_a_gap_but_not_an_edge():
    graph = row_of_regions([0, 1, 0, 3, 3])
    plain, completed = region_links(graph, complete=False), region_links(graph)
    assert plain[0, 1] < 0.01
    assert completed[0, 1] == completed[1, 2] == pytest.approx(1)
    assert completed[2, 3] < 0.01
    assert (completed != completed.T).nnz == 0


def test_shaking_stretches_the_border_between_groups_most():
    graph = row_of_regions([0] * 7 + [2] * 9)
    stretch = shaken(graph, np.where(np.arange(15) == 6, 0.9, 0.1)).borders
    assert stretch[:, regions.STRETCH].argmax() == 6


def test_agglomeration_ends_in_one_region_for_each_island(scraps):
    labels = scraps[0]
    merging = Agglomeration.start(measured(*scraps)[0])
    merging.finish(
        lambda g: g.borders[:, regions.CHANCE] / g.borders[:, regions.LENGTH]
    )
    tree = merging.hierarchy(labels, 0.5)
    assert np.all(np.diff(tree.levels) >= 0)
    assert np.array_equal(tree.cut(level=1), ndimage.label(labels)[0])
