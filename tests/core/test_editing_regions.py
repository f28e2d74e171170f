import numpy as np
import pytest

from springcut import Hierarchy
from springcut.regions.editing import merge_along, split_between

LEAVES = np.arange(1, 5, dtype=np.int32).repeat(3)[None].repeat(2, 0)
TREE = Hierarchy.from_borders(
    LEAVES, np.array([[1, 2], [2, 3], [3, 4]]), np.array([0.1, 0.4, 0.7]), 0.5
)


def test_a_quick_drag_merges_all_that_it_crosses_but_the_ground():
    changed, label = merge_along(LEAVES * (LEAVES != 2), np.array([[0, 11], [1, 0]]))
    assert label == 4
    np.testing.assert_array_equal(changed, np.isin(LEAVES, [1, 3]))
    with pytest.raises(ValueError, match="two or more"):
        merge_along(LEAVES, np.array([[0, 0]]))


@pytest.mark.parametrize(
    ("end", "columns"), [(8, range(6, 9)), (4, range(3, 9)), (2, range(2, 9))]
)
def test_a_split_follows_the_strongest_border_or_else_runs_straight(end, columns):
    changed, label = split_between(
        TREE.cut(), TREE, np.array([0, 0]), np.array([0, end])
    )
    assert label == 3
    assert np.flatnonzero(changed.all(axis=0)).tolist() == list(columns)
