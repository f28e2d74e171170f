"""Measure what each of the default method's cues adds, as a Markdown table.

For each row the edge classifier is trained again, on the shipped network, and scored on
BSDS500 val and Outex.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cases import superpixels, training_cases
from dinov2 import patch_features
from mosaics import texture_bank
from photographs import load_photographs, textured_patches
from rebuild import CUES, FIELDS, N_TEXTURES, SEED
from train_classifier import mean_probability, train_perceptron, training_samples

from springcut.core.threads import serial_blas
from springcut.evaluate import read_bsds_truths, score_image, summarise
from springcut.io import read_image, read_labels
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.edge_classifier import Borders, border_cues, border_probabilities
from springcut.learned.model import Model

N_SEEDS = 2  # Each row is a mean over this many, as one's luck rivals a small cue.


def test_sets(data, model):
    """Return val and Outex, as each image's leaves, graph and truths."""
    val, outex = [], []
    for path in sorted(data.glob("bsds500/images/val/*.jpg")):
        truths = read_bsds_truths(data / f"bsds500/groundTruth/val/{path.stem}.mat")
        pixels = read_image(path).pixels
        val.append((*superpixels(model, pixels, patch_features(pixels)), truths))
    for path in sorted(data.glob("outex/images/*.png")):
        truth = read_labels(data / "outex/labels" / path.name)
        outex.append((*superpixels(model, read_image(path)), [truth]))
    return val, outex


def trees(classify, images):
    for leaves, graph, truths in images:
        merging = Agglomeration.start(graph)
        merging.finish(classify)
        yield merging.hierarchy(leaves, 0), truths


def measure(classify, val, outex):
    found = summarise(
        score_image(*pair, thresholds=33) for pair in trees(classify, val)
    )
    accuracies = [
        summarise([score_image(tree.cut(n_segments=5), truths)]).ods_accuracy
        for tree, truths in trees(classify, outex)
    ]
    scores = found.ods_f, found.ods_covering, found.ods_pri, found.ods_vi
    return *scores, np.mean(accuracies) if outex else np.nan


def retrained(cues, kept, column_kinds, kinds):
    """Yield classifiers that read only some kinds of cue."""
    chosen = np.ascontiguousarray(cues[:, np.isin(column_kinds, kinds)])
    for seed in range(N_SEEDS):
        weights = train_perceptron(np.random.default_rng(seed), chosen, kept)
        model = Model.of({**weights, **FIELDS, "cues": kinds})
        yield partial(border_probabilities, model)


def print_row(name, classifiers, *sets):
    scores = np.mean([measure(classify, *sets) for classify in classifiers], axis=0)
    print(f"| {name} |", " | ".join(f"{x:.3f}" for x in scores), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds bsds500/ and outex/")
    data = parser.parse_args().data
    torch.set_num_threads(1)
    rng, model = np.random.default_rng(SEED), Model.load("auto")
    photographs = load_photographs(data / "bsds500")
    features = [patch_features(one.pixels) for one in photographs]
    bank = texture_bank(rng, N_TEXTURES, textured_patches(photographs))
    cases = training_cases(rng, model, photographs, features, bank)[0]
    samples, borders = training_samples(rng, cases, model), Borders(cases[0].graph)
    kinds = [kind for kind in CUES for _ in border_cues(borders, [kind])]
    val, outex = test_sets(data, model)

    print("| | F | Covering | PRI | VI | Outex |\n" + "|---" * 6 + "|")
    print_row("Everything", retrained(*samples, kinds, CUES), val, outex)
    for absent in CUES[1:]:
        others = tuple(kind for kind in CUES if kind != absent)
        print_row(f"No {absent}", retrained(*samples, kinds, others), val, outex)
    print_row("The network's mean probability alone", [mean_probability], val, outex)
    with_features = partial(border_probabilities, Model.load("auto_with_features"))
    print_row("As shipped, with DINOv2's features", [with_features], val, [])


if __name__ == "__main__":
    with serial_blas:
        main()
