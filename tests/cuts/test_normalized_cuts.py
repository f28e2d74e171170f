import numpy as np
import pytest
from scipy import sparse
from texture_mosaics import accuracy

from springcut import cuts, normal_modes
from springcut.cuts.ncut import best_threshold
from springcut.spectral import Modes
from springcut.spectral.weights import read_weights

TRUTH = np.repeat([1, 2, 3, 4], [9, 14, 20, 6])


def cliques(between=0.002):
    noise = np.random.default_rng(0).uniform(0.5, 1, (len(TRUTH),) * 2)
    return sparse.csr_array(
        (noise + noise.T) * np.where(TRUTH[:, None] == TRUTH, 1, between)
    )


def test_ncut_is_the_papers_ratio_and_the_reports_quotient():
    weights = cliques(0.3)
    dense, side = weights.toarray(), TRUTH < 3
    degree, cut = dense.sum(axis=1), dense[side][:, ~side].sum()
    ratio = cut / degree[side].sum() + cut / degree[~side].sum()
    y = np.where(side, 1, -degree[side].sum() / degree[~side].sum())
    quotient = y @ (np.diag(degree) - dense) @ y / (y @ (degree * y))
    rows, values = read_weights(weights, check=True), np.array([0.5, 2.5, 4.5])
    cost, above = best_threshold(rows, degree, 1.0 * TRUTH, values)
    np.testing.assert_array_equal(above, ~side)
    found = [cuts.ncut_cost(weights, side), cost]
    np.testing.assert_allclose([*found, quotient], ratio)


@pytest.mark.parametrize("between", [0, 0.002])
@pytest.mark.parametrize("one_solve", [False, True])
def test_both_recursions_find_cliques_and_stop(between, one_solve):
    weights = cliques(between)
    style = (
        {"modes": normal_modes(weights, 8), "thresholds": "spaced"} if one_solve else {}
    )
    assert accuracy(cuts.recursive_cut(weights, max_ncut=0.07, **style), TRUTH) == 1


def test_recursion_stops_on_ncut_and_on_area():
    assert cuts.recursive_cut(cliques(), max_ncut=1e-4).max() == 1
    assert cuts.recursive_cut(cliques(), max_ncut=0.07, min_area=len(TRUTH)).max() == 2


def test_kway_cut_finds_cliques():
    modes = normal_modes(cliques(), 6)
    np.testing.assert_array_equal(cuts.kway_cut(modes, 4), TRUTH)
    with pytest.raises(ValueError, match="number of modes"):
        cuts.kway_cut(modes, 7)


def test_intergroup_distance_is_equation_4():
    values, vectors, _ = modes = normal_modes(cliques(), 5)
    expected = np.sum(np.abs(vectors[3] - vectors[30])[1:] / np.sqrt(values[1:]))
    assert cuts.intergroup_distance(modes, np.array([[3, 30]])) == pytest.approx(
        expected, rel=1e-4
    )


def test_intergroup_distance_is_finite_between_islands():
    inside, across = cuts.intergroup_distance(
        normal_modes(cliques(0), 6), np.array([[0, 1], [0, 10]])
    )
    assert 100 * inside < across < np.inf


def test_intergroup_map_averages_over_valid_neighbours():
    step = np.array([[0.0, 0, 6], [0, 0, 6]]).reshape(-1, 1)
    valid = np.array([[True, True, True], [True, True, False]])
    found = cuts.intergroup_map(Modes(np.array([4.0]), step, np.zeros(1)), valid)
    np.testing.assert_allclose(found, [[0, 1, 3], [0, 0, 0]])
