import colorsys

import numpy as np
import pytest
import skimage.color
from scipy import ndimage
from texture_mosaics import crossed_stripes

from springcut import features
from springcut.core.scene import as_scene
from springcut.features.kmeans import kmeans


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_colour_spaces_match_their_references(rng):
    scene = as_scene(rng.random((9, 14, 3)))
    hls = np.apply_along_axis(lambda rgb: colorsys.rgb_to_hls(*rgb), 2, scene.values)
    for found, expected in [
        (features.lab(scene), skimage.color.rgb2lab(scene.values) / 100),
        (features.hsv(scene), skimage.color.rgb2hsv(scene.values)),
        (features.hsl(scene), hls[..., [0, 2, 1]]),
    ]:
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_lab_keeps_the_differences_between_bands_of_equal_mean():
    spectra = np.array([[1, 0, 1, 0, 0.5], [0, 1, 0, 1, 0.5], [1, 1, 0, 0, 0.5]])
    colours = features.lab(as_scene(spectra[None], channel_axis=-1))[0]
    assert np.linalg.norm(colours - np.roll(colours, 1, axis=0), axis=1).min() > 0.5


def test_hue_is_circular():
    before, after, cyan = features.hue_cone(
        np.array([[0.99, 1, 1], [0.01, 1, 1], [0.5, 1, 1]])
    )
    assert np.linalg.norm(before - after) < 0.1 * np.linalg.norm(before - cyan)


@pytest.mark.parametrize(
    ("bank", "shape", "low_pass"),
    [
        (features.point_filters, (14, 13, 13), []),
        (features.texton_filters, (62, 15, 15), [60]),
    ],
)
def test_banks_are_balanced_and_responses_are_convolutions(rng, bank, shape, low_pass):
    filters, plane = bank(), rng.random((17, 23))
    assert filters.shape == shape
    np.testing.assert_allclose(np.abs(filters).sum(axis=(1, 2)), 1, rtol=1e-5)
    assert np.flatnonzero(np.abs(filters.sum(axis=(1, 2))) > 1e-5).tolist() == low_pass
    expected = np.dstack([ndimage.convolve(plane, kernel) for kernel in filters])
    found = features.filter_responses(plane, filters)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_descriptor_is_the_papers(rng):
    scene = as_scene(rng.random((15, 20)))
    plane = scene.values[..., 0]
    bins = 0.1 * np.exp(-((plane[..., None] - np.arange(10) / 9) ** 2) / (2 / 200))
    whole = np.dstack(
        [features.filter_responses(plane, features.point_filters()), bins]
    )
    expected = whole / np.linalg.norm(whole, axis=2, keepdims=True)
    np.testing.assert_allclose(features.point_descriptors(scene), expected, atol=1e-5)


@pytest.mark.parametrize("window", [1, 3, 7, 41])
def test_histograms_count_the_valid_pixels_of_each_window(rng, window):
    textons, valid = rng.integers(4, size=(9, 13)), rng.random((9, 13)) < 0.7
    found, reach = features.texton_histograms(textons, window, valid), window // 2
    for row, col in np.ndindex(textons.shape):
        box = np.s_[
            max(0, row - reach) : row + reach + 1, max(0, col - reach) : col + reach + 1
        ]
        counts = np.bincount(textons[box][valid[box]], minlength=4)
        np.testing.assert_allclose(
            found[row, col], counts / max(1, counts.sum()), atol=1e-6
        )


def test_texton_count_follows_the_image(rng):
    images = [np.ones((64, 64)), crossed_stripes((64, 64), 64, 4), rng.random((64, 64))]
    plain, stripes, noise = (features.texton_map(as_scene(i)).max() + 1 for i in images)
    assert 1 == plain < stripes < noise
    assert len(np.unique(features.texton_map(as_scene(images[2]), 7))) == 7


def test_texture_amount_ignores_a_lone_edge():
    image = crossed_stripes((64, 160), 0)
    image[:, 60:110], image[:, 110:] = 0.2, 0.8
    amount = features.texture_amount(as_scene(image))
    assert amount[:, :55].min() > 0.9
    assert amount[:, 65:].max() < 0.01


@pytest.mark.parametrize("seed", range(8))
def test_kmeans_is_repeatable_and_leaves_no_cluster_empty(seed):
    rng = np.random.default_rng(seed)
    samples = rng.integers(4, size=(40, 2)) ** 3.0
    weights, asked = rng.random(40) + 0.01, rng.integers(2, 20)
    found = kmeans(samples, asked, weights=weights)
    assert len(found.centres) == min(asked, len(np.unique(samples, axis=0)))
    for index, centre in enumerate(found.centres):
        own = found.labels == index
        mean = np.average(samples[own], axis=0, weights=weights[own])
        np.testing.assert_allclose(centre, mean, atol=1e-4)
    np.testing.assert_array_equal(
        found.labels, kmeans(samples, asked, weights=weights).labels
    )
