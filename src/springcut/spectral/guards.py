"""Guard vectors, for when clustered eigenvalues could keep a lower mode from the block.

Coarse levels rank some modes a little too high. If duplicates of one eigenvalue, say
of equal spots, take all the guard vectors, such a mode is lost and no residual shows.
"""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Floats, Ints

# As ratios to the last wanted eigenvalue: guards below the first give too little
# margin, and a coarse mode below the second may yet turn out to be wanted.
_CLUSTERED, _CANDIDATE = 1.2, 2.0
_DUPLICATE = 1e-3  # Coarse eigenvalues this close differ only by their aggregates.


class Guards(NamedTuple):
    """The coarse modes that start in the block, with a guard for every candidate."""

    chosen: Ints
    last: float
    """The last wanted eigenvalue, on the coarsest level."""
    n_ahead: int
    """How many modes lay below that one and its duplicates."""

    def still_hold(self, wanted: Floats, tolerance: float) -> bool:
        """Tell whether the last was exact from the start, and nothing overtook it."""
        is_exact = abs(wanted[-1] - self.last) <= tolerance * self.last
        n_ahead = np.sum(wanted * (1 + tolerance) < wanted[-1])
        return bool(is_exact and n_ahead <= self.n_ahead)


def is_clustered(values: Floats, n_modes: int) -> bool:
    """Tell whether the guards' values lie close to the last wanted one.

    The highest is left out, as it is the last to converge.
    """
    return bool(values[-2] < _CLUSTERED * values[n_modes - 1])


def choose_guards(
    values: Floats, n_modes: int, width: int, n_kept: int
) -> Guards | None:
    """Choose distinct candidates before duplicates; None if there are too many.

    `values` are all those of the coarsest level, which is sure of only `n_kept` spots.
    """
    last = float(values[n_modes - 1])
    near = np.arange(n_modes, np.searchsorted(values, _CANDIDATE * last))
    is_duplicate = values[near] < (1 + _DUPLICATE) * values[near - 1]
    n_distinct = np.sum(~is_duplicate)
    if n_distinct >= width - n_modes or is_clustered(values[:n_kept], n_modes):
        return None
    near = near[np.argsort(is_duplicate, kind="stable")[: width - n_modes]]
    chosen = np.append(np.arange(n_modes), np.sort(near))
    return Guards(chosen, last, int(np.sum(values * (1 + _DUPLICATE) < last)))
