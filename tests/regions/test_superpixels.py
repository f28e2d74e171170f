import dask.array
import numpy as np
import pytest
from scipy import spatial
from skimage import data

import springcut
from springcut.regions.labels import connected_regions

COFFEE = data.coffee()[::3, ::3]


def cells(shape, count=12):
    """A noisy image of flat cells, and their labels."""
    rng = np.random.default_rng(0)
    seeds = spatial.KDTree(rng.random((count, len(shape))) * shape)
    truth = seeds.query(np.moveaxis(np.indices(shape), 0, -1))[1]
    return rng.random((count, 3))[truth] + rng.normal(0, 0.03, (*shape, 3)), truth


def achievable(labels, truth):
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return table.max(axis=1).sum() / truth.size


def check_even(labels, count):
    np.testing.assert_array_equal(labels, connected_regions(labels))
    areas = np.bincount(labels.ravel())[1:]
    assert len(areas) == count
    assert areas.max() <= 3.5 * areas.mean()
    assert areas.std() <= 0.6 * areas.mean()


@pytest.mark.parametrize("count", [1, 7, 200, 1675, 134 * 200])
def test_any_number_is_exact_connected_and_even(count):
    check_even(springcut.superpixels(COFFEE, n_segments=count), count)


@pytest.mark.parametrize("shape", [(90, 120), (1, 500), (300, 2), (5, 5)])
def test_a_blank_image_is_shared_out_too(shape):
    count = round(np.prod(shape) / 25)
    check_even(springcut.superpixels(np.zeros(shape), size=25), count)


def test_they_follow_boundaries_and_are_compact_across_blocks(monkeypatch):
    monkeypatch.setattr("springcut.regions.superpixels._BLOCK_PIXELS", 70**2)
    image, truth = cells((160, 200))
    labels = springcut.superpixels(image, n_segments=100)
    check_even(labels, 100)
    assert achievable(labels, truth) > 0.98
    assert np.median(springcut.io.region_table(labels)["circularity"]) > 0.6
    assert np.mean(labels[53] == labels[54]) > 0.6


def test_size_is_of_the_valid_pixels_and_every_island_is_kept():
    mask = np.zeros(COFFEE.shape[:2], bool)
    mask[10:70, 20:120] = mask[100:102, :2] = True
    labels = springcut.superpixels(COFFEE, size=60, mask=mask)
    check_even(labels, 100)
    np.testing.assert_array_equal(labels > 0, mask)
    assert springcut.superpixels(COFFEE, n_segments=1, mask=mask).max() == 2


def test_supervoxels_are_round_in_real_units():
    image, truth = cells((20, 60, 60), 6)
    labels = springcut.superpixels(image, n_segments=150, spacing=(3, 1, 1))
    check_even(labels, 150)
    assert achievable(labels, truth) > 0.95
    table = springcut.io.region_table(labels)
    depth, height = (table[f"max_{n}"] - table[f"min_{n}"] for n in ("plane", "row"))
    assert 3 * depth.mean() == pytest.approx(height.mean(), 0.3)


def test_a_dask_array_gives_the_same():
    lazy = springcut.superpixels(dask.array.from_array(COFFEE, 64), size=100)
    expected = springcut.superpixels(COFFEE, size=100)
    np.testing.assert_array_equal(lazy.compute(), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"n_segments": 5, "size": 5}, "either"),
        ({"size": 0}, "size must"),
        ({"n_segments": 2.5}, "n_segments must"),
        ({"n_segments": 10**6}, "limit is 26,800"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        springcut.superpixels(COFFEE, **options)
