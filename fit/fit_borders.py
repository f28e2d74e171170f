"""Fit the small perceptron that judges borders, on the merges that it leads to."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from springcut.learned.agglomeration import Agglomeration
from springcut.learned.edge_classifier import border_chances, border_cues
from springcut.methods.auto import merge_all
from springcut.regions import graph as regions
from springcut.regions.graph import sum_by_group

HIDDEN = (64, 32)
SAMPLES_PER_IMAGE = 1500
JITTER = 0.25  # Noise added to the standardised cues, against overfitting.


@dataclass(eq=False)
class Lesson(Agglomeration):
    """An agglomeration that notes each round's cues beside what people drew."""

    votes: np.ndarray = None
    rounds: list = field(default_factory=list)

    def merge_round(self, chances, threshold, largest=np.inf):
        graph = self.graph
        sides = self.votes.argmax(axis=2)[graph.pairs]
        kept = (sides[:, 0] != sides[:, 1]).mean(axis=1)
        length = graph.borders[:, regions.LENGTH]
        smaller = graph.area[graph.pairs].min(axis=1)
        # Long borders and large regions matter most, and those about to go.
        stake = (
            length**0.75 * smaller**0.375 * np.where(chances < threshold + 0.1, 1, 0.25)
        )
        cues = np.hstack(list(border_cues(graph).values()), dtype=np.float32)
        self.rounds.append((cues, kept, stake))
        group = super().merge_round(chances, threshold, largest)
        self.votes = sum_by_group(self.votes, group, len(self.graph.area))
        return group


def lessons(rng, cases, judge):
    """Return cues and targets, drawn in proportion to what is at stake."""
    samples = []
    for case in cases:
        lesson = Lesson.start(case.graph)
        lesson.votes = case.votes
        merge_all(lesson, judge)
        cues, kept, stake = (
            np.concatenate(part) for part in zip(*lesson.rounds, strict=True)
        )
        count = min(SAMPLES_PER_IMAGE, len(kept) // 4)
        chosen = rng.choice(len(kept), count, p=stake / stake.sum())
        samples.append((cues[chosen], kept[chosen].astype(np.float32)))
    return [np.concatenate(part) for part in zip(*samples, strict=True)]


def fit_perceptron(rng, cues, kept, hidden_cues=(), n_steps=4000):
    """Return its weights by name. The `hidden_cues` columns get no say."""
    torch.manual_seed(int(rng.integers(2**31)))
    centre, gain = cues.mean(axis=0), 1 / (cues.std(axis=0) + 1e-3)
    gain[list(hidden_cues)] = 0
    inputs, targets = torch.from_numpy((cues - centre) * gain), torch.from_numpy(kept)
    sizes = (len(centre), *HIDDEN, 1)
    layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.006, n_steps)
    for _ in range(n_steps):
        chosen = torch.randint(len(inputs), (1024,))
        noisy = inputs[chosen] + JITTER * torch.randn(
            len(chosen), len(centre)
        ) * torch.from_numpy(gain > 0)
        loss = nn.functional.binary_cross_entropy_with_logits(
            model(noisy)[:, 0], targets[chosen]
        )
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


def mean_chance(graph):
    """Judge borders by the filter stack alone."""
    return graph.borders[:, regions.CHANCE] / graph.borders[:, regions.LENGTH]


def fit_borders(rng, cases):
    """Return the perceptron's weights, and the samples that they were fitted to."""
    first = lessons(rng, cases[::3], mean_chance)
    judge = partial(border_chances, weights=fit_perceptron(rng, *first))
    samples = [
        np.concatenate(pair)
        for pair in zip(first, lessons(rng, cases, judge), strict=True)
    ]
    return fit_perceptron(rng, *samples), samples
