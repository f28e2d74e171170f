"""Region measures, all from one table of how much each segment overlaps each truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from springcut.core.arrays import Array, Floats, Ints


def shared_runs(
    labels: Array, truth: Array, ignore: int | None
) -> tuple[Array, Array, Ints]:
    """Return the label, truth and length of each run of pixels equal in both."""
    labels, truth = labels.ravel(), truth.ravel()
    changes = (labels[1:] != labels[:-1]) | (truth[1:] != truth[:-1])
    starts = np.flatnonzero(np.append(True, changes))
    lengths = np.diff(starts, append=len(truth))
    if ignore is not None:
        counted = truth[starts] != ignore
        starts, lengths = starts[counted], lengths[counted]
    return labels[starts], truth[starts], lengths


@dataclass(frozen=True, eq=False)
class Overlap:
    """The non-zero cells of a table of segments by true regions.

    The regions of all truths are numbered in one sequence; `owner` names each one's
    truth. Cell i says that `segment[i]` and `region[i]` share `count[i]` pixels.
    """

    segment: Ints
    region: Ints
    count: Array
    owner: Ints

    @classmethod
    def tally(
        cls, segments: Ints, truths: Sequence[Array], ignore: int | None
    ) -> "Overlap":
        """Count the overlaps of `segments`, small numbers from 0, with each truth."""
        cells = []
        owner: list[int] = []
        for index, truth in enumerate(truths):
            segment, true, lengths = shared_runs(segments, truth, ignore)
            names = np.unique(true)
            cells.append((segment, np.searchsorted(names, true) + len(owner), lengths))
            owner += [index] * len(names)
        segment, region, count = map(np.concatenate, zip(*cells, strict=True))
        return cls(segment, region, count, np.array(owner))._summed()

    def merged(self, groups: Ints) -> "Overlap":
        """Return the table after each segment i has become `groups[i]`."""
        return replace(self, segment=groups[self.segment])._summed()

    @cached_property
    def region_area(self) -> Array:
        """The pixels in each true region."""
        return np.bincount(self.region, self.count)

    @cached_property
    def best_iou(self) -> Floats:
        """Each true region's intersection over union with its best segment."""
        best = np.zeros(len(self.owner))
        np.maximum.at(best, self.region, self._iou)
        return best

    def reverse_covering(self) -> float:
        """Return how well the regions of all truths together cover the segments."""
        area = self._part_area.reshape(-1, len(self._n_pixels)).max(axis=1)
        best = np.zeros(len(area))
        np.maximum.at(best, self.segment, self._iou)
        return float((area * best).sum() / area.sum())

    def rand_index(self) -> float:
        """Return the share of pixel pairs on which segments and truths agree."""
        twice_disputed = self._disagreement(lambda area: area)
        twice_pairs = np.maximum(self._n_pixels * (self._n_pixels - 1), 1)
        return float(np.mean(1 - twice_disputed / twice_pairs))

    def variation_of_information(self) -> float:
        """Return H(segments | truth) + H(truth | segments) in bits."""
        return float(np.mean(self._disagreement(np.log2) / self._n_pixels))

    def paired_scores(self) -> tuple[float, float]:
        """Return pixel accuracy and mean IoU under the best one-to-one pairing."""
        paired = self._best_pairing()[self.region] == self._part
        right = self._sum_by_truth(self.count * paired) / self._n_pixels
        iou = self._sum_by_truth(self._iou * paired) / np.bincount(self.owner)
        return float(right.mean()), float(iou.mean())

    def _best_pairing(self) -> Ints:
        """Give each region a part, so that the most pixels agree."""
        regions, n_parts = np.arange(len(self.owner)), len(self._part_area)
        # A spare column for each region lets it go without a partner.
        rows = np.append(self.region, regions).astype(np.int32)
        cols = np.append(self._part, n_parts + regions).astype(np.int32)
        gains = np.append(self.count + 1, np.ones(len(regions)))
        table = sparse.csr_array((gains, (rows, cols)))
        return min_weight_full_bipartite_matching(table, maximize=True)[1]

    def _summed(self) -> "Overlap":
        n_regions = np.int64(len(self.owner))
        keys, cell = np.unique(
            self.segment * n_regions + self.region, return_inverse=True
        )
        segment, region = np.divmod(keys, n_regions)
        return Overlap(segment, region, np.bincount(cell, self.count), self.owner)

    def _sum_by_truth(self, values: Floats) -> Array:
        return np.bincount(self.owner[self.region], values)

    def _disagreement(self, size: Callable[[Floats], Floats]) -> Floats:
        """Sum, over pixels, how far their segment and region exceed their cell."""
        segment, region = self._part_area[self._part], self.region_area[self.region]
        excess = size(segment) + size(region) - 2 * size(self.count)
        return self._sum_by_truth(self.count * excess)

    @cached_property
    def _n_pixels(self) -> Floats:
        return self._sum_by_truth(self.count)

    @cached_property
    def _part(self) -> Ints:
        """Each cell's segment as its truth sees it: they may ignore unlike pixels."""
        return self.segment * len(self._n_pixels) + self.owner[self.region]

    @cached_property
    def _part_area(self) -> Array:
        n_parts = (self.segment[-1] + 1) * len(self._n_pixels)
        return np.bincount(self._part, self.count, n_parts)

    @cached_property
    def _iou(self) -> Floats:
        both = self._part_area[self._part] + self.region_area[self.region]
        return self.count / (both - self.count)
