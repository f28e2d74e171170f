"""One-to-one matching of predicted boundary pixels to true ones nearby.

The official benchmark finds the largest matching and, among those, about the shortest.
Its size sets recall. Precision also depends a little on which pixels it uses, so pairs
are made nearest first and then rearranged until no more can be added.

Pixels are flat indices into a padded image. `before[pixel]` counts the predicted pixels
ahead of it, so those in each row of a disc are a range of numbers: no list of candidate
pairs is ever stored.
"""

from collections.abc import Sequence

import numpy as np

from springcut.core.arrays import Bools, Ints
from springcut.core.jit import kernel
from springcut.evaluate.thinning import thin

_FREE = -1
_VISITS_PER_PIXEL = 8
_HOPELESS = np.iinfo(np.int32).max


@kernel
def _count_before(lines: Bools, before: Ints) -> None:
    count = 0
    for pixel in range(len(lines)):
        before[pixel] = count
        count += lines[pixel]


@kernel
def _pair_nearest_first(
    truth: Ints, lines: Bools, before: Ints, spans: Ints, steps: Ints, partner: Ints
) -> Ints:
    """Pair pixels greedily. Return the true pixels in reach that found all taken."""
    waiting, n_waiting = np.empty_like(truth), 0
    for pixel in truth:
        n_near = 0
        for row in range(len(spans)):
            n_near += before[np.uint64(pixel + spans[row, 1])]
            n_near -= before[np.uint64(pixel + spans[row, 0])]
        waiting[n_waiting] = pixel
        n_waiting += n_near > 0
    for step in steps:
        n_left = 0
        for index in range(n_waiting):
            pixel = waiting[index]
            target = np.uint64(pixel + step)
            if lines[target] and partner[before[target]] == _FREE:
                partner[before[target]] = pixel
            else:
                waiting[n_left] = pixel
                n_left += 1
        n_waiting = n_left
    return waiting[:n_waiting]


@kernel
def _add_short_chains(waiting: Ints, before: Ints, spans: Ints, partner: Ints) -> Ints:
    """Free a partner for each waiting pixel by the fewest swaps, if any can.

    Return those not yet tried when the budget runs out.
    """
    budget = _VISITS_PER_PIXEL * len(partner)
    seen_in = np.full(len(partner), -1, np.int32)
    queue = np.empty(len(partner) + 1, np.int64)
    parent = np.empty(len(partner) + 1, np.int64)
    for search, start in enumerate(waiting):
        if budget < 0:
            return waiting[search:]
        head, tail, found = 0, 1, False
        while head < tail and not found:
            pixel = partner[queue[head]] if head else start
            for row in range(len(spans)):
                first = before[np.uint64(pixel + spans[row, 0])]
                for other in range(first, before[np.uint64(pixel + spans[row, 1])]):
                    if seen_in[other] < search and not found:
                        seen_in[other], queue[tail], parent[tail] = search, other, head
                        tail += 1
                        found = partner[other] == _FREE
            head += 1
        budget -= head
        if found:
            link = tail - 1
            while parent[link]:
                partner[queue[link]] = partner[queue[parent[link]]]
                link = parent[link]
            partner[queue[link]] = start
        else:  # No later chain can pass through what this search saw.
            for index in range(1, tail):
                seen_in[queue[index]] = _HOPELESS
    return waiting[:0]


@kernel
def _first_in_disc(pixel: int, before: Ints, spans: Ints, skip: Ints) -> int:
    """Return a predicted pixel in reach that `skip` does not lead past, or -1."""
    for row in range(len(spans)):
        other = before[pixel + spans[row, 0]]
        while skip[other] != other:
            skip[other] = skip[skip[other]]
            other = skip[other]
        if other < before[pixel + spans[row, 1]]:
            return other
    return -1


@kernel
def _add_long_chains(waiting: Ints, before: Ints, spans: Ints, partner: Ints) -> Ints:
    """Make one round of disjoint, depth-first searches; return the pixels left over."""
    skip_seen, skip_taken = np.arange(len(partner) + 1), np.arange(len(partner) + 1)
    for other in range(len(partner)):
        skip_taken[other] += partner[other] != _FREE
    chain, n_left = np.empty(len(partner), np.int64), 0
    for start in waiting:
        depth = 0
        while depth >= 0:
            pixel = partner[chain[depth - 1]] if depth else start
            other = _first_in_disc(pixel, before, spans, skip_taken)
            if other < 0:
                other = _first_in_disc(pixel, before, spans, skip_seen)
            if other < 0:
                depth -= 1
                continue
            chain[depth], skip_seen[other] = other, other + 1
            if partner[other] == _FREE:
                skip_taken[other] = other + 1
                break
            depth += 1
        for link in range(depth, -1, -1):
            partner[chain[link]] = partner[chain[link - 1]] if link else start
        waiting[n_left] = start
        n_left += depth < 0
    return waiting[:n_left]


class BoundaryMatcher:
    """The boundaries of one image's truths, ready to meet many predictions."""

    def __init__(self, truths: Sequence[Bools], radius: float) -> None:
        reach = int(radius)
        self._margin = reach + 1
        width = truths[0].shape[1] + 2 * self._margin
        self._truths = [np.flatnonzero(thin(edges, self._margin)) for edges in truths]
        rows, cols = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.int64)
        squared, steps = rows**2 + cols**2, rows * width + cols
        disc = squared <= radius**2
        self._steps = steps[disc][np.argsort(squared[disc], kind="stable")]
        middle, half = steps[:, reach], disc.sum(axis=1) // 2
        spans = np.stack([middle - half, middle + half + 1], axis=1)
        self._spans = spans[np.argsort(squared[:, reach], kind="stable")]

    def count(self, edges: Bools) -> tuple[int, int, int, int]:
        """Thin `edges`; count true pixels matched and in all, then predicted ones.

        A predicted pixel is matched if it has a partner in any of the truths.
        """
        lines = thin(edges, self._margin).ravel()
        before = np.empty(len(lines), np.int32)
        _count_before(lines, before)
        partners = np.full((len(self._truths), before[-1]), _FREE, np.int64)
        for truth, partner in zip(self._truths, partners, strict=True):
            self._match(truth, lines, before, partner)
        matched = partners != _FREE
        return (
            int(np.count_nonzero(matched)),
            sum(map(len, self._truths)),
            int(np.count_nonzero(matched.any(axis=0))),
            matched.shape[1],
        )

    def _match(self, truth: Ints, lines: Bools, before: Ints, partner: Ints) -> None:
        spans = self._spans
        waiting = _pair_nearest_first(truth, lines, before, spans, self._steps, partner)
        waiting = _add_short_chains(waiting, before, spans, partner)
        # Where both maps are dense, one search at a time would take quadratic time.
        # Pothen and Fan's rounds (1990) do not, if each looks around in a new order.
        while n_waiting := len(waiting):
            spans = np.random.default_rng(n_waiting).permutation(spans)
            waiting = _add_long_chains(waiting, before, spans, partner)
            if len(waiting) == n_waiting:
                break
