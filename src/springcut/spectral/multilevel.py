"""The multilevel solver: coarsen, solve the coarsest level, refine level by level."""

import numpy as np

from springcut.core.arrays import Floats
from springcut.spectral.blocks import apply, block_width, empty_block, widened
from springcut.spectral.coarsening import coarsen
from springcut.spectral.dense import dense_modes
from springcut.spectral.galerkin import Transfer, overlap
from springcut.spectral.guards import Guards, choose_guards, is_clustered
from springcut.spectral.level import RESOLUTION, Level
from springcut.spectral.multigrid import Cycle, DirectSolve
from springcut.spectral.null_space import find_components, null_table
from springcut.spectral.subspace import ROUGH, ConvergenceError, Subspace

# In block widths: the coarsest level must leave the block a choice of modes, and
# the most isolated nodes, each of which may carry one, must all reach it.
_COARSEST_SIZE = 5
_KEPT_NODES = 2
# The V-cycle inverts A + shift, as A is singular. A small share of the block's
# highest eigenvalue keeps it a good inverse for all the modes that are wanted.
_SHIFT = 0.1
# An estimate that no longer falls is rounding noise, not an endless series.
_SLOWEST_RATE = 0.9
# Noise holds so little of any one mode that no residual shows it before a few steps.
_BLIND_STEPS = 4
# After so many steps the start no longer matters.
_FORGETFUL_STEPS = 12
# In float32, rounding keeps clustered eigenvalues below this from converging.
_FAINTEST_CLUSTER = 1e-10


def search_width(n_modes: int) -> int:
    """Return how many vectors to carry: guard vectors catch modes that swap places."""
    return block_width(n_modes + max(n_modes // 2, 4))


def coarsest_size(n_modes: int, n_entries: int) -> int:
    """Return the number of nodes at which coarsening stops.

    A larger one gives a better start, so it may cost as much as a pass over the graph.
    """
    return max(_COARSEST_SIZE * search_width(n_modes), int((4 * n_entries) ** (1 / 3)))


def multilevel_modes(
    finest: Level, n_modes: int, tolerance: float, patience: int
) -> tuple[Floats, Floats, Floats]:
    """Return the values, D-orthonormal vectors and residuals of the lowest modes.

    Gives up after `patience` steps in a row without progress.
    """
    most = coarsest_size(n_modes, finest.affinities.data.size)
    levels, transfers = _build_hierarchy(finest, n_modes, most)
    components = [find_components(levels[-1].affinities)]
    for transfer in reversed(transfers):
        components.insert(0, components[0][transfer.parent])
    table = null_table(components[0], finest.mass, n_modes)
    null = [table.take(component, axis=0) for component in components]
    if table.shape[1] == n_modes:
        return np.zeros(n_modes), null[0], np.zeros(n_modes)
    if levels[-1].size > most:
        raise ValueError("weights must be symmetric, but some edges go only one way")

    values, vectors, guards = _start(levels[-1], transfers[-1], null[-1], n_modes)
    subspace = _descend(levels, transfers, null, values, vectors)
    subspace.rotate()
    if subspace.values[n_modes - 1] > ROUGH:
        subspace.restart(int(np.sum(subspace.values > ROUGH)))
        for _ in range(_BLIND_STEPS):
            subspace.step()
    residuals = _converge(subspace, n_modes, tolerance, patience)
    if _may_have_missed_a_mode(subspace, n_modes, guards, tolerance):
        subspace.restart((subspace.values.size - n_modes) // 2)
        residuals = _converge(subspace, n_modes, tolerance, patience)
    values, block = subspace.values[:n_modes], subspace.vectors
    del subspace, levels, transfers  # Their memory is about to be needed.
    vectors = widened(block[:, :n_modes], table[0, 0])
    vectors[:, : table.shape[1]] = null[0]
    return values, vectors, residuals


def _build_hierarchy(
    finest: Level, n_modes: int, most: int
) -> tuple[list[Level], list[Transfer]]:
    """Coarsen until at most `most` nodes are left, or `n_modes` are isolated."""
    levels, transfers = [finest], []
    while (
        levels[-1].size > most and np.count_nonzero(levels[-1].divisor == 0) < n_modes
    ):
        level, transfer = coarsen(levels[-1], _KEPT_NODES * search_width(n_modes))
        if level.size == levels[-1].size:
            break
        levels.append(level)
        transfers.append(transfer)
    return levels, transfers


def _descend(
    levels: list[Level],
    transfers: list[Transfer],
    null: list[Floats],
    values: Floats,
    vectors: Floats,
) -> Subspace:
    """Carry the coarsest modes to the finest level, improving them on each between."""
    shift = max(_SHIFT * min(float(values[-1]), 1.0), RESOLUTION)
    constant, dtype, width = null[0][0, 0], levels[0].dtype, values.size
    vectors = np.ascontiguousarray(vectors / constant, dtype)
    cycle: Cycle | DirectSolve = DirectSolve(levels[-1], shift, width)
    for depth in reversed(range(len(transfers))):
        cycle = Cycle(levels[depth], transfers[depth], cycle)
        finer = empty_block(levels[depth].size, width, dtype)
        apply(transfers[depth].prolong, vectors, finer)
        subspace = Subspace(cycle, values, finer, null[depth] / constant)
        # A second pair of sweeps mostly spares the finest level a step, which is dear
        # unless its rows are long.
        subspace.smooth(1 if depth > 0 or subspace.level.has_long_rows else 2)
        subspace.find_residuals()
        for _ in range(_steps_on(levels[depth], levels[0]) if depth > 0 else 0):
            subspace.step()
        values, vectors = subspace.values, subspace.vectors
    return subspace


def _steps_on(level: Level, finest: Level) -> int:
    """Take more steps where they cost next to nothing, or errors add up with depth."""
    return min(1 + finest.size // (10 * level.size + 100_000), 4)


def _start(
    coarsest: Level, transfer: Transfer, null: Floats, n_modes: int
) -> tuple[Floats, Floats, Guards | None]:
    """Return the first block: the lowest coarse modes, less needless duplicates."""
    width = search_width(n_modes)
    values, vectors = _coarsest_modes(coarsest, transfer, null, width)
    if is_clustered(values, n_modes):
        if coarsest.dtype == np.float32 and RESOLUTION < values[-1] < _FAINTEST_CLUSTER:
            raise ConvergenceError("these modes need float64")
        every, shapes = _coarsest_modes(coarsest, transfer, null, coarsest.size)
        if guards := choose_guards(every, n_modes, width, _KEPT_NODES * width):
            return every[guards.chosen], shapes[:, guards.chosen], guards
    return values, vectors, None


def _coarsest_modes(
    coarsest: Level, transfer: Transfer, null: Floats, width: int
) -> tuple[Floats, Floats]:
    weights = coarsest.affinities.to_square() * coarsest.mass[:, None]
    # The two halves differ by rounding; the lighter node's is the more exact.
    rank = np.argsort(np.argsort(coarsest.mass))
    is_lighter = rank[:, None] < rank
    weights = np.where(is_lighter, weights, weights.T)
    # So few nodes need the true overlap of their shapes, not a mass at each point.
    shared = overlap(transfer)
    shared = np.sqrt(shared * shared.T) + 1e-3 * np.eye(coarsest.size)
    return dense_modes(weights, coarsest.mass, null, width, shared)


def _converge(
    subspace: Subspace, n_modes: int, tolerance: float, patience: int
) -> Floats:
    """Step until the first `n_modes` meet the tolerance, and return their residuals."""
    before, best, n_idle = None, np.inf, 0
    while n_idle < patience:
        values, residuals = subspace.values, subspace.residuals()[:n_modes]
        errors = estimates = subspace.errors()
        if before is not None:
            errors = np.maximum(errors, _still_to_fall(values, estimates, *before))
        before = values, estimates
        # A guard vector need only be known to stay well above the last wanted one.
        lowest = np.sqrt(values * np.minimum(values, values[n_modes - 1]))
        room = values - lowest / (1 + tolerance) + RESOLUTION
        shortfall = np.max([*(errors / room), *(residuals / tolerance)])
        if shortfall <= 1:
            return residuals
        best, n_idle = (shortfall, 0) if shortfall < 0.99 * best else (best, n_idle + 1)
        subspace.step()
    raise ConvergenceError(
        f"the lowest {n_modes} modes stopped improving at {best:.2g} times the "
        f"tolerance of {tolerance:g}; try a looser tolerance"
    )


def _may_have_missed_a_mode(
    subspace: Subspace, n_modes: int, guards: Guards | None, tolerance: float
) -> bool:
    """Tell whether a wanted mode may have missed the block on a coarse level."""
    wanted = subspace.values[:n_modes]
    return (
        is_clustered(subspace.values, n_modes)
        and 100 * RESOLUTION < wanted[-1] <= ROUGH
        and subspace.n_steps < _FORGETFUL_STEPS
        and not (guards and guards.still_hold(wanted, tolerance))
    )


def _still_to_fall(
    values: Floats, errors: Floats, old_values: Floats, old_errors: Floats
) -> Floats:
    """Extend the last step's fall as a geometric series, at the errors' own rate.

    On a graph that the V-cycle suits badly, its estimates are too low but fall at the
    true rate.
    """
    rate = np.minimum(errors / np.maximum(old_errors, RESOLUTION), _SLOWEST_RATE)
    return (old_values - values) * rate / (1 - rate)
