"""What the command costs as a whole process: start-up, first runs and batches.

    python benchmarks/command.py DATA [--parts start first batch] [--cpu]

DATA holds bsds500/. For sizes, outputs and memory, see sweep.py.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sweep import cpu_time

from springcut.methods import METHODS


def seconds(clock, *words, compiles=False):
    """Time the command in an empty folder and, if it `compiles`, an empty cache."""
    command = [sys.executable, "-m", "springcut", *map(str, words)]
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | ({"NUMBA_CACHE_DIR": folder} if compiles else {})
        began = clock()
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return clock() - began


def start(clock, photos):
    yield "`--help`", min(seconds(clock, "--help") for _ in range(5))
    words = "segment", photos[0], "-o", "out"
    yield "One photograph", min(seconds(clock, *words) for _ in range(3))


def first(clock, photos):
    yield "First run of `demo`", seconds(clock, "demo", compiles=True)
    for name in METHODS:
        words = "segment", photos[0], "-o", "out", "--method", name, "--save", "all"
        yield f"First run of `{name}`", seconds(clock, *words, compiles=True)


def batch(clock, photos):
    for n_threads in sorted({1, os.cpu_count() or 1}):
        words = "segment", *photos[:50], "-o", "out", "--threads", n_threads
        yield f"50 photographs, {n_threads} thread(s)", seconds(clock, *words)


def main():
    parts = {part.__name__: part for part in (start, first, batch)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--cpu", action="store_true", help="CPU time, not wall time")
    options = parser.parse_args()
    photos = sorted(options.data.resolve().glob("bsds500/images/val/*.jpg"))
    clock = cpu_time if options.cpu else time.perf_counter
    seconds(clock, "segment", photos[0], "-o", "out")  # Compile.
    print("| Whole process | Seconds |\n|---|---|")
    for part in options.parts:
        for name, spent in parts[part](clock, photos):
            print(f"| {name} | {spent:.2f} |", flush=True)


if __name__ == "__main__":
    main()
