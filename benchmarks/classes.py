"""How well classes match the truth on UHCS and Dubai, beside simpler ways.

    python benchmarks/classes.py DATA

Alone, each image is asked for its true number of classes, and its ids are paired one
to one with the truth's. Shared, one fit and one pairing serve the whole set.
"""

import numpy as np
from labelled_sets import load, parse_options, print_header, print_row, timed
from scipy.optimize import linear_sum_assignment
from skimage.feature import multiscale_basic_features
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import springcut

STEP = 4  # k-means sees every fourth row and column.


def with_springcut(method):
    def classify(images, n_classes):
        analyses = [springcut.analyse(pixels, method=method) for pixels in images]
        classes = springcut.fit_classes([a.appearance() for a in analyses], n_classes)
        return [analysis.segment(classes=classes) for analysis in analyses]

    return classify


def one_class(images, n_classes):
    return [np.ones(pixels.shape[:2], int) for pixels in images]


def kmeans_on_filters(images, n_classes):
    """Cluster scikit-image's standardised intensity, edge and texture filters."""
    features = [
        multiscale_basic_features(
            pixels, sigma_min=1, channel_axis=-1 if pixels.ndim == 3 else None
        )
        for pixels in images
    ]
    rows = [each.reshape(-1, each.shape[2]) for each in features]
    sample = [each[::STEP, ::STEP].reshape(-1, each.shape[2]) for each in features]
    model = make_pipeline(StandardScaler(), KMeans(n_classes, random_state=0))
    model.fit(np.vstack(sample))
    return [
        model.predict(each).reshape(pixels.shape[:2]) + 1
        for each, pixels in zip(rows, images, strict=True)
    ]


PEERS = {"one_class": one_class, "kmeans": kmeans_on_filters}


def paired(results, truths):
    """Rename the ids by the one pairing with the truth that gets most pixels right."""
    size = int(max(each.max() for each in [*results, *truths])) + 1
    counts = sum(
        np.bincount((labels * size + truth).ravel(), minlength=size**2)
        for labels, truth in zip(results, truths, strict=True)
    )
    names = linear_sum_assignment(counts.reshape(size, size)[1:, 1:], maximize=True)[1]
    return [names[labels - 1] + 1 for labels in results]


def score(name, classify, batches):
    results, truths, seconds = [], [], []
    for batch in batches:
        images, wanted = zip(*batch, strict=True)
        n_classes = len({k for truth in wanted for k in np.unique(truth)} - {0})
        found, taken = timed(classify, images, n_classes)
        results += paired(found, wanted)
        truths += wanted
        seconds.append(taken / len(batch))
    print_row(name, results, truths, seconds)


def main():
    options = parse_options(__doc__, PEERS)
    rows = {method: with_springcut(method) for method in options.methods}
    rows |= {peer: PEERS[peer] for peer in options.peers}
    for name in options.sets:
        cases = load(options.data / name, options.images)
        for title, batches in (("alone", [[c] for c in cases]), ("shared", [cases])):
            print_header(f"{name}, {title}")
            for row, classify in rows.items():
                score(row, classify, batches)


if __name__ == "__main__":
    main()
