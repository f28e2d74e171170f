"""Keeping equal modes, say of equal spots, from crowding a lower one out of the block.

Coarse levels rank some modes a little too high. If equal modes fill every spare
place, such a mode is lost, and no residual shows it.
"""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Floats, Ints

# As ratios to the last wanted eigenvalue: spare modes below the first give too little
# margin, and a mode below the second on the top level may yet turn out to be wanted.
_CROWDED, _RIVAL = 1.2, 2.0
_COPY = 1e-3  # Eigenvalues this close on the top level belong to copies of one mode.


class Seating(NamedTuple):
    """The top level's modes that start in the block, with a place for every rival."""

    chosen: Ints
    last: float
    """The last wanted eigenvalue, on the top level."""
    n_ahead: int
    """How many modes lay below that one and its copies."""

    def still_holds(self, wanted: Floats, tolerance: float) -> bool:
        """Tell whether the last was exact from the start, and no rival overtook it."""
        is_exact = abs(wanted[-1] - self.last) <= tolerance * self.last
        n_ahead = np.sum(wanted * (1 + tolerance) < wanted[-1])
        return bool(is_exact and n_ahead <= self.n_ahead)


def is_crowded(values: Floats, n_modes: int) -> bool:
    """Tell whether all the spare values lie close to the last wanted one."""
    return bool(values[-1] < _CROWDED * values[n_modes - 1])


def seat_rivals(
    values: Floats, n_modes: int, width: int, n_kept: int
) -> Seating | None:
    """Give the spare places to distinct rivals before copies; None if they are too few.

    `values` are all those of the top level, which is sure to hold only `n_kept` spots.
    """
    last = float(values[n_modes - 1])
    spares = np.arange(n_modes, np.searchsorted(values, _RIVAL * last))
    is_copy = values[spares] < (1 + _COPY) * values[spares - 1]
    if np.sum(~is_copy) >= width - n_modes or is_crowded(values[:n_kept], n_modes):
        return None
    spares = spares[np.argsort(is_copy, kind="stable")[: width - n_modes]]
    chosen = np.append(np.arange(n_modes), np.sort(spares))
    return Seating(chosen, last, int(np.sum(values * (1 + _COPY) < last)))
