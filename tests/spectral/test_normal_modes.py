import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import reduce

import graph_zoo as zoo
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse

from springcut import normal_modes, thread_limit
from springcut.spectral import ConvergenceError
from springcut.spectral.subspace import Subspace

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def picture():
    return zoo.pixels(zoo.speckled(24, np.random.default_rng(0)), 0.1)


@pytest.fixture(scope="module")
def large():
    """Enough entries to be shared among threads."""
    return zoo.pixels(zoo.speckled(150, np.random.default_rng(0)), 0.1)


def assert_solves(graph, modes, truth, tolerance=0.01):
    count = modes.values.size
    # The reference has rounding errors of its own.
    assert_allclose(modes.values, truth[:count], rtol=tolerance, atol=3e-14)
    assert (np.diff(modes.values) >= 0).all()
    units = np.sqrt(zoo.degrees(graph))[:, None] * modes.vectors
    assert_allclose(units.T @ units, np.eye(count), atol=1e-5)
    misfit = zoo.normalised_laplacian(graph) @ units - units * modes.values
    assert_allclose(modes.residuals, np.linalg.norm(misfit, axis=0), 0.01, 1e-5)
    assert modes.residuals.max() <= tolerance
    assert modes.values[0] == 0
    assert np.ptp(modes.vectors[:, 0]) == 0
    assert (modes.vectors.max(axis=0) >= -modes.vectors.min(axis=0)).all()


@pytest.mark.parametrize("name", zoo.ZOO)
def test_agrees_with_dense_solution(name):
    graph = zoo.ZOO[name](np.random.default_rng(0))
    truth = zoo.true_values(graph)
    for n_modes, tolerance in (2, 0.01), (16, 0.01), (30, 0.01), (16, 1e-4), (16, 1e-9):
        modes = normal_modes(graph, n_modes, tolerance=tolerance)
        assert modes.vectors.shape == (graph.shape[0], n_modes)
        assert_solves(graph, modes, truth, tolerance)


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_of_any_size(seed):
    rng = np.random.default_rng(seed)
    size = int(2 * 250 ** rng.random())
    ends = rng.integers(0, size, (2, int(size * rng.uniform(1, 5))))
    weights = 10 ** -rng.uniform(0, rng.choice([0, 3, 30]), ends.shape[1])
    graph = zoo.from_edges(*ends, weights, size)

    modes = normal_modes(graph, int(rng.integers(1, 17)))

    assert_solves(graph, modes, zoo.true_values(graph))


def clustered_spectrum(rng):
    """A graph whose low eigenvalues are lifted by hubs, and so lie close together."""
    size = int(rng.integers(250, 700))
    graph = [
        zoo.ring(size),
        zoo.path(size),
        zoo.grid(size // 20, 20),
        zoo.nearest_neighbours(size, int(rng.integers(1, 4)), rng),
        zoo.apart(*[zoo.ring(size // 30)] * 30),
        zoo.regular_tree(size, 3),
    ][rng.integers(6)]
    n_hubs, share = rng.choice([1, 1, 2, 5, 30]), rng.choice([1, 1, 0.5, 0.1])
    graph = zoo.with_hubs(graph, n_hubs, 10 ** rng.uniform(-2, 1), share, rng)
    order = rng.permutation(graph.shape[0])
    return graph[order][:, order] if rng.random() < 0.5 else graph


@pytest.mark.parametrize("seed", range(30))
def test_hubs_and_clustered_eigenvalues(seed):
    rng = np.random.default_rng(seed)
    graph = clustered_spectrum(rng)
    modes = normal_modes(graph, int(rng.integers(2, 17)))
    assert_solves(graph, modes, zoo.true_values(graph))


@pytest.mark.parametrize(("size", "n_modes"), [(600, 8), (600, 16), (20_000, 16)])
def test_a_wheel_has_its_known_eigenvalues(size, n_modes):
    waves = (np.arange(1, n_modes) + 1) // 2
    truth = 1 - 2 / 3 * np.cos(2 * np.pi * waves / (size - 1))
    assert_allclose(normal_modes(zoo.wheel(size), n_modes).values[1:], truth, 0.01)


@pytest.mark.parametrize(
    ("size", "n_children", "n_modes"),
    [(554, 5, 16), (859, 4, 4), (730, 6, 4), (730, 12, 4)],
)
def test_many_equal_modes_do_not_crowd_out_a_lower_one(size, n_children, n_modes):
    graph = zoo.regular_tree(size, n_children)
    assert_solves(graph, normal_modes(graph, n_modes), zoo.true_values(graph))


def tiled_spots(rival, contrast=0.3):
    """Thirty equal spots, and a larger one whose contrast is `rival`."""
    tile = np.zeros((6, 6))
    tile[3, 3] = contrast
    image = np.vstack([np.tile(tile, (5, 6)), np.zeros((6, 36))])
    image[32:34, 20:22] = rival
    return zoo.pixels(image, 0.1)


@pytest.mark.parametrize("rival", [0.2, 0.29, 0.297, 0.3, 0.35])
def test_a_tiled_image_is_solved_without_a_restart(rival, monkeypatch):
    monkeypatch.delattr(Subspace, "randomise")
    graph = tiled_spots(rival)
    assert_solves(graph, normal_modes(graph), zoo.true_values(graph))


def test_many_equal_and_very_faintly_tied_spots():
    graph = tiled_spots(0, 0.5)
    graph += sparse.diags_array((zoo.degrees(graph) < 1e-6) * 30.0)
    truth = zoo.true_values(graph)
    assert 1e-12 < truth[1] <= truth[24] < 1e-10
    assert_solves(graph, normal_modes(graph), truth)


def test_tight_tolerance_gives_the_true_subspace(picture):
    _, units = linalg.eigh(zoo.normalised_laplacian(picture), subset_by_index=(0, 11))
    vectors = normal_modes(picture, 12, tolerance=1e-10).vectors
    found = np.sqrt(zoo.degrees(picture))[:, None] * vectors
    assert linalg.subspace_angles(units, found).max() < 1e-7


def test_long_path_has_its_known_tiny_eigenvalues():
    size = 200_000
    truth = 2 * np.sin(np.pi * np.arange(16) / (size - 1) / 2) ** 2
    assert_allclose(normal_modes(zoo.path(size)).values, truth, rtol=0.01)


def test_a_volume_has_its_known_eigenvalues_without_a_restart(monkeypatch):
    monkeypatch.delattr(Subspace, "restart")
    sides = 30, 26, 21
    graph = reduce(sparse.kronsum, map(zoo.ring, sides))
    waves = (1 - np.cos(2 * np.pi * np.arange(side) / side) for side in sides)
    truth = np.sort(reduce(np.add.outer, waves), axis=None)[:16] / 3
    assert_allclose(normal_modes(graph).values, truth, rtol=0.01)


def test_finds_a_faintly_tied_pair_beside_a_large_graph():
    graph = zoo.bridged([zoo.grid(200, 200), zoo.path(2)], 2e-9)
    modes = normal_modes(graph, 4)
    assert modes.values[1] == pytest.approx(1e-9, rel=0.01)
    assert_allclose(modes.vectors[-2:, 1], 0.5**0.5, rtol=1e-3)


def test_shuffled_nodes_give_the_same_modes(large):
    order = np.random.default_rng(0).permutation(large.shape[0])
    truth = normal_modes(large, tolerance=1e-4)
    modes = normal_modes(large[order][:, order])
    assert_allclose(modes.values, truth.values, rtol=0.01)
    overlaps = truth.vectors[order].T * zoo.degrees(large)[order] @ modes.vectors
    assert np.linalg.norm(overlaps[:, :12], axis=0).min() > 0.99


def test_shuffled_components_are_found():
    order = np.random.default_rng(0).permutation(9000)
    graph = zoo.apart(*map(zoo.ring, (2000, 3000, 4000)))[order][:, order]
    modes = normal_modes(graph, 3)
    assert_array_equal(modes.values, 0)
    assert_allclose(2 * modes.vectors.T @ modes.vectors, np.eye(3), atol=1e-12)
    assert_array_equal(graph @ modes.vectors, 2 * modes.vectors)


@pytest.mark.parametrize("size", [40, 400])
def test_a_weightless_node_follows_its_neighbours(size):
    graph = zoo.bridged([zoo.path(size), zoo.lone(1)], 1e-60).tolil()
    order = np.roll(np.arange(size + 1), size // 2)
    vectors = normal_modes(graph.tocsr()[order][:, order], 2).vectors
    mode = vectors[np.argsort(order), 1]
    assert mode[-1] == pytest.approx(mode[-2], rel=0.02)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_more_modes_than_nodes_gives_them_all(size):
    graph = zoo.complete(size)
    modes = normal_modes(graph, 16)
    assert modes.vectors.shape == (size, size)
    assert_solves(graph, modes, zoo.true_values(graph))


def test_components_move_as_bodies():
    modes = normal_modes(zoo.apart(zoo.path(300), zoo.ring(200), zoo.lone(1)), 4)
    assert_array_equal(modes.values[:3], 0)
    assert modes.values[3] > 0
    for part in np.split(modes.vectors[:, :3], [300, 500]):
        assert_array_equal(np.ptp(part, axis=0), 0)


@pytest.mark.parametrize("unit", [1e-315, 1e-40, 1e40, 1e300])
def test_units_of_the_weights_do_not_matter(unit):
    graph = zoo.grid(20, 27)
    plain, scaled = normal_modes(graph, 5), normal_modes(graph * unit, 5)
    assert_allclose(scaled.values, plain.values, rtol=0.01)
    norms = np.sum((scaled.vectors * unit**0.5) ** 2 * zoo.degrees(graph)[:, None], 0)
    assert_allclose(norms, 1, rtol=1e-5)


def untidy(graph):
    """Each entry as two halves, out of order, among stored zeros."""
    size, counts = graph.shape[0], np.diff(graph.indptr)
    rows = np.tile(np.repeat(np.arange(size), counts), 3)
    columns = np.r_[graph.indices, graph.indices, (graph.indices + 99) % size]
    data = np.r_[graph.data / 4, graph.data * 3 / 4, graph.data * 0]
    order = np.argsort(rows, kind="stable")
    return sparse.csr_array(
        (data[order], columns[order], 3 * graph.indptr), graph.shape
    )


def read_only(graph):
    graph = graph.copy()
    for part in graph.data, graph.indices, graph.indptr:
        part.flags.writeable = False
    return graph


FORMS = {
    **{
        form: lambda graph, form=form: graph.asformat(form)
        for form in ("csc", "coo", "lil", "dok", "dia", "bsr")
    },
    **{
        dtype: lambda graph, dtype=dtype: graph.astype(dtype)
        for dtype in ("bool", "uint8", "int64", "float32", "longdouble")
    },
    "matrix": sparse.csr_matrix,
    "dense": lambda graph: graph.toarray(),
    "untidy": untidy,
    "read-only": read_only,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("side", [5, 15])
def test_any_format_and_dtype(form, side):
    graph = zoo.apart(zoo.grid(side, side + 2), zoo.path(side))
    assert_solves(graph, normal_modes(FORMS[form](graph), 6), zoo.true_values(graph))


def test_input_is_left_as_it_was(picture):
    graph = untidy(picture)
    data, indices = graph.data.copy(), graph.indices.copy()
    normal_modes(graph)
    assert_array_equal(graph.data, data)
    assert_array_equal(graph.indices, indices)


def test_rounding_asymmetry_is_accepted(picture):
    graph = picture.copy()
    graph.data *= 1 + 1e-6 * np.random.default_rng(0).standard_normal(graph.nnz)
    assert_solves(picture, normal_modes(graph), zoo.true_values(picture))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("forward", "back", "message"),
    [
        (np.nan, np.nan, "finite and non-negative, got nan between nodes 3 and 200"),
        (np.inf, np.inf, "finite and non-negative, got inf"),
        (-1e-9, -1e-9, "finite and non-negative, got -1e-09"),
        (1.0, 1.01, "symmetric, got 1 and 1.01 between nodes 3 and 200"),
        (1e-20, 0.0, "symmetric, got 1e-20 and 0"),
    ],
)
def test_one_bad_entry_is_named(picture, dtype, forward, back, message):
    graph = picture.astype(dtype).tolil()
    graph[3, 200], graph[200, 3] = forward, back
    with pytest.raises(ValueError, match=message):
        normal_modes(graph)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (sparse.csr_array(np.roll(np.eye(8), 1, axis=1)), "symmetric"),
        (sparse.csr_array((3, 4)), "square"),
        (sparse.csr_array((0, 0)), "at least one row"),
        (np.ones(3), "square"),
        (np.eye(3) * 1j, "real numbers"),
        (np.full((3, 3), 1e308), "finite sum"),
    ],
)
def test_other_bad_matrices(weights, message):
    with pytest.raises(ValueError, match=message):
        normal_modes(weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_modes", 0), ("n_modes", 2.5), ("tolerance", 0), ("tolerance", np.nan)],
)
def test_bad_options(name, value):
    with pytest.raises(ValueError, match=name):
        normal_modes(zoo.path(5), **{name: value})


def test_skipping_the_check_changes_nothing_on_a_valid_graph(picture):
    unchecked = normal_modes(picture, check=False)
    assert_array_equal(unchecked.vectors, normal_modes(picture).vectors)


def test_an_unsolvable_problem_is_an_error_not_an_answer(picture):
    lopsided = picture + 3 * sparse.triu(picture)
    with pytest.raises(ConvergenceError, match="stopped improving"):
        normal_modes(lopsided, 4, tolerance=1e-6, check=False)


def test_same_bits_at_any_thread_count_and_from_threads(large):
    with thread_limit(1):
        serial = normal_modes(large)
    with ThreadPoolExecutor(2) as pool:
        for modes in pool.map(normal_modes, [large, large]):
            assert_array_equal(modes.vectors, serial.vectors)
            assert_array_equal(modes.values, serial.values)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="needs fork"
)
def test_same_bits_in_a_forked_process(large):
    here = normal_modes(large)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert_array_equal(pool.submit(normal_modes, large).result()[1], here.vectors)
