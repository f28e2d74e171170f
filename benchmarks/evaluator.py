"""Time springcut's evaluator against pyEdgeEval, and compare their answers.

    python benchmarks/evaluator.py DATA

Both get the same gPb-owt-ucm boundary maps, truths and thresholds, on one core.
pyEdgeEval wraps the official C++ matcher: pip install pyEdgeEval opencv-python-headless
"""

import argparse
import time
from pathlib import Path

import numpy as np
from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts
from scipy.io import loadmat

from springcut.evaluate import (
    ImageScore,
    read_bsds_prediction,
    read_bsds_truths,
    score_image,
    summarise,
)
from springcut.evaluate.sweep import as_thresholds


def score_with_springcut(strengths, truth_file, thresholds):
    return score_image(strengths, read_bsds_truths(truth_file), thresholds=thresholds)


def score_with_pyedgeeval(strengths, truth_file, thresholds):
    people = loadmat(truth_file)["groundTruth"].ravel()
    truths = [person["Boundaries"].item() for person in people]
    counts = evaluate_boundaries_threshold_multiple_gts(thresholds, strengths, truths)
    return ImageScore("boundaries", thresholds, np.transpose(counts), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds bsds500-reference/")
    parser.add_argument("--images", type=int, default=5, help="at most 5")
    parser.add_argument("--thresholds", type=int, default=99)
    options = parser.parse_args()

    folder = options.data / "bsds500-reference"
    thresholds = as_thresholds(options.thresholds)
    cases = [
        (read_bsds_prediction(path)[2::2, 2::2], folder / "groundTruth" / path.name)
        for path in sorted((folder / "ucm2").glob("*.mat"))[: options.images]
    ]
    score_with_springcut(*cases[0], thresholds)  # Loads the compiled kernels.

    print(f"{len(cases)} images, {len(thresholds)} thresholds\n")
    print("| Evaluator | CPU seconds per image | ODS F | OIS F | AP |")
    print("|---|---|---|---|---|")
    seconds, curves = [], []
    for name, score in (
        ("springcut", score_with_springcut),
        ("pyEdgeEval", score_with_pyedgeeval),
    ):
        start = time.process_time()
        summary = summarise(score(*case, thresholds) for case in cases)
        seconds.append((time.process_time() - start) / len(cases))
        curves.append(summary.curves)
        figures = summary.ods_f, summary.ois_f, summary.ap or 0
        print(f"| {name} | {seconds[-1]:.3f} |", *(f"{x:.4f} |" for x in figures))
    print(f"\nspringcut is {seconds[1] / seconds[0]:.0f} times as fast.")
    for measure in ("precision", "recall", "f"):
        gap = np.subtract(curves[0][measure], curves[1][measure])
        print(f"Its {measure} differs by {gap.min():+.4f} to {gap.max():+.4f}.")


if __name__ == "__main__":
    main()
