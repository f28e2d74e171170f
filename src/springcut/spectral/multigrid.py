"""The V-cycle: a fast approximate inverse of A + shift, on any level of a hierarchy."""

import numpy as np

from springcut.core.arrays import Floats
from springcut.spectral.blocks import apply, clear, column_dots, empty_block
from springcut.spectral.dense import laplacian
from springcut.spectral.galerkin import Transfer
from springcut.spectral.level import Level, residual, sweep


class DirectSolve:
    """The end of every cycle: an exact solve on the coarsest level."""

    def __init__(self, level: Level, shift: float, width: int) -> None:
        self.level, self.shift, self.width = level, shift, width
        self.rhs = empty_block(level.size, width, level.dtype)
        self.solution = empty_block(level.size, width, level.dtype)
        matrix = laplacian(level.affinities.to_square())
        # Transposed, it needs no pivoting, which would mix light and heavy nodes.
        self._inverse = np.linalg.inv(matrix.T + shift * np.eye(level.size)).T

    def run(self) -> None:
        """Solve (A + shift)·solution = rhs."""
        self.solution[:] = self._inverse @ self.rhs


class Cycle:
    """Sweeps on one level, around a solve on the next coarser one.

    The caller fills `rhs`, and `run` writes the answer to `solution`. Between runs,
    `scratch` is free for the caller's use.
    """

    def __init__(
        self, level: Level, transfer: Transfer, coarser: "Cycle | DirectSolve"
    ) -> None:
        self.level, self._transfer, self._coarser = level, transfer, coarser
        self.shift: float = coarser.shift
        self.width: int = coarser.width
        self.rhs, self.solution, self.scratch = (
            empty_block(level.size, self.width, level.dtype) for _ in range(3)
        )

    def run(self) -> None:
        """Approximate the solution of (A + shift)·solution = rhs."""
        level, shift, prolong = self.level, self.shift, self._transfer.prolong
        if level.has_long_rows:
            # There A is close to its diagonal on all that the coarse level misses.
            np.divide(self.rhs, level.divisor[:, None] + shift, out=self.solution)
            apply(prolong, self._solve_coarse(self.rhs), self.solution, add=True)
            return
        clear(self.solution)
        sweep(level, self.solution, -shift, self.scratch, self.rhs)
        residual(level, self.scratch, -shift, self.solution, self.rhs)
        apply(prolong, self._solve_coarse(self.solution), self.scratch, add=True)
        sweep(level, self.scratch, -shift, self.solution, self.rhs, backward=True)

    def energy(self) -> Floats:
        """Estimate rhsᵀ·(A + shift)⁻¹·rhs for each column, with no pass over A.

        This is the additive form of the cycle: the diagonal's part plus the coarse.
        """
        level, coarser = self.level, self._coarser
        scale = level.scale / np.sqrt(level.divisor + self.shift)
        solution = self._solve_coarse(self.rhs)
        coarse = column_dots(coarser.rhs, solution, coarser.level.scale)
        return column_dots(self.rhs, self.rhs, scale) + np.abs(coarse)

    def _solve_coarse(self, rhs: Floats) -> Floats:
        apply(self._transfer.restrict, rhs, self._coarser.rhs)
        self._coarser.run()
        return self._coarser.solution
