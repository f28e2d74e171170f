"""A block of approximate modes on one level, and the steps that improve it (LOBPCG)."""

import numpy as np
from scipy.linalg import lapack

from springcut.core.arrays import Floats
from springcut.spectral.blocks import (
    column_dots,
    empty_block,
    inner_products,
    recombine,
    scale_columns,
)
from springcut.spectral.level import residual, sweep
from springcut.spectral.multigrid import Cycle

# A direction with less than this share of its energy outside the others is dropped:
# a hundred times the rounding error of float32.
_DEPENDENT = 1e-5
# Vectors summed from terms this much larger, in square norm, have lost orthogonality.
_CANCELLATION = 10
# The V-cycle finds only part of an error's energy: a third, if it suits the graph ill.
_SAFETY = 3.0


class ConvergenceError(ValueError):
    """The solver could not reach the tolerance on this graph."""


class Subspace:
    """Approximate modes, of which the first span the null space and never change.

    Inner products weigh each node by its share of the whole mass, so that entries are
    near 1 whatever the units of the weights.
    """

    def __init__(
        self, cycle: Cycle, values: Floats, vectors: Floats, null: Floats
    ) -> None:
        self.cycle, self.level = cycle, cycle.level
        self.values, self.vectors = values, vectors
        self.n_null = null.shape[1]
        mass = self.level.mass
        self._scale = (np.sqrt(mass) / np.sqrt(mass.sum())).astype(vectors.dtype)
        self._change, self._change_image = (
            empty_block(self.level.size, values.size, vectors.dtype) for _ in range(2)
        )
        self.n_steps = 0
        self._rng = np.random.default_rng(0)
        self._smooth()
        vectors[:, : self.n_null] = null

    def _smooth(self) -> None:
        """Remove the roughness that interpolation leaves."""
        level, shift = self.level, self.cycle.shift
        rhs, halfway = self.cycle.rhs, self.cycle.scratch
        scale_columns(self.vectors, self.values + shift, rhs)
        sweep(level, shift, rhs, self.vectors, halfway)
        sweep(level, shift, rhs, halfway, self.vectors, backward=True)

    def randomise(self, count: int) -> None:
        """Replace the last `count` vectors by noise, which holds some of every mode."""
        noise = self._rng.standard_normal((self.level.size, count))
        self.vectors[:, -count:] = noise / self._scale[:, None] / len(noise) ** 0.5

    def rotate(self) -> None:
        """Find the best modes among combinations of the present vectors."""
        residual(self.level, self.vectors, self.values, self.cycle.rhs)
        self._project([self.vectors], [self.cycle.rhs])

    def find_corrections(self) -> None:
        """Leave residuals in `cycle.rhs`, and preconditioned in `cycle.solution`."""
        residual(self.level, self.vectors, self.values, self.cycle.rhs)
        self.cycle.run()

    def residuals(self) -> Floats:
        """Return the norms of the residuals last found."""
        return np.sqrt(column_dots(self.cycle.rhs, self.cycle.rhs, self._scale))

    def errors(self) -> Floats:
        """Estimate, from the corrections last found, how far each value is too high.

        An error of energy e, made of modes beyond the block, raises λ by about
        e·(1 + λ / gap). As the gap closes, that levels off at √(eλ).
        """
        energy = column_dots(self.cycle.rhs, self.cycle.solution, self._scale)
        energy, gap = _SAFETY * np.abs(energy), self.values[-1] - self.values
        coupling = (np.sqrt(gap**2 + 4 * energy * self.values) - gap) / 2
        # Rounding in the last projection may have moved λ off its Rayleigh quotient.
        drift = np.abs(column_dots(self.cycle.rhs, self.vectors, self._scale))
        return np.minimum(energy + coupling, self.values) + drift

    def step(self) -> None:
        """Find the best modes among the vectors, corrections and previous change."""
        basis, images = [self.cycle.solution], [self.cycle.scratch]
        if self.n_steps > 0:
            basis.append(self._change)
            images.append(self._change_image)
        for block, image in zip(basis, images, strict=True):
            residual(self.level, block, 0.0, image)
        self._project([self.vectors, *basis], [self.cycle.rhs, *images])
        self.n_steps += 1

    def _project(self, basis: list[Floats], images: list[Floats]) -> None:
        """Rayleigh–Ritz. `images` are −A·basis, but the first is the residual."""
        width = self.values.size
        products = inner_products(basis + images, len(basis), self._scale)
        mass, energy = products[:, : len(products)], -products[:, len(products) :]
        mass = (mass + mass.T) / 2
        energy[:, :width] += mass[:, :width] * self.values.astype(self.level.dtype)
        if not np.isfinite(products).all():
            raise ConvergenceError(
                "the solve overflowed: the weights span too many orders of magnitude"
            )
        self.values, mix = _lowest_combinations(
            energy, mass, self.cycle.shift, width, self.n_null
        )
        recombine(basis, mix, self._change)
        n_lost = np.count_nonzero(~mix.any(axis=0))
        if n_lost:
            self.randomise(int(n_lost))
        if n_lost or (mass.diagonal() @ mix**2).max() > _CANCELLATION:
            self.rotate()


def _lowest_combinations(
    energy: Floats, mass: Floats, shift: float, width: int, n_null: int
) -> tuple[Floats, Floats]:
    """Solve energy·y = λ·mass·y for the `width` lowest; zeros if there are too few.

    The basis is made orthonormal in energy rather than in mass: there a correction
    stands well apart from the vectors, however small their eigenvalues.
    """
    # In the lower triangle A acted on the smoother vector, with less rounding.
    shifted = np.tril(energy + shift * mass)
    norms = shifted.diagonal()
    scale = np.where(norms > 0, norms, np.inf) ** -0.5
    # Pivoting takes the longest first: the null space, then the other vectors.
    scale[:width] *= 2
    scale[:n_null] *= 2
    shifted *= np.outer(scale, scale)
    factor, pivots, rank, _ = lapack.dpstrf(shifted, tol=_DEPENDENT, lower=True)
    inverse = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])
    used = pivots[:rank] - 1
    basis = np.zeros((len(mass), rank - n_null))
    basis[used] = inverse[n_null:].T * scale[used, None]

    reciprocals, directions = np.linalg.eigh(basis.T @ mass @ basis)
    best = np.flatnonzero(reciprocals > 0)[::-1][: width - n_null]
    found = slice(n_null, n_null + best.size)
    values, mix = np.zeros(width), np.zeros((len(mass), width))
    mix[:n_null, :n_null] = np.eye(n_null)
    values[found] = np.maximum(1 / reciprocals[best] - shift, 0)
    mix[:, found] = basis @ directions[:, best] / np.sqrt(reciprocals[best])
    return values, mix
