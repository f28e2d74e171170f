"""Sums over each region's pixels, which add up across the tiles of an image."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Floats, Ints
from springcut.core.threads import map_blocks


class RegionSums(NamedTuple):
    """One row for each non-zero label, in ascending order.

    Attributes
    ----------
    labels, areas : ndarray of int, shape (N,)
    centres : ndarray of shape (N, 2)
        The sums of the pixels' rows and columns.
    starts, stops : ndarray of int, shape (N, 2)
        The first row and column, and one past the last.
    values : ndarray of shape (N, bands)
    """

    labels: Ints
    areas: Ints
    centres: Floats
    starts: Ints
    stops: Ints
    values: Floats

    @classmethod
    def measure(
        cls, labels: Ints, bands: Array, origin: tuple[int, int] = (0, 0)
    ) -> "RegionSums":
        """Sum (h, w) labels and (h, w, bands) values whose corner is at `origin`."""

        def measure_rows(start: int, stop: int) -> RegionSums:
            corner = origin[0] + start, origin[1]
            return cls.total([_runs(labels[start:stop], bands[start:stop], corner)])

        block = max(1, 2**20 // (labels.shape[1] * (bands.shape[2] + 1)))
        return cls.total(map_blocks(measure_rows, len(labels), block))

    @classmethod
    def total(cls, parts: Iterable["RegionSums"]) -> "RegionSums":
        """Add up the rows that share a label, within and between the parts."""
        rows = cls(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(rows.labels, kind="stable")
        order = order[rows.labels[order] != 0]
        firsts = np.flatnonzero(np.diff(rows.labels[order], prepend=0))
        ways = np.minimum, np.add, np.add, np.minimum, np.maximum, np.add
        columns = zip(ways, rows, strict=True)
        return cls(*(way.reduceat(column[order], firsts) for way, column in columns))


def run_starts(labels: Ints) -> Ints:
    """Return the flat index at which each run of one label along a row begins."""
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    return np.flatnonzero(begins)


def _runs(labels: Ints, bands: Array, origin: tuple[int, int]) -> RegionSums:
    firsts = run_starts(labels)
    lengths = np.diff(firsts, append=labels.size)
    starts = np.stack(np.divmod(firsts, labels.shape[1]), axis=1) + origin
    sizes = np.stack([np.ones_like(lengths), lengths], axis=1)
    centres = (starts + (sizes - 1) / 2) * lengths[:, None]
    with np.errstate(all="ignore"):  # Anything may lie under the mask.
        flat = bands.reshape(labels.size, bands.shape[2]).astype(np.float64)
        values = np.add.reduceat(flat, firsts)
    ids = labels.ravel()[firsts]
    return RegionSums(ids, lengths, centres, starts, starts + sizes, values)
