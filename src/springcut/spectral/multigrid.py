"""The V-cycle: a fast approximate inverse of A + shift, on any level of a hierarchy."""

import numpy as np

from springcut.spectral.blocks import apply, clear, empty_block
from springcut.spectral.dense import laplacian
from springcut.spectral.galerkin import Transfer
from springcut.spectral.level import Level, net_force, sweep


class DirectSolve:
    """The end of every cycle: an exact solve on the top level."""

    def __init__(self, level: Level, shift: float, width: int) -> None:
        self.shift, self.width = shift, width
        self.force = empty_block(level.size, width, level.dtype)
        self.motion = empty_block(level.size, width, level.dtype)
        matrix = laplacian(level.springs.to_square())
        # Transposed, it needs no pivoting, which would mix light and heavy nodes.
        self._inverse = np.linalg.inv(matrix.T + shift * np.eye(level.size)).T

    def run(self) -> None:
        """Solve (A + shift)·motion = force."""
        self.motion[:] = self._inverse @ self.force


class Cycle:
    """Sweeps on one level, around a solve on the next coarser one.

    The caller fills `force`, and `run` writes the answer to `motion`. Between runs,
    `scratch` is free for the caller's use.
    """

    def __init__(
        self, level: Level, transfer: Transfer, coarser: "Cycle | DirectSolve"
    ) -> None:
        self.level, self._transfer, self._coarser = level, transfer, coarser
        self.shift: float = coarser.shift
        self.width: int = coarser.width
        self.force, self.motion, self.scratch = (
            empty_block(level.size, self.width, level.dtype) for _ in range(3)
        )

    def run(self) -> None:
        """Approximate the solution of (A + shift)·motion = force."""
        level, shift, coarser = self.level, self.shift, self._coarser
        clear(self.motion)
        sweep(level, shift, self.force, self.motion, self.scratch)
        net_force(level, self.scratch, -shift, self.motion, self.force)
        apply(self._transfer.average, self.motion, coarser.force)
        coarser.run()
        apply(self._transfer.interpolate, coarser.motion, self.scratch, add=True)
        sweep(level, shift, self.force, self.scratch, self.motion, backward=True)
