"""The V-cycle: a fast approximate inverse of A + shift, on any level of a hierarchy."""

import numpy as np

from springcut.spectral.blocks import apply, clear, empty_block
from springcut.spectral.dense import laplacian
from springcut.spectral.galerkin import Transfer
from springcut.spectral.level import Level, residual, sweep


class DirectSolve:
    """The end of every cycle: an exact solve on the coarsest level."""

    def __init__(self, level: Level, shift: float, width: int) -> None:
        self.shift, self.width = shift, width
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
        level, shift, coarser = self.level, self.shift, self._coarser
        clear(self.solution)
        sweep(level, shift, self.rhs, self.solution, self.scratch)
        residual(level, self.scratch, -shift, self.solution, self.rhs)
        apply(self._transfer.restrict, self.solution, coarser.rhs)
        coarser.run()
        apply(self._transfer.prolong, coarser.solution, self.scratch, add=True)
        sweep(level, shift, self.rhs, self.scratch, self.solution, backward=True)
