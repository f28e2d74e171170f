"""Time `normal_modes` against SciPy's eigensolvers, and at growing sizes.

    python benchmarks/solver.py rgb points scaling --data DATA --cache DIR

Each peer runs at the cheapest setting that puts all 16 eigenvalues within 1% of the
truth. Finding those settings and the truth is slow and is not timed; `--cache` keeps
them. Every time includes the solver's own set-up.
"""

import argparse
import hashlib
import json
import os
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pyamg
from labelled_sets import timed
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg, splu

import springcut

N_MODES = 16
ACCURACY = 0.01
SHIFT = 1e-8
TOLERANCES = [10 ** (-step / 2) for step in range(2, 17)]
STEP_LIMITS = 6, 20, 60


def normalised(weights):
    """Return D^(-1/2) W D^(-1/2) in float64, and the square roots of the degrees."""
    weights = weights.astype(np.float64)
    root = np.sqrt(weights.sum(axis=1))
    weights.data /= np.repeat(root, np.diff(weights.indptr)) * root[weights.indices]
    return weights, root


def shifted_laplacian(adjacency):
    return (1 + SHIFT) * sparse.eye_array(adjacency.shape[0], format="csr") - adjacency


def random_start(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def lanczos(weights, tolerance):
    adjacency, root = normalised(weights)
    start = random_start(root.size)
    values, _ = eigsh(adjacency, N_MODES, which="LA", v0=start, tol=tolerance)
    return np.sort(1 - values)


def shift_invert(weights, tolerance):
    adjacency, root = normalised(weights)
    laplacian = shifted_laplacian(adjacency).T
    factors = splu(laplacian, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    inverse = LinearOperator(laplacian.shape, factors.solve, dtype=float)
    values, _ = eigsh(inverse, N_MODES, v0=random_start(root.size), tol=tolerance)
    return np.sort(1 / values - SHIFT)


def lobpcg_history(weights, n_steps):
    """Return the eigenvalues at the start and after each step."""
    adjacency, root = normalised(weights)
    laplacian = sparse.csr_matrix(shifted_laplacian(adjacency))
    np.random.seed(0)  # noqa: NPY002  (PyAMG draws from the global generator)
    # By default PyAMG joins pixels across boundaries, and needs far more steps.
    strength = "classical", {"theta": 0.25}
    levels = pyamg.smoothed_aggregation_solver(laplacian, B=root, strength=strength)
    start = np.column_stack([root, random_start(root.size, N_MODES + 3)])
    with warnings.catch_warnings(action="ignore"):
        *_, history = lobpcg(
            laplacian,
            start,
            M=levels.aspreconditioner(),
            tol=1e-9,
            maxiter=n_steps,
            largest=False,
            retLambdaHistory=True,
        )
    return np.sort(history)[:, :N_MODES] - SHIFT


def lobpcg_amg(weights, n_steps):
    return lobpcg_history(weights, n_steps)[-1]


PEERS = {"shift-invert": shift_invert, "LA": lanczos, "LOBPCG": lobpcg_amg}


def worst_error(values, truth):
    return float(np.max(np.abs(values - truth)[1:] / np.maximum(truth[1:], 1e-12)))


def cheapest_setting(peer, weights, truth):
    """Return the peer's cheapest setting that is accurate enough, or None."""
    if peer == "LOBPCG":
        # SciPy takes one step more than `maxiter`.
        trials = (
            trial
            for limit in STEP_LIMITS
            for trial in enumerate(lobpcg_history(weights, limit)[1:])
        )
    else:
        trials = ((setting, PEERS[peer](weights, setting)) for setting in TOLERANCES)
    good = (key for key, values in trials if worst_error(values, truth) <= ACCURACY)
    return next(good, None)


def cached(folder, name, find):
    if folder is None:
        return find()
    path = folder / f"{name}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(find()))
    return json.loads(path.read_text())


def time_ours(weights):
    """Return the median time of three warm calls, and the eigenvalues."""
    values = springcut.normal_modes(weights, N_MODES).values
    times = [timed(springcut.normal_modes, weights, N_MODES)[1] for _ in range(3)]
    return np.median(times), values


def compare(name, weights, reference, options):
    key = hashlib.sha256(weights.data).hexdigest()[:16]
    truth = cached(options.cache, key, lambda: reference(weights, 1e-9).tolist())
    truth = np.array(truth)
    ours, values = time_ours(weights)
    print(f"{name}: {weights.nnz:,} entries, λ {truth[1]:.1e} to {truth[-1]:.1e}")
    print(f"  {'springcut':13}{ours:7.3f} s  error {worst_error(values, truth):.2%}")
    for peer in options.peers:
        setting = cached(
            options.cache,
            f"{key}-{peer}",
            lambda peer=peer: cheapest_setting(peer, weights, truth),
        )
        if setting is None:
            print(f"  {peer:13}does not reach {ACCURACY:.0%}")
        elif not options.prepare:
            values, seconds = timed(PEERS[peer], weights, setting)
            print(
                f"  {peer:13}{seconds:7.3f} s  error {worst_error(values, truth):.2%}"
                f"  at {setting:.2g}: {seconds / ours:.0f} times as long",
                flush=True,
            )


def scaling(paths):
    """Join different photographs, which keeps the detail per pixel at each size."""
    photographs = (np.array(Image.open(path)) for path in paths)
    wide = [image for image in photographs if image.shape[:2] == (321, 481)]
    for down, across in (1, 1), (2, 2), (3, 3), (7, 4):
        image = np.vstack(
            [np.hstack(wide[row * across :][:across]) for row in range(down)]
        )
        weights = springcut.pixel_graph(image, method="rgb")
        seconds, _ = time_ours(weights)
        tracemalloc.start()
        springcut.normal_modes(weights, N_MODES)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        size = weights.shape[0]
        print(
            f"{size / 1e6:.2f} MP: {seconds:.2f} s, {seconds / size * 1e6:.2f} µs and "
            f"{peak / size:.0f} bytes a pixel",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=["rgb", "points", "scaling"])
    parser.add_argument("--data", type=Path, default=os.environ.get("SPRINGCUT_DATA"))
    parser.add_argument("--images", type=int, default=3, help="how many of BSDS val")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cache", type=Path, help="folder for the truth and settings")
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give the folder that holds bsds500/ as --data")

    paths = sorted(options.data.glob("bsds500/images/val/*.jpg"))
    for path in paths[:: len(paths) // options.images][: options.images]:
        photograph = Image.open(path)
        if "rgb" in options.parts:
            weights = springcut.pixel_graph(np.array(photograph), method="rgb")
            compare(f"{path.stem} rgb", weights, shift_invert, options)
        if "points" in options.parts:
            small = photograph.resize([round(side * 0.4) for side in photograph.size])
            weights = springcut.pixel_graph(np.array(small), method="points")
            compare(f"{path.stem} points", weights, lanczos, options)
    if "scaling" in options.parts:
        scaling(paths)


if __name__ == "__main__":
    main()
