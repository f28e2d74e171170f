"""Classes of like regions, in one image or shared by many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from springcut.classes.features import Looks
from springcut.classes.leaves import Patches
from springcut.classes.linkage import link_clusters
from springcut.classes.units import Units
from springcut.core.arrays import Floats, Ints
from springcut.core.threads import serial_blas
from springcut.features.kmeans import Clusters, kmeans, nearest_centres
from springcut.regions.graph import gather_borders

MOST_CLASSES = 255

_N_SAMPLES = 256  # Patches that stand for one image.
_N_CLUSTERS = 32
_GRAIN_PER_REACH = 0.05  # A rougher image needs more patches to show its looks.
_REACHES = 0.5, 2.5


@dataclass(frozen=True, eq=False)
class Appearance:
    """An image's materials in brief: a few sample patches, and how they touch.

    Attributes
    ----------
    looks : Looks
        Of each sample.
    area : ndarray of shape (S,)
        The pixels that each stands for.
    pairs, contacts : ndarray of shape (E, 2)
        Samples whose areas touch; the border's length, and how much is no boundary.
    grain, n_octaves, units
        As in `Patches`.
    """

    looks: Looks
    area: Floats
    pairs: Ints
    contacts: Floats
    grain: float
    n_octaves: int
    units: Units

    @classmethod
    def of(cls, patches: Patches, looks: Looks) -> "Appearance":
        """Summarise patches, given their `class_looks`."""
        grain, n_octaves, units = patches.grain, patches.n_octaves, patches.units
        points = looks.points(grain, n_octaves, *units.conversion(units))
        centres, sample, _ = kmeans(points, _N_SAMPLES, weights=patches.area)
        order = np.lexsort([np.square(points - centres[sample]).sum(axis=1), sample])
        typical = order[np.unique(sample[order], return_index=True)[1]]
        lengths = patches.length, patches.length * np.sqrt(patches.likeness)
        borders = gather_borders(
            sample[patches.pairs], np.stack(lengths, 1), len(centres)
        )
        area = np.bincount(sample, patches.area).astype(float)
        return cls(Looks(looks.means[typical]), area, *borders, grain, n_octaves, units)


@dataclass(frozen=True, eq=False)
class Classes:
    """What `fit_classes` found: typical looks, and the class id of each."""

    centres: Floats
    ids: Ints
    grain: float
    n_octaves: int
    units: Units

    @property
    def n_classes(self) -> int:
        """The highest id: less than was asked for only if the images are that plain."""
        return int(self.ids.max())

    def assign(self, looks: Looks, units: Units) -> Ints:
        """Return the id of each of the `looks`, which are in `units`."""
        points = looks.points(self.grain, self.n_octaves, *units.conversion(self.units))
        return self.ids[nearest_centres(points, self.centres)]


def class_looks(patches: Patches) -> Looks:
    """Return each patch's looks, pooled as widely as the image's texture needs."""
    return patches.looks(float(np.clip(patches.grain / _GRAIN_PER_REACH, *_REACHES)))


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
        must have the same bands, and should have the same pixel size and lighting.
    n_classes : int
        How many to find in all. An image need not have every one.

    Returns
    -------
    classes : Classes
        For `Analysis.segment`, on these images or on others like them. Ids run from
        1, darkest first.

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
    images.sort(key=lambda image: (image.looks.means.tobytes(), image.units.low.sum()))
    units = Units.spanning([image.units for image in images])
    conversions = [image.units.conversion(units) for image in images]
    both = list(zip(images, conversions, strict=True))
    grain = float(np.median([image.grain * gain.mean() for image, (gain, _) in both]))
    n_octaves = min(image.n_octaves for image in images)
    points = np.vstack(
        [image.looks.points(grain, n_octaves, *by) for image, by in both]
    )
    area = np.concatenate([image.area for image in images])
    with serial_blas:
        clusters = _small_clusters(points, area, max(_N_CLUSTERS, n_classes + 16))
        contacts = _contacts(images, clusters)
        joined = link_clusters(points, area, clusters, contacts, n_classes)
    member = joined[clusters.labels]
    brightness = np.bincount(member, area * points[:, 0]) / np.bincount(member, area)
    ids = np.argsort(np.argsort(brightness, kind="stable")).astype(np.int32) + 1
    return Classes(clusters.centres, ids[joined], grain, n_octaves, units)


def _small_clusters(points: Floats, area: Floats, count: int) -> Clusters:
    """Return k-means clusters that are each nearest to some point, so none is lost."""
    centres, _, error = kmeans(points, count, weights=area)
    used, labels = np.unique(nearest_centres(points, centres), return_inverse=True)
    return Clusters(centres[used], labels, error)


def _contacts(images: Sequence[Appearance], clusters: Clusters) -> Floats:
    """Add up the images' contacts, as (2, M, M), by the cluster of each sample."""
    size, first = len(clusters.centres), 0
    contacts = np.zeros((size, size, 2))
    for image in images:
        np.add.at(
            contacts, tuple(clusters.labels[first + image.pairs].T), image.contacts
        )
        first += len(image.area)
    return contacts.T + contacts.T.mT
