"""Accuracy, steadiness and speed of classes, beside a random forest on filters.

    python benchmarks/classes.py DATA [--parts strokes alone landsat volume speed]

Mean IoU pools a set's pixels. "Own" uses each image's strokes; "elsewhere" trains on
every fourth image and scores the others. Without strokes, one fit and one pairing with
the truth serve the whole set. The parts `steady` and `cubes` run only when named.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import ndimage, optimize
from skimage.feature import multiscale_basic_features
from skimage.segmentation import slic

import springcut
from springcut import io
from springcut.evaluate import score_classes
from springcut.methods import Auto

SETS = "uhcs", "precipitates", "dubai", "nuclei-stained"
NEURAL_SPACING = 47.5, 9.2, 9.2


def load(folder):
    """Return the images of a set, their true classes and their strokes."""
    paths = sorted((folder / "images").iterdir())
    truths, strokes = (
        [io.read_labels(next((folder / kind).glob(f"{p.stem}.*"))) for p in paths]
        for kind in ("labels", "strokes")
    )
    if folder.name == "nuclei-stained":
        truths = [1 + (truth > 0) for truth in truths]
    return [io.read_image(path).pixels for path in paths], truths, strokes


def unsolved(pixels):
    """Return an analysis that keeps its features, without the cost of a hierarchy."""
    return springcut.Analysis(
        springcut.Image(pixels, np.ones(pixels.shape[:2], bool)), Auto()
    )


def shared(analyses, n_classes):
    classes = springcut.fit_classes([each.appearance() for each in analyses], n_classes)
    return [each.segment(classes=classes) for each in analyses]


def agreement(results, others):
    """Return the share of pixels that keep their class, under the best pairing."""
    size = max(int(each.max()) for each in [*results, *others]) + 1
    both = zip(results, others, strict=True)
    counts = sum(
        np.bincount((a * size + b).ravel(), minlength=size**2) for a, b in both
    )
    counts = counts.reshape(size, size)
    return counts[optimize.linear_sum_assignment(counts, True)].sum() / counts.sum()


def score_set(folder, parts):
    images, truths, strokes = load(folder)
    analyses, row = list(map(unsolved, images)), {}
    if "strokes" in parts:
        own = [a.segment(markers=m) for a, m in zip(analyses, strokes, strict=True)]
        row["own"] = score_classes(own, truths, ignore=0).mean_iou
        classes = springcut.train_classes(images[::4], strokes[::4])
        others = [n for n in range(len(images)) if n % 4]
        found = [analyses[n].segment(classes=classes) for n in others]
        row["elsewhere"] = score_classes(
            found, [truths[n] for n in others], ignore=0
        ).mean_iou
    n_classes = max(int(truth.max()) for truth in truths)
    if parts & {"alone", "steady"}:
        found = shared(analyses, n_classes)
        row["no strokes"] = score_classes(found, truths, ignore=0).paired_mean_iou
    if "steady" in parts:
        mirrored = shared([unsolved(image[:, ::-1]) for image in images], n_classes)
        row["mirrored"] = agreement(found, [each[:, ::-1] for each in mirrored])
        cropped = shared([unsolved(image[1:, 1:]) for image in images], n_classes)
        row["cropped"] = agreement([each[1:, 1:] for each in found], cropped)
        kept = [
            agreement(
                found[:n] + found[n + 1 :],
                shared(analyses[:n] + analyses[n + 1 :], n_classes),
            )
            for n in range(len(images))
        ]
        row["one left out"], row["at worst"] = np.mean(kept), min(kept)
    print(folder.name, *(f"{k}: {v:.3f}" for k, v in row.items()), sep="  ", flush=True)


def score_landsat(folder):
    scene = io.open_raster(
        tuple(sorted(folder.glob("lsat*.tif"))), io.ReadOptions()
    ).image()
    markers = io.read_markers(folder / "landsat96_polygons.shp", scene, field="id")
    truth, labels = (
        io.read_image(folder / "strata.tif"),
        springcut.segment(scene, markers=markers),
    )
    scored = scene.valid & truth.valid & (markers == 0)
    print(f"landsat  accuracy: {np.mean(labels[scored] == truth.pixels[scored]):.3f}")


def score_volume(folder):
    volume, truth, strokes = (
        io.read_image(folder / f"{name}.tif", volume=True).pixels
        for name in ("image", "labels", "strokes")
    )
    labels = springcut.segment(volume, markers=strokes, spacing=NEURAL_SPACING)
    print(f"neural-volume  own: {score_classes(labels, truth, ignore=0).mean_iou:.3f}")


def train_forest(images, strokes):
    """Return a classifier of images like ilastik's or Weka's."""
    from sklearn.ensemble import RandomForestClassifier

    def describe(image):
        return multiscale_basic_features(image, sigma_min=1, sigma_max=16, workers=1)

    both = zip(images, strokes, strict=True)
    rows, ids = zip(
        *((describe(image)[m > 0], m[m > 0]) for image, m in both), strict=True
    )
    forest = RandomForestClassifier(50, random_state=0)
    forest.fit(np.vstack(rows), np.concatenate(ids))

    def classify(image):
        features = describe(image)
        found = forest.predict_proba(features.reshape(image.size, -1))
        found = found.reshape(*image.shape, -1)
        return ndimage.gaussian_filter(found, 2, axes=range(image.ndim)).argmax(-1) + 1

    return classify


def seconds(work, repeats=3):
    """Return the least processor time of some runs on one thread."""
    times = []
    with springcut.thread_limit(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def time_images(folder):
    images, _, strokes = load(folder)
    forest = train_forest(images[::4], strokes[::4])
    classes = springcut.train_classes(images[::4], strokes[::4])
    theirs = seconds(lambda: forest(images[1]), 2)
    ours = seconds(lambda: springcut.segment(images[1], classes=classes))
    print(f"a new image  {ours:.3f} s  forest: {theirs:.3f} s, {theirs / ours:.1f}×")
    large, marks = (
        np.block([[*each[:2]], [*each[2:4]]])[:, :1034] for each in (images, strokes)
    )
    analysis = unsolved(large)
    taken = seconds(lambda: analysis.segment(markers=marks))
    print(f"a new stroke on a megapixel  {taken:.3f} s")


def cube(side, kind):
    """Return three phases, or three textures of one mean, and strokes on two planes."""
    rng, shape = np.random.default_rng(0), (side,) * 3

    def smooth(sigma, step=1):
        field = ndimage.gaussian_filter(
            rng.standard_normal([side // step] * 3, "f4"), sigma
        )
        return (
            ndimage.zoom(field / field.std(), step, order=1)
            if step > 1
            else field / field.std()
        )

    width = 2 if kind == "phases" else 7
    truth = np.argmax([smooth(width, 4) for _ in range(3)], axis=0).astype("u1") + 1
    if kind == "phases":
        volume = 50 * truth + 15 * rng.standard_normal(shape, "f4")
    else:
        volume = 128 + 30 * np.choose(
            truth - 1, [smooth(s) for s in (0.5, 1.5, (3, 0.5, 0.5))]
        )
    strokes, lines = np.zeros_like(truth), np.s_[side // 4 :: side // 2, 16::48]
    strokes[lines] = truth[lines]
    return volume.clip(0, 255).astype("u1"), truth, strokes


def time_cubes(side):
    for kind in "phases", "textures":
        volume, truth, strokes = cube(side, kind)
        springcut.segment(volume[:8], n_classes=2, spacing=(1, 1, 1))  # Compiles.
        tracemalloc.start()
        start = time.process_time()
        labels = springcut.segment(volume, markers=strokes, spacing=(1, 1, 1))
        taken, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{side}³ {kind}  accuracy: {np.mean(labels == truth):.4f}  {taken:.1f} s  "
            f"{peak / volume.size:.0f} bytes a voxel"
        )
    part = np.s_[
        : side // 4 + 1, : side // 2, : side // 2
    ]  # The peers' time is linear.
    forest, scale = (
        train_forest([volume[part]], [strokes[part]]),
        volume.size / volume[part].size,
    )
    theirs = seconds(lambda: forest(volume[part]), 1)
    plain = seconds(lambda: slic(volume[part], 500, 0.1, channel_axis=None), 1)
    print(f"from a part: forest {scale * theirs:.0f} s, slic {scale * plain:.0f} s")


def main():
    usual = ["strokes", "alone", "landsat", "volume", "speed"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument(
        "--parts", nargs="+", default=usual, choices=[*usual, "steady", "cubes"]
    )
    parser.add_argument("--side", type=int, default=256, help="of the generated cubes")
    options = parser.parse_args()
    data, parts = options.data, set(options.parts)
    for name in options.sets if parts & {"strokes", "alone", "steady"} else ():
        score_set(data / name, parts)
    if "landsat" in parts:
        score_landsat(data / "landsat")
    if "volume" in parts:
        score_volume(data / "neural-volume")
    if "speed" in parts:
        time_images(data / "uhcs")
    if "cubes" in parts:
        time_cubes(options.side)


if __name__ == "__main__":
    main()
