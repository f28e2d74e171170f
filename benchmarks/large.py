"""Time and memory of the command on large images, and whether tiles leave seams.

    python benchmarks/large.py SCRATCH [--megapixels N] [--full-detail N] [--seams]

The images are generated fields of tinted textures. They are kept in SCRATCH as tiled
TIFF files, about 2 MB for each megapixel, so that a second run only measures.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import skimage
import tifffile

import springcut
from springcut import large
from springcut.learned.tiles import TILE_SIZE
from springcut.methods import Auto

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from large_images import covering, fields, seam_ratio

TILE = 512


def image_file(folder, megapixels, field):
    """Return the path of a square image, which is written if it is not there."""
    path, side = (
        folder / f"fields-{megapixels:g}-{field}.tif",
        round(megapixels**0.5 * 1000),
    )
    if not path.exists():
        image, starts = fields((side, side), field, chunks=TILE), range(0, side, TILE)
        bands = (image[row : row + TILE].compute() for row in starts)
        tiles = (band[:, col : col + TILE] for band in bands for col in starts)
        with springcut.io.atomic(path) as draft:
            options = {"tile": (TILE, TILE), "compression": "zstd", "bigtiff": True}
            tifffile.imwrite(draft, tiles, shape=image.shape, dtype="u1", **options)
    return path


def time_command(path, megapixels, *options):
    with TemporaryDirectory(dir=path.parent) as output:
        command = [sys.executable, "-m", "springcut", "segment", path, "-o", output]
        start = time.perf_counter()
        child = subprocess.Popen(
            [*command, *options], stderr=subprocess.PIPE, text=True
        )
        log = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(log)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{megapixels:g} MP {' '.join(options)}: {seconds:.1f} s, "
        f"{megapixels / seconds:.2f} MP/s, {peak / 1e9:.2f} GB, "
        f"{log.rsplit(': ', 1)[1].split(' ->')[0]}"
    )


def photographs():
    """Return 2048×2048 pixels of sample pictures, whose edges avoid the tiles'."""
    names = "astronaut", "immunohistochemistry", "coffee", "chelsea", "rocket"
    pictures = [getattr(skimage.data, name)()[:300, :450] for name in names]
    rng = np.random.default_rng(0)
    rows = [
        np.hstack(rng.permutation(pictures))[:, :: rng.choice([-1, 1])]
        for _ in range(7)
    ]
    return np.vstack(rows)[:2048, :2048]


def compare(name, image, tile_size=TILE_SIZE):
    method = Auto(detail=1)
    whole = large.analyse(image, method=method, tile_size=4096).segment().read()
    analysis = large.analyse(image, method=method, tile_size=tile_size)
    tiled, grid = analysis.segment().read(), analysis.regions.found.leaves.grid
    ours, usual = (seam_ratio(x, *grid.edges) for x in (tiled, whole))
    print(
        f"{name}: {len(grid.windows)} tiles, {tiled.max()} and {whole.max()} regions, "
        f"covering {covering(tiled, whole):.3f}, borders on seams {ours:.2f}× "
        f"(on the same lines of one tile {usual:.2f}×)"
    )


def check_seams():
    # A few seams cross few borders. Small tiles give enough to judge their density.
    compare("small fields", fields((2048, 2048), 67).compute(), tile_size=256)
    compare("photographs", photographs())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--megapixels", type=float, nargs="*", default=[])
    parser.add_argument("--full-detail", type=float, nargs="*", default=[])
    parser.add_argument("--seams", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.megapixels or arguments.full_detail or arguments.seams):
        arguments.megapixels, arguments.full_detail, arguments.seams = (
            [100, 400],
            [25],
            True,
        )
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    for size in arguments.megapixels:
        time_command(image_file(arguments.scratch, size, 1500), size)
    for size in arguments.full_detail:
        path = image_file(arguments.scratch, size, 200)
        time_command(path, size, "--tiled", "--set", "detail=1")
    if arguments.seams:
        check_seams()


if __name__ == "__main__":
    main()
