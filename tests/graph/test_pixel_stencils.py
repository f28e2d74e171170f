import numpy as np
import pytest

import springcut
from springcut import graph
from springcut.graph.stencil import affinity_matrix
from springcut.methods import Points
from springcut.regions.labels import connected_regions

SHAPE = (7, 10)
POINTS = np.argwhere(np.ones(SHAPE))
SQUARED_LENGTHS = np.square(POINTS[:, None] - POINTS).sum(axis=2)


@pytest.fixture
def valid():
    return np.random.default_rng(1).random(SHAPE) < 0.85


@pytest.fixture
def values():
    return np.random.default_rng(0).random((*SHAPE, 3))


def linked(valid, radius):
    near = (SQUARED_LENGTHS > 0) & (radius**2 > SQUARED_LENGTHS)
    return near & np.outer(valid, valid)


def dense(stencil):
    return stencil.to_sparse().toarray()


@pytest.mark.parametrize("metric", ["euclidean", "chi2"])
@pytest.mark.parametrize("radius", [1.2, 3, 30])
def test_weights_are_feature_times_spatial_similarity(values, valid, metric, radius):
    one, other = values.reshape(-1, 1, 3), values.reshape(1, -1, 3)
    terms = (one - other) ** 2 / (2 * (one + other) if metric == "chi2" else 1)
    expected = np.exp(-terms.sum(axis=2) / 0.4 - SQUARED_LENGTHS / 9)
    links = graph.feature_similarity(
        values, valid, radius=radius, scale=0.4, metric=metric
    )
    links = graph.with_spatial_similarity(links, 9)
    np.testing.assert_allclose(
        dense(links), expected * linked(valid, radius), rtol=1e-5
    )
    np.testing.assert_array_equal(links.around(3, 4).ravel(), dense(links)[34])


def test_mixing_is_equation_4_1(values, valid):
    plain, textured = (
        graph.feature_similarity(values[..., n], valid, radius=3) for n in (0, 1)
    )
    amount = values[..., 2]
    alpha = np.add.outer(amount.ravel(), amount.ravel()) / 2
    found = dense(graph.mix_similarities(plain, textured, amount))
    expected = (1 - alpha) * dense(plain) + alpha * dense(textured)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("symmetry", "both"), [("max", np.maximum), ("min", np.minimum)]
)
def test_completion_takes_the_maximum_along_each_ray(values, valid, symmetry, both):
    links = graph.feature_similarity(values, valid, radius=6, scale=0.3)
    raw = dense(links)
    expected = raw.copy()
    for i, j in np.argwhere(raw):
        step = POINTS[j] - POINTS[i]
        major = np.abs(step).max()
        for count in range(major, 5):
            ray = np.round(step * count / major).astype(int)
            end = POINTS[i] + ray
            if ray @ ray <= 4.5**2 and (end >= 0).all() and (end < SHAPE).all():
                expected[i, j] = max(
                    expected[i, j], raw[i, np.ravel_multi_index(end, SHAPE)]
                )
    found = dense(graph.complete_areas(links, 4.5, symmetry=symmetry))
    assert (found > raw).any()
    np.testing.assert_array_equal(found, both(expected, expected.T))


def test_completion_is_the_same_in_every_block_of_rows():
    values = np.tile(np.random.default_rng(0).random((10, 9)), (15, 1))
    links = graph.feature_similarity(values, values >= 0, radius=6, scale=0.3)
    found = graph.complete_areas(links, 5).weights
    np.testing.assert_array_equal(found[10:130], found[20:140])


def test_completion_bridges_the_gaps_between_stripes():
    image = np.tile(np.arange(40) % 8 < 4, (24, 1))
    bright, dark = 12 * 40 + 17, 12 * 40 + 21
    before = springcut.pixel_graph(image, method=Points(length=0))[bright, dark]
    after = springcut.pixel_graph(image, method="points")[bright, dark]
    assert before < 0.1
    assert after > 0.9


def test_sums_over_labels_are_the_projected_matrix(values, valid):
    links = graph.feature_similarity(values, valid, radius=4)
    labels = np.random.default_rng(2).integers(1, 6, SHAPE) * valid
    members = labels.reshape(-1, 1) == np.arange(1, 6)
    pixels = dense(links) + 0.1 * linked(valid, 4)
    found = affinity_matrix(links.summed(labels), floor=0.1).toarray()
    np.testing.assert_allclose(found, members.T @ pixels @ members, rtol=1e-5)


def test_an_absurd_graph_is_refused():
    with pytest.raises(ValueError, match="smaller image or radius"):
        springcut.pixel_graph(np.zeros((1000, 1000)), method="points")


@pytest.mark.parametrize("min_area", [1, 5, 16])
def test_pieces_are_small_connected_and_cross_no_edge(min_area):
    rows, cols = np.indices((40, 57))
    truth = (np.hypot(rows - 20, cols - 25) < 12) + 2 * (cols == 45)
    image = truth / 2 + np.random.default_rng(0).normal(0, 0.01, truth.shape)
    valid = rows > 2
    superpixels = graph.ward_superpixels(image, valid, min_area)
    np.testing.assert_array_equal(superpixels > 0, valid)
    np.testing.assert_array_equal(superpixels, connected_regions(superpixels))
    areas = np.bincount(superpixels[valid])[1:]
    assert min_area <= areas.min() <= areas.mean() < 2.5 * min_area
    assert len(np.unique((3 * superpixels + truth)[valid])) == superpixels.max()
