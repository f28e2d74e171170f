import numpy as np
import pytest
from material_scenes import SHAPE, discs, painted, textured

import springcut
from springcut.io import read_labels
from springcut.methods import METHODS
from springcut.regions.labels import connected_regions

TRUTH = discs((2, 36, 38, 28), (2, 82, 120, 30))


@pytest.fixture(scope="module")
def analysis():
    return springcut.analyse(textured(TRUTH))


def strokes(ground=3, disc=7, dtype=int):
    """Mark the ground and the first disc."""
    markers = np.zeros(SHAPE, dtype)
    markers[100, 10:60], markers[20, 90:140], markers[36, 22:54] = ground, ground, disc
    return markers


def test_strokes_reach_an_unmarked_area_of_the_same_texture(analysis):
    labels = analysis.segment(markers=strokes())
    assert np.mean(labels == np.where(TRUTH == 1, 3, 7)) > 0.93


@pytest.mark.parametrize("method", METHODS)
def test_strokes_reach_an_unmarked_area_of_the_same_tone(method):
    labels = springcut.segment(
        painted(TRUTH, [0.3, 0.6]), method=method, markers=strokes()
    )
    assert np.mean(labels == np.where(TRUTH == 1, 3, 7)) > 0.98


def test_a_grid_of_single_pixels_is_enough(analysis):
    markers = np.zeros(SHAPE, int)
    markers[16::32, 16::32] = TRUTH[16::32, 16::32]
    assert np.mean(analysis.segment(markers=markers) == TRUTH) > 0.93


def test_like_objects_keep_their_own_ids():
    markers = strokes(1, 2)
    markers[82, 120] = 3
    labels = springcut.segment(painted(TRUTH, [0.3, 0.6]), markers=markers)
    assert np.mean(labels == discs((2, 36, 38, 28), (3, 82, 120, 30))) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_one_pixel_holds_its_object_against_long_strokes_on_like_ones(seed):
    rng = np.random.default_rng(seed)
    centres = [(row, col) for row in (30, 90) for col in (28, 80, 132)]
    truth = discs(*((2 + k, *at, rng.uniform(14, 24)) for k, at in enumerate(centres)))
    markers = np.zeros(SHAPE, int)
    markers[60, 10:150] = 1
    for (row, col), reach in zip(centres, rng.permutation([0, 12] * 3), strict=True):
        markers[row, col - reach : col + reach + 1] = truth[row, col]
    image = painted(truth, [0.3] + [0.6] * 6, seed)
    assert np.mean(springcut.segment(image, markers=markers) == truth) > 0.99


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [
        ((255, 1), "u1"),
        ((70_000, 9), ">u4"),
        ((2**62 + 1, 2**62), "u8"),
        ((7, 3), "f4"),
    ],
)
def test_ids_are_kept_exactly(analysis, ids, dtype):
    labels = analysis.segment(markers=strokes(*ids, dtype))
    plain = analysis.segment(markers=strokes())
    np.testing.assert_array_equal(labels, np.where(plain == 3, *ids))


@pytest.mark.parametrize(
    ("n_ids", "share"), [(2, 0.01), (5, 1), (90, 0.02), (900, 0.1)]
)
def test_marked_pixels_keep_their_ids_however_they_clash(analysis, n_ids, share):
    rng = np.random.default_rng(n_ids)
    markers = rng.integers(1, n_ids + 1, SHAPE) * (rng.random(SHAPE) < share)
    for min_size in (1, 30):
        labels = analysis.segment(markers=markers, min_size=min_size)
        np.testing.assert_array_equal(labels[markers > 0], markers[markers > 0])
        assert set(labels.flat) == set(markers.flat) - {0}


def test_two_ids_in_one_leaf_share_it_by_distance(analysis):
    leaves = analysis.hierarchy.leaves
    pixels = np.argwhere(leaves == np.bincount(leaves.ravel()).argmax())
    markers = np.zeros(SHAPE, int)
    markers[*pixels[0]], markers[*pixels[-1]] = 1, 2
    first, last = (np.linalg.norm(pixels - end, axis=1) for end in pixels[[0, -1]])
    found = analysis.segment(markers=markers)[*pixels.T]
    assert (found[first < last] == 1).all()
    assert (found[first > last] == 2).all()


def test_one_id_fills_the_image(analysis):
    assert (analysis.segment(markers=strokes(0, 7)) == 7).all()
    assert (analysis.segment(markers=strokes() > 0) == 1).all()


def test_the_mask_hides_strokes_and_an_unmarked_island_goes_by_looks():
    mask = np.ones(SHAPE, bool)
    mask[:, 45:50] = mask[:, 75:80] = False
    markers = strokes()
    markers[:, 75:] = 0
    markers[60:70, 77] = 9
    labels = springcut.segment(painted(TRUTH, [0.3, 0.6]), mask=mask, markers=markers)
    assert set(labels.flat) == {0, 3, 7}
    assert np.mean(labels == np.where(TRUTH == 1, 3, 7) * mask) > 0.98


def test_a_constant_image_goes_by_distance():
    markers = np.zeros(SHAPE, int)
    markers[60, 20], markers[60, 140] = 1, 2
    labels = springcut.segment(np.ones(SHAPE), markers=markers)
    assert (labels[:, :60] == 1).all()
    assert (labels[:, 100:] == 2).all()


def test_min_size_clears_unmarked_pieces_only():
    image = painted(discs((2, 36, 38, 20), (2, 82, 120, 12)), [0.3, 0.6])
    analysis = springcut.analyse(image)
    assert connected_regions(analysis.segment(markers=strokes())).max() == 3
    labels = analysis.segment(markers=strokes(), min_size=2000)
    assert (labels[36, 38], labels[82, 120]) == (7, 3)


def test_new_strokes_do_not_look_at_the_pixels_again():
    analysis = springcut.analyse(textured(TRUTH))
    first = analysis.segment(markers=strokes())
    analysis.scene.values[:] = analysis.image.pixels[:] = 0
    np.testing.assert_array_equal(analysis.segment(markers=strokes(7, 3)), 10 - first)


@pytest.mark.slow
def test_a_grid_of_markers_on_steel(data):
    accuracies, overlaps = [], []
    for path in sorted((data / "uhcs" / "images").iterdir()):
        truth = read_labels(data / "uhcs" / "labels" / path.name)
        markers = np.zeros_like(truth)
        markers[16::32, 16::32] = truth[16::32, 16::32]
        labels = springcut.segment(springcut.read_image(path), markers=markers)
        masks = [(labels == k, truth == k) for k in np.unique(truth)]
        accuracies.append(np.mean(labels == truth))
        overlaps.append(np.mean([np.sum(a & b) / np.sum(a | b) for a, b in masks]))
    assert np.mean(accuracies) >= 0.91
    assert np.mean(overlaps) >= 0.65
