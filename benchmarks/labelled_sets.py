"""The UHCS and Dubai images with their true classes, and a table of scores on them."""

import argparse
import time
from pathlib import Path

import numpy as np

from springcut.io import read_image, read_labels
from springcut.methods import METHODS


def parse_options(description, rows):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds uhcs/ and dubai/")
    parser.add_argument("--sets", nargs="+", default=["uhcs", "dubai"])
    parser.add_argument("--images", type=int, help="only the first few of each set")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["auto"])
    parser.add_argument("--peers", nargs="*", choices=rows, default=list(rows))
    return parser.parse_args()


def load(folder, count=None):
    """Return (pixels, truth) for each image. Truth 0 is unlabelled."""
    return [
        (read_image(path).pixels, read_labels(folder / "labels" / f"{path.stem}.png"))
        for path in sorted((folder / "images").iterdir())[:count]
    ]


def scores(labels, truth):
    """Return the accuracy, and the mean IoU of the classes in the truth."""
    labels, truth = labels[truth > 0], truth[truth > 0]
    overlaps = [
        np.sum((labels == k) & (truth == k)) / np.sum((labels == k) | (truth == k))
        for k in np.unique(truth)
    ]
    return np.mean(labels == truth), np.mean(overlaps)


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def print_header(title):
    print(f"\n| {title} | Accuracy | Mean IoU | Median time |\n|---|---|---|---|")


def print_row(name, results, truths, seconds):
    """Print the means over the images."""
    accuracy, iou = np.mean(list(map(scores, results, truths)), axis=0)
    milliseconds = 1000 * np.median(seconds)
    print(
        f"| {name} | {accuracy:.3f} | {iou:.3f} | {milliseconds:,.0f} ms |", flush=True
    )
