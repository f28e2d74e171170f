"""Classes without strokes: a K-way normalized cut of like superpixels in a batch."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np
from scipy import linalg

from springcut.classes.classifier import Embedding, squared_distances
from springcut.classes.features import Features
from springcut.classes.model import Classes
from springcut.classes.samples import Appearance, pool
from springcut.core.arrays import Floats, Ints
from springcut.core.threads import serial_blas
from springcut.features.kmeans import kmeans

MOST_CLASSES = 255

T = dict(
    drawn=6000,
    nodes=192,
    diag=0.2,
    mix=0.7,
    ct=0.6,
    gr=2,
    a=0.9,
    bw=0.4,
    lam=0.8,
    tau=0.2,
    eps=0.002,
    dirw=1.2,
    hue=1.3,
    plain=0.1,
    starts=10,
    maps=1.5,
)
_TRAITS = "tone", "energy", "shape", "hue"


def check_n_classes(n_classes: int) -> None:
    """Refuse a number of classes that cannot be met."""
    if not (isinstance(n_classes, Integral) and 1 <= n_classes <= MOST_CLASSES):
        raise ValueError(
            f"n_classes must be a whole number from 1 to {MOST_CLASSES}, "
            f"got {n_classes!r}"
        )


def fit_classes(appearances: Iterable[Appearance], n_classes: int) -> Classes:
    """Find the classes that several images share.

    Parameters
    ----------
    appearances : iterable of Appearance
        What `Analysis.appearance` returns for each image, in any order. The images
        must have the same bands, and should have the same pixel size.
    n_classes : int
        How many to find in all. An image need not have every one.

    Returns
    -------
    classes : Classes
        For `segment`, on these images or on others like them. Ids run from 1, darkest
        first.

    Examples
    --------
    >>> import skimage, springcut
    >>> coins = skimage.data.coins()
    >>> halves = [springcut.analyse(half) for half in (coins[:150], coins[150:])]
    >>> classes = springcut.fit_classes([half.appearance() for half in halves], 2)
    >>> int(halves[0].segment(classes=classes).max())
    2
    """
    check_n_classes(n_classes)
    images = list(appearances)
    if not images or not all(isinstance(image, Appearance) for image in images):
        raise ValueError("fit_classes needs the appearance() of one or more analyses")
    with serial_blas:
        frame, samples = pool(images, n_classes, T["drawn"])
        sample = samples.at(samples.drawn[:, 0])
        embedding = replace(Embedding.of(_metric(sample), sample), is_bounded=True)
        points = embedding(samples.features).round(3)
        weights = np.bincount(samples.drawn.ravel()).astype(float)
        nodes = kmeans(points, max(T["nodes"], n_classes + 64), weights=weights)
        cut = _normalized_cut(nodes.centres, nodes.labels[samples.drawn], n_classes)
    group = cut[nodes.labels]
    brightness = np.bincount(group, weights * samples.features["own tone"][:, 0])
    rank = np.argsort(np.argsort(brightness / np.bincount(group, weights)))
    ids = np.arange(1, len(rank) + 1, dtype=np.int32)
    return Classes(ids, frame, embedding, points, rank[group], weights)


def _metric(sample: Features) -> dict[str, Floats]:
    """Return matrices under which what varies between regions outweighs what does within.

    One part of a point is its pooled features, whitened by how much each superpixel
    departs from those around it. Others keep its tone and its direction as they are.
    """
    parts = [_whitening(sample), _tone(sample)]
    for name, weight, floor in (
        ("near direction", T["dirw"], 4),
        ("maps", T["maps"], 1e-8),
    ):
        if name in sample:
            gain = weight / np.sqrt(sample[name].var(axis=0).sum() + floor)
            parts.append({name: gain * np.eye(sample[name].shape[1])})
    widths = [next(iter(part.values())).shape[1] for part in parts]
    return {
        name: np.hstack(
            [
                part.get(name, np.zeros((sample[name].shape[1], width)))
                for part, width in zip(parts, widths, strict=True)
            ]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def _whitening(sample: Features) -> dict[str, Floats]:
    own, near, wide = (
        np.hstack([sample[f"{reach} {trait}"] for trait in _TRAITS], dtype=float)
        for reach in ("own", "near", "wide")
    )
    widths = [sample[f"own {trait}"].shape[1] for trait in _TRAITS]
    within = (own - wide).T @ (own - wide) / len(own)
    floors = np.repeat([0.003, 0.01, 0.01, 0.01], widths) ** 2
    within += np.diag(T["diag"] * within.diagonal() + floors)
    matrix = linalg.inv(linalg.cholesky(within))
    shares = {"near": 1 - T["mix"], "wide": T["mix"]}
    pooled = shares["near"] * near + shares["wide"] * wide
    matrix /= np.sqrt((pooled @ matrix).var(axis=0).sum() + 0.1)
    rows = np.split(matrix, np.cumsum(widths)[:-1])
    return {
        f"{reach} {trait}": share * part
        for reach, share in shares.items()
        for trait, part in zip(_TRAITS, rows, strict=True)
    }


def _tone(sample: Features) -> dict[str, Floats]:
    """Judge a tone partly against its surround, unless the phases are plain."""
    tone, grain = sample["near tone"], np.median(sample["grain"])
    plain = T["plain"] ** 2 * tone.var(axis=0).sum()
    against = T["ct"] * grain**2 / (grain**2 + plain + 1e-12)
    gains = np.where(np.arange(tone.shape[1]), T["hue"], 1)
    variance = ((tone - against * sample["surround tone"]) * gains).var(axis=0).sum()
    matrix = T["a"] * np.diag(gains) / np.sqrt(variance + (T["gr"] * grain) ** 2 + 1e-6)
    return {"near tone": matrix, "surround tone": -against * matrix}


def _normalized_cut(centres: Floats, pairs: Ints, n_classes: int) -> Ints:
    """Return the class, from 0, of each node, given the nodes that walks joined.

    Nodes are linked by likeness, and where they mingle in the images with no boundary
    between them. The eigenvectors are rounded as by Ng, Jordan and Weiss (2001).
    """
    size = len(centres)
    if size <= n_classes:
        return np.arange(size)
    mingling = np.bincount(pairs @ [size, 1], minlength=size**2).reshape(size, size)
    mingling = (mingling + mingling.T) / pairs.size
    mass, gaps = mingling.sum(axis=1), squared_distances(*[centres.astype(float)] * 2)
    likeness = np.exp(-gaps / (T["bw"] * (mass @ gaps @ mass) / 2))
    density = likeness @ mass
    likeness *= np.outer(mass / np.sqrt(density), mass / np.sqrt(density))
    weights = T["lam"] * mingling + (1 - T["lam"]) * likeness / likeness.sum()
    # Weak links between all nodes, the more for a speck, keep it from taking a class.
    loose = mass * (T["tau"] + T["eps"] / density)
    weights += np.outer(loose, loose) / loose.sum()
    scale = weights.sum(axis=1) ** -0.5
    last = [size - n_classes, size - 1]
    vectors = linalg.eigh(weights * np.outer(scale, scale), subset_by_index=last)[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return kmeans(vectors, n_classes, weights=mass, n_starts=T["starts"]).labels
