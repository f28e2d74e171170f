"""Each measure against its definition, written slowly."""

from dataclasses import asdict
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage import metrics, morphology

from springcut import Hierarchy
from springcut.evaluate import ImageScore, score_image, summarise
from springcut.evaluate.matching import BoundaryMatcher
from springcut.evaluate.thinning import thin
from springcut.regions.labels import connected_regions, touching_pairs

SHAPE = (23, 31)
seeds = pytest.mark.parametrize("seed", range(8))


def blobs(rng, n_labels, shape=SHAPE):
    noise = rng.normal(size=(n_labels, *shape))
    return ndimage.gaussian_filter(noise, (0, 2, 2)).argmax(axis=0) + 1


def random_tree(rng, shape=SHAPE):
    leaves = connected_regions(blobs(rng, 9, shape))
    pairs, _ = touching_pairs(leaves)
    return Hierarchy.from_borders(leaves, pairs, rng.random(len(pairs)), 0.5)


def alone(*arguments, **options):
    return summarise([score_image(*arguments, **options)])


def most_pairs(truth, edges, radius):
    near = cdist(np.argwhere(truth), np.argwhere(edges)) <= radius
    return near[linear_sum_assignment(near, maximize=True)].sum()


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@seeds
@pytest.mark.parametrize("blur", [0, 2])
def test_thinning_equals_scikit_images(seed, blur):
    rng = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(rng.random(SHAPE), blur)
    shapes = noise > np.quantile(noise, seed / 10)

    assert_array_equal(thin(shapes), morphology.thin(shapes))


@seeds
@pytest.mark.parametrize("radius", [0.5, 1.0, 2.3, 4.4])
def test_matching_is_as_large_as_possible(seed, radius):
    rng = np.random.default_rng(seed)
    truth, edges = (thin(rng.random(SHAPE) < rng.uniform(0.05, 0.4)) for _ in range(2))
    most = most_pairs(truth, edges, radius)

    counts = BoundaryMatcher([truth], radius).count(edges)

    assert counts == (most, truth.sum(), most, edges.sum())


@seeds
def test_matching_is_as_large_as_possible_when_chains_of_swaps_are_long(seed):
    rng = np.random.default_rng(seed)
    density = np.linspace(0.2, 0.3, 120)
    truth, edges = (thin(rng.random((70, 120)) < p) for p in (density, density[::-1]))

    assert BoundaryMatcher([truth], 6).count(edges)[0] == most_pairs(truth, edges, 6)


def test_each_truth_takes_its_nearest_line():
    left, right = np.zeros((2, 20, 20), bool)
    left[:, 8] = right[:, 11] = True

    assert BoundaryMatcher([left, right], 4).count(left | right) == (40, 40, 40, 40)
    assert BoundaryMatcher([left, left], 4).count(left | right) == (40, 40, 20, 40)


@pytest.mark.parametrize(("shift", "f"), [(3, 1), (4, 0)])
def test_tolerance_is_a_share_of_the_diagonal(shift, f):
    cols = np.indices((300, 400))[1]  # 0.0075 of 500 is 3.75.

    assert alone(cols > 200 + shift, cols > 200).ods_f == f


@seeds
def test_region_measures_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    labels, truths = blobs(rng, 5) * 1000 - 3000, [blobs(rng, 3), blobs(rng, 6)]
    segments = [labels == name for name in np.unique(labels)]
    regions = [truth == name for truth in truths for name in np.unique(truth)]
    covered = sum(r.sum() * max(iou(r, s) for s in segments) for r in regions)
    pairs = np.triu_indices(labels.size, 1)

    def together(image):
        return np.equal.outer(image.ravel(), image.ravel())[pairs]

    found = alone(labels, truths)

    assert_allclose(found.ods_covering, covered / (2 * labels.size))
    assert_allclose(
        found.ods_pri, np.mean([together(labels) == together(t) for t in truths])
    )
    assert_allclose(
        found.ods_vi,
        np.mean(
            [sum(metrics.variation_of_information(t, labels + 3000)) for t in truths]
        ),
    )


@seeds
@pytest.mark.parametrize("n_labels", [2, 5])
def test_pairing_is_the_best_of_all(seed, n_labels):
    rng = np.random.default_rng(seed)
    labels, truth = blobs(rng, n_labels), blobs(rng, 4)
    classes = [truth == name for name in np.unique(truth)]
    best = max(
        (
            [(area, labels == name) for area, name in zip(classes, order, strict=True)]
            for order in permutations(range(1, 6), len(classes))
        ),
        key=lambda pairs: sum((a & b).sum() for a, b in pairs),
    )

    found = alone(labels, truth)

    assert_allclose(found.ods_accuracy, sum((a & b).mean() for a, b in best))
    assert_allclose(found.ods_mean_iou, np.mean([iou(a, b) for a, b in best]))


@seeds
def test_a_tree_its_map_and_its_cuts_score_alike(seed):
    rng = np.random.default_rng(seed)
    tree, truths = random_tree(rng), [blobs(rng, 3), blobs(rng, 4)]
    levels = np.linspace(0.02, 0.9, 12)
    expected = score_image([tree.cut(level=level) for level in levels], truths)

    for prediction in (tree, tree.ucm(), tree.ucm().astype(float)):
        found = score_image(prediction, truths, thresholds=levels)

        assert_array_equal(found.matches, expected.matches)
        for name in ("covering", "pri", "vi", "accuracy", "best_covering"):
            assert_allclose(
                getattr(found.regions, name), getattr(expected.regions, name)
            )


@seeds
def test_what_lies_on_ignored_pixels_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    labels, truth, hidden = blobs(rng, 4), blobs(rng, 3), blobs(rng, 3) == 1
    marked = np.where(hidden, 255, truth)

    scribbled = alone(np.where(hidden, blobs(rng, 9), labels), marked, ignore=255)
    perfect = alone(truth, marked, ignore=255)

    assert asdict(scribbled) == asdict(alone(labels, marked, ignore=255))
    assert (perfect.ods_f, perfect.ods_covering, perfect.ods_vi) == (1, 1, 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (6, 7)])
def test_constant_images(shape):
    ones = np.ones(shape, int)
    contours = np.zeros(2 * np.array(shape) + 1)

    for prediction in (ones, contours):
        found = alone(prediction, ones)

        assert (found.ods_covering, found.ods_pri, found.ods_vi) == (1, 1, 0)
        assert found.ods_f == 0


def test_boundary_summary_pools_counts_and_interpolates():
    thresholds = np.array([0.25, 0.75])
    first = ImageScore("boundaries", thresholds, np.array([[9, 10, 5, 10]] * 2), None)
    crossing = np.array([[90, 100, 50, 100], [50, 100, 90, 100]])
    second = ImageScore("boundaries", thresholds, crossing, None)

    found = summarise([second])

    assert_allclose([found.ods_f, found.ods_thresholds["f"]], [0.7, 0.5], atol=0.003)
    assert_allclose(found.ois_f, 2 * 0.9 * 0.5 / 1.4)
    assert_allclose(found.ap, 41 * 0.01 * 0.7)
    assert found.ods_covering is None
    assert_allclose(summarise([first, second]).curves["recall"], [0.9, 59 / 110])


def test_one_label_image_counts_at_every_threshold_of_a_tree():
    rng = np.random.default_rng(0)
    truth = blobs(rng, 3)
    swept = score_image(random_tree(rng), truth, thresholds=4)

    found = summarise([score_image(truth, truth), swept])

    assert_allclose(found.curves["pri"], (1 + swept.regions.pri) / 2)


def test_boundaries_can_be_left_out():
    found = alone(np.eye(4, dtype=int), np.eye(4, dtype=int), boundaries=False)

    assert (found.ods_f, found.ods_covering) == (None, 1)


@pytest.mark.parametrize(
    ("prediction", "options", "message"),
    [
        (np.ones((5, 4), int), {}, r"\(5, 4\) and the truth \(4, 5\)"),
        (np.zeros((5, 4)), {}, "sizes differ"),
        (np.full((4, 5), 2.0), {}, r"lie in \[0, 1\]"),
        (np.full((4, 5), np.nan), {}, r"lie in \[0, 1\]"),
        (np.full((9, 11), 0.5), {}, "not a ucm2"),
        ([], {}, "no label image"),
        (np.zeros((4, 5)), {"thresholds": 0}, "thresholds"),
        (np.zeros((4, 5)), {"thresholds": [0.5, 2]}, "thresholds"),
        (np.zeros((4, 5)), {"ignore": 1}, "every pixel"),
    ],
)
def test_bad_input_is_named(prediction, options, message):
    with pytest.raises(ValueError, match=message):
        score_image(prediction, np.ones((4, 5), int), **options)


def test_scores_at_unlike_thresholds_are_not_pooled():
    blank = np.zeros((4, 5))
    scores = [score_image(blank, blank > 0, thresholds=count) for count in (3, 5)]

    with pytest.raises(ValueError, match="different thresholds"):
        summarise(scores)
