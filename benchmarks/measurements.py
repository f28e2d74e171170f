"""The table of 10,000 objects beside scikit-image's `regionprops_table`.

    python benchmarks/measurements.py [--objects N]

The objects are generated ellipses, 10 to 26 pixels long, on an image of three bands.
Times are of the processor, on one thread.
"""

import argparse
import time

import numpy as np
from skimage.measure import regionprops_table

import springcut

CELL = 30
SAME = {
    "area_px": "area",
    "centroid_row": "centroid-0",
    "max_col": "bbox-3",
    "mean_band1": "intensity_mean-0",
    "std_band3": "intensity_std-2",
    "equivalent_diameter_px": "equivalent_diameter_area",
    "perimeter_px": "perimeter",
    "perimeter_crofton_px": "perimeter_crofton",
    "feret_diameter_max_px": "feret_diameter_max",
    "axis_major_length_px": "axis_major_length",
    "axis_minor_length_px": "axis_minor_length",
    "orientation_rad": "orientation",
    "solidity": "solidity",
}


def ellipses(count, rng):
    across = round(count**0.5)
    turn, long, ratio = rng.random((3, across, 1, across, 1))
    y, x = np.indices((CELL, CELL))[:, None, :, None] - CELL / 2 + 0.3
    cos, sin = np.cos(np.pi * turn), np.sin(np.pi * turn)
    radius = np.hypot(y * cos + x * sin, (x * cos - y * sin) * (1.2 + ratio))
    numbers = np.arange(1, across**2 + 1).reshape(across, 1, across, 1)
    return (numbers * (radius < 5 + 8 * long)).reshape(across * CELL, -1)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--objects", type=int, default=10_000)
    rng = np.random.default_rng(0)
    labels = ellipses(parser.parse_args().objects, rng)
    image = rng.integers(0, 256, (*labels.shape, 3), np.uint8)
    springcut.io.region_table(labels[:99], image[:99])
    with springcut.thread_limit(1):
        table, ours = timed(springcut.io.region_table, labels, image)
    asked = {name.split("-")[0] for name in SAME.values()}
    expected, theirs = timed(regionprops_table, labels, image, asked)
    errors = {name: table[name] - expected[other] for name, other in SAME.items()}
    errors["orientation_rad"] = np.sin(errors["orientation_rad"])
    print(f"{labels.max():,} objects in {labels.size / 1e6:.1f} megapixels")
    print(f"springcut {ours:.2f} s, scikit-image {theirs:.2f} s: {theirs / ours:.0f}×")
    print(f"Greatest difference: {np.abs(list(errors.values())).max():.1g}")


if __name__ == "__main__":
    main()
