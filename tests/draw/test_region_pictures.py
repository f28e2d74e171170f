import numpy as np
import pytest
from scipy import ndimage

import springcut
from springcut import draw, large
from springcut.core.grid import Grid, whole
from springcut.large.analysis import TiledAnalysis
from springcut.methods import Auto
from springcut.regions.chunked import ChunkedLabels, Packed

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (30, 40, 3), np.uint8)


def test_label_colours_are_distinct_and_fixed():
    colours = draw.label_colours(np.arange(101))
    assert len(np.unique(colours, axis=0)) == 101
    assert not colours[0].any()
    np.testing.assert_array_equal(draw.label_colours([[7, 3]]), [colours[[7, 3]]])


def test_any_range_is_shown_and_hidden_values_do_not_matter():
    np.testing.assert_array_equal(draw.to_rgb(RGB), RGB)
    dim = np.ma.array(RGB / 1000 + 5)
    dim[:5] = 1e30
    dim[:5] = np.ma.masked
    shown = draw.to_rgb(dim)
    np.testing.assert_allclose(shown[5:], RGB[5:].astype(int), atol=4)
    assert len(np.unique(shown[:5])) == 1


def test_named_bands_are_shown_in_their_colours():
    names = {"band_names": ["nir", "Blue", "Green", "Red"]}
    image = springcut.Image(RGB[..., [0, 2, 1, 0]], np.ones((30, 40), bool), names)
    np.testing.assert_array_equal(draw.to_rgb(image), RGB)


def test_overlay_outlines_both_sides_of_a_border_and_tints_the_rest():
    labels = np.repeat([[1, 2]], 20, axis=1).repeat(30, axis=0)
    before = RGB.copy()
    picture = draw.overlay(RGB, labels)
    assert (picture[:, 19] == 255).all()
    assert picture[:, 20].max() <= 85
    grey = (RGB @ [0.299, 0.587, 0.114])[..., None]
    expected = RGB / 2 + grey / 4 + draw.label_colours(labels) / 4
    inside = np.r_[:19, 21:40]
    np.testing.assert_allclose(picture[:, inside], expected[:, inside], atol=2.5)
    np.testing.assert_array_equal(RGB, before)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 1), (9, 9, 2), (20, 20, 7)])
def test_odd_images_can_be_drawn(shape):
    image, labels = RNG.random(shape), RNG.integers(1, 4, shape[:2])
    assert draw.overlay(image, labels).shape == (*shape[:2], 3)
    assert draw.region_sheet(image, labels).std() > 0


def test_the_sheet_shows_the_largest_regions():
    labels = np.repeat([[1, 2, 3]], [20, 140, 80], axis=1).repeat(50, axis=0)
    colours = np.array([[0, 0, 0], [200, 0, 0], [0, 200, 0], [0, 0, 200]], np.uint8)
    sheet = draw.region_sheet(colours[labels], labels, most=2)
    shown = [np.sum((sheet == colour).all(axis=2)) for colour in colours[1:]]
    assert shown == [20 * 50, 2 * 140 * 50, 2 * 80 * 50]


def test_the_sheet_outlines_regions_as_pale_as_its_background():
    labels = np.pad(np.full((10, 20), 2), ((40, 50), (100, 120)), constant_values=1)
    sheet = draw.region_sheet(np.full(labels.shape, 230, np.uint8), labels)
    rim_outside, rim_inside = 2 * (10 + 20), 2 * (10 + 20) - 4
    assert np.sum((sheet == 48).all(axis=2)) >= rim_outside + rim_inside


def test_the_sheet_only_doubles_a_small_image():
    red = np.full((70, 80, 3), [200, 0, 0], np.uint8)
    sheet = draw.region_sheet(red, np.ones((70, 80), int))
    assert np.sum((sheet == red[0, 0]).all(axis=2)) == 2 * 140 * 160


def test_labels_of_another_size_are_refused():
    with pytest.raises(ValueError, match=r"image's shape \(30, 40\)"):
        draw.overlay(RGB, np.ones((40, 30), int))


def hard_images():
    """Each image, and two parts of it that must be told apart on the screen."""
    rng = np.random.default_rng(0)
    rows, cols = np.indices((200, 200))
    halves, spots = cols > 100, (rows % 50 < 9) & (cols % 50 < 9)
    plain, sparse = (
        100 + 60 * part + rng.normal(0, 3, part.shape) for part in (halves, spots)
    )
    glint, cloud = (rows > 190) & (cols > 190), rows > 185
    power = np.where(halves, 0.1, 0.006) * np.where(cloud, 10 ** rng.normal(1, 0.6), 1)
    scene = np.dstack([rng.normal(900, 3, halves.shape), *[plain] * 12])
    return {
        "hot column": (np.where(cols == 5, 65535, plain), halves),
        "hot column in bytes": (
            np.where(cols == 5, 255, plain / 8).astype("u1"),
            halves,
        ),
        "glint among cells": (np.where(glint, 65535, sparse), spots),
        "cloud over 13 bands": (np.where(cloud[..., None], 9000, scene), halves),
        "radar": (power * rng.gamma(4, 1 / 4, halves.shape), halves),
    }


@pytest.mark.parametrize("kind", hard_images())
def test_outliers_leave_the_rest_bright_enough(kind):
    image, bright = hard_images()[kind]
    shown = draw.to_rgb(image).mean(axis=2)
    assert np.median(shown[bright]) > max(80, np.median(shown[~bright]) + 50)


def test_a_ground_keeps_its_colours_and_only_the_mask_is_grey():
    labels = np.pad(np.ones((4, 4), int), ((10, 16), (10, 26)))
    picture = draw.overlay(springcut.Image(RGB, np.indices((30, 40))[0] > 2), labels)
    np.testing.assert_array_equal(
        picture[3:][labels[3:] == 0], RGB[3:][labels[3:] == 0]
    )
    assert (picture[:3] == 48).all()
    assert (picture == draw.label_colours([1]) // 4 * 3 + 64).all(axis=2).sum() == 12


def test_a_volume_shows_three_cuts_in_true_proportion(tmp_path):
    z, y, x = np.indices((10, 40, 50))
    ball = (4 * z - 20) ** 2 + (y - 20) ** 2 + (x - 25) ** 2 < 15**2
    volume = springcut.Image(ball * np.uint8(200), z >= 0, {"pixel_size": [4, 1, 1]})

    picture = draw.overlay(volume, ball)

    discs = ndimage.find_objects(ndimage.label(picture.max(axis=2) > 100)[0])
    sides = [[part.stop - part.start for part in disc] for disc in discs]
    np.testing.assert_allclose(sides, np.full((3, 2), 30 * 8), rtol=0.08)
    labels = ChunkedLabels(Grid.over(whole(z.shape), 50), [Packed.of(ball)])
    tiled = TiledAnalysis(large.as_source(volume), Auto())
    large.write_overlay(tmp_path / "a.png", labels, tiled)
    np.testing.assert_array_equal(
        springcut.read_image(tmp_path / "a.png").pixels, picture
    )
