"""Time every call, method, output and command, at four sizes and on awkward inputs.

    python benchmarks/sweep.py [PART...] [--sizes 64×64 0.15 2 12] [--cpu]

Each table varies one thing, on generated images, and is in seconds. A dash is a size
past a stated limit. `extremes` runs only when it is named.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

import springcut
from springcut.cli.names import CLASS_KINDS, SUFFIXES
from springcut.cli.saving import Result
from springcut.cli.settings import Settings
from springcut.core.resampling import resample
from springcut.methods import METHODS

SHAPES = {
    "64×64": (64, 64),
    "0.15": (321, 481),
    "2": (1200, 1667),
    "12": (3000, 4000),
}
N_MATERIALS = 6
MOST_GRAPH_PIXELS = 5_000_000

# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = (
    "import resource, subprocess, sys;"
    "done = subprocess.run(sys.argv[1:], capture_output=True, text=True);"
    "done.returncode and sys.exit(done.stderr);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def materials(shape):
    """Return winding areas, numbered from 0."""
    field = resample(np.random.default_rng(0).random((5, 7)), shape)
    return (field * N_MATERIALS).clip(0, N_MATERIALS - 1).astype(np.uint8)


def painted(shape, n_bands=3):
    """Return areas of their own tint and grain, under mottling at several scales."""
    rng, areas = np.random.default_rng(1), materials(shape)
    grain = rng.standard_normal(shape, np.float32)
    grain *= np.linspace(1, 12, N_MATERIALS, dtype=np.float32)[areas]
    for scale in 4, 16, 64:
        grain += 6 * resample(rng.normal(size=np.add(shape, scale) // scale), shape)
    tints = rng.uniform(50, 200, (n_bands, N_MATERIALS)).astype(np.float32)
    return np.dstack([(t[areas] + grain).clip(0, 255).astype(np.uint8) for t in tints])


colour = cache(painted)


def masked(shape, is_valid):
    return np.where(is_valid[..., None], colour(shape), np.float32("nan"))


def noise(shape):
    return np.random.default_rng(2).integers(256, size=(*shape, 3), dtype=np.uint8)


INPUTS = {
    "colour": colour,
    "grey": lambda shape: colour(shape)[..., 0],
    "13 bands": lambda shape: painted(shape, 13),
    "heavy noise": lambda shape: colour(shape) // 4 + noise(shape) // 4 * 3,
    "flat": lambda shape: np.full((*shape, 3), 128, np.uint8),
    "strip, 8 high": lambda shape: painted((8, shape[0] * shape[1] // 8)),
    "mostly masked": lambda shape: masked(shape, materials(shape) == 4),
}
EXTREMES = {
    "50 megapixels": lambda: painted((6000, 8334)),
    "1×1,000,000": lambda: painted((1, 1_000_000)),
    "500,000 islands": lambda: masked(
        (1000, 1000), np.indices((1000, 1000)).sum(axis=0) % 2 == 0
    ),
    "200 bands, 512×512": lambda: painted((512, 512), 200),
}


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def strokes(shape):
    markers = np.zeros(shape, np.uint8)
    middle = shape[0] // 2
    markers[middle] = materials(shape)[middle] + 1
    return markers


def run(*words):
    """Run the command, and return its peak memory in MB (on Linux)."""
    command = [sys.executable, "-m", "springcut", *map(str, words)]
    peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command])
    return int(peak) / 1024


def calls(shape, folder):
    image = colour(shape)
    yield "`segment`", partial(springcut.segment, image, n_segments=4)
    yield "with `markers`", partial(springcut.segment, image, markers=strokes(shape))
    yield "with `n_classes`", partial(springcut.segment, image, n_classes=3)
    train = partial(springcut.train_classes, [image], [strokes(shape)])
    yield "`train_classes`", train
    yield "with `classes`", partial(springcut.segment, image, classes=train())
    yield "`superpixels`", partial(springcut.superpixels, image, size=250)
    yield "`select`", partial(solved(shape).select, [np.floor_divide(shape, 2)])
    yield "`boundary_map`", partial(springcut.boundary_map, image)
    tree = solved(shape).hierarchy
    yield "`cut`", partial(tree.cut, level=0.1, min_size=20)
    yield "`ucm`", tree.ucm
    if image[..., 0].size <= MOST_GRAPH_PIXELS:
        yield "`pixel_graph`", partial(springcut.pixel_graph, image)
        weights = springcut.pixel_graph(image)
        yield "`normal_modes`", partial(springcut.normal_modes, weights)
    for suffix in "jpg", "png", "tif":
        path = folder / f"read.{suffix}"
        PIL.Image.fromarray(image).save(path, compress_level=1)
        yield f"`read_image`, {suffix}", partial(springcut.read_image, path)


def inputs(shape, folder):
    for name, make in INPUTS.items():
        yield name, partial(springcut.segment, make(shape))


def methods(shape, folder):
    for name in METHODS:
        yield f"`{name}`", partial(springcut.segment, colour(shape), method=name)


@cache
def solved(shape):
    return springcut.analyse(colour(shape))


def outputs(shape, folder):
    """Save the finest cut, which costs the most."""
    analysis = solved(shape)
    result = Result(
        title="sweep",
        labels=analysis.segment(level=0),
        hierarchy=analysis.hierarchy,
        metadata={},
        settings=Settings(),
        n_valid=analysis.image.valid.size,
        image=analysis.image,
        boundaries=analysis.boundaries,
    )
    for kind in (kind for kind in SUFFIXES if kind not in CLASS_KINDS):
        yield f"`--save {kind}`", partial(replace(result).save, [kind], folder, "saved")


def commands(shape, folder):
    image, truth, out = folder / "a.jpg", folder / "truth.png", folder / "out"
    PIL.Image.fromarray(colour(shape)).save(image, quality=92)
    PIL.Image.fromarray(materials(shape) + 1).save(truth)
    tree = out / "a.hierarchy.npz"
    yield "`segment`", partial(run, "segment", image, "-o", out)
    yield "`--save all`", partial(run, "segment", image, "-o", out, "--save", "all")
    for words in ("--method", "particles"), ("--classes", 3):
        named = f"`{words[0]} {words[1]}`"
        yield named, partial(run, "segment", image, "-o", folder / "other", *words)
    yield "`cut`", partial(run, "cut", tree, "-o", folder / "cut", "--level", 0.3)
    yield "`evaluate`, labels", partial(run, "evaluate", out / "a.labels.png", truth)
    yield "`evaluate`, hierarchy", partial(run, "evaluate", tree, truth)


def extremes(folder):
    """Segment each from a TIFF, to labels."""
    for name, make in EXTREMES.items():
        path = folder / "extreme.tif"
        tifffile.imwrite(path, make(), photometric="minisblack", planarconfig="contig")
        yield name, partial(run, "segment", path, "-o", folder, "--save", "labels")


def measure(work, clock):
    """Return a table's cell: the best of two runs, or of three quick ones."""
    timings = []
    while len(timings) < 2 + (sum(timings) < 0.5):
        start = clock()
        result = work()
        timings.append(clock() - start)
    memory = f", {result:.0f} MB" if isinstance(result, float) else ""
    return (
        f"{min(timings):.3f}"
        if min(timings) < 1 and not memory
        else (f"{min(timings):.2f}{memory}")
    )


def print_table(title, columns):
    """Print a Markdown table of {column: {row: cell}}."""
    print(f"| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for row in next(iter(columns.values())):
        cells = (column.get(row, "–") for column in columns.values())
        print(f"| {row} | {' | '.join(cells)} |")
    print(flush=True)


def main():
    parts = {f.__name__: f for f in (calls, inputs, methods, outputs, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join([*parts, "extremes"]))
    parser.add_argument("--sizes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--cpu", action="store_true", help="CPU time, not wall time")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*parts, "extremes"}:
        parser.error(f"no such part: {', '.join(unknown)}")
    clock = cpu_time if options.cpu else time.perf_counter

    def column(jobs):
        return {name: measure(work, clock) for name, work in jobs}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in options.parts or parts:
            if part == "extremes":
                print_table("Extremes", {"Whole process": column(extremes(folder))})
                continue
            for _, work in parts[part](SHAPES["64×64"], folder):
                work()  # Compile.
            columns = {
                size if "×" in size else f"{size} MP": column(
                    parts[part](SHAPES[size], folder)
                )
                for size in options.sizes
            }
            print_table(part.title(), columns)


if __name__ == "__main__":
    main()
