"""A graph as masses joined by springs, and the two passes that work on it.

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

# A sweep sees only old values outside its span. Counting those springs a little more
# keeps it convergent however the nodes are numbered.
_OUTSIDE_SPAN = 0.25


class Level(NamedTuple):
    """One graph of the multilevel hierarchy."""

    springs: Rows
    """aᵢⱼ = wᵢⱼ / massᵢ, with a zero diagonal. Some are negative on coarse levels."""
    mass: Floats
    """The degrees, or on coarse levels each node's share of them, in float64."""
    diagonal: Floats
    """Σⱼ aᵢⱼ: the eigenvalue that a node would have if all others were held still."""
    stiffness: Floats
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
    springs = level.springs.data
    faintest = HEADROOM * float(np.finfo(springs.dtype).tiny)
    for i in range(start, stop):
        factor = float(scale[i])
        total = positive = outside = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            spring = float(data[edge] * factor)
            spring = spring if abs(spring) > faintest else faintest
            spring = spring if (j != i) & (data[edge] != 0) else 0.0
            springs[edge] = spring
            total += spring
            positive += max(spring, 0.0)
            outside += abs(spring) if (j < start) | (j >= stop) else 0.0
        level.diagonal[i] = total
        level.stiffness[i] = positive + _OUTSIDE_SPAN * outside


def make_level(weights: Rows, scale: Floats, mass: Floats, dtype: np.dtype) -> Level:
    """Return the level whose springs are the rows of `weights` times `scale`."""
    springs = weights._replace(data=np.empty(weights.data.size, dtype))
    level = Level(springs, mass, np.empty(mass.size, dtype), np.empty(mass.size, dtype))
    springs.map_spans(lambda *span: _fill_level(weights, scale, level, *span))
    return level


@kernel
def _net_force(
    springs: Rows,
    block: Floats,
    gains: Floats,
    force: Floats,
    out: Floats,
    run: Run,
    start: int,
    stop: int,
) -> None:
    indptr, indices, data = springs
    for column in range(0, block.shape[1], len(run)):
        gain = load(gains, 0, column, run)
        for i in range(start, stop):
            own = load(block, i, column, run)
            total = gain * own
            if force.size:
                total += load(force, i, column, run)
            for edge in range(indptr[i], indptr[i + 1]):
                total += data[edge] * (load(block, indices[edge], column, run) - own)
            store(out, i, column, total)


def net_force(
    level: Level,
    block: Floats,
    gains: Floats | float,
    out: Floats,
    force: Floats | None = None,
) -> None:
    """Write `force + block * gains − A·block` to `out`; each column has its gain."""
    springs, run = level.springs, run_of(block)
    row = np.full((1, block.shape[1]), gains, block.dtype)
    force = block[:0] if force is None else force
    springs.map_spans(
        lambda *span: _net_force(springs, block, row, force, out, run, *span)
    )


@kernel
def _sweep(
    level: Level,
    shift: float,
    force: Floats,
    old: Floats,
    new: Floats,
    backward: bool,
    run: Run,
    start: int,
    stop: int,
) -> None:
    indptr, indices, data = level.springs
    for column in range(0, new.shape[1], len(run)):
        for n_done in range(stop - start):
            i = stop - 1 - n_done if backward else start + n_done
            first_done = i + 1 if backward else start
            own = load(old, i, column, run)
            total = load(force, i, column, run) - shift * own
            for edge in range(indptr[i], indptr[i + 1]):
                j = indices[edge]
                if np.uint64(j - first_done) < np.uint64(n_done):
                    other = load(new, j, column, run)
                else:
                    other = load(old, j, column, run)
                total += data[edge] * (other - own)
            store(new, i, column, own + 1 / (level.stiffness[i] + shift) * total)


def sweep(
    level: Level,
    shift: float,
    force: Floats,
    old: Floats,
    new: Floats,
    *,
    backward: bool = False,
) -> None:
    """Take one Gauss–Seidel sweep on (A + shift)x = force, from `old` into `new`."""
    run = run_of(new)
    level.springs.map_spans(
        lambda *span: _sweep(level, shift, force, old, new, backward, run, *span)
    )
