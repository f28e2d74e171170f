import numpy as np
import pytest
from skimage import measure

from springcut import Hierarchy
from springcut.regions.labels import connected_regions, touching_pairs


def random_tree(seed, lowest=1):
    rng = np.random.default_rng(seed)
    leaves = connected_regions(rng.integers(lowest, 5, (13, 17)))
    pairs, _ = touching_pairs(leaves)
    return Hierarchy.from_borders(leaves, pairs, rng.random(len(pairs)).round(1), 0.3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (23, 31)])
def test_connected_regions_match_scikit_image(shape):
    labels = np.random.default_rng(0).integers(0, 3, shape)
    assert np.array_equal(
        connected_regions(labels), measure.label(labels, connectivity=1)
    )


@pytest.mark.parametrize("seed", range(3))
def test_cuts_by_count_are_exact_connected_and_nested(seed):
    tree = random_tree(seed)
    coarser = tree.cut(n_segments=1)
    for count in range(2, tree.n_leaves + 1, 7):
        labels = tree.cut(n_segments=count)
        assert labels.max() == len(np.unique(labels)) == connected_regions(labels).max()
        assert (
            labels.max()
            == count
            == len(set(zip(labels.flat, coarser.flat, strict=True)))
        )
        coarser = labels


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [0, 0.2, 0.35, 0.9])
def test_the_contour_map_encloses_the_regions_of_each_cut(seed, level):
    tree = random_tree(seed, lowest=0)
    inside = (tree.ucm() <= level + 1e-6)[1:-1, 1:-1]
    enclosed = measure.label(inside, connectivity=1)[::2, ::2] * (tree.leaves > 0)
    assert np.array_equal(connected_regions(enclosed), tree.cut(level=level))


@pytest.mark.parametrize("seed", range(3))
def test_the_least_size_is_honoured_with_or_without_a_count(seed):
    tree = random_tree(seed)
    counted = tree.cut(n_segments=4, min_size=6)
    assert counted.max() == 4
    for labels in (counted, tree.cut(level=0, min_size=6)):
        assert np.bincount(labels.ravel())[1:].min() >= 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_segments": 0}, "n_segments"),
        ({"n_segments": 2.5}, "whole number"),
        ({"n_segments": 10_000}, "at most"),
        ({"level": np.nan}, "between 0 and 1"),
        ({"level": 0.5, "n_segments": 2}, "not both"),
    ],
)
def test_an_impossible_cut_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        random_tree(0).cut(**options)


def test_fewer_regions_than_islands_are_refused():
    tree = Hierarchy.from_borders(
        np.array([[1, 0, 2]]), np.empty((0, 2), int), np.empty(0), 0
    )
    with pytest.raises(ValueError, match="2 separate islands"):
        tree.cut(n_segments=1)


def particles_of(*widths):
    """Return a tree of islands in a row, each of two equal leaves that join at 0.7."""
    runs = [[2 * n + 1] * w + [2 * n + 2] * w + [0] for n, w in enumerate(widths)]
    merges = np.arange(1, 2 * len(widths) + 1).reshape(-1, 2)
    leaves = np.concatenate(runs)[None]
    return Hierarchy(leaves, merges, np.full(len(widths), 0.7), 0.5, has_ground=True)


def test_small_particles_join_the_ground():
    tree = particles_of(1, 5, 2, 6)
    areas = np.bincount(tree.cut(min_size=4).ravel())[1:]
    assert areas.tolist() == [5, 5, 4, 6, 6]
    assert tree.cut(min_size=5, n_segments=2).max() == 2
    assert not tree.cut(min_size=13).any()


@pytest.mark.parametrize(("mean_size", "count"), [(1, 8), (4.7, 6), (7, 4), (999, 4)])
def test_a_mean_size_gives_the_nearest_count_that_the_tree_allows(mean_size, count):
    assert particles_of(1, 5, 2, 6).cut(mean_size=mean_size).max() == count
