"""Rebuild the default method's parameters from BSDS500 train and generated images.

Needs the `fit` extra. The filters take about an hour on one core, the border judge
five minutes. PyTorch's arithmetic differs between processors, so another machine
gives parameters of like quality but not the same bits.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from cases import training_cases
from fit_borders import fit_borders
from fit_filters import fit_filters
from mosaics import texture_bank
from photographs import load_photographs, textured_patches

from springcut.core.threads import serial_blas
from springcut.methods.auto import fitted_weights

SEED = 1998
N_TEXTURES = 2000
N_STEPS = 22_000
# On training photographs held out from a trial fit, covering is level from 0.5 to 0.6.
DEFAULT_LEVEL = 0.55
PARAMETERS = Path(__file__).parents[1] / "src" / "springcut" / "methods" / "auto.npz"


def training_data(bsds):
    """Return photographs, textures, and generators for the filters and the judge."""
    for_textures, *generators = np.random.default_rng(SEED).spawn(3)
    photographs = load_photographs(bsds)
    bank = texture_bank(for_textures, N_TEXTURES, textured_patches(photographs))
    return photographs, bank, *generators


def save(path, weights):
    """Write half-precision weights, and return them as the product will read them."""
    stored = {name: np.asarray(array, np.float16) for name, array in weights.items()}
    np.savez(path, **stored)
    return {name: array.astype(np.float32, order="C") for name, array in stored.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path, help="holds images/ and groundTruth/")
    parser.add_argument("--output", type=Path, default=PARAMETERS)
    parser.add_argument(
        "--keep-filters", action="store_true", help="refit the judge only"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    photographs, bank, for_filters, for_judge = training_data(options.bsds)
    if options.keep_filters:
        weights = dict(fitted_weights())
    else:
        filters = fit_filters(for_filters, photographs, bank, N_STEPS)
        weights = save(options.output, filters)
    with serial_blas:
        cases = training_cases(for_judge, photographs, bank, weights)
        judge, _ = fit_borders(for_judge, cases)
    save(options.output, {**weights, **judge, "default_level": DEFAULT_LEVEL})


if __name__ == "__main__":
    main()
