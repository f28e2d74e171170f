"""Train the selection network on photographed and generated objects.

Needs the `fit` extra, and about five minutes of one core. Run it again whenever the
default method's weights change.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from objects_to_select import generated, photographed
from torch.nn.functional import binary_cross_entropy_with_logits

from springcut.regions.selection import network
from springcut.regions.selection.network import MESSAGE_WIDTH, N_BLOCKS, WIDTH
from springcut.regions.selection.nodes import N_OPERATORS

SEED = 18
N_STEPS, BATCH = 2500, 8
N_GENERATED, GENERATED_SHARE = 160, 0.12
N_USERS = 64  # Each is part of the way through selecting one object.
PATIENCE = 0.75  # The probability that a user clicks again.
REGRET = 5  # The extra cost of IoU that a correct click loses.
WEIGHTS = Path(network.__file__).with_name("weights.npz")


class Average(torch.autograd.Function):
    """The operators of several graphs, whose nodes are stacked."""

    @staticmethod
    def forward(context, values, factors):
        context.factors = [(second.T, first.T) for first, second in factors]
        return Average.product(values, factors)

    @staticmethod
    def backward(context, gradient):
        return Average.product(gradient, context.factors), None

    @staticmethod
    def product(values, factors):
        parts = values.detach().split([first.shape[1] for first, _ in factors])
        pairs = zip(factors, parts, strict=True)
        return torch.from_numpy(
            np.vstack([b @ (a @ part.numpy()) for (a, b), part in pairs])
        )


def initial_weights(n_cues):
    messages = N_OPERATORS * MESSAGE_WIDTH
    shapes = {
        "cues": (n_cues, 2 * WIDTH),
        "embed": (2 * WIDTH, WIDTH),
        "score": (WIDTH, 1),
    }
    for block in range(N_BLOCKS):
        shapes[f"send{block}"], shapes[f"receive{block}"] = (
            (WIDTH, messages),
            (messages, WIDTH),
        )
        shapes[f"keep{block}"] = shapes[f"update{block}"] = WIDTH, WIDTH
    weights = {}
    for name, (before, after) in shapes.items():
        gain = 0.3 if name.startswith("update") else 1
        weights[name] = torch.randn(before, after) * gain / before**0.5
        weights[f"{name}_bias"] = torch.zeros(after)
    return {name: each.requires_grad_() for name, each in weights.items()}


def loss_of(scores, target, prompt, before):
    """Return the loss and the soft IoU, which was `before` without the last click."""
    nodes = target.cues.nodes
    area = np.maximum(nodes.pixels * nodes.shares_in(prompt.box), target.pixels)
    area, true = (
        torch.tensor(each / target.pixels.sum()).float()
        for each in (area, target.pixels)
    )
    probability = scores.sigmoid()
    common, chosen = probability @ true, probability @ area
    union = 1 + chosen - common
    entropy = binary_cross_entropy_with_logits(
        scores, true / area.clamp(min=1e-9), area, reduction="sum"
    )
    iou = common / union
    loss = 1 - iou + 0.3 * entropy / union.detach() + REGRET * (before - iou).relu()
    return loss, iou.item()


def train(rng, real, made, n_steps):
    def new_user():
        targets = made if rng.random() < GENERATED_SHARE else real
        target = targets[rng.integers(len(targets))]
        return target, target.first_prompt(rng), 0

    users = [new_user() for _ in range(N_USERS)]
    weights = initial_weights(users[0][0].cues(users[0][1]).shape[1])
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, n_steps, pct_start=0.1
    )
    losses = []
    for step in range(1, n_steps + 1):
        turns = rng.choice(N_USERS, BATCH, replace=False)
        cues = [users[turn][0].cues(users[turn][1]) for turn in turns]
        factors = [users[turn][0].operators for turn in turns]
        scores = network.node_scores(
            torch.from_numpy(np.vstack(cues)),
            lambda sent, factors=factors: Average.apply(sent, factors),
            weights,
        ).split([len(each) for each in cues])
        loss = 0
        for turn, own in zip(turns, scores, strict=True):
            target, prompt, before = users[turn]
            part, iou = loss_of(own, target, prompt, before)
            loss += part / BATCH
            goes_on = rng.random() < PATIENCE * (1 if prompt.box is None else 0.5)
            prompt = goes_on and target.corrected(rng, prompt, (own > 0).numpy())
            users[turn] = (target, prompt, iou) if prompt else new_user()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.3f}", flush=True)
    return {
        name: each.detach().numpy().astype(np.float16) for name, each in weights.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds clicks/train")
    folder = parser.parse_args().data / "clicks" / "train"
    rng = np.random.default_rng(SEED)
    torch.manual_seed(SEED)
    real, made = list(photographed(rng, folder)), list(generated(rng, N_GENERATED))
    np.savez_compressed(WEIGHTS, **train(rng, real, made, N_STEPS))


if __name__ == "__main__":
    main()
