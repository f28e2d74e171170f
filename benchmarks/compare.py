"""Quality and time of every springcut method beside its peers.

    python benchmarks/compare.py DATA

DATA holds bsds500/ and outex/. Every row that is run replaces its file in the work
folder, and the tables show all the rows kept there, so rows can be run apart.
Slow rows run on an evenly spaced subset, where the fast ones are scored again.
"""

import argparse
import pickle
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from skimage import color, filters, graph, segmentation, transform
from threadpoolctl import threadpool_limits

import springcut
from springcut.evaluate import read_bsds_truths, score_image, summarise
from springcut.io import read_image, read_labels
from springcut.methods import METHODS

SPECTRAL_REDUCTION = 4
COLUMNS = {
    "ods_f": "F",
    "ois_f": "F (OIS)",
    "ods_covering": "Covering",
    "ods_pri": "PRI",
    "ods_vi": "VI",
    "ods_accuracy": "Accuracy",
}


class DataSet(NamedTuple):
    images: str
    truth: str
    read_truth: Callable
    n_subset: int


class Row(NamedTuple):
    """`run(image)` gives a hierarchy, or `run(image, scale)` one of several cuts."""

    title: str
    run: Callable
    is_slow: bool
    scales: Sequence[float] = ()


def felzenszwalb(image, scale):
    # Its specks would otherwise outnumber the regions at coarse scales.
    return segmentation.felzenszwalb(image, scale, sigma=0.8, min_size=scale)


def cut_normalized(image, threshold):
    """scikit-image's gallery recipe."""
    image = color.gray2rgb(image) if image.ndim == 2 else image
    pieces = segmentation.slic(image, n_segments=400, compactness=30)
    regions = graph.rag_mean_color(image, pieces, mode="similarity")
    return graph.cut_normalized(pieces, regions, thresh=threshold, rng=0)


def spectral_clustering(image, n_clusters):
    """scikit-learn's gallery recipe, with colour differences in place of grey."""
    from sklearn import cluster
    from sklearn.feature_extraction.image import grid_to_graph

    small = transform.rescale(as_lab(image), 1 / SPECTRAL_REDUCTION, channel_axis=2)
    weights, values = grid_to_graph(*small.shape[:2]), small.reshape(-1, 3)
    steps = np.linalg.norm(values[weights.row] - values[weights.col], axis=1)
    weights.data = np.exp(-2 * steps / steps.std()) + 1e-6
    labels = cluster.spectral_clustering(
        weights, n_clusters=n_clusters, assign_labels="cluster_qr", random_state=0
    )
    return transform.resize(labels.reshape(small.shape[:2]), image.shape[:2], order=0)


def watershed_hierarchy(image):
    """Higra's watershed by volume of the Lab gradient, as a `ucm2` on a log scale."""
    import higra

    lab = filters.gaussian(as_lab(image), sigma=1, channel_axis=2)
    grid = higra.get_4_adjacency_graph(lab.shape[:2])
    steps = higra.weight_graph(grid, lab, higra.WeightFunction.L2)
    volume = higra.saliency(*higra.watershed_hierarchy_by_volume(grid, steps))
    levels = 1 + np.log10(np.maximum(volume / volume.max(), 1e-3)) / 3
    return higra.graph_4_adjacency_2_khalimsky(grid, levels, add_extra_border=True)


def as_lab(image):
    return color.rgb2lab(color.gray2rgb(image) if image.ndim == 2 else image)


SETS = {
    "bsds": DataSet(
        "bsds500/images/val", "bsds500/groundTruth/val/{}.mat", read_bsds_truths, 10
    ),
    "outex": DataSet("outex/images", "outex/labels/{}.png", read_labels, 5),
}
ROWS = {
    name: Row(
        f"springcut `{name}`",
        partial(springcut.region_hierarchy, method=name),
        is_slow=name != "auto",
    )
    for name in METHODS
} | {
    "higra": Row("Higra watershed by volume", watershed_hierarchy, False),
    "felzenszwalb": Row(
        "scikit-image `felzenszwalb`",
        felzenszwalb,
        False,
        (50, 100, 200, 300, 450, 700, 1200, 2400),
    ),
    "cut_normalized": Row(
        "scikit-image `cut_normalized` on SLIC",
        cut_normalized,
        True,
        (1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3),
    ),
    "spectral_clustering": Row(
        f"scikit-learn `spectral_clustering`, at 1/{SPECTRAL_REDUCTION} size",
        spectral_clustering,
        True,
        (2, 3, 5, 8, 12, 20, 32, 50, 80, 128),
    ),
}


def predict(row, image):
    if row.scales:
        return [row.run(image, scale) for scale in row.scales]
    return row.run(image)


def start_worker(row_name, image_file):
    """Keep to one core, and load all code before anything is timed."""
    warnings.simplefilter("ignore")
    row = ROWS[row_name]
    with springcut.thread_limit(1):
        corner = read_image(image_file).pixels[:128, :128]
        predict(row._replace(scales=row.scales[:1]), corner)
    threadpool_limits(1)


def measure(row_name, data, set_name, image_file):
    """Return an image's score, and the CPU seconds that one call took."""
    row, data_set = ROWS[row_name], SETS[set_name]
    image = read_image(image_file).pixels
    with springcut.thread_limit(1):
        start = time.process_time()
        prediction = predict(row, image)
        seconds = (time.process_time() - start) / max(len(row.scales), 1)
    truths = data_set.read_truth(data / data_set.truth.format(image_file.stem))
    return score_image(prediction, truths), seconds


def spread(items, count):
    """Return at most `count` of the items, evenly spaced; None means all."""
    count = min(count or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]


def run_row(row_name, data, set_name, files, n_workers):
    with ProcessPoolExecutor(
        n_workers, initializer=start_worker, initargs=(row_name, files[0])
    ) as pool:
        results = pool.map(partial(measure, row_name, data, set_name), files)
        return dict(zip([file.stem for file in files], results, strict=True))


def name_scale(row, threshold):
    if not row.scales:
        return f"{threshold:.2f}"
    scale = row.scales[round(threshold) - 1]
    at_an_end = scale in (row.scales[0], row.scales[-1])
    return f"{scale:g}" + " (end of sweep)" * at_an_end


def print_table(title, kept, files):
    """Show each kept row that has been run on all of `files`."""
    header = ["Method", *COLUMNS.values(), "Seconds", "Best scale (F, covering)"]
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, results in kept.items():
        if any(file.stem not in results for file in files):
            continue
        scores, seconds = zip(*(results[file.stem] for file in files), strict=True)
        row, summary = ROWS[name], summarise(scores)
        cells = [f"{getattr(summary, key):.3f}" for key in COLUMNS]
        best = [name_scale(row, summary.ods_thresholds[k]) for k in ("f", "covering")]
        cells += [f"{np.mean(seconds):.2f}", ", ".join(best)]
        print(f"| {row.title} | {' | '.join(cells)} |")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".compare_cache"))
    parser.add_argument(
        "--methods",
        nargs="*",
        choices=ROWS,
        default=list(ROWS),
        help="the rows to run; name none to print those already kept",
    )
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--images", type=int, help="per set (default: all)")
    parser.add_argument("--subset", type=int, help="images per set for slow rows")
    parser.add_argument("--workers", type=int, help="processes (default: every core)")
    return parser.parse_args()


def main():
    options = parse_options()
    options.work.mkdir(parents=True, exist_ok=True)
    for set_name in options.sets:
        data_set = SETS[set_name]
        files = spread(
            sorted((options.data / data_set.images).iterdir()), options.images
        )
        subset = spread(files, options.subset or data_set.n_subset)
        kept = {}
        for name, row in ROWS.items():
            store = options.work / f"{set_name}.{name}.pickle"
            if name in options.methods:
                chosen = subset if row.is_slow else files
                results = run_row(name, options.data, set_name, chosen, options.workers)
                store.write_bytes(pickle.dumps(results))
            if store.exists():
                kept[name] = pickle.loads(store.read_bytes())
        print_table(f"{set_name}, {len(files)} images", kept, files)
        if subset != files:
            print_table(f"{set_name}, a subset of {len(subset)}", kept, subset)
    print("\nScores are at each measure's best scale for the set (ODS).")
    print("Seconds are the CPU time of one call on one core, for one image.")


if __name__ == "__main__":
    main()
