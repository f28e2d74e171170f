"""Accuracy floors of `particles` and `grains`, on images unlike those in training."""

import dask.array
import numpy as np
import pytest
from object_images import cells, count_and_diameter, discs, outlines, photographed
from scipy import ndimage
from skimage import data
from skimage.segmentation import find_boundaries

import springcut
from springcut.evaluate import score_objects
from springcut.methods import Grains, Particles


@pytest.fixture
def rng():
    return np.random.default_rng(13)


def particles(image, **options):
    return springcut.segment(image, method="particles", **options)


def f1(found, truth):
    return score_objects(found, truth).f1[0.5]


@pytest.mark.parametrize("is_dark", [False, True])
@pytest.mark.parametrize("diameter", [4, 9, 30, 100, 400])
def test_discs_are_counted_and_measured(rng, diameter, is_dark):
    side = min(150 + 6 * diameter, 1100)
    wanted = diameter * np.exp(rng.normal(0, 0.1, (side // diameter) ** 2 // 4 + 2))
    truth, cover = discs(rng, side, wanted)

    found = particles(photographed(rng, cover, is_dark=is_dark))

    (count, median), expected = count_and_diameter(found), count_and_diameter(truth)
    assert count == pytest.approx(expected[0], rel=0.02)
    assert median == pytest.approx(expected[1], rel=0.03)


@pytest.mark.parametrize("is_dark", [False, True])
def test_a_few_tiny_discs_are_found_beside_a_huge_one(rng, is_dark):
    truth, cover = discs(rng, 800, [380, 150, 60, 25, 12, 6, 5, 5], gap=10)
    assert f1(particles(photographed(rng, cover, is_dark=is_dark)), truth) == 1


@pytest.mark.parametrize(("diameter", "side"), [(12, 24), (5, 600), (60, 2000)])
def test_a_lone_dark_disc(rng, diameter, side):
    truth, _ = discs(rng, side, [diameter])
    assert np.mean(particles(truth == 0) != truth) < 0.03 * truth.mean()


def test_touching_discs_are_split_in_a_drawing(rng):
    truth, _ = discs(rng, 256, rng.uniform(18, 30, 200), gap=-2)
    assert ndimage.label(truth)[1] < 0.7 * truth.max()
    assert f1(particles(truth > 0), truth) > 0.97


def test_dim_discs_are_found_beside_bright_ones(rng):
    truth, cover = discs(rng, 256, [20] * 40)
    brightness = np.where(truth % 4, 0.12, 1)
    assert (
        f1(particles(photographed(rng, cover * brightness, noise=0.02)), truth) > 0.97
    )


@pytest.mark.parametrize("n_bands", [2, 3, 5])
def test_any_bands(rng, n_bands):
    truth, cover = discs(rng, 200, [16] * 40)
    bands = [photographed(rng, cover * (n + 1) / n_bands) for n in range(n_bands)]
    assert f1(particles(np.dstack(bands), channel_axis=-1), truth) > 0.97


@pytest.mark.parametrize("shape", [(1, 1), (12, 90), (64, 64), (200, 200), (300, 500)])
@pytest.mark.parametrize("kind", ["constant", "noise", "few levels", "uneven light"])
def test_an_empty_field_has_no_objects(rng, shape, kind):
    image = {
        "constant": np.full(shape, 7),
        "noise": rng.normal(100, 2, shape),
        "few levels": rng.poisson(2, shape),
        "uneven light": rng.normal(np.linspace(80, 120, shape[1]), 2, shape),
    }[kind]
    assert not particles(image).any()
    assert springcut.segment(image, method="grains").max() == 1


def test_coins():
    assert particles(data.coins()).max() == 24


@pytest.mark.parametrize("parted_by", ["dark lines", "bright lines", "colour"])
@pytest.mark.parametrize("diameter", [10, 40, 250])
def test_grains(rng, diameter, parted_by):
    truth = cells(rng, 100 + 3 * diameter, diameter)
    if parted_by == "colour":
        colours = rng.random((3, truth.max() + 1))
        image = np.dstack([photographed(rng, c[truth], noise=0.02) for c in colours])
    else:
        image = photographed(rng, outlines(truth), is_dark=parted_by == "dark lines")

    found = springcut.segment(image, method="grains")

    assert found.all()
    assert f1(found, truth) > 0.95


def test_thin_lines_leave_no_slivers(rng):
    truth = cells(rng, 900, 170)
    drawing = find_boundaries(truth, mode="inner") == 0
    assert springcut.segment(drawing, method="grains").max() == truth.max()


def test_a_stated_diameter_chooses_between_clusters_and_their_members(rng):
    clusters, _ = discs(rng, 600, [130] * 6, gap=40)
    rows, cols = np.indices(clusters.shape)
    dots = np.hypot(rows % 8 - 3.5, cols % 8 - 3.5) < 3
    image = photographed(rng, 1.0 * dots * (clusters > 0))

    assert f1(springcut.segment(image, method=Particles(diameter=130)), clusters) == 1
    assert springcut.segment(image, method=Particles(diameter=6)).max() > 1000


@pytest.mark.parametrize("method", [Particles, Grains])
@pytest.mark.parametrize("diameter", [0, -3, np.nan, np.inf])
def test_a_bad_diameter_is_refused(method, diameter):
    with pytest.raises(ValueError, match="diameter must be"):
        method(diameter=diameter)


def test_masked_objects_are_left_out(rng):
    truth, cover = discs(rng, 256, [18] * 50)
    mask = ~ndimage.binary_dilation((truth % 3 == 1), iterations=2)
    found = particles(photographed(rng, cover), mask=mask)
    assert not found[~mask].any()
    assert f1(found, truth * mask) > 0.97


def test_objects_on_the_seams_of_tiles_stay_whole(rng):
    truth, cover = discs(rng, 520, [90] * 4 + [7] * 300)
    image = dask.array.from_array(photographed(rng, cover), chunks=200)
    found = springcut.large.analyse(image, method="particles", tile_size=256).segment()
    assert f1(springcut.large.to_dask(found).compute(), truth) > 0.99


def test_balls_in_a_volume(rng):
    places = np.indices((48, 48, 48))
    truth = np.ravel_multi_index(places // 16, (3, 3, 3)) + 1
    truth *= np.linalg.norm(places % 16 - 7.5, axis=0) < 6
    volume = ndimage.gaussian_filter(1.0 * (truth > 0), 0.7)
    volume += rng.normal(0, 0.1, truth.shape)
    assert f1(particles(volume, spacing=(1, 1, 1)), truth) == 1
