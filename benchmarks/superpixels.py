"""Superpixels beside scikit-image's SLIC, on BSDS500.

    python benchmarks/superpixels.py BSDS500 [--split val] [--count N] [--every N]

A pixel is unachievable if its superpixel lies mostly in another true region. SLIC makes
fewer pieces than it is asked for, so it is also asked for more, to make up for that.
Compactness is the mean by area of 4π · area / perimeter², along pixel edges. Times are
of the processor, on one thread.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from skimage.segmentation import slic

import springcut
from springcut.evaluate import read_bsds_truths


def unachievable(labels, truth):
    width = int(truth.max()) + 1
    table = np.bincount(
        (labels * width + truth).ravel(), None, (labels.max() + 1) * width
    )
    return 1 - table.reshape(-1, width).max(axis=1).sum() / labels.size


def figures(work, image, count, truths):
    start = time.process_time()
    labels = work(image, n_segments=count)
    seconds = time.process_time() - start
    areas, framed = np.bincount(labels.ravel())[1:], np.pad(labels, 1)
    sides = framed[2:, 1:-1], framed[1:-1, 2:]
    exits = np.concatenate([labels[labels != side] for side in sides])
    compactness = np.sum(np.pi * (areas / np.bincount(exits)[1:]) ** 2) / labels.size
    missed = np.mean([unachievable(labels, truth) for truth in truths])
    return len(areas), missed, compactness, areas.max() / areas.mean(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bsds", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    options, rows = parser.parse_args(), defaultdict(list)
    count = options.count
    for path in sorted(options.bsds.glob(f"images/{options.split}/*.jpg"))[
        :: options.every
    ]:
        image = springcut.read_image(path).pixels
        truths = read_bsds_truths(
            options.bsds / f"groundTruth/{options.split}/{path.stem}.mat"
        )
        rows["SLIC"].append(figures(slic, image, count, truths))
        more = round(count**2 / rows["SLIC"][-1][0])
        rows["SLIC, asked for more"].append(figures(slic, image, more, truths))
        with springcut.thread_limit(1):
            rows["springcut"].append(
                figures(springcut.superpixels, image, count, truths)
            )
    print(
        "| | Pieces | Unachievable | Of SLIC's | Compactness | Largest / mean | Time |"
    )
    print("|---" * 7 + "|")
    for name, row in rows.items():
        pieces, missed, compactness = np.mean(row, axis=0)[:3]
        print(
            f"| {name} | {pieces:.0f} | {missed:.2%} "
            f"| {missed / np.mean(rows['SLIC'], axis=0)[1]:.2f} | {compactness:.2f} "
            f"| {np.max(row, axis=0)[3]:.1f} "
            f"| {1000 * np.median(row, axis=0)[4]:.0f} ms |"
        )


if __name__ == "__main__":
    main()
