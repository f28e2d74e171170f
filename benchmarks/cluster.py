"""`NormalizedCut` beside scikit-learn's `SpectralClustering`, on the same graphs.

    python benchmarks/cluster.py [--cases pair-2 ...] [--size N] [--cache DIR] [--cpu]

Each graph links a point to its 10 nearest, as scikit-learn's does. The peer is the
fastest of scikit-learn's solvers that is right: its adjusted Rand index is at most 0.01
below ours. ARPACK, whose factors fill in, is tried only in two dimensions. `--cache`
keeps the graphs and the peers' results.
"""

import argparse
import time
import warnings

import joblib
import numpy as np
from sklearn.cluster import k_means
from sklearn.manifold import spectral_embedding
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

import springcut
from springcut.cluster import NormalizedCut

MARGIN = 0.01


def blobs(size, n_dimensions, n_clusters, gap):
    """Unit Gaussians of unequal weight, the nearest two of them `gap` apart."""
    rng = np.random.default_rng(n_dimensions)
    centres = rng.normal(size=(200, n_clusters, n_dimensions))
    gaps = np.linalg.norm(centres[:, :, None] - centres[:, None], axis=3)
    least = np.sort(gaps, axis=2)[:, :, 1].min(axis=1)
    best = np.argmax(least / gaps.max(axis=(1, 2)))
    shares = np.linspace(1, 2, n_clusters)
    truth = rng.choice(n_clusters, size, p=shares / shares.sum())
    noise = rng.normal(size=(size, n_dimensions))
    return centres[best, truth] * gap / least[best] + noise, truth


def curved(size):
    """Blobs in six dimensions, bent into 64, as learned embeddings are."""
    points, truth = blobs(size, 6, 10, 5)
    return np.tanh(points @ np.random.default_rng(0).normal(0, 0.1, (6, 64))), truth


# How to make each case, and its usual number of points.
CASES = {
    "pair-2": (lambda size: blobs(size, 2, 2, 5), 100_000),
    "blobs-2": (lambda size: blobs(size, 2, 8, 5), 50_000),
    "blobs-3": (lambda size: blobs(size, 3, 5, 5), 50_000),
    "blobs-8": (lambda size: blobs(size, 8, 8, 5), 30_000),
    "blobs-16": (lambda size: blobs(size, 16, 20, 5), 20_000),
    "blobs-64": (lambda size: blobs(size, 64, 8, 6), 30_000),
    "curved-64": (curved, 20_000),
    "apart-32": (lambda size: blobs(size, 32, 5, 20), 20_000),
}


def make_graph(name, size):
    points, truth = CASES[name][0](size)
    algorithm = "kd_tree" if points.shape[1] < 8 else "brute"
    search = NearestNeighbors(n_neighbors=10, algorithm=algorithm, n_jobs=-1)
    links = search.fit(points).kneighbors_graph(points)
    return 0.5 * (links + links.T), truth


def peer(weights, truth, solver, clock):
    """Take the two steps of `SpectralClustering.fit`; return its score and times."""
    count, start = truth.max() + 1, clock()
    with warnings.catch_warnings(action="ignore"):
        embedding = spectral_embedding(
            weights,
            n_components=count,
            eigen_solver=solver,
            random_state=0,
            drop_first=False,
        )
        solved = clock()
        labels = k_means(embedding, count, random_state=0, n_init=10)[1]
    times = solved - start, clock() - start
    return adjusted_rand_score(truth, labels), *times, solver


def ours(weights, truth, clock):
    """Return the score, and the median of five times of the solver and of the fit."""

    def seconds(work):
        start = clock()
        work(weights)
        return clock() - start

    estimator = NormalizedCut(truth.max() + 1, affinity="precomputed")
    works = lambda graph: springcut.normal_modes(graph, truth.max() + 1), estimator.fit
    times = np.median([list(map(seconds, works)) for _ in range(5)], axis=0)
    return adjusted_rand_score(truth, estimator.labels_), *times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--size", type=int, help="this many points in every case")
    parser.add_argument("--cache", help="folder for the graphs and the peers' results")
    parser.add_argument("--cpu", action="store_true", help="CPU time on one thread")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    cached = joblib.Memory(options.cache, verbose=0).cache
    clock = time.process_time if options.cpu else time.perf_counter
    print(
        "| Case | Points | Rand index | Modes, s | Fit, s | Peer | Its Rand index |",
        end="",
    )
    print(" Modes, its time over ours | Fit, the same |\n" + "|---" * 9 + "|")
    for name in options.cases:
        size = options.size or CASES[name][1]
        weights, truth = cached(make_graph)(name, size)
        with springcut.thread_limit(1 if options.cpu else None):
            score, modes, fit = ours(weights, truth, clock)
        print(f"| {name} | {size:,} | {score:.3f} | {modes:.3f} | {fit:.3f} |", end="")
        if not options.alone:
            solvers = ["amg", "lobpcg"] + ["arpack"] * name.endswith("-2")
            runs = [cached(peer)(weights, truth, each, clock) for each in solvers]
            right = [run for run in runs if run[0] >= score - MARGIN] or [max(runs)]
            score, its_modes, its_fit, solver = min(right, key=lambda run: run[2])
            print(f" {solver} | {score:.3f} | {its_modes / modes:.1f}× |", end="")
            print(f" {its_fit / fit:.1f}× |", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
