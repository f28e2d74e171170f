"""Train the default method's weights, on from those that the package ships.

Needs the `fit` extra. PyTorch's arithmetic differs between processors, so another
machine gives weights of like quality but not the same bits.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from cases import training_cases
from dinov2 import patch_features
from mosaics import texture_bank
from photographs import load_photographs, textured_patches
from teacher import for_the_network, model_labelled
from train_classifier import train_classifier
from train_network import Batches, train_network

from springcut.core.threads import serial_blas
from springcut.learned.model import Model

SEED = 1998
N_TEXTURES = 1700
N_STEPS = 8800
CUES = ("contour", "shape", "descriptor", "colour", "wide", "context")
FIELDS = {"default_level": 0.55, "favours_large_regions": True}
NETWORK_FIELDS = {"halo": 128, "sees_fine_texture": True, "cues": CUES, **FIELDS}
PACKAGE = Path(__file__).parents[1] / "src" / "springcut" / "learned"


def stored(weights, fields):
    """Return a model file's arrays, with the weights in half precision."""
    return {name: np.float16(array) for name, array in weights.items()} | fields


def train_classifiers(rng, network, photographs, features, bank):
    """Return the arrays of the default's file, and of the classifier for features."""
    model = Model.of(stored(network, NETWORK_FIELDS))
    cases, contrary = training_cases(rng, model, photographs, features, bank)
    plain = train_classifier(rng, cases, model)
    fields = {"cues": (*CUES, "features"), **FIELDS}
    with_features = train_classifier(rng, cases + contrary, Model.of(fields))
    return stored({**network, **plain}, NETWORK_FIELDS), stored(with_features, fields)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path, help="holds images/ and groundTruth/")
    parser.add_argument("photographs", type=Path, nargs="+", help="unlabelled folders")
    parser.add_argument("--output", type=Path, default=PACKAGE, help="a folder")
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument(
        "--steps", type=int, default=N_STEPS, help="0 trains the classifiers alone"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    for_textures, for_network, for_classifiers = np.random.default_rng(SEED).spawn(3)
    photographs = load_photographs(options.bsds)
    features = [patch_features(one.pixels) for one in photographs]
    files = (path for folder in options.photographs for path in folder.rglob("*.*"))
    by_teacher = list(model_labelled(sorted(files)))
    patches = textured_patches(photographs + by_teacher)
    bank = texture_bank(for_textures, N_TEXTURES, patches)
    network = Model.load("auto").weights
    if options.steps:
        by_people = list(map(for_the_network, photographs, features))
        batches = Batches(for_network, by_people, by_teacher, bank)
        network = train_network(
            batches, network, lambda step: step / options.steps, options.checkpoint
        )
    trained = train_classifiers(for_classifiers, network, photographs, features, bank)
    for name, arrays in zip(("auto", "auto_with_features"), trained, strict=True):
        np.savez(options.output / f"{name}.npz", **arrays)


if __name__ == "__main__":
    with serial_blas:
        main()
