"""The default method: its accuracy, its speed beside its peers, and large images.

    python benchmarks/auto.py DATA [--parts accuracy textures steadiness speed sizes]

DATA holds bsds500/, outex/ and real-textures/.
"""

import argparse
from pathlib import Path

import numpy as np
import PIL.Image
from labelled_sets import timed
from scipy import ndimage
from skimage import data as samples
from skimage import graph, segmentation
from sklearn.metrics import adjusted_rand_score

import springcut
from springcut.evaluate import read_bsds_truths, score_image, summarise
from springcut.io import read_labels


def agreement(labels, truths):
    return summarise([score_image(labels, truths, boundaries=False)])


def photographs(data):
    for path in sorted(data.glob("bsds500/images/val/*.jpg")):
        yield path.stem, springcut.read_image(path).pixels


def accuracy(data):
    trees, maps, cuts = [], [], []
    for name, pixels in photographs(data):
        truths = read_bsds_truths(data / f"bsds500/groundTruth/val/{name}.mat")
        analysis = springcut.analyse(pixels)
        trees.append(score_image(analysis.hierarchy, truths))
        maps.append(score_image(analysis.boundaries, truths))
        cuts.append(score_image(analysis.segment(), truths, boundaries=False))
    tree = summarise(trees)
    print(f"val F {tree.ods_f:.3f}, OIS {tree.ois_f:.3f}, AP {tree.ap:.3f}")
    print(f"covering {tree.ods_covering:.3f}")
    print(f"PRI {tree.ods_pri:.3f}, VI {tree.ods_vi:.3f}")
    print(f"covering of the default cut {summarise(cuts).ods_covering:.3f}")
    print(f"F of boundary_map {summarise(maps).ods_f:.3f}")


def labelled_trees(folder):
    for path in sorted((folder / "images").iterdir()):
        tree = springcut.region_hierarchy(springcut.read_image(path))
        yield tree, read_labels(folder / "labels" / f"{path.stem}.png")


def rand_index(labels, truth):
    return adjusted_rand_score(truth[::2, ::2].ravel(), labels[::2, ::2].ravel())


def textures(data):
    right, counts = [], []
    for tree, truth in labelled_trees(data / "outex"):
        right.append(agreement(tree.cut(n_segments=5), truth).ods_accuracy)
        counts.append(tree.cut().max())
    print(f"Outex accuracy {np.mean(right):.3f}; {np.mean(counts):.1f} regions")
    print(f"exactly five in {counts.count(5)} of {len(counts)}")
    indices = [
        (rand_index(tree.cut(n_segments=2), truth), rand_index(tree.cut(), truth))
        for tree, truth in labelled_trees(data / "real-textures")
    ]
    print(
        "real textures: {:.3f} in two, {:.3f} by default".format(*np.mean(indices, 0))
    )


def after_changes(pixels):
    """Yield the default cut after each change that should not matter, undone."""
    segment = springcut.segment
    yield "flipped", segment(pixels[:, ::-1])[:, ::-1]
    yield "turned", np.rot90(segment(np.rot90(pixels)), -1)
    yield "inverted", segment(255 - pixels)
    yield "gamma 0.7", segment((pixels / 255) ** 0.7)
    yield (
        "padded",
        segment(np.pad(pixels, [(7, 7), (7, 7), (0, 0)], "edge"))[7:-7, 7:-7],
    )
    yield "BGR", segment(pixels[..., ::-1])


def steadiness(data):
    def indices(pixels):
        original = springcut.segment(pixels)
        return {k: rand_index(labels, original) for k, labels in after_changes(pixels)}

    found = [indices(pixels) for _, pixels in list(photographs(data))[::2]]
    for name in found[0]:
        print(f"{name}: adjusted Rand index {np.mean([f[name] for f in found]):.3f}")
    print(f"worst of the six {np.mean([min(f.values()) for f in found]):.3f}")
    print(f"worst on the cat {min(indices(samples.cat()).values()):.3f}")


def slic_and_cut(pixels):
    pieces = segmentation.slic(pixels, n_segments=400, compactness=30)
    similarity = graph.rag_mean_color(pixels, pieces, mode="similarity")
    return graph.cut_normalized(pieces, similarity, rng=0)


def speed(data):
    images = [pixels for _, pixels in photographs(data)][::10]
    for work in (springcut.segment, segmentation.felzenszwalb, slic_and_cut):
        work(images[0])
        seconds = np.mean([timed(work, pixels)[1] for pixels in images])
        print(f"{work.__name__}: {seconds:.3f} s")


def sizes(data):
    coverings, ratios = [], []
    for _, pixels in list(photographs(data))[::10]:
        picture = PIL.Image.fromarray(pixels)
        original, small_time = timed(springcut.segment, pixels)
        enlarged = np.array(picture.resize([8 * side for side in picture.size]))
        labels = springcut.segment(enlarged)
        coverings.append(agreement(labels[4::8, 4::8], original).ods_covering)
        twelve = np.array(picture.resize([int(8.82 * side) for side in picture.size]))
        ratios.append(timed(springcut.segment, twelve)[1] / small_time)
    print(f"enlarged 8×: covering of the original's regions {np.mean(coverings):.3f}")
    print(f"12 megapixels: {np.median(ratios):.1f}× the time of the original")
    image, truth = fine_mosaic(4096)
    labels, seconds = timed(springcut.segment, image)
    right = agreement(labels, truth).ods_accuracy
    print(f"4096² mosaic: {labels.max()} regions, {right:.3f} right, {seconds:.1f} s")


def fine_mosaic(side):
    """Return five noises of equal mean and contrast, with grains of 1 to 3 pixels."""
    rng = np.random.default_rng(0)
    rows, cols = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    truth = 1 + (rows > 0.1 * np.sin(5 * cols)) + 2 * (cols > 0.3 * rows)
    truth[np.hypot(rows, cols) < 0.4] = 5
    image = np.zeros(truth.shape, np.float32)
    for label, blur in enumerate([(0, 0), (2, 0), (0, 2), (0.7, 0.7), (1.5, 1.5)], 1):
        grain = ndimage.gaussian_filter(
            rng.standard_normal(truth.shape, np.float32), blur
        )
        grain -= ndimage.uniform_filter(grain, 9)
        np.copyto(image, grain / grain.std(), where=truth == label)
    return image, truth


def main():
    parts = {
        part.__name__: part for part in (accuracy, textures, steadiness, speed, sizes)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    springcut.segment(np.eye(800))  # Compile.
    for name in arguments.parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
