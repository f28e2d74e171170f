"""Small inputs for the command, and ways to run it and to read what it wrote."""

import csv
import shlex
import sys
from pathlib import Path

import numpy as np
import PIL.Image
from click.testing import CliRunner

from springcut.cli import main

COLOURS = np.array([[200, 40, 40], [40, 180, 60], [40, 50, 200]])
COMMAND = [sys.executable, "-m", "springcut"]


def stripes(path, order=(0, 1, 2), widths=(20, 16, 28)):
    """Save upright bands of three materials, and return which is where."""
    materials = np.tile(np.repeat(order, widths), (48, 1))
    noise = np.random.default_rng(0).integers(-6, 7, (*materials.shape, 3))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray((COLOURS[materials] + noise).astype(np.uint8)).save(path)
    return materials


def run(arguments, status=0):
    result = CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def listing(folder="out", pattern="*"):
    return sorted(path.name for path in Path(folder).glob(pattern))


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))
