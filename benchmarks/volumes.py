"""Regions and particles in volumes: accuracy, time beside SLIC, and memory.

    python benchmarks/volumes.py DATA [--parts nuclei cubes tiles] [--side 256]

DATA holds nuclei-fluorescent/. Peak memory is the process's, so run `tiles` alone.
"""

import argparse
import resource
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array
import numpy as np
import tifffile
import zarr
from labelled_sets import timed
from scipy import ndimage
from skimage.segmentation import slic

import springcut
from springcut import large
from springcut.core.grid import Grid, whole
from springcut.core.resampling import resample
from springcut.evaluate import score_objects

CUBIC = 1, 1, 1
GRAINS = (0.5, 0.5, 0.5), (1.5, 1.5, 1.5), (3, 0.6, 0.6)
PERIOD = 61  # Of the noise and textures; a prime, so that no tile is like the next.


def layout(side, window):
    """Return a window of three winding areas, each about 128 voxels across."""
    cells = side // 128 + 1
    field = np.random.default_rng(0).normal(size=(cells, cells, cells, 3))
    box = [(at.start * cells / side, at.stop * cells / side) for at in window]
    return resample(field, [at.stop - at.start for at in window], box=box).argmax(-1)


def materials(kind):
    noise = np.random.default_rng(1).normal(size=(3, PERIOD, PERIOD, PERIOD))
    if kind == "phases":
        values = 15 * noise + np.reshape([70, 120, 170], (3, 1, 1, 1))
    else:
        blurred = [ndimage.gaussian_filter(noise[0], s, mode="wrap") for s in GRAINS]
        values = 128 + 30 * np.array([each / each.std() for each in blurred])
    return values.clip(0, 255).astype(np.uint8)


def paint(side, window, blocks):
    places = (axis % PERIOD for axis in np.ogrid[window])
    return blocks[layout(side, window), *places]


def accuracy(labels, truth):
    """Give each region the material that most of it has."""
    counts = np.bincount((labels.astype(np.int64) * 3 + truth).ravel())
    counts = np.pad(counts, (0, -len(counts) % 3)).reshape(-1, 3)
    return counts.max(axis=1).sum() / truth.size


def nuclei(options):
    folder = options.data / "nuclei-fluorescent"
    volume, truth = (tifffile.imread(folder / f"{n}3d.tif") for n in ("img", "mask"))
    for spacing in CUBIC, (2, 1, 1):
        labels = springcut.segment(volume, spacing=spacing, method="particles")
        print(
            f"nuclei, spacing {spacing}: F1 {score_objects(labels, truth).f1[0.5]:.3f}"
        )


def cubes(options):
    side = options.side
    window = (slice(0, side),) * 3
    for kind in "phases", "textures":
        volume, truth = paint(side, window, materials(kind)), layout(side, window)
        tracemalloc.start()
        analysis = springcut.analyse(volume, spacing=CUBIC)
        labels, peak = analysis.segment(), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        n_true = sum(ndimage.label(truth == k)[1] for k in range(3))
        print(
            f"{kind}: {labels.max()} regions for {n_true}, accuracy "
            f"{accuracy(labels, truth):.4f}, {peak / volume.size:.0f} bytes a voxel"
        )
    ours = timed(lambda: springcut.segment(volume, spacing=CUBIC))[1]
    theirs = timed(lambda: slic(volume, 500, 0.1, channel_axis=None))[1]
    print(f"{side}³: {ours:.1f} s; slic {theirs:.1f} s")


def tiles(options):
    side, blocks = options.side, materials("phases")

    with TemporaryDirectory() as folder:
        stored = zarr.create_array(
            folder, shape=(side,) * 3, chunks=(128,) * 3, dtype="u1", compressors=None
        )
        for window in Grid.over(whole(stored.shape), 128).windows:
            stored[window] = paint(side, window, blocks)
        volume = dask.array.from_zarr(stored)
        labels, seconds = timed(lambda: large.analyse(volume, spacing=CUBIC).segment())
    slab = np.s_[side // 2 - 4 : side // 2 + 4, 0:side, 0:side]
    right = accuracy(labels.read(slab), layout(side, slab))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{side}³ in tiles: {seconds:.0f} s, {labels.highest} regions, accuracy "
        f"{right:.4f}, {peak / 1e9:.2f} GB"
    )


def main():
    parts = {part.__name__: part for part in (nuclei, cubes, tiles)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--parts", nargs="+", choices=parts, default=["nuclei", "cubes"]
    )
    parser.add_argument("--side", type=int, default=256)
    options = parser.parse_args()
    warm = springcut.methods.Auto(detail=1.5)
    springcut.segment(materials("textures")[0, :24], spacing=CUBIC, method=warm)
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
