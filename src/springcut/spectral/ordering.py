"""Breadth-first order, which keeps neighbours near in memory and components whole."""

from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Bools, Ints
from springcut.core.jit import kernel
from springcut.spectral.rows import ONE, Rows, empty_rows

_UNSEEN = np.uint32(2**32 - 1)
# The vectors of so many nodes stay in a core's own cache, in any order.
_CACHED_NODES = 8192
# Neighbours in a random order lie a third of the nodes apart, and in an image far less.
_FAR = 0.1


class Ordered(NamedTuple):
    """A graph with its nodes renumbered."""

    rows: Rows
    order: Ints
    """Each node's former number."""
    bounds: Ints
    """Component c holds the nodes from `bounds[c]` up to `bounds[c + 1]`."""


def is_scattered(rows: Rows) -> bool:
    """Tell whether passes over the graph would mostly wait for memory."""
    if rows.n_rows < _CACHED_NODES or not rows.data.size:
        return False
    first, second, _ = rows.sample()
    return bool(np.abs(first - second).mean() > _FAR * rows.n_rows)


@kernel
def _search(rows: Rows, side: Bools, place: Ints, found: Ordered) -> int:
    """Copy each row as the search reaches it, and return the number of components."""
    indptr, indices, data = rows
    out, order, bounds = found
    n_seen = n_entries = np.uint64(0)
    n_components = n_copied = root = 0
    while n_copied < place.size:
        if n_copied == n_seen:
            while place[root] != _UNSEEN:
                root += 1
            order[n_seen], place[root], bounds[n_components] = root, n_seen, n_seen
            n_components += 1
            n_seen += ONE
        # A whole frontier is copied first, so that its reads of memory overlap.
        first = n_entries
        for i in order[n_copied:n_seen]:
            for edge in range(indptr[i], indptr[i + 1]):
                j = out.indices[n_entries] = indices[edge]
                out.data[n_entries] = data[edge]
                if data[edge] != 0 and (side.size == 0 or side[i] == side[j]):
                    n_entries += ONE
            n_copied += 1
            out.indptr[n_copied] = n_entries
        for entry in range(first, n_entries):
            # Always queued, but counted only if new: faster than a branch.
            j = order[n_seen] = out.indices[entry]
            is_new = place[j] == _UNSEEN
            place[j] = out.indices[entry] = min(place[j], np.uint32(n_seen))
            n_seen += np.uint64(is_new)
    bounds[n_components] = place.size
    return n_components


def breadth_first(rows: Rows, side: Bools | None = None) -> Ordered:
    """Renumber the nodes, after cutting the edges between the two sides, if given."""
    size = rows.n_rows
    out = empty_rows(size, rows.data.size, rows.data.dtype)
    order, bounds = np.empty((2, size + 1), np.uint32)
    side = np.empty(0, bool) if side is None else side
    count = _search(rows, side, np.full(size, _UNSEEN), Ordered(out, order, bounds))
    return Ordered(out.trimmed(), order[:size], bounds[: count + 1])
