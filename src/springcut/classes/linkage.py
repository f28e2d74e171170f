"""Join small clusters into a few classes that need not be of like size."""

import numpy as np

from springcut.core.arrays import Floats, Ints
from springcut.features.kmeans import Clusters

_SIZE_POWER = 0.5  # Ward's linkage, which evens out sizes, has 1.
_MINGLING = 2.5


class _Groups:
    """Groups of points: each one's moments, and the borders between them."""

    def __init__(
        self, points: Floats, weights: Floats, clusters: Clusters, contacts: Floats
    ) -> None:
        self.means = clusters.centres.astype(float)
        self.sizes = np.bincount(clusters.labels, weights)
        rest = (points - self.means[clusters.labels]) * np.sqrt(weights)[:, None]
        parts = (rest[clusters.labels == index] for index in range(len(self.sizes)))
        self.scatters = np.array([part.T @ part for part in parts])
        self.floor = clusters.error + 1e-4
        self.contacts = contacts * (1 - np.eye(len(self.sizes)))
        # Row i: the variance of group i along the line to each other group.
        self.widths = np.array(
            [self._widths(index) for index in range(len(self.sizes))]
        )

    def costs(self) -> Floats:
        """Return the cost of joining each pair."""
        squares = np.square(self.means).sum(axis=1)
        gaps = (squares[:, None] + squares - 2 * self.means @ self.means.T).clip(0)
        apart = gaps / (self.floor + self.widths + self.widths.T)
        size = 1 / np.add.outer(1 / self.sizes, 1 / self.sizes)
        length, open_length = self.contacts
        outline = length.sum(axis=1) + 1
        mingling = open_length / np.minimum.outer(outline, outline)
        return apart * size**_SIZE_POWER * np.exp(-_MINGLING * mingling)

    def join(self, kept: int, gone: int) -> None:
        """Add group `gone` to group `kept`."""
        step = self.means[gone] - self.means[kept]
        share = self.sizes[gone] / (self.sizes[kept] + self.sizes[gone])
        self.scatters[kept] += self.scatters[gone]
        self.scatters[kept] += np.outer(step, step) * share * self.sizes[kept]
        self.means[kept] += share * step
        self.sizes[kept] += self.sizes[gone]
        for contacts in (self.contacts, self.contacts.mT):
            contacts[:, kept] += contacts[:, gone]
            contacts[:, gone] = 0
        self.contacts[:, kept, kept] = 0
        lines = self._lines(kept)
        along = ((self.scatters @ lines[..., None])[..., 0] * lines).sum(axis=1)
        self.widths[kept], self.widths[:, kept] = self._widths(kept), along / self.sizes

    def _lines(self, index: int) -> Floats:
        steps = self.means - self.means[index]
        return steps / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-12)

    def _widths(self, index: int) -> Floats:
        lines = self._lines(index)
        return (lines @ self.scatters[index] * lines).sum(axis=1) / self.sizes[index]


def link_clusters(
    points: Floats,
    weights: Floats,
    clusters: Clusters,
    contacts: Floats,
    n_classes: int,
) -> Ints:
    """Return the class, from 0, of each of M clusters of weighted points.

    The cheapest pair joins until `n_classes` are left. A pair is cheap if its gap is
    small beside its own spread, if one side is small, and if the two mingle in the
    image. So a large class that varies gradually stays whole.

    `contacts`, of shape (2, M, M), holds the length of border between clusters, and
    how much of that is no boundary.
    """
    groups = _Groups(points, weights / weights.sum(), clusters, contacts)
    owner = np.arange(len(clusters.centres))
    for _ in range(len(owner) - n_classes):
        alive = owner == np.arange(len(owner))
        costs = np.where(np.triu(np.outer(alive, alive), 1), groups.costs(), np.inf)
        kept, gone = divmod(int(costs.argmin()), len(owner))
        groups.join(kept, gone)
        owner[owner == gone] = kept
    return np.unique(owner, return_inverse=True)[1]
