"""One image's classes, from markers or from trained classes, a tile at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, TypeAlias

import numpy as np

from springcut.classes.calibration import Calibration, UserMaps
from springcut.classes.clustering import fit_classes
from springcut.classes.deciding import LEAST_RIVALRY, Decision, Rivalry
from springcut.classes.deciding import uncertainty as uncertainty
from springcut.classes.features import Measured, measure_tile
from springcut.classes.frame import Frame
from springcut.classes.markers import Marks, Territories
from springcut.classes.model import Classes, check_classes
from springcut.classes.samples import Appearance, Samples
from springcut.classes.tiling import Tile, Tiling
from springcut.classes.training import MOST_TRAINED, learn_classes, likeness_of_ids
from springcut.core.arrays import Array, Floats, Ints
from springcut.core.blocks import Blocks, InMemory, Job
from springcut.core.caching import cached_property
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.hierarchy import ChunkedHierarchy, Hierarchy
from springcut.regions.specks import without_specks

Solve: TypeAlias = Callable[[], Hierarchy | ChunkedHierarchy]

_N_DRAWN, _N_DRAWN_BESIDE_STROKES = 2000, 500
_MOST_KEPT = 2**24  # Pixels whose features stay in memory, at about 30 bytes each.


class Labeller:
    """An image's features, measured once if they fit in memory, and their uses.

    Parameters
    ----------
    blocks : Blocks
    maps : ndarray of shape (h, w, C), optional
        The user's own features, at any size.
    """

    def __init__(self, blocks: Blocks, maps: Array | None = None) -> None:
        self.blocks, self.tiling, self._given_maps = blocks, Tiling.of(blocks), maps
        self._kept: dict[int, Measured | None] = {}

    @cached_property
    def frame(self) -> Frame:
        """What the image's features are measured in."""
        metadata, n_bands = self.blocks.metadata, self.blocks.n_bands
        names = list(metadata.get("band_names", ()))
        widths = list(metadata.get("pixel_size", ()))[-2:]
        return Frame(
            self._calibration.units,
            self._maps.units if self._maps else None,
            tuple(map(str, names)) if len(names) == n_bands else ("",) * n_bands,
            tuple((float(w), metadata.get("unit") or "") for w in widths[-1:]),
            self.tiling.is_solid,
        )

    @cached_property
    def appearance(self) -> Appearance:
        """A sample of the whole image."""
        return self._sample(self._no_marks, range(len(self.tiling.tiles)), _N_DRAWN)

    def examples(self, marks: Marks) -> Appearance | None:
        """Return the marked superpixels, with a sample of the tiles that hold them."""
        tiles = enumerate(self.tiling.tiles)
        marked = [number for number, tile in tiles if marks.inside(tile.core).ids.size]
        return self._sample(marks, marked, _N_DRAWN_BESIDE_STROKES) if marked else None

    def decide(
        self,
        n_classes: int | None,
        marks: Marks | None,
        classes: Classes | None,
        solve: Solve,
    ) -> list[Decision] | None:
        """Return how to label each tile by the one of the three that is given, if any.

        `solve` is called only if the marks have ids that look alike.
        """
        if marks is not None:
            return self._from_marks(marks, solve)
        if n_classes is not None:
            first, *rest = self.from_classes(fit_classes([self.appearance], n_classes))
            return [replace(first, uses_every_id=not rest), *rest]
        return None if classes is None else self.from_classes(classes)

    def from_classes(self, classes: Classes) -> list[Decision]:
        """Return how to label each tile with trained classes."""
        check_classes(classes)
        classes.frame.check(self.frame)
        return self._decisions(classes.ids, classes, self._no_marks)

    def _from_marks(self, marks: Marks, solve: Solve) -> list[Decision]:
        ids = np.unique(marks.ids)
        if len(ids) > MOST_TRAINED:  # So many ids name objects, not materials.
            rivalry = self._rivalry(np.ones((0, 0)), marks, solve())
            return self._decisions(ids, None, marks, rivalry)
        classes = learn_classes([self.examples(marks)])
        likeness = likeness_of_ids(classes, marks.count_strokes())
        if likeness.max() < LEAST_RIVALRY:
            return self._decisions(ids, classes, marks)
        rivalry = self._rivalry(likeness, marks, solve())
        return self._decisions(ids, classes, marks, rivalry)

    def labels(self, decisions: Sequence[Decision], min_size: int = 1) -> Ints:
        """Return the image's labels as one array."""
        ranks = self._run("Classifying", [partial(d.ranks, 1) for d in decisions])
        labels = self.tiling.grid.assemble(ranks)
        if min_size > 1:
            places = np.vstack([decision.marks.places for decision in decisions])
            keep = np.ravel_multi_index(tuple(places.T), labels.shape)
            labels = without_specks(labels.astype(np.int32), min_size, keep)
        return np.insert(decisions[0].ids, 0, 0)[labels]

    def chunked(
        self, decisions: Sequence[Decision], min_size: int = 1
    ) -> ChunkedLabels:
        """Return the image's labels, compressed."""
        if (ids := decisions[0].ids).dtype != np.int32:
            raise ValueError(f"in tiles, ids must be below 2**31, got {ids.max()}")
        works = [partial(_packed, decision, min_size) for decision in decisions]
        ranks = ChunkedLabels(self.tiling.grid, self._run("Classifying", works))
        return ranks.renamed(np.insert(ids, 0, 0))

    def probabilities(self, classes: Classes) -> Floats:
        """Return each pixel's probability of each class, as one array."""
        works = [decision.probabilities for decision in self.from_classes(classes)]
        return self.tiling.grid.assemble(self._run("Classifying", works))

    def measuring(self, tile: Tile) -> Job:
        """Return the job that measures a tile."""
        maps = self._maps.over(tile.window, self.tiling.shape) if self._maps else None
        work = partial(measure_tile, self._calibration, self.tiling, tile.window, maps)
        return Job(work, [tile.window])

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration.measure(self.blocks)

    @cached_property
    def _maps(self) -> UserMaps | None:
        return None if self._given_maps is None else UserMaps.of(self._given_maps)

    @property
    def _no_marks(self) -> Marks:
        return Marks(np.zeros((0, len(self.tiling.shape)), int), np.zeros(0, np.int32))

    def _run(
        self,
        stage: str,
        works: Sequence[Callable[[Measured | None], Any]],
        numbers: Sequence[int] | None = None,
    ) -> list[Any]:
        """Return what each function makes of its tile: of those numbered, or all."""
        tiles, numbers = self.tiling.tiles, numbers or range(len(works))
        jobs = {n: self.measuring(tiles[n]) for n in numbers if n not in self._kept}
        if isinstance(self.blocks, InMemory) and prod(self.blocks.shape) <= _MOST_KEPT:
            if jobs:
                measured = self.blocks.run("Describing", list(jobs.values()))
                self._kept.update(zip(jobs, measured, strict=True))
            jobs = {n: Job(partial(self._kept.get, n)) for n in numbers}
        both = zip(works, numbers, strict=True)
        return self.blocks.run(stage, [Job(work, [jobs[n]]) for work, n in both])

    def _sample(self, marks: Marks, numbers: Sequence[int], count: int) -> Appearance:
        tiles = [self.tiling.tiles[number] for number in numbers]
        share = len(tiles) / len(self.tiling.tiles)
        density = count / (share * self._calibration.n_valid)
        works = [
            partial(Samples.draw, self.tiling, tile, density, marks.inside(tile.core))
            for tile in tiles
        ]
        parts = filter(None, self._run("Sampling", works, numbers))
        return Appearance(self.frame, Samples.joined(list(parts)).thinned())

    def _decisions(
        self,
        ids: Ints,
        classes: Classes | None,
        marks: Marks,
        rivalry: Rivalry | None = None,
    ) -> list[Decision]:
        shared = partial(Decision, ids, classes, self.frame, self.tiling)
        return [shared(t, marks.inside(t.window), rivalry) for t in self.tiling.tiles]

    def _rivalry(
        self, likeness: Floats, marks: Marks, solved: Hierarchy | ChunkedHierarchy
    ) -> Rivalry:
        if isinstance(solved, Hierarchy):
            tree, under = solved, solved.leaves[*marks.places.T]
        else:
            parts = [(tile.core, marks.inside(tile.core)) for tile in self.tiling.tiles]
            tree, marks = solved.tree, Marks.joined([part for _, part in parts])
            under = np.concatenate(
                [
                    part.under(solved.leaves.read(core), core)
                    for core, part in parts
                    if part.ids.size
                ]
            )
        territories = Territories.of(tree, marks, under, np.array(self.tiling.spacing))
        return Rivalry(likeness, territories, solved.leaves)


def _packed(decision: Decision, min_size: int, measured: Measured | None) -> Packed:
    return Packed.of(decision.ranks(min_size, measured))
