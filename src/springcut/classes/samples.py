"""The few superpixels that stand for an image when classes are learned."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from springcut.classes.classifier import spread_evenly
from springcut.classes.features import Features, Measured
from springcut.classes.frame import Frame
from springcut.classes.markers import Marks
from springcut.classes.tiling import Tile, Tiling
from springcut.core.arrays import Floats, Ints
from springcut.core.grid import within

_MOST_OF_A_CLASS = 1000


@dataclass(frozen=True, eq=False)
class Samples:
    """Some superpixels' features, and what is known of them.

    Attributes
    ----------
    features : mapping of str to ndarray of shape (N, ...)
    drawn : ndarray of int, shape (M, 2)
        Rows drawn by area, each with the row at which a random walk from it ended.
    marked, ids, weights : ndarray of shape (L,)
        Rows under strokes, the id on each, and how much that counts.
    """

    features: Features
    drawn: Ints
    marked: Ints
    ids: Ints
    weights: Floats

    @classmethod
    def draw(
        cls,
        tiling: Tiling,
        tile: Tile,
        density: float,
        marks: Marks,
        measured: Measured | None,
    ) -> "Samples | None":
        """Take the marked superpixels in a tile, and `density` others a pixel."""
        if measured is None:
            return None
        superpixels, features = measured
        labels = tiling.restored(superpixels.labels)
        area = np.bincount(labels[within(*tile)].ravel())[1:]
        if area.size == 0:
            return None
        starts = spread_evenly(area, int(np.ceil(density * area.sum())))
        drawn = np.column_stack(
            [starts, superpixels.walks.partners(starts, superpixels.area)]
        )
        marked, ids, counts = marks.on(labels, tile.window)
        # The pixels of one superpixel are far from independent evidence.
        some = cls(features, drawn, marked, ids, np.sqrt(counts)).thinned()
        halves = {name: rows.astype(np.float16) for name, rows in some.features.items()}
        return replace(some, features=halves)

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        """Return the samples of several tiles or images as one."""
        sizes = [len(part.features["grain"]) for part in parts]
        both = list(zip(parts, np.cumsum([0, *sizes]), strict=False))
        return cls(
            _stacked([part.features for part in parts]),
            np.concatenate([part.drawn + start for part, start in both]),
            np.concatenate([part.marked + start for part, start in both]),
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def thinned(self, most_drawn: int | None = None) -> "Samples":
        """Keep an even share of long strokes and of draws, and only the rows in use."""
        drawn = self.drawn[:: -(-len(self.drawn) // (most_drawn or len(self.drawn)))]
        _, group, counts = np.unique(self.ids, return_inverse=True, return_counts=True)
        order, steps = np.argsort(group, kind="stable"), -(-counts // _MOST_OF_A_CLASS)
        turn = np.arange(len(order)) - (np.cumsum(counts) - counts)[group[order]]
        kept = np.sort(order[turn % steps[group[order]] == 0])
        rows, index = np.unique(
            np.append(drawn, self.marked[kept]), return_inverse=True
        )
        return Samples(
            self.at(rows),
            index[: drawn.size].reshape(-1, 2).astype(np.int32),
            index[drawn.size :],
            self.ids[kept],
            self.weights[kept] * steps[group[kept]],
        )

    def at(self, rows: Ints) -> dict[str, Floats]:
        """Return the features of some rows."""
        return {name: values[rows] for name, values in self.features.items()}


@dataclass(frozen=True, eq=False)
class Appearance:
    """An image's materials in brief: sample superpixels, and the frame they are in."""

    frame: Frame
    samples: Samples


def pool(
    images: Iterable[Appearance], n_classes: int, most_drawn: int
) -> tuple[Frame, Samples]:
    """Return a frame that several images share, and their samples in it."""
    images = sorted(images, key=_content)  # So that their order does not matter.
    frame = Frame.spanning([image.frame for image in images], n_classes)
    parts = []
    for image in images:
        own = image.samples.thinned(max(most_drawn // len(images), 16))
        parts.append(replace(own, features=frame.convert(own.features, image.frame)))
    return frame, Samples.joined(parts).thinned()


def _content(image: Appearance) -> tuple[bytes, float]:
    return image.samples.features["tones"].tobytes(), image.frame.units.offset.sum()


def _stacked(many: Sequence[Features]) -> Features:
    return {name: np.concatenate([each[name] for each in many]) for name in many[0]}
