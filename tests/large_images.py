"""Images of any size, made a chunk at a time, and measures of seams and agreement."""

import dask.array
import numpy as np
from scipy import sparse
from texture_mosaics import band_noise

_PERIOD = 509  # Of the textures; a prime, so that no tile is like the next.


def materials(seed=0, n_materials=12):
    """Return tinted textures that repeat without a join, as (N, side, side, 3)."""
    rng, textures = np.random.default_rng(seed), []
    for _ in range(n_materials):
        angle = rng.uniform(0, np.pi) if rng.random() < 0.6 else None
        noise = band_noise(rng, (_PERIOD, _PERIOD), rng.uniform(3, 12), angle) - 0.5
        textures.append(
            rng.uniform(0.25, 0.75, 3) + rng.uniform(0.1, 0.6) * noise[..., None]
        )
    return (np.clip(textures, 0, 1) * 255).astype(np.uint8)


def field_map(rows, cols, field, seed=0, n_materials=12):
    """Return the material at each pixel: wavy fields about `field` pixels across."""
    rows, cols = np.float32(rows[:, None] / field), np.float32(cols / field)
    down = 0.93 * rows + (0.37 * cols + 0.15 * np.sin(2.3 * cols))
    across = 0.93 * cols + (0.15 * np.sin(1.9 * rows) - 0.37 * rows)
    choices = np.random.default_rng(seed).integers(
        n_materials, size=(64, 64), dtype="u1"
    )
    return choices[
        np.floor(down).astype(np.int32) & 63, np.floor(across).astype(np.int32) & 63
    ]


def fields(shape, field, *, seed=0, chunks=512):
    """Return a lazy RGB image of textured fields, whose borders ignore its chunks."""
    textures = materials(seed)

    def paint(rows, cols):
        kind = field_map(rows, cols, field, seed)
        return textures[kind, rows[:, None] % _PERIOD, cols % _PERIOD]

    rows, cols = (dask.array.arange(side, chunks=chunks) for side in shape)
    meta = np.empty((0, 0, 3), np.uint8)
    return dask.array.blockwise(
        paint,
        "yxc",
        rows,
        "y",
        cols,
        "x",
        new_axes={"c": 3},
        meta=meta,
        align_arrays=False,
    )


def covering(one, other):
    """Return the lesser of each labelling's covering by the other."""
    cells = one.ravel(), other.ravel()
    shared = sparse.csr_array((np.ones(one.size), cells)).tocoo()
    areas = [np.bincount(each) for each in cells]
    overlap = shared.data / (areas[0][shared.row] + areas[1][shared.col] - shared.data)
    scores = []
    for area, region in zip(areas, shared.coords, strict=True):
        best = np.zeros(len(area))
        np.maximum.at(best, region, overlap)
        scores.append(best @ area / one.size)
    return min(scores)


def seam_ratio(labels, rows, cols, period=1):
    """Return the density of borders on a grid's inner edges over that elsewhere.

    With a `period`, elsewhere is only the lines at its multiples.
    """
    on, off = [], []
    for plane, edges in ((labels, rows), (labels.T, cols)):
        density = (plane[1:] != plane[:-1]).mean(axis=1)
        seams = np.array(edges[1:-1], int) - 1
        on.append(density[seams])
        off.append(np.delete(density[period - 1 :: period], seams // period))
    return np.concatenate(on).mean() / np.concatenate(off).mean()
