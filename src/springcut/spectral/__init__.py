"""Affinities to normal modes."""

from springcut.spectral.modes import Modes, normal_modes
from springcut.spectral.subspace import ConvergenceError

__all__ = ["ConvergenceError", "Modes", "normal_modes"]
