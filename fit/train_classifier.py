"""Train any model's edge classifier, on the merges that it leads to."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from springcut.learned.agglomeration import Agglomeration
from springcut.learned.edge_classifier import Borders, border_cues, border_probabilities
from springcut.regions.graph import RegionGraph, sum_by_group

HIDDEN = (64, 32)
SAMPLES_PER_IMAGE = 1500
JITTER = 0.25  # Noise added to the standardised cues, against overfitting.


class Case(NamedTuple):
    """An image's superpixels; `votes[region, labelling, label]` counts true pixels."""

    graph: RegionGraph
    votes: np.ndarray

    @classmethod
    def of(cls, leaves, graph, truths):
        """Take leaves from 1 (0 is none) and one or more true label images."""
        shape = len(graph.area) + 1, int(np.max(truths)) + 1
        firsts = leaves.ravel().astype(np.int64) * shape[1]
        votes = [np.bincount(firsts + t.ravel(), None, np.prod(shape)) for t in truths]
        votes = np.stack([one.reshape(shape)[1:] for one in votes], axis=1)
        return cls(graph, np.minimum(votes, 2**16 - 1).astype(np.uint16))


@dataclass(eq=False)
class RecordedAgglomeration(Agglomeration):
    """Notes each round's cues, beside the share of labellings that keep each border."""

    votes: np.ndarray = None
    kinds: tuple = ()
    rounds: list = field(default_factory=list)

    def merge_round(self, probabilities, threshold, largest=np.inf):
        borders = Borders(self.graph)
        sides = self.votes.argmax(axis=2)[borders.sides]
        # Long borders and large regions matter most, and those about to go.
        stake = borders.length**0.75 * borders.area[0] ** 0.375
        stake *= np.where(probabilities < threshold + 0.1, 1, 0.25)
        kept = (sides[0] != sides[1]).mean(axis=1, dtype=np.float32)
        self.rounds.append((border_cues(borders, self.kinds).T, kept, stake))
        group = super().merge_round(probabilities, threshold, largest)
        self.votes = sum_by_group(self.votes, group, len(self.graph.area))
        return group


def sample_borders(rng, cases, kinds, classify):
    """Return (M, n) cues and their targets, drawn in proportion to what is at stake."""
    samples = []
    for case in cases:
        merging = RecordedAgglomeration.start(case.graph)
        merging.votes, merging.kinds = case.votes, kinds
        merging.finish(classify)
        if merging.rounds:
            cues, kept, stake = map(np.concatenate, zip(*merging.rounds, strict=True))
            count = min(SAMPLES_PER_IMAGE, len(kept) // 4 + 20)
            chosen = rng.choice(len(kept), count, p=stake / stake.sum())
            samples.append((cues[chosen], kept[chosen]))
    return [np.concatenate(part) for part in zip(*samples, strict=True)]


def train_perceptron(rng, cues, kept, n_steps=7000):
    """Return its weights by name."""
    torch.manual_seed(int(rng.integers(2**31)))
    centre = cues.mean(axis=0, dtype=float).astype(np.float32)
    gain = 1 / (cues.std(axis=0, dtype=float).astype(np.float32) + 1e-3)
    inputs, targets = torch.from_numpy((cues - centre) * gain), torch.from_numpy(kept)
    layers = [nn.Linear(*pair) for pair in pairwise((len(centre), *HIDDEN, 1))]
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.006, n_steps)
    noise = JITTER * torch.randn(2**16, len(centre))
    for start in rng.integers(len(noise) - 1024, size=n_steps):
        chosen = torch.randint(len(inputs), (1024,))
        logits = model(inputs[chosen] + noise[start : start + 1024])[:, 0]
        loss = nn.functional.binary_cross_entropy_with_logits(logits, targets[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    weights = {}
    for index, layer in enumerate(layers):
        weights[f"border{index}"] = layer.weight.detach().numpy().T
        weights[f"border{index}_bias"] = layer.bias.detach().numpy()
    weights["border0"] = weights["border0"] * gain[:, None]
    weights["border0_bias"] = weights["border0_bias"] - centre @ weights["border0"]
    return weights


def mean_probability(graph):
    """Classify borders by the network alone."""
    return graph.along("probabilities")[:, 0]


def with_weights(model, weights):
    return replace(model, weights={**model.weights, **weights}, name=None)


def training_samples(rng, cases, model):
    """Return the borders met when merging by the network, then by a classifier."""
    first = sample_borders(rng, cases[::3], model.cues, mean_probability)
    model = with_weights(model, train_perceptron(rng, *first, n_steps=1500))
    second = sample_borders(
        rng, cases, model.cues, partial(border_probabilities, model)
    )
    return [np.concatenate(pair) for pair in zip(first, second, strict=True)]


def train_classifier(rng, cases, model):
    """Return the weights, by name, of an edge classifier that reads `model.cues`."""
    return train_perceptron(rng, *training_samples(rng, cases, model))
