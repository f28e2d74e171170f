"""The default sees what anyone sees, and still takes a crowd for one texture."""

import numpy as np
import pytest
import skimage
from scipy import ndimage, spatial
from texture_mosaics import accuracy, band_noise, crossed_stripes

import springcut
from springcut.regions.labels import connected_regions


def share_found(labels, truth):
    """Return the share of the true objects that a region matches by more than half."""
    both = skimage.metrics.contingency_table(truth, labels).toarray()
    union = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
    return np.mean((2 * both > union).any(axis=1)[1:])


def discs(shape, centres, diameter):
    truth = np.zeros(shape, int)
    for number, centre in enumerate(centres, 1):
        truth[skimage.draw.disk(centre, diameter / 2, shape=shape)] = number
    return truth


def scattered(rng, side, n_each_way, diameter):
    """Return discs that do not touch, one to each cell of a grid."""
    cell = side / n_each_way
    centres = (np.argwhere(np.ones((n_each_way,) * 2)) + 0.5) * cell
    centres += rng.uniform(-0.5, 0.5, centres.shape) * (cell - diameter - 3)
    return discs((side, side), centres, diameter)


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize(
    ("shape", "diameter"),
    [((24, 24), 12), ((90, 70), 10), ((400, 400), 18), ((1500, 2000), 24)],
)
def test_a_lone_disc_is_a_region(rng, shape, diameter):
    truth = discs(shape, [rng.uniform(0.4, 0.6, 2) * shape], diameter)
    image = rng.choice([-200, 200]) * truth + rng.normal(0, 2, shape)
    labels = springcut.segment(image)
    assert labels.max() == 2
    assert share_found(labels, truth) == 1


def test_a_few_cells_in_a_large_frame_are_regions(rng):
    truth = scattered(rng, 1024, 3, 24)
    image = rng.poisson(100 + ndimage.gaussian_filter(900.0 * (truth > 0), 1.5))
    labels = springcut.segment(image)
    assert labels.max() == 10
    assert share_found(labels, truth) == 1


def test_a_few_dozen_blobs_are_regions(rng):
    truth = scattered(rng, 256, 6, 20)
    image = ndimage.gaussian_filter(1.0 * (truth == 0), 1.5)
    labels = springcut.segment(image + rng.normal(0, 0.04, image.shape))
    assert share_found(labels, truth) == 1


def test_grains_outlined_by_thin_lines_are_regions(rng):
    points = np.moveaxis(np.indices((400, 400)), 0, -1)
    truth = spatial.KDTree(rng.uniform(0, 400, (30, 2))).query(points)[1] + 1
    lines = skimage.segmentation.find_boundaries(truth)
    labels = springcut.segment(rng.normal(200 - 170 * lines, 3))
    assert share_found(labels, truth) >= 0.9


@pytest.mark.parametrize(
    ("side", "square"),
    [
        (48, 24),
        (96, 8),
        (128, 16),
        (200, 25),
        (240, 12),
        (256, 32),
        (400, 20),
        (512, 64),
    ],
)
def test_black_and_white_squares_never_merge_in_part(side, square):
    board = (np.indices((side, side)) // square).sum(axis=0) % 2
    labels = springcut.segment(board * 1.0)
    if square >= 24 or labels.max() > 1:
        assert accuracy(labels, connected_regions(board + 1)) > 0.995


@pytest.mark.parametrize(("column", "period"), [(24, 4), (32, 6), (38, 8)])
def test_two_stripe_fields_part_in_a_small_image(column, period):
    labels = springcut.segment(crossed_stripes((64, 64), column, period))
    assert labels.max() == 2
    assert accuracy(labels, 1 + (np.indices((64, 64))[1] >= column)) > 0.95


IN_PART = pytest.mark.xfail(strict=True, reason="up to a tenth are taken for objects")


@pytest.mark.parametrize(
    ("n_each_way", "diameter"), [pytest.param(18, 12, marks=IN_PART), (24, 9), (36, 6)]
)
def test_hundreds_of_like_elements_are_one_texture(rng, n_each_way, diameter):
    field = 0.2 + 0.6 * (scattered(rng, 400, n_each_way, diameter) > 0)
    field += rng.normal(0, 0.02, field.shape)
    assert springcut.segment(field).max() == 1
    beside = np.hstack([field, band_noise(rng, (400, 160), 6)])
    labels = springcut.segment(beside)
    assert labels.max() == 2
    assert accuracy(labels, 1 + (np.indices(beside.shape)[1] >= 400)) > 0.97
