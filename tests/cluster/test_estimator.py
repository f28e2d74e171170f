import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

from springcut import thread_limit
from springcut.cluster import NormalizedCut

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_strategies = pytest.mark.parametrize("strategy", ["kway", "recursive"])
RINGS, RING_OF = datasets.make_circles(500, noise=0.04, factor=0.4, random_state=0)


def cut(weights, n_clusters, strategy="kway"):
    estimator = NormalizedCut(n_clusters, affinity="precomputed", strategy=strategy)
    return estimator.fit_predict(weights)


def cliques(sizes, between=0.0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return np.where(truth[:, None] == truth, 1.0, between), truth


@parametrize_with_checks([NormalizedCut(2), NormalizedCut(2, strategy="recursive")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both_strategies
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"affinity": "rbf", "gamma": 60},
        {"affinity": "laplacian", "kernel_params": {"gamma": 25}},
        {
            "affinity": lambda a, b, sharpness: np.exp(
                -sharpness * np.hypot(*a - b) ** 2
            ),
            "kernel_params": {"sharpness": 60},
        },
        {"affinity": "precomputed_nearest_neighbors"},
    ],
)
def test_each_affinity_parts_two_rings(strategy, options):
    data = RINGS[:200] if callable(options.get("affinity")) else RINGS
    if options.get("affinity") == "precomputed_nearest_neighbors":
        data = pairwise_distances(data)
    labels = NormalizedCut(2, strategy=strategy, **options).fit_predict(data)
    assert adjusted_rand_score(labels, RING_OF[: len(data)]) == 1


@pytest.mark.parametrize("load", [datasets.load_digits, datasets.load_breast_cancer])
def test_labels_are_those_of_spectral_clustering(load):
    points, truth = load(return_X_y=True)
    count = truth.max() + 1
    theirs = SpectralClustering(count, affinity="nearest_neighbors", random_state=0)
    ours = NormalizedCut(count).fit(points)
    assert adjusted_rand_score(ours.labels_, theirs.fit_predict(points)) > 0.97
    assert (ours.affinity_matrix_ != theirs.affinity_matrix_).nnz == 0


def test_faint_structure_is_found():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    edges = np.triu(
        rng.random((900, 900)) < np.where(truth[:, None] == truth, 0.2, 0.1)
    )
    assert adjusted_rand_score(cut(edges, 3), truth) > 0.97
    points = rng.normal(size=(900, 2)) + 8 * np.eye(3, 2)[truth]
    labels = NormalizedCut(3, affinity="rbf", gamma=1e-5).fit_predict(points)
    assert adjusted_rand_score(labels, truth) > 0.97


@both_strategies
def test_a_large_graph_keeps_its_small_cluster_at_any_thread_count(strategy):
    centres = [[0, 0], [6, 0], [0, 6], [-40, 0]]
    points, truth = datasets.make_blobs(
        [9000, 7000, 5000, 15], centers=centres, random_state=0
    )
    estimator = NormalizedCut(4, strategy=strategy).fit(points)
    labels = estimator.labels_
    assert adjusted_rand_score(labels, truth) > 0.98
    assert_array_equal(labels == labels[truth.argmax()], truth == 3)
    with thread_limit(1):
        assert_array_equal(cut(estimator.affinity_matrix_, 4, strategy), labels)


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.float32,
        np.ndarray.tolist,
        np.triu,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
    ],
)
def test_any_form_of_a_precomputed_graph(form):
    weights, truth = cliques([90, 60, 40], 0.01)
    assert_array_equal(cut(form(weights), 3), truth)


@both_strategies
def test_components_are_never_split_while_there_are_enough(strategy):
    weights, truth = cliques([30, 5, 20, 4, 10])
    assert_array_equal(cut(weights, 5, strategy), truth)
    assert_array_equal(cut(weights, 3, strategy), np.array([0, 0, 1, 0, 2])[truth])


@both_strategies
def test_isolated_nodes_take_no_cluster(strategy):
    weights, truth = cliques([20, 30], 0.01)
    weights = sparse.block_diag([weights, np.diag([0, 1, 0])])
    assert_array_equal(cut(weights, 2, strategy), [*truth, 1, 1, 1])


@both_strategies
def test_an_outlier_under_a_kernel_takes_no_cluster(strategy):
    points, truth = datasets.make_blobs(300, centers=[[0, 0], [7, 0]], random_state=0)
    points[0], truth[0] = (22, 0), 1
    labels = NormalizedCut(2, affinity="rbf", strategy=strategy).fit_predict(points)
    assert adjusted_rand_score(labels, truth) > 0.98


@both_strategies
@pytest.mark.parametrize("seed", range(50))
def test_any_graph_gets_exactly_as_many_clusters_as_asked(strategy, seed):
    rng = np.random.default_rng(seed)
    size = int(300 ** rng.random())
    weights = 10 ** -rng.uniform(0, rng.choice([0, 2, 12]), (size, size))
    weights *= rng.random((size, size)) < rng.choice([0.5, 1, 3, size]) / size
    count = int(rng.integers(1, min(size, 8) + 1))
    names, first = np.unique(cut(weights, count, strategy), return_index=True)
    assert_array_equal(names, np.arange(count))
    assert (np.diff(first) > 0).all()


def test_more_components_than_clusters_change_the_embedding():
    points = np.random.default_rng(0).random((400, 2))
    few, many = (NormalizedCut(2, n_components=n).fit_predict(points) for n in (2, 8))
    assert adjusted_rand_score(few, many) < 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 501}, "n_samples=500"),
        ({"n_neighbors": 1}, "n_neighbors"),
        ({"affinity": "near"}, "nearest_neighbors"),
        ({"strategy": "both"}, "strategy"),
        ({"affinity": "precomputed"}, "Negative"),
        ({"affinity": "linear"}, "non-negative"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        NormalizedCut(**options).fit(RINGS)


def test_without_scikit_learn_the_extra_is_named():
    script = "import sys; sys.modules['sklearn'] = None; import springcut.cluster"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    )
    assert done.stderr.endswith("pip install 'springcut[cluster]'\n")
