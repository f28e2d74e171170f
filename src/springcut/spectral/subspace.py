"""A block of approximate modes on one level, and the steps that improve it (LOBPCG)."""

import numpy as np
from scipy.linalg import lapack

from springcut.core.arrays import Floats
from springcut.spectral.blocks import (
    column_dots,
    empty_block,
    inner_products,
    recombine,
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

ROUGH = 0.4
"""Modes from this eigenvalue up can hide inside aggregates, unseen by coarse levels."""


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
        self._scale = self.level.scale
        self._ceiling = ROUGH
        self._change, self._change_image = (
            empty_block(self.level.size, values.size, vectors.dtype) for _ in range(2)
        )
        self.n_steps = 0
        self._rng = np.random.default_rng(0)
        self._null = null

    def smooth(self, n_pairs: int) -> None:
        """Sweep on (A − λ)x = 0, there and back, to remove what prolongation left."""
        halfway = self.cycle.rhs
        for _ in range(n_pairs):
            sweep(self.level, self.vectors, self.values, halfway)
            sweep(self.level, halfway, self.values, self.vectors, backward=True)
        self.vectors[:, : self.n_null] = self._null

    def randomise(self, count: int) -> None:
        """Replace the last `count` vectors by noise, which holds some of every mode."""
        noise = self._rng.standard_normal((self.level.size, count))
        self.vectors[:, -count:] = noise / self._scale[:, None] / len(noise) ** 0.5

    def restart(self, count: int) -> None:
        """Go on with the last `count` vectors drawn at random."""
        self.randomise(count)
        self.find_residuals()
        self.rotate()

    def find_residuals(self) -> None:
        """Leave λx − Ax in `cycle.rhs`, where the methods below expect and keep it."""
        residual(self.level, self.vectors, self.values, self.cycle.rhs)

    def rotate(self) -> None:
        """Find the best modes among combinations of the present vectors."""
        self._project([self.vectors], [self.cycle.rhs])

    def residuals(self) -> Floats:
        """Return the norms of the residuals."""
        return np.sqrt(column_dots(self.cycle.rhs, self.cycle.rhs, self._scale))

    def errors(self) -> Floats:
        """Estimate how far each value is too high.

        An error of energy e, made of modes beyond the block, raises λ by about
        e·(1 + λ / gap). As the gap closes, that levels off at √(eλ).
        """
        # Every value is an upper bound, so the lowest that the last has had is best.
        self._ceiling = min(self._ceiling, self.values[-1])
        gap = np.maximum(self._ceiling - self.values, 0)
        energy = _SAFETY * self.cycle.energy()
        coupling = (np.sqrt(gap**2 + 4 * energy * self.values) - gap) / 2
        # Rounding in the last projection may have moved λ off its Rayleigh quotient.
        drift = np.abs(column_dots(self.cycle.rhs, self.vectors, self._scale))
        return np.minimum(energy + coupling, self.values) + drift

    def step(self) -> None:
        """Find the best modes among the vectors, corrections and previous change."""
        self.cycle.run()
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
        before = np.pad(self.values.astype(self.level.dtype), (0, len(mass) - width))
        self.values, mix = _lowest_combinations(
            energy, mass, self.cycle.shift, width, self.n_null
        )
        n_lost = np.count_nonzero(~mix.any(axis=0))
        is_sound = not n_lost and (mass.diagonal() @ mix**2).max() <= _CANCELLATION
        # Where rows are long, mixing the residuals is cheaper than finding them anew.
        if is_mixed := is_sound and self.level.has_long_rows:
            shifts = self.values - before[:, None]
            recombine(images + basis, np.vstack([mix, mix * shifts]))
        recombine(basis, mix, self._change)
        if n_lost:
            self.randomise(int(n_lost))
        if not is_mixed:
            self.find_residuals()
        if not is_sound:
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
