"""Normalized cuts of any points or graph, as a scikit-learn estimator."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from springcut.core.checks import check_choice, check_number
from springcut.cuts.clusters import Strategy, cluster_graph

try:
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
    from sklearn.neighbors import NearestNeighbors
    from sklearn.utils.validation import check_random_state, validate_data
except ImportError:
    raise ImportError(
        "springcut.cluster needs scikit-learn: pip install 'springcut[cluster]'"
    ) from None

__all__ = ["NormalizedCut"]

_PRECOMPUTED = "precomputed", "precomputed_nearest_neighbors"


class NormalizedCut(ClusterMixin, BaseEstimator):
    """Spectral clustering, in place of scikit-learn's `SpectralClustering`.

    Parameters
    ----------
    n_clusters : int
    affinity : str or callable
        "nearest_neighbors" links each point to its nearest. With "precomputed", X is
        the matrix of non-negative affinities, dense or sparse, and with
        "precomputed_nearest_neighbors" that of distances. Any kernel that
        `sklearn.metrics.pairwise_kernels` takes, such as "rbf", links all points.
    n_neighbors : int
        How many nearest points, counting the point itself.
    gamma, degree, coef0, kernel_params
        The kernel's parameters.
    strategy : {"kway", "recursive"}
        Run k-means on the spectral embedding, or keep splitting in two whichever
        cluster has the lowest normalized cut.
    n_components : int, optional
        The eigenvectors in that embedding; by default `n_clusters`.
    random_state : int or RandomState, optional
        Seeds k-means. With None, too, every run gives the same labels.
    n_jobs : int, optional
        For finding the affinities. `springcut.thread_limit` governs the rest.

    Attributes
    ----------
    labels_ : ndarray of int, shape (N,)
        Clusters from 0, as everywhere in scikit-learn, in order of first appearance.
    affinity_matrix_ : ndarray or sparse matrix of shape (N, N)

    Examples
    --------
    >>> points = [[0], [1], [2], [10], [11], [12]]
    >>> NormalizedCut(2, n_neighbors=3).fit_predict(points).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: str | Callable[..., float] = "nearest_neighbors",
        n_neighbors: int = 10,
        gamma: float = 1.0,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        strategy: Strategy = "kway",
        n_components: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.strategy = strategy
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster (N, D) points or a precomputed (N, N) matrix; `y` is ignored."""
        n_modes = self.n_clusters if self.n_components is None else self.n_components
        check_number("n_clusters", self.n_clusters, 1, whole=True)
        check_number("n_components", n_modes, 1, whole=True)
        check_number("n_neighbors", self.n_neighbors, 2, whole=True)
        check_choice("strategy", self.strategy, "kway", "recursive")
        if not callable(self.affinity):
            names = "nearest_neighbors", *_PRECOMPUTED, *kernel_metrics()
            check_choice("affinity", self.affinity, *names)
        X = validate_data(
            self,
            X,
            accept_sparse=["csr", "csc"],
            dtype=[np.float64, np.float32],
            ensure_non_negative=self.affinity in _PRECOMPUTED,
        )
        if self.n_clusters > X.shape[0]:
            raise ValueError(
                f"n_clusters must be at most n_samples={X.shape[0]}, "
                f"got {self.n_clusters}"
            )
        seed = check_random_state(self.random_state or 0).randint(2**31 - 1)
        self.affinity_matrix_ = self._affinities(X)
        self.labels_ = cluster_graph(
            self.affinity_matrix_, self.n_clusters, self.strategy, n_modes, seed
        )
        return self

    def _affinities(self, X: Any) -> Any:
        if self.affinity == "precomputed":
            return X
        if self.affinity in ("nearest_neighbors", "precomputed_nearest_neighbors"):
            search = NearestNeighbors(
                n_neighbors=min(self.n_neighbors, X.shape[0]),
                metric="precomputed" if self.affinity in _PRECOMPUTED else "euclidean",
                n_jobs=self.n_jobs,
            )
            links = search.fit(X).kneighbors_graph(X)
            return (links + links.T) / 2
        named = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        options = ({} if callable(self.affinity) else named) | (
            self.kernel_params or {}
        )
        return pairwise_kernels(
            X, metric=self.affinity, filter_params=True, n_jobs=self.n_jobs, **options
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity in _PRECOMPUTED
        tags.input_tags.positive_only = self.affinity in _PRECOMPUTED
        return tags
