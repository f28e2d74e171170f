"""Rebuild the default method's parameters from BSDS500 train and generated images.

Usage: python fit/rebuild.py BSDS500_FOLDER [--stage filters|borders]

Needs the `fit` extra. The filters take about an hour on one core, the borders five
minutes. PyTorch's arithmetic differs between processors, so another machine gives
parameters of the same quality but not the same bits.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from fit_filters import fit_filters
from mosaics import texture_bank
from photographs import load_photographs, textured_patches

SEED = 1998
N_TEXTURES = 2000
N_STEPS = 22_000
PARAMETERS = Path(__file__).parents[1] / "src" / "springcut" / "methods" / "auto.npz"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bsds", type=Path, help="holds images/ and groundTruth/")
    parser.add_argument("--output", type=Path, default=PARAMETERS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for_textures, for_filters, _ = np.random.default_rng(SEED).spawn(3)
    photographs = load_photographs(options.bsds)
    bank = texture_bank(for_textures, N_TEXTURES, textured_patches(photographs))
    np.savez(options.output, **fit_filters(for_filters, photographs, bank, N_STEPS))


if __name__ == "__main__":
    main()
