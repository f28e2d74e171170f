"""Affinities to normal modes."""

from springcut.spectral.modes import Modes, normal_modes

__all__ = ["Modes", "normal_modes"]
