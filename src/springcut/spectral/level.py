"""One level's random-walk Laplacian, with its residual and its smoother.

The operator is A = D⁻¹(D − W), always applied as Σⱼ aᵢⱼ(xᵢ − xⱼ). Summing differences
makes the rounding error in an eigenvalue the square of the machine's precision, so
that float32 resolves eigenvalues down to 1e-14.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.simd import load, store
from springcut.spectral.blocks import Run, run_of
from springcut.spectral.rows import HEADROOM, ONE, Rows

RESOLUTION = 1e-14
"""Eigenvalues are not told apart more finely than this."""

# A sweep sees only old values outside its span. Adding this share of those affinities
# to the diagonal, as ℓ1 Gauss–Seidel does, keeps it convergent in any node order.
_OUTSIDE_SPAN = 0.25
# The vectors that one long row reads overflow the first cache. Adjacent rows read
# nearly the same ones, so a tile of rows and entries reads each from memory once.
_LONG_ROW, _TILE_ROWS, _TILE_ENTRIES = 256, 4, 48


class Level(NamedTuple):
    """One graph of the multilevel hierarchy."""

    affinities: Rows
    """aᵢⱼ = wᵢⱼ / massᵢ, with a zero diagonal. Some are negative on coarse levels."""
    mass: Floats
    """The lumped mass: the degrees, or a coarse node's share of them, in float64."""
    diagonal: Floats
    """Σⱼ aᵢⱼ: the eigenvalue of a mode that lives on one node alone."""
    divisor: Floats
    """What a sweep divides by: a little more than the diagonal."""
    scale: Floats
    """The root of each node's share of the mass, by which products are weighed."""

    @property
    def size(self) -> int:
        return self.mass.size

    @property
    def has_long_rows(self) -> bool:
        return self.affinities.data.size > _LONG_ROW * self.size

    @property
    def dtype(self) -> np.dtype:
        return self.diagonal.dtype


@kernel
def _fill_level(
    weights: Rows, scale: Floats, level: Level, is_jacobi: bool, start: int, stop: int
) -> None:
    indptr, indices, data = weights
    affinities = level.affinities.data
    faintest = HEADROOM * float(np.finfo(affinities.dtype).tiny)
    for i in range(start, stop):
        factor = float(scale[i])
        total = positive = outside = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            affinity = float(data[edge] * factor)
            affinity = affinity if abs(affinity) > faintest else faintest
            affinity = affinity if (j != i) & (data[edge] != 0) else 0.0
            affinities[edge] = affinity
            total += affinity
            positive += max(affinity, 0.0)
            outside += abs(affinity) if is_jacobi | (j < start) | (j >= stop) else 0.0
        level.diagonal[i] = total
        level.divisor[i] = positive + _OUTSIDE_SPAN * outside


def make_level(weights: Rows, scale: Floats, mass: Floats, dtype: np.dtype) -> Level:
    """Return the level whose affinities are the rows of `weights` times `scale`."""
    affinities = weights._replace(data=np.empty(weights.data.size, dtype))
    diagonal, divisor = np.empty((2, mass.size), dtype)
    roots = (np.sqrt(mass) / np.sqrt(mass.sum())).astype(dtype)
    level = Level(affinities, mass, diagonal, divisor, roots)
    fill = partial(_fill_level, weights, scale, level, level.has_long_rows)
    affinities.map_spans(fill)
    return level


@kernel
def _sum_differences(
    rows: Rows,
    shifts: Floats,
    rhs: Floats,
    block: Floats,
    out: Floats,
    n_tiles: int,
    run: Run,
    start: int,
    stop: int,
) -> None:
    def term(edge: Any, column: int, own: Any) -> Any:
        return rows.data[edge] * (load(block, rows.indices[edge], column, run) - own)

    height = _TILE_ROWS if n_tiles > 1 else max(stop - start, 1)
    for column in range(0, block.shape[1], len(run)):
        shift = load(shifts, 0, column, run)
        for first in range(start, stop, height):
            for tile in range(n_tiles):
                for i in range(first, min(first + height, stop)):
                    own = load(block, i, column, run)
                    even = load(out, i, column, run) if tile else shift * own
                    odd = own - own
                    if rhs.size and not tile:
                        odd = load(rhs, i, column, run)
                    edge = np.uint64(rows.indptr[i] + tile * _TILE_ENTRIES)
                    end = np.uint64(rows.indptr[i + 1])
                    if tile + 1 < n_tiles:
                        end = min(end, edge + np.uint64(_TILE_ENTRIES))
                    # With two sums, an addition need not wait for the one before.
                    while edge + ONE < end:
                        even += term(edge, column, own)
                        odd += term(edge + ONE, column, own)
                        edge += ONE + ONE
                    if edge < end:
                        even += term(edge, column, own)
                    store(out, i, column, even + odd)


def residual(
    level: Level,
    block: Floats,
    shifts: Floats | float,
    out: Floats,
    rhs: Floats | None = None,
) -> None:
    """Write `rhs + block * shifts − A·block` to `out`; each column has its shift."""
    rows, row = level.affinities, np.full((1, block.shape[1]), shifts, block.dtype)
    length = rows.data.size // level.size
    n_tiles = length // _TILE_ENTRIES if level.has_long_rows else 1
    arguments = row, block[:0] if rhs is None else rhs, block, out, n_tiles
    rows.map_spans(lambda *span: _sum_differences(rows, *arguments, run_of(out), *span))


@kernel
def _gauss_seidel(
    rows: Rows,
    shifts: Floats,
    rhs: Floats,
    old: Floats,
    new: Floats,
    gains: Floats,
    backward: bool,
    run: Run,
    start: int,
    stop: int,
) -> None:
    def term(edge: Any, column: int, own: Any, first_done: int, n_done: int) -> Any:
        j = rows.indices[edge]
        if np.uint64(j - first_done) < np.uint64(n_done):
            other = load(new, j, column, run)
        else:
            other = load(old, j, column, run)
        return rows.data[edge] * (other - own)

    for column in range(0, new.shape[1], len(run)):
        shift = load(shifts, 0, column, run)
        for n_done in range(stop - start):
            i = stop - 1 - n_done if backward else start + n_done
            first_done = i + 1 if backward else start
            own = load(old, i, column, run)
            even = shift * own
            odd = load(rhs, i, column, run) if rhs.size else own - own
            edge, end = np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])
            while edge + ONE < end:
                even += term(edge, column, own, first_done, n_done)
                odd += term(edge + ONE, column, own, first_done, n_done)
                edge += ONE + ONE
            if edge < end:
                even += term(edge, column, own, first_done, n_done)
            store(new, i, column, own + gains[i] * (even + odd))


def sweep(
    level: Level,
    old: Floats,
    shifts: Floats | float,
    new: Floats,
    rhs: Floats | None = None,
    *,
    backward: bool = False,
) -> None:
    """Take one sweep on (A − shifts)x = rhs, from `old` into `new`.

    It is Gauss–Seidel's or, where rows are long, Jacobi's. The shifts are one negative
    number or eigenvalues; with those, no entry can more than double.
    """
    highest = float(np.max(shifts))
    gains = 1 / np.maximum(level.divisor - min(highest, 0), max(highest, RESOLUTION))
    if level.has_long_rows:
        residual(level, old, shifts, new, rhs)
        new *= gains[:, None]
        new += old
        return
    rows, row = level.affinities, np.full((1, old.shape[1]), shifts, old.dtype)
    arguments = row, old[:0] if rhs is None else rhs, old, new, gains, backward
    rows.map_spans(lambda *span: _gauss_seidel(rows, *arguments, run_of(new), *span))
