"""One level's random-walk Laplacian, with its residual and its smoother.

The operator is A = D⁻¹(D − W), always applied as Σⱼ aᵢⱼ(xᵢ − xⱼ). Summing differences
makes the rounding error in an eigenvalue the square of the machine's precision, so
that float32 resolves eigenvalues down to 1e-14.
"""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.jit import kernel
from springcut.core.simd import load, store
from springcut.spectral.blocks import Run, run_of
from springcut.spectral.rows import HEADROOM, Rows

# A sweep sees only old values outside its span. Adding this share of those affinities
# to the diagonal, as ℓ1 Gauss–Seidel does, keeps it convergent in any node order.
_OUTSIDE_SPAN = 0.25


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

    @property
    def size(self) -> int:
        return self.mass.size

    @property
    def dtype(self) -> np.dtype:
        return self.diagonal.dtype


@kernel
def _fill_level(
    weights: Rows, scale: Floats, level: Level, start: int, stop: int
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
            outside += abs(affinity) if (j < start) | (j >= stop) else 0.0
        level.diagonal[i] = total
        level.divisor[i] = positive + _OUTSIDE_SPAN * outside


def make_level(weights: Rows, scale: Floats, mass: Floats, dtype: np.dtype) -> Level:
    """Return the level whose affinities are the rows of `weights` times `scale`."""
    affinities = weights._replace(data=np.empty(weights.data.size, dtype))
    level = Level(
        affinities, mass, np.empty(mass.size, dtype), np.empty(mass.size, dtype)
    )
    affinities.map_spans(lambda *span: _fill_level(weights, scale, level, *span))
    return level


@kernel
def _residual(
    affinities: Rows,
    block: Floats,
    shifts: Floats,
    rhs: Floats,
    out: Floats,
    run: Run,
    start: int,
    stop: int,
) -> None:
    indptr, indices, data = affinities
    for column in range(0, block.shape[1], len(run)):
        shift = load(shifts, 0, column, run)
        for i in range(start, stop):
            own = load(block, i, column, run)
            total = shift * own
            if rhs.size:
                total += load(rhs, i, column, run)
            for edge in range(indptr[i], indptr[i + 1]):
                total += data[edge] * (load(block, indices[edge], column, run) - own)
            store(out, i, column, total)


def residual(
    level: Level,
    block: Floats,
    shifts: Floats | float,
    out: Floats,
    rhs: Floats | None = None,
) -> None:
    """Write `rhs + block * shifts − A·block` to `out`; each column has its shift."""
    affinities, run = level.affinities, run_of(block)
    row = np.full((1, block.shape[1]), shifts, block.dtype)
    rhs = block[:0] if rhs is None else rhs
    affinities.map_spans(
        lambda *span: _residual(affinities, block, row, rhs, out, run, *span)
    )


@kernel
def _sweep(
    level: Level,
    shift: float,
    rhs: Floats,
    old: Floats,
    new: Floats,
    backward: bool,
    run: Run,
    start: int,
    stop: int,
) -> None:
    indptr, indices, data = level.affinities
    for column in range(0, new.shape[1], len(run)):
        for n_done in range(stop - start):
            i = stop - 1 - n_done if backward else start + n_done
            first_done = i + 1 if backward else start
            own = load(old, i, column, run)
            total = load(rhs, i, column, run) - shift * own
            for edge in range(indptr[i], indptr[i + 1]):
                j = indices[edge]
                if np.uint64(j - first_done) < np.uint64(n_done):
                    other = load(new, j, column, run)
                else:
                    other = load(old, j, column, run)
                total += data[edge] * (other - own)
            store(new, i, column, own + 1 / (level.divisor[i] + shift) * total)


def sweep(
    level: Level,
    shift: float,
    rhs: Floats,
    old: Floats,
    new: Floats,
    *,
    backward: bool = False,
) -> None:
    """Take one Gauss–Seidel sweep on (A + shift)x = rhs, from `old` into `new`."""
    run = run_of(new)
    level.affinities.map_spans(
        lambda *span: _sweep(level, shift, rhs, old, new, backward, run, *span)
    )
