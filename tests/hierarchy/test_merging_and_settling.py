import numpy as np
import pytest
from texture_mosaics import accuracy

from springcut.graph import feature_similarity
from springcut.hierarchy import merge_regions, settle_borders

ROWS, COLS = np.indices((48, 64))
TILES = ROWS // 8 * 8 + COLS // 8 + 1


def merged(image, **options):
    links = feature_similarity(image, TILES > 0, radius=3)
    return merge_regions(TILES, links, 3 * image[..., None], threshold=0.1, **options)


def test_merging_keeps_an_edge_and_forgives_shading():
    sides = 1 + (ROWS >= 24)
    tree = merged(0.4 * sides + COLS / 200, n_colours=1)
    np.testing.assert_array_equal(tree.cut(), sides)


def test_merging_always_removes_the_weakest_border():
    """Starting afresh from any cut, the first merge is the one that comes next."""
    image = np.random.default_rng(0).random(TILES.max() + 1)[TILES]
    links = feature_similarity(image, TILES > 0, radius=1.2)
    tree = merge_regions(TILES, links, image[..., None], threshold=0)
    for count in range(2, TILES.max() + 1):
        leaves = tree.cut(n_segments=count)
        afresh = merge_regions(leaves, links, image[..., None], threshold=0)
        np.testing.assert_array_equal(
            afresh.cut(n_segments=count - 1), tree.cut(n_segments=count - 1)
        )


def test_given_regions_are_a_cut_of_the_tree():
    given = 1 + (COLS >= 40)
    tree = merged(1.0 * (ROWS >= 24), within=[given])
    np.testing.assert_array_equal(tree.cut(n_segments=2), given)
    assert (np.diff(tree.levels) >= 0).all()


@pytest.mark.parametrize("shift", [-4, 3])
def test_settling_finds_the_corners_of_a_plain_shape(shift):
    truth = 1 + ((abs(ROWS - 24) < 12) & (abs(COLS - 30) < 15))
    settled = settle_borders(np.roll(truth, shift, (0, 1)), 2.0 * truth[..., None], 11)
    np.testing.assert_array_equal(settled, truth)


@pytest.mark.parametrize("shift", [-7, 7])
def test_settling_finds_the_border_between_two_mixtures(shift):
    truth = 1 + (COLS >= 30)
    draws = np.random.default_rng(0).integers(4, size=truth.shape) + 2 * truth
    settled = settle_borders(1 + (30 + shift <= COLS), np.eye(8)[draws], 11)
    assert accuracy(settled, truth) > 0.99


def test_a_clean_edge_stays_between_shaded_sides_of_equal_mean():
    sides = 1 + (ROWS >= 24)
    image = np.where(sides == 1, COLS, 63 - COLS) / 63
    tree = merged(image, n_colours=1, within=[sides])
    np.testing.assert_array_equal(tree.cut(), sides)


def test_shreds_of_one_texture_do_not_go_to_another():
    textons = np.where(COLS < 44, ROWS % 6 // 3, 2)
    regions = np.where(COLS < 44, 1 + (ROWS >= 21), 3)
    settled = settle_borders(regions, 3 * np.eye(3)[textons], 11)
    assert (settled[:, :42] != settled[0, -1]).all()
