"""Accuracy and speed of the methods `particles` and `grains`.

    python benchmarks/objects.py [sizes] [time] [sets]

`sizes` counts and measures generated discs, and `time` runs beside scikit-image at one
megapixel. `sets` scores the labelled micrographs in the folder $SPRINGCUT_DATA.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

import springcut
from springcut.evaluate import score_objects

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from object_images import cells, count_and_diameter, discs, outlines, photographed

SETS = {
    "nuclei-stained": "particles",
    "nuclei-fluorescent": "particles",
    "precipitates": "particles",
    "membranes": "grains",
    "grains": "grains",
}


def labelled_images(folder):
    """Return a set's images, and the labels of their objects."""
    paths = [sorted(folder.glob(f"{part}/*")) for part in ("images", "labels")]
    if folder.name == "nuclei-fluorescent":
        paths = [[folder / "img2d.tif"], [folder / "mask2d.tif"]]
    images, truths = ([springcut.read_image(path) for path in part] for part in paths)
    truths = [truth.pixels for truth in truths]
    if folder.name == "precipitates":  # Its labels are classes, and 1 is the matrix.
        truths = [measure.label(truth > 1, connectivity=1) for truth in truths]
    return images, truths


def sets():
    print("| Set | F1 | Precision | Recall |\n|---|---|---|---|")
    for name, method in SETS.items():
        images, truths = labelled_images(Path(os.environ["SPRINGCUT_DATA"], name))
        found = [springcut.segment(image, method=method) for image in images]
        scores = score_objects(found, truths)
        parts = scores.f1, scores.precision, scores.recall
        print(f"| {name} |", *(f"{part[0.5]:.3f} |" for part in parts))


def sizes():
    print("| Diameter | Discs | True count | Count | Median diameter |")
    print("|---|---|---|---|---|")
    for diameter in (4, 6, 12, 25, 50, 100, 200, 400):
        for is_dark in (False, True):
            rng, side = np.random.default_rng(diameter), min(200 + 12 * diameter, 1600)
            wanted = diameter * np.exp(rng.normal(0, 0.1, (side // diameter) ** 2 // 4))
            truth, cover = discs(rng, side, wanted)
            image = photographed(rng, cover, is_dark=is_dark)
            count, median = count_and_diameter(
                springcut.segment(image, method="particles")
            )
            true_count, true_median = count_and_diameter(truth)
            shade, error = "dark" if is_dark else "bright", median / true_median - 1
            print(f"| {diameter} | {shade} | {true_count} | {count} | {error:+.1%} |")


def classic_recipe(image, diameter):
    """Otsu's threshold, the distance transform and a watershed from its peaks."""
    smooth = filters.gaussian(image)
    inside = smooth > filters.threshold_otsu(smooth)
    distance = ndimage.distance_transform_edt(inside)
    peaks = feature.peak_local_max(distance, max(diameter // 3, 1), labels=inside)
    seeds = np.zeros(image.shape, int)
    seeds[*peaks.T] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, seeds, mask=inside)


def least_time(work):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def timings():
    print("| 1 megapixel | Diameter | springcut | scikit-image |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for diameter in (10, 25, 60):
        cover = discs(rng, 1000, [diameter] * (400_000 // diameter**2), gap=-1)[1]
        covers = {
            "particles": cover,
            "grains": 1 - outlines(cells(rng, 1000, diameter)),
        }
        for method, cover in covers.items():
            image = photographed(rng, cover)
            ours = least_time(partial(springcut.segment, image, method=method))
            theirs = least_time(partial(classic_recipe, image, diameter))
            print(f"| {method} | {diameter} | {ours:.2f} s | {theirs:.2f} s |")


if __name__ == "__main__":
    tables = {"sizes": sizes, "time": timings, "sets": sets}
    for table in sys.argv[1:] or tables:
        tables[table]()
        print()
