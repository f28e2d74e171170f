"""The papers' methods: their speed beside their peers, and their accuracy.

    python benchmarks/papers.py DATA [--parts points recursion mosaics outex bsds]

DATA holds bsds500/ and outex/.
"""

import argparse
import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np
from auto import agreement, photographs, slic_and_cut
from labelled_sets import load, timed
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

import springcut
from springcut.core.scene import as_scene
from springcut.core.threads import serial_blas
from springcut.cuts import recursive_cut
from springcut.evaluate import read_bsds_truths
from springcut.graph.stencil import affinity_matrix
from springcut.methods import METHODS, Adaptive
from springcut.methods.report import FLOOR

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from texture_mosaics import accuracy, mosaic

REPORT = ["luminance", "rgb", "hsv", "texton", "adaptive"]
SHIFT = 1e-8


def some_photographs(options, count):
    chosen = list(photographs(options.data))
    return chosen[:: len(chosen) // (options.images or count)]


def points(options):
    """Time `points` beside scikit-image; run first, its peak memory is its own."""
    paths = sorted(options.data.glob("bsds500/images/val/*.jpg"))
    images = [
        springcut.read_image(path).pixels for path in paths[::10][: options.images]
    ]
    ours = partial(springcut.segment, method="points")
    ours(images[0])
    seconds = np.mean([timed(ours, image)[1] for image in images])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    slic_and_cut(images[0][:64, :64])
    theirs = np.mean([timed(slic_and_cut, image)[1] for image in images])
    print(f"points: {seconds:.3f} s, {peak:.0f} MB for the whole process")
    print(f"slic and cut_normalized: {theirs:.2f} s, {theirs / seconds:.1f}× as long")


def second_mode_by_eigsh(weights):
    """Use eigsh at its fastest: shift-invert, symmetric ordering, loose tolerance."""
    root = sparse.diags_array(weights.sum(axis=1) ** -0.5)
    laplacian = (1 + SHIFT) * sparse.eye_array(root.shape[0]) - root @ weights @ root
    if root.shape[0] < 20:
        return root @ np.linalg.eigh(laplacian.toarray())[1][:, 1]
    options = {"SymmetricMode": True}
    factors = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", 0, options=options)
    inverse = LinearOperator(laplacian.shape, factors.solve, dtype=float)
    start = np.random.default_rng(0).random(root.shape[0])
    return root @ eigsh(inverse, 2, v0=start, ncv=8, tol=0.01)[1][:, 0]


def recursion(options):
    """Time each whole method beside its recursion alone on pixels, with each solver."""
    image = some_photographs(options, 1)[0][1][:256, :256]
    pixels = np.arange(1, 256**2 + 1).reshape(256, 256)
    print(
        "method, whole method, recursion on pixels: normal_modes, eigsh, eigsh / whole"
    )
    for name in options.methods or REPORT:
        method = METHODS[name]()
        solve = partial(springcut.segment, image, method=method)
        whole = min(timed(solve)[1] for _ in range(3))
        weights = affinity_matrix(
            method.cues(as_scene(image)).links.summed(pixels), FLOOR
        )
        least = method.min_area * pixels.size
        cut = partial(recursive_cut, weights, max_ncut=method.max_ncut, min_area=least)
        with serial_blas:
            ours = timed(cut)[1]
            theirs = timed(partial(cut, modes=second_mode_by_eigsh))[1]
        print(
            f"{name:10}{whole:6.2f} s{ours:6.2f} s{theirs:6.2f} s{theirs / whole:5.0f}×"
        )


def print_accuracies(title, cases, methods):
    print(title)
    for name, method in methods.items():
        right = [
            accuracy(
                springcut.segment(
                    image, method=method, n_segments=len(np.unique(truth))
                ),
                truth,
            )
            for image, truth in cases
        ]
        print(f"  {name:24} mean {np.mean(right):.3f}, least {np.min(right):.3f}")


def mosaics(options):
    seeds = range(options.images or 12)
    methods = {name: name for name in options.methods or ("rgb", "texton", "adaptive")}
    methods["adaptive, refine=False"] = Adaptive(refine=False)
    cases = [mosaic(seed, 3 + seed % 2) for seed in seeds]
    print_accuracies("three and four textures of equal mean", cases, methods)
    cases = [mosaic(50 + seed, 4, n_flat=2) for seed in seeds]
    print_accuracies("two paints and two textures", cases, methods)


def outex(options):
    names = options.methods or ("luminance", "texton", "adaptive")
    cases = load(options.data / "outex", options.images)
    print_accuracies("Outex", cases, {name: name for name in names})


def bsds(options):
    print("covering of the default cut on val, and its number of regions")
    cases = [
        (pixels, read_bsds_truths(options.data / f"bsds500/groundTruth/val/{name}.mat"))
        for name, pixels in some_photographs(options, 100)
    ]
    for name in options.methods or ["points", *REPORT]:
        found = []
        for pixels, truths in cases:
            labels = springcut.segment(pixels, method=name)
            found.append((agreement(labels, truths).ods_covering, labels.max()))
        print("  {:10} {:.3f} {:5.1f}".format(name, *np.mean(found, axis=0)))


def main():
    parts = {part.__name__: part for part in (points, recursion, mosaics, outex, bsds)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--images", type=int, help="only this many of each set")
    parser.add_argument("--methods", nargs="+", choices=["points", *REPORT])
    options = parser.parse_args()
    for name, part in parts.items():
        if name in options.parts:
            part(options)


if __name__ == "__main__":
    main()
