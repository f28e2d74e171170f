"""A four-band scene to a GeoPackage of measured polygons: time, memory and validity.

    python benchmarks/polygons.py SCRATCH [--side 10980] [--simplify PIXELS]

The scene is generated: winding fields of about 1,100 pixels, as a tiled GeoTIFF. It is
kept in SCRATCH, 8 bytes for each pixel, so that a second run only measures.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
import rasterio

from springcut import io, large

FIELD, TILE = 33, 512


def write_scene(path, side):
    rng = np.random.default_rng(0)
    colours = rng.integers(400, 4000, (side // FIELD + 3, side // FIELD + 3, 4))
    profile = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6),
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
    }
    with (
        io.atomic(path) as draft,
        rasterio.Env(GDAL_CACHEMAX=32),
        rasterio.open(
            draft, "w", "GTiff", side, side, 4, dtype="uint16", **profile
        ) as file,
    ):
        for _, window in file.block_windows():
            rows, cols = np.ogrid[window.toslices()]
            down = rows + 9 * np.sin(cols / 17) + 3 * np.sin(rows / 29 + cols / 7)
            across = cols + 9 * np.sin(rows / 19) + 3 * np.sin(cols / 23 + rows / 8)
            pixels = colours[(down // FIELD).astype(int), (across // FIELD).astype(int)]
            pixels += rng.integers(-80, 80, pixels.shape)
            file.write(np.moveaxis(pixels, 2, 0).astype("u2"), window=window)


def stage(name, work, *arguments, **options):
    start, used = time.perf_counter(), time.process_time()
    result = work(*arguments, **options)
    seconds, used = time.perf_counter() - start, time.process_time() - used
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(
        f"| {name} | {seconds:.1f} s | {used:.1f} s | {peak / 1e9:.2f} GB |", flush=True
    )
    return result


def check(path):
    import pyogrio.raw
    import shapely

    shapes = shapely.from_wkb(pyogrio.raw.read(path, columns=[])[2])
    print(
        f"{len(shapes):,} polygons, {shapely.get_num_coordinates(shapes).sum():,} "
        f"points, {shapely.area(shapes).sum() / 100:,.0f} pixels; valid: "
        f"{shapely.is_valid(shapes).all()}; "
        f"coverage: {shapely.coverage_is_valid(shapes)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--side", type=int, default=10_980)
    parser.add_argument("--simplify", type=float)
    options = parser.parse_args()
    scene = options.scratch / f"scene-{options.side}.tif"
    if not scene.exists():
        write_scene(scene, options.side)
    source, output = large.open_image(scene), scene.with_suffix(".gpkg")
    print("| Stage | Time | Processor time | Peak memory so far |\n|---|---|---|---|")
    analysis = stage("Segmentation", large.analyse, source)
    labels = stage("Cut", analysis.segment, n_segments=(options.side // FIELD) ** 2)
    table = stage("Table", large.region_table, labels, source)
    written = output, labels, table, source.metadata
    stage("Polygons", io.write_polygons, *written, simplify=options.simplify)
    check(output)


if __name__ == "__main__":
    main()
