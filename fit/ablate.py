"""Measure what each part of the default method adds, as a Markdown table.

For each row the border judge is fitted again without that part, on the shipped
filters, and scored on BSDS500 val, Outex and generated mosaics of coarse textures.
"""

import argparse
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from cases import coarsened, make_case, training_cases
from fit_borders import fit_borders, fit_perceptron, mean_chance
from mosaics import mosaic, texture_bank
from rebuild import training_data

from springcut.core.threads import serial_blas
from springcut.evaluate import read_bsds_truths, score_image, summarise
from springcut.io import read_image, read_labels
from springcut.learned.affinities import region_links
from springcut.learned.agglomeration import Agglomeration
from springcut.learned.edge_classifier import border_chances, border_cues
from springcut.methods.auto import fitted_weights, merge_all
from springcut.regions.labels import connected_regions

N_FITS = 2  # Each row is the mean of this many, as one fit's luck rivals a small cue.
N_MOSAICS = 40
HIDDEN_CUES = {
    "Everything": (),
    "No point descriptors": ("descriptor",),
    "No colour": ("colour",),
    "No sizes or shapes": ("shape",),
    "No half-size look": ("wide",),
    "No normal modes": ("modes",),
    "No modes or area completion": ("modes", "completion"),
}


def test_sets(data):
    """Return each set as (case, truths) pairs."""

    def surveyed(image, truths):
        return make_case(image, np.array(truths, np.int64), fitted_weights()), truths

    val, outex, coarse = [], [], []
    for path in sorted(data.glob("bsds500/images/val/*.jpg")):
        truths = read_bsds_truths(data / f"bsds500/groundTruth/val/{path.stem}.mat")
        val.append(surveyed(read_image(path), truths))
    for path in sorted(data.glob("outex/images/*.png")):
        truth = read_labels(data / "outex/labels" / path.name)
        outex.append(surveyed(read_image(path), [truth]))
    rng = np.random.default_rng(0)
    bank = [coarsened(rng, texture) for texture in texture_bank(rng, 150)]
    while len(coarse) < N_MOSAICS:
        image, labels = mosaic(rng, bank, (384, 384), 5)
        areas = np.bincount(connected_regions(labels + 1).ravel())[1:]
        if len(areas) == 5 and areas.min() > 4000:
            coarse.append(surveyed(image, [labels]))
    return val, outex, coarse


def measure(judge, val, *mosaic_sets):
    def tree(case):
        merging = Agglomeration.start(case.graph)
        merge_all(merging, judge)
        return merging.hierarchy(case.leaves, 0)

    def accuracy(pairs):
        cuts = ((tree(case).cut(n_segments=5), truths) for case, truths in pairs)
        return summarise(
            score_image(*pair, boundaries=False) for pair in cuts
        ).ods_accuracy

    found = summarise(
        score_image(tree(case), truths, thresholds=33) for case, truths in val
    )
    scores = found.ods_f, found.ods_covering, found.ods_pri, found.ods_vi
    return *scores, *map(accuracy, mosaic_sets)


def refitted(samples, graph, hidden):
    kinds = [kind for kind, cues in border_cues(graph).items() for _ in cues.T]
    columns = np.flatnonzero(np.isin(kinds, hidden))
    for seed in range(N_FITS):
        weights = fit_perceptron(np.random.default_rng(seed), *samples, columns)
        yield partial(border_chances, weights=weights)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds bsds500/ and outex/")
    data = parser.parse_args().data
    torch.set_num_threads(1)
    photographs, bank, _, rng = training_data(data / "bsds500")
    cases, sets = (
        training_cases(rng, photographs, bank, fitted_weights()),
        test_sets(data),
    )

    def row(name, judges):
        scores = np.mean([measure(judge, *sets) for judge in judges], axis=0)
        print(f"| {name} |", " | ".join(f"{x:.3f}" for x in scores), "|", flush=True)

    print("| | F | Covering | PRI | VI | Outex | Coarse mosaics |\n" + "|---" * 7 + "|")
    samples = fit_borders(rng, cases)[1]
    for name, hidden in HIDDEN_CUES.items():
        row(name, refitted(samples, cases[0].graph, hidden))
    uncompleted = partial(region_links, complete=False)
    with mock.patch("springcut.learned.embedding.region_links", uncompleted):
        row(
            "No area completion",
            refitted(fit_borders(rng, cases)[1], cases[0].graph, ()),
        )
    row("No judge: the filters' mean chance", [mean_chance])


if __name__ == "__main__":
    with serial_blas:
        main()
