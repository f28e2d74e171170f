"""Sums over each region's pixels, which add up across the tiles of an image."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.jit import kernel


def run_starts(labels: Ints) -> Ints:
    """Return the flat index at which each run of one label along a row begins."""
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=begins[..., 1:])
    return np.flatnonzero(begins)


class Runs(NamedTuple):
    """A tile as runs along its rows, in reading order.

    Run i has the label `labels[ids[i]]`, and begins at `starts[i]` in the whole image.
    """

    labels: Ints
    ids: Ints
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, labels: Ints, origin: Sequence[int]) -> "Runs":
        """Encode a tile whose corner is at `origin`."""
        firsts = run_starts(labels)
        places = np.unravel_index(firsts, labels.shape)
        names, ids = np.unique(labels[places], return_inverse=True)
        lengths = np.diff(firsts, append=labels.size)
        return cls(names, ids, np.stack(places, axis=1) + origin, lengths)


def reduce_by_label(way: np.ufunc, rows: Array, labels: Ints) -> Array:
    """Combine the rows of each non-zero label, in ascending order of label."""
    order = np.argsort(labels, kind="stable")
    firsts = np.flatnonzero(np.diff(labels[order], prepend=0))
    return way.reduceat(rows[order], firsts, dtype=rows.dtype)


@kernel
def _add_places(
    ids: Ints,
    starts: Ints,
    lengths: Ints,
    box: Ints,
    centres: Floats,
    products: Floats,
) -> None:
    last = starts.shape[1] - 1
    for run in range(len(ids)):
        region, length = ids[run], lengths[run]
        reach = (length - 1) / 2
        for i in range(last + 1):
            start = starts[run, i]
            stop = start + (length if i == last else 1)
            box[0, region, i] = min(box[0, region, i], start)
            box[1, region, i] = max(box[1, region, i], stop)
            total = length * (start + reach * (i == last))
            centres[region, i] += total
            for j in range(last + 1):
                products[region, i, j] += total * (starts[run, j] + reach * (j == last))
        products[region, last, last] += ((length**3 - length) // 3) / 4


@kernel
def _add_values(
    ids: Ints, values: Floats, valid: Bools, counts: Ints, sums: Floats
) -> None:
    """Fill `sums` with the least values, the totals, and the squared heights."""
    for pixel in range(len(ids)):
        if valid[pixel]:
            region = ids[pixel]
            counts[region] += 1
            for band in range(values.shape[1]):
                sums[0, region, band] = min(sums[0, region, band], values[pixel, band])
                sums[1, region, band] += values[pixel, band]
    for pixel in range(len(ids)):
        if valid[pixel]:
            region = ids[pixel]
            for band in range(values.shape[1]):
                above = values[pixel, band] - sums[0, region, band]
                sums[2, region, band] += above * above


class RegionSums(NamedTuple):
    """One row for each non-zero label, in ascending order, in n dimensions.

    Sums of whole numbers are exact, so they do not depend on the tiles.

    Attributes
    ----------
    labels, areas : ndarray of int, shape (N,)
    centres, products : ndarray of shape (N, n) and (N, n, n)
        The sums of the pixels' coordinates, and of the products of these.
    starts, stops : ndarray of int, shape (N, n)
        The first coordinates, and one past the last.
    counts : ndarray of int, shape (N,)
        The valid pixels, which alone have values.
    lowest, values, squares : ndarray of shape (N, bands)
        The least value, the sum of the values, and that of their squared heights
        above the least: plain squares would lose a small spread on a large offset.
    """

    labels: Ints
    areas: Ints
    centres: Floats
    products: Floats
    starts: Ints
    stops: Ints
    counts: Ints
    lowest: Floats
    values: Floats
    squares: Floats

    @classmethod
    def of(cls, runs: Runs, bands: Array, valid: Bools) -> "RegionSums":
        """Sum one tile. Label 0 has a row, until `total` drops it."""
        size, ndim, n_bands = len(runs.labels), valid.ndim, bands.shape[-1]
        box = np.zeros((2, size, ndim), np.int64)
        box[0] = np.iinfo(np.int64).max
        moments = np.zeros((size, ndim)), np.zeros((size, ndim, ndim))
        _add_places(runs.ids, runs.starts, runs.lengths, box, *moments)
        counts, sums = np.zeros(size, np.int64), np.zeros((3, size, n_bands))
        sums[0] = np.inf
        with np.errstate(all="ignore"):  # Anything may lie under the mask.
            values = np.array(bands, np.float64, order="C").reshape(valid.size, n_bands)
        ids = np.repeat(runs.ids, runs.lengths)
        _add_values(ids, values, valid.flatten(), counts, sums)
        areas = np.bincount(runs.ids, runs.lengths).astype(np.int64)
        return cls(runs.labels, areas, *moments, box[0], box[1], counts, *sums)

    @classmethod
    def total(cls, parts: Iterable["RegionSums"]) -> "RegionSums":
        """Add up the rows that share a label, within and between the parts."""
        rows = cls(*map(np.concatenate, zip(*parts, strict=True)))
        rows = cls(*(column[rows.labels != 0] for column in rows))
        lowest = reduce_by_label(np.minimum, rows.lowest, rows.labels)
        with np.errstate(invalid="ignore"):  # Without a valid pixel there is no least.
            drop = rows.lowest - lowest[np.unique(rows.labels, return_inverse=True)[1]]
            gain = drop * (2 * rows.heights + rows.counts[:, None] * drop)
        rows.squares[:] += np.where(rows.counts[:, None] > 0, gain, 0)
        ways: dict[str, np.ufunc] = {"stops": np.maximum}
        ways |= dict.fromkeys(["labels", "starts", "lowest"], np.minimum)
        return cls._make(
            reduce_by_label(ways.get(name, np.add), column, rows.labels)
            for name, column in rows._asdict().items()
        )

    @property
    def heights(self) -> Floats:
        """The sums of the values' heights above the least."""
        return self.values - self.counts[:, None] * self.lowest

    def means_and_deviations(self) -> tuple[Floats, Floats]:
        """Return each band's mean and standard deviation; NaN if no pixel is valid."""
        counts = self.counts[:, None]
        with np.errstate(invalid="ignore"):
            variances = self.squares / counts - np.square(self.heights / counts)
            return self.values / counts, np.sqrt(variances.clip(0))

    def covariances(self) -> Floats:
        """Return the (N, n, n) covariances of the pixels' coordinates."""
        # Moved to the box's corner first, small regions keep exact numbers.
        area, start = self.areas[:, None, None], self.starts[:, :, None]
        centres = self.centres[:, :, None]
        near = centres - area * start
        products = self.products - start * centres.mT - near * start.mT
        return (area * products - near * near.mT) / np.square(area, dtype=float)
