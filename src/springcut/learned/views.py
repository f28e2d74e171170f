"""The views of a reduced scene: its bands, and any texture that it lost."""

from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from springcut.core.arrays import Array, Bools, Floats
from springcut.core.blocks import Job
from springcut.core.grid import Grid, Window, shape_of, whole
from springcut.core.intensity import fill_gaps
from springcut.core.reduction import Reduction, WorkingImage
from springcut.core.scene import Scene
from springcut.learned.bands import BandMix
from springcut.learned.fine_texture import fine_bands, hides_texture, lost_amplitudes

# A working image within these pixels and values is read once and kept. A larger one has
# its views chosen on squares of _SQUARE pixels a side, _SAMPLED stored pixels in all.
_MOST_KEPT, _MOST_VALUES = 4_500_000, 2**26
_MOST_REDUCED = 2**25  # Up to this, its views are kept, so that no halo is read twice.
_SQUARE, _SAMPLED, _N_SQUARES = 32, 24_000_000, (128, 512)
_BRIGHT_TAIL = 0.85  # About where the intensity range puts the start of a far tail.
_N_CUBES = 24  # In a volume; more voxels than the most squares have pixels.


@dataclass(frozen=True, eq=False)
class ViewMix:
    """What is decided once for an image, so that all its tiles are seen alike."""

    bands: BandMix
    fine: BandMix | None

    @classmethod
    def measure(cls, small: Scene, amplitudes: Floats) -> "ViewMix":
        """Choose the views for a reduced scene and its `lost_amplitudes`."""
        typical = small.valid
        if small.intensity.tone and not small.is_colour:
            # A cloud would take over the components, and change regions far from it.
            clear = typical & (small.values.min(axis=-1) < _BRIGHT_TAIL)
            typical = clear if clear.sum() > typical.sum() / 2 else typical
        bands = BandMix.measure(small.values, typical, small.is_colour)
        if not (amplitudes.size and hides_texture(small, amplitudes)):
            return cls(bands, None)
        return cls(bands, BandMix.measure(fine_bands(amplitudes), small.valid, False))

    def apply(self, values: Floats, amplitudes: Floats) -> list[Floats]:
        """Return the views, each of shape (..., 3)."""
        views = self.bands.apply(values)
        if self.fine is not None:
            views.append(self.fine.apply(fine_bands(amplitudes))[0])
        return views


@dataclass(frozen=True, eq=False)
class Views:
    """The views of a working image, to be had for any window."""

    working: WorkingImage
    mix: ViewMix
    kept: tuple[list[Floats], Bools] | None  # The whole views, and their mask

    @classmethod
    def of(cls, working: WorkingImage, with_fine_texture: bool) -> "Views":
        """Choose the views."""
        cell = working.reduction.cell
        with_fine_texture &= cell > 1
        size, n_bands = prod(working.shape), len(working.sample.intensity.bands)
        if size <= min(_MOST_KEPT, _MOST_VALUES / n_bands):
            small, amplitudes = working.scene, np.empty(0)
            if with_fine_texture:
                (amplitudes,) = working.gather("Measuring texture", _amplitudes_alone)
            mix = ViewMix.measure(small, amplitudes)
            return cls(working, mix, (mix.apply(small.values, amplitudes), small.valid))
        count = np.clip(_SAMPLED / (_SQUARE**2 * cell), *_N_SQUARES)
        if len(working.shape) == 3:
            count = _N_CUBES
        look = partial(_look, with_fine_texture)
        jobs = [
            working.job(look, w) for w in working.sample_windows(_SQUARE, int(count))
        ]
        found = working.blocks.run("Sampling", jobs)
        values, valid, amplitudes = map(np.concatenate, zip(*found, strict=True))
        small = Scene(values, valid, working.sample.intensity)
        mix, grid = (
            ViewMix.measure(small, amplitudes),
            working.grid(whole(working.shape)),
        )
        if cell == 1 or size > _MOST_REDUCED:
            return cls(working, mix, None)
        jobs = [working.job(partial(_view_block, mix), block) for block in grid.windows]
        return cls(working, mix, _assemble(grid, *working.blocks.run("Reading", jobs)))

    def job(self, window: Window) -> Job:
        """Return the job whose result is a window's views and its mask."""
        if self.kept is not None:
            views, valid = self.kept
            return Job(
                partial(tuple, ([view[window] for view in views], valid[window]))
            )
        grid, look = self.working.grid(window), partial(_view_block, self.mix)
        blocks = [self.working.job(look, block) for block in grid.windows]
        return Job(partial(_assemble, grid), blocks)


def _amplitudes_alone(reduction: Reduction, window: Window, full: Scene) -> list[Array]:
    return [lost_amplitudes(reduction, window, full)]


def _look(
    with_fine_texture: bool, reduction: Reduction, window: Window, full: Scene
) -> tuple[Floats, Bools, Floats]:
    small = reduction.reduce(window, full)
    amplitudes: Floats = np.empty((*shape_of(window), 0))
    if with_fine_texture:
        amplitudes = lost_amplitudes(reduction, window, full)
    return small.values, small.valid, amplitudes


def _view_block(
    mix: ViewMix, reduction: Reduction, window: Window, full: Scene
) -> tuple[Floats, Bools]:
    """Return a block's views, one after another along the last axis, and its mask."""
    values, valid, amplitudes = _look(mix.fine is not None, reduction, window, full)
    return np.concatenate(mix.apply(values, amplitudes), axis=-1), valid


def _assemble(grid: Grid, *blocks: tuple[Floats, Bools]) -> tuple[list[Floats], Bools]:
    stacked, valid = (grid.assemble(parts) for parts in zip(*blocks, strict=True))
    if len(blocks) > 1:  # Each has filled its gaps from its own pixels, if it had any.
        fill_gaps(stacked, valid)
    return np.split(stacked, stacked.shape[-1] // 3, axis=-1), valid
