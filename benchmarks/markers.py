"""How well markers spread on UHCS and Dubai, beside simpler ways.

    python benchmarks/markers.py DATA

The markers come from the truth: one pixel in every 32×32, or two or three straight
strokes a class. The random walker needs PyAMG, and is run on strokes only.
"""

import warnings

import numpy as np
from labelled_sets import load, parse_options, print_header, print_row, timed
from scipy import ndimage
from skimage import img_as_float
from skimage.segmentation import random_walker

import springcut

STROKE_LENGTH = 40
MARGIN = 4  # People keep this far from a border, where a class is wide enough.


def grid(truth, seed):
    markers = np.zeros_like(truth)
    markers[16::32, 16::32] = truth[16::32, 16::32]
    return markers


def strokes(truth, seed):
    """Draw from random points the longest of a few lines that stay in the class."""
    rng, markers = np.random.default_rng(seed), np.zeros_like(truth)
    for label in np.unique(truth[truth > 0]):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))
        inside = depth >= min(MARGIN, np.median(depth[depth > 0]))
        drawn = np.zeros_like(inside)
        for start in rng.choice(np.argwhere(inside), 2 + seed % 2):
            lines = [line(inside, start, turn) for turn in rng.uniform(0, 2 * np.pi, 8)]
            drawn[*max(lines, key=len).T] = True
        markers[ndimage.binary_dilation(drawn)[1:-1, 1:-1] & (truth == label)] = label
    return markers


def line(inside, start, angle):
    steps = np.outer(np.arange(STROKE_LENGTH), [np.sin(angle), np.cos(angle)])
    points = np.rint(start + steps).astype(int).clip(0, np.array(inside.shape) - 1)
    return points[np.logical_and.accumulate(inside[*points.T])]


def nearest_marker(pixels, markers):
    return markers[
        *ndimage.distance_transform_edt(markers == 0, return_indices=True)[1]
    ]


def walk(pixels, markers):
    ids, ranks = np.unique(markers, return_inverse=True)
    axis = -1 if pixels.ndim == 3 else None
    with warnings.catch_warnings(action="ignore"):  # It doubts its own tolerance.
        found = random_walker(
            img_as_float(pixels), ranks, mode="cg_mg", channel_axis=axis
        )
    return ids[found]


PEERS = {"nearest": nearest_marker, "random_walker": walk}


def score_method(method, images, drawings, truths):
    def first(pixels, markers):
        analysis = springcut.analyse(pixels, method=method)
        return analysis, analysis.segment(markers=markers)

    def again(solved, markers):
        return solved[0].segment(markers=markers)

    solved, seconds = zip(
        *map(timed, [first] * len(images), images, drawings), strict=True
    )
    print_row(method, [labels for _, labels in solved], truths, seconds)
    results, seconds = zip(
        *map(timed, [again] * len(images), solved, drawings), strict=True
    )
    print_row(f"{method}, on a solved image", results, truths, seconds)


def main():
    options = parse_options(__doc__, PEERS)
    for name in options.sets:
        images, truths = zip(*load(options.data / name, options.images), strict=True)
        for draw in (grid, strokes):
            drawings = [draw(truth, seed) for seed, truth in enumerate(truths)]
            print_header(f"{name}, {draw.__name__}")
            for method in options.methods:
                score_method(method, images, drawings, truths)
            for peer in options.peers:
                if draw is strokes or peer == "nearest":
                    cases = zip(images, drawings, strict=True)
                    runs = [timed(PEERS[peer], *case) for case in cases]
                    results, seconds = zip(*runs, strict=True)
                    print_row(peer, results, truths, seconds)


if __name__ == "__main__":
    main()
