"""What the command costs: start-up, each output, memory and batches.

    python benchmarks/command.py DATA [--parts start memory outputs batch]

DATA holds bsds500/. The 12-megapixel image is a mosaic of its photographs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

import springcut
from springcut.cli.names import SUFFIXES
from springcut.cli.saving import Result


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the shortest of several timings."""
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        timings.append(time.perf_counter() - start)
    return min(timings)


def command(*arguments: object) -> float:
    """Run the command, and return its peak memory in MB (on Linux)."""
    words = [sys.executable, "-m", "springcut", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(words, **quiet).pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(words)} failed")
    return usage.ru_maxrss / 1024


def write_mosaic(photos: list[Path], path: Path) -> Path:
    """Tile the photographs of one shape into 3000×4000 pixels."""
    tiles = [np.asarray(PIL.Image.open(photo)) for photo in photos]
    tiles = [tile for tile in tiles if tile.shape == tiles[0].shape]
    n_rows, n_cols = 3000 // len(tiles[0]) + 1, 4000 // tiles[0].shape[1] + 1
    order = np.arange(n_rows * n_cols).reshape(n_rows, n_cols) % len(tiles)
    mosaic = np.vstack([np.hstack([tiles[index] for index in row]) for row in order])
    PIL.Image.fromarray(mosaic[:3000, :4000]).save(path, quality=92)
    return path


def start(photos: list[Path], work: Path) -> None:
    print(f"--help: {seconds(partial(command, '--help'), 5):.2f} s")
    one = partial(command, "segment", photos[0], "-o", work / "one")
    print(f"one photograph, whole process: {seconds(one, 3):.2f} s")


def outputs(photos: list[Path], work: Path) -> None:
    print("| Pixels | Regions | Solving |", " | ".join(SUFFIXES), "|")
    print("|---" * (3 + len(SUFFIXES)) + "|")
    for path, repeats in ((photos[0], 3), (write_mosaic(photos, work / "big.jpg"), 1)):
        image = springcut.read_image(path)
        analysis = springcut.analyse(image)
        solving = seconds(partial(springcut.analyse, image), repeats)
        for labels in (analysis.segment(), analysis.segment(level=0)):
            result = Result(
                title=path.name,
                labels=labels,
                hierarchy=analysis.hierarchy,
                metadata=image.metadata,
                image=image,
                boundaries=analysis.boundaries,
            )
            saves = [partial(result.save, [kind], work, "x") for kind in SUFFIXES]
            timings = [solving, *(seconds(save, repeats) for save in saves)]
            cells = " | ".join(f"{timing:.3f}" for timing in timings)
            print(f"| {labels.size:,} | {labels.max():,} | {cells} |")


def memory(photos: list[Path], work: Path) -> None:
    mosaic = write_mosaic(photos, work / "big.jpg")
    for kinds in ("labels,overlay", "all"):
        began = time.perf_counter()
        peak = command("segment", mosaic, "-o", work / "big", "--save", kinds)
        spent = time.perf_counter() - began
        print(f"12 megapixels, --save {kinds}: {spent:.1f} s, {peak:.0f} MB")


def batch(photos: list[Path], work: Path) -> None:
    for n_threads in sorted({1, os.cpu_count() or 1}):
        shutil.rmtree(work / "batch", ignore_errors=True)
        options = "-o", work / "batch", "--threads", n_threads
        spent = seconds(partial(command, "segment", *photos[:50], *options))
        print(f"50 photographs, {n_threads} thread(s): {spent:.1f} s")


def main() -> None:
    # Memory comes before outputs: a child process inherits the peak of its parent.
    parts = {part.__name__: part for part in (start, memory, outputs, batch)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "bsds500" / "images" / "val").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as work:
        command("segment", photos[0], "-o", work, "--save", "all")  # Compile.
        for name in arguments.parts:
            parts[name](photos, Path(work))


if __name__ == "__main__":
    main()
