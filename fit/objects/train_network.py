"""Train the network of `particles` or `grains`, on generated images alone.

Run from `fit/` as ``PYTHONPATH=. python objects/train_network.py KIND FOLDER``. A run
that was stopped goes on from the checkpoint in FOLDER.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from examples import FAMILIES, Examples, targets
from network import Network
from torch.nn import functional

from springcut.learned.bands import opponent_colours
from springcut.learned.network import network_inputs

# Little work at the fine scales, where it costs most.
WIDTHS, DEPTHS = (16, 32, 48, 64, 64), (0, 1, 2, 2, 3)
# (side, count): small crops give variety, and large ones hold large objects whole.
BATCHES = ((48, 24), (96, 12), (96, 12), (128, 8), (192, 4))
LOSS_WEIGHTS = torch.tensor([3, 1.5, 1, 0.7])  # Of each of the `targets`
RATE = 0.008
FROZEN = 0.8  # From here, batch normalisation is fixed, and so alike for every side.


def importance(layout):
    """Return each pixel's weight in the losses: every object counts, however small."""
    near = np.exp(-np.square(np.minimum(layout.depth, 0) / 4))
    weight = 0.5 + near * (8 / layout.radius).clip(0.3, 3)
    return np.dstack([weight, weight, weight, layout.cover])


def batch(examples, side, count):
    drawn = [examples.draw(side) for _ in range(count)]
    rows = [
        (network_inputs(opponent_colours(values)), targets(layout), importance(layout))
        for values, layout in drawn
    ]
    columns = zip(*rows, strict=True)
    return [torch.from_numpy(np.stack(part, dtype=np.float32)) for part in columns]


def losses(network, inputs, wanted, weights):
    """Return each output's cross-entropy."""
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(inputs)["boundary"]
    each = functional.binary_cross_entropy_with_logits(
        logits.float(), wanted, reduction="none"
    )
    return (each * weights).mean(dim=(0, 1, 2))


def train(kind, folder, minutes):
    """Train for `minutes`, over which the rest of the schedule is spread."""
    torch.manual_seed(0)
    network = Network(WIDTHS, DEPTHS, n_outputs=len(LOSS_WEIGHTS))
    parts = [network, *network.optimisers(RATE)]
    checkpoint, step, progress = folder / f"{kind}.pt", 0, 0.0
    if checkpoint.exists():
        step, progress, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    examples, recent = Examples(np.random.default_rng(step), kind), []
    pace = (1 - progress) / (60 * minutes)
    while progress < 1:
        start, step = time.monotonic(), step + 1
        network.train(progress < FROZEN)
        loss = losses(network, *batch(examples, *BATCHES[step % len(BATCHES)]))
        network.zero_grad()
        (loss @ LOSS_WEIGHTS).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in parts[1:]:
            share = min(step / 60, 1, 1.4 * (1 - progress))
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
        recent.append(loss.detach().numpy())
        progress += (time.monotonic() - start) * pace
        if step % 200 == 0 or progress >= 1:
            print(step, f"{progress:.3f}", np.mean(recent, axis=0).round(4), flush=True)
            recent.clear()
            torch.save((step, progress, [p.state_dict() for p in parts]), checkpoint)
            np.savez(folder / f"{kind}-network.npz", **network.export())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=FAMILIES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=35)
    train(**vars(parser.parse_args()))
