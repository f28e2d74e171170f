"""What is measured once for the whole image, on a sample: its range and its views."""

from math import prod
from typing import NamedTuple

import numpy as np

from springcut.core.arrays import Array, Ints
from springcut.core.grid import Grid, Window, shape_of
from springcut.core.image import Image
from springcut.core.intensity import IntensityRange
from springcut.core.scene import SAMPLE_PIXELS, Scene, sample_pixels, sample_places
from springcut.large.reduction import Reduction
from springcut.large.sources import Source
from springcut.large.tasks import Progress, run, task
from springcut.learned.views import ViewMix

_FEWEST_DRAWN = SAMPLE_PIXELS // 16
_FEWEST_SPARES = 16
_CELL = 32  # The side, in working pixels, of the squares on which views are chosen.
_N_CELLS = 128, 512  # As many as hold _CELL_PIXELS full pixels, within these bounds.
_CELL_PIXELS = 24_000_000


class _Draw(NamedTuple):
    """Valid pixels of shape (N, bands), and (M, 2) places at which some lie."""

    pixels: Array
    places: Ints


def measure_intensity(
    source: Source, full_side: int, progress: Progress
) -> tuple[IntensityRange, Ints]:
    """Return the image's range, and the (N, 2) places of valid pixels all over it.

    Without a mask, the sample is the very one that an image in memory would give.
    """
    grid, size = Grid.in_steps(source.shape, [full_side] * 2), prod(source.shape)
    places = np.stack(np.divmod(sample_places(size), source.shape[1]), axis=1)
    n_spares = max(2 * SAMPLE_PIXELS // len(grid.windows), _FEWEST_SPARES)
    tasks = [
        task(_draw, block, _inside(places, block), n_spares)(source.read(block))
        for block in grid.windows
    ]
    found = [each for each in run("Measuring", tasks, progress) if each is not None]
    if not found:
        raise ValueError(
            "every pixel is masked out, transparent, NaN or no-data: "
            "there is nothing to segment"
        )
    drawn, spare = (_pooled(draws) for draws in zip(*found, strict=True))
    if size > SAMPLE_PIXELS and len(drawn.pixels) < _FEWEST_DRAWN:
        drawn = _pooled((drawn, spare))
    elif size > SAMPLE_PIXELS:
        ends = spare.pixels.min(axis=1).argmin(), spare.pixels.max(axis=1).argmax()
        drawn = drawn._replace(pixels=np.vstack([drawn.pixels, spare.pixels[ends,]]))
    return IntensityRange.measure(drawn.pixels), drawn.places


def measure_views(
    source: Source, reduction: Reduction, places: Ints, progress: Progress
) -> ViewMix:
    """Choose the views on squares spread evenly over the valid `places`."""
    corners = places * reduction.shape // source.shape // _CELL * _CELL
    corners = np.unique(corners, axis=0)
    count = int(np.clip(_CELL_PIXELS / (_CELL**2 * reduction.cell), *_N_CELLS))
    runs = np.array_split(corners, min(count, len(corners)))
    tasks = []
    for corner in map(np.random.default_rng(0).choice, runs):
        stops = np.minimum(corner + _CELL, reduction.shape)
        rows, cols = map(slice, corner.tolist(), stops.tolist())
        image = source.read(reduction.needs((rows, cols)))
        tasks.append(task(_look, reduction, (rows, cols))(image))
    cells = run("Sampling", tasks, progress)
    values, valid, amplitudes = map(np.concatenate, zip(*cells, strict=True))
    return ViewMix.measure(Scene(values, valid, reduction.intensity), amplitudes)


def _inside(places: Ints, block: Window) -> Ints:
    rows, cols = block
    near = places[slice(*np.searchsorted(places[:, 0], [rows.start, rows.stop]))]
    return near[(near[:, 1] >= cols.start) & (near[:, 1] < cols.stop)]


def _draw(
    block: Window, places: Ints, n_spares: int, image: Image
) -> tuple[_Draw, _Draw] | None:
    """Return the valid pixels among `places`, and spares that hold the extremes."""
    if not image.valid.any():
        return None
    corner = np.array([part.start for part in block])
    places = places[image.valid[*(places - corner).T]]
    first = corner + np.divmod(image.valid.argmax(), image.valid.shape[1])
    return (
        _Draw(image.bands[*(places - corner).T], places),
        _Draw(sample_pixels(image, n_spares), first[None]),
    )


def _pooled(draws: tuple[_Draw, ...]) -> _Draw:
    return _Draw(*map(np.concatenate, zip(*draws, strict=True)))


def _look(reduction: Reduction, cell: Window, image: Image) -> tuple[Array, ...]:
    """Return a square's values, mask and amplitudes, padded to the common width."""
    full = reduction.expose(image)
    small = reduction.reduce(cell, full)
    spare = (0, 0), (0, min(_CELL, reduction.shape[1]) - shape_of(cell)[1])
    values, amplitudes = (
        np.pad(maps, (*spare, (0, 0)), "symmetric")
        for maps in (small.values, reduction.amplitudes(cell, full))
    )
    return values, np.pad(small.valid, spare), amplitudes
