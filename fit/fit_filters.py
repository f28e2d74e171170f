"""Fit the filter stack of `springcut.learned.network`, with PyTorch on the CPU."""

import time

import numpy as np
import torch
from mosaics import blank, mosaic
from network import Network
from photographs import develop, random_view
from scipy import ndimage
from torch import nn
from torch.nn import functional

from springcut.core.intensity import IntensityRange
from springcut.core.scene import as_scene
from springcut.learned.bands import opponent_colours
from springcut.learned.network import (
    DEPTHS,
    DESCRIPTOR_SIZE,
    WIDTHS,
    stack_inputs,
)

N_POINTS = 160  # Pixels of each crop whose descriptors are compared in pairs.
NEAR = 5  # People draw one boundary anywhere within a window this wide.
POSITIVE_WEIGHTS = torch.tensor([4.0, 1.0])  # Of "on a boundary" and "near one".


def example(rng, values, truths):
    """Return the inputs, the boundary target and a sample of pairs for one crop."""
    on_border = np.zeros(truths.shape, bool)
    for marks, labels in ((on_border, truths), (on_border.mT, truths.mT)):
        differ = labels[:, 1:] != labels[:, :-1]
        marks[:, 1:] |= differ
        marks[:, :-1] |= differ
    near_border = ndimage.maximum_filter(on_border, NEAR, axes=(1, 2))
    targets = [
        marks.mean(axis=0, dtype=np.float32) for marks in (on_border, near_border)
    ]
    side = truths.shape[1]
    rows, cols = rng.integers(side, size=(2, N_POINTS))
    drawn = truths[:, rows, cols]
    return (
        stack_inputs(opponent_colours(values.astype(np.float32))),
        np.dstack(targets),
        rows // 2 * (side // 2) + cols // 2,
        (drawn[:, :, None] == drawn[:, None]).mean(axis=0, dtype=np.float32),
    )


def generated_example(rng, bank, shape):
    if rng.random() < 0.06:
        image, labels = blank(rng, shape)
    else:
        image, labels = mosaic(rng, bank, shape, 1 + rng.poisson(shape[0] / 70))
    intensity = IntensityRange.measure(image[::3, ::3].reshape(-1, 3))
    values = intensity.apply(image, np.ones(shape, bool))
    if rng.random() < 0.6:  # The crop may be a dull part of a livelier image.
        contrast = rng.uniform(0.4, 1)
        values = values * contrast + rng.uniform(0, 1 - contrast)
    return example(rng, np.broadcast_to(values, (*shape, 3)), labels[None])


def photograph_example(rng, photograph, shape):
    pixels, cells = random_view(rng, photograph, shape)
    values = develop(rng, pixels / np.float32(255))
    return example(rng, values, photograph.people[:, cells])


def batch(rng, photographs, bank, side, n_photographs, n_generated):
    chosen = rng.integers(len(photographs), size=n_photographs)
    examples = [photograph_example(rng, photographs[i], (side, side)) for i in chosen]
    examples += [generated_example(rng, bank, (side, side)) for _ in range(n_generated)]
    return [torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)]


def losses(stack, inputs, on_border, points, together):
    with torch.autocast("cpu", torch.bfloat16):
        logits, descriptors = stack(inputs).values()
    boundary = functional.binary_cross_entropy_with_logits(
        logits.float(), on_border, pos_weight=POSITIVE_WEIGHTS
    )
    chosen = descriptors.flatten(1, 2).take_along_dim(points[..., None], 1).float()
    squares = chosen.square().sum(2)
    distance = squares[:, None] + squares[..., None] - 2 * chosen @ chosen.mT
    # Two pixels lie in one region with the chance exp(-d²).
    distance = distance.clamp(min=0) + 0.01
    apart = torch.log1p(-torch.exp(-distance))
    return boundary, (together * distance - (1 - together) * apart).mean()


def exposed(photograph):
    """Return the photograph with the range that the product would give it."""
    values = as_scene(photograph.pixels).values * np.ones(3)
    return photograph._replace(pixels=np.round(values * 255).astype(np.uint8))


def fit_filters(rng, photographs, bank, n_steps):
    """Return the stack's weights by name."""
    torch.manual_seed(int(rng.integers(2**31)))
    photographs = [exposed(photograph) for photograph in photographs]
    stack = Network(WIDTHS, DEPTHS, heads={"descriptor": (1, DESCRIPTOR_SIZE)})
    optimisers = stack.optimisers()
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            one, lambda step: min((step + 1) / 60, 1, 1.25 * (1 - step / n_steps))
        )
        for one in optimisers
    ]
    recent, start = [], time.monotonic()
    for step in range(1, n_steps + 1):
        # Large crops, late on, teach the coarse scales to do without a frame.
        sizes = (256, 3, 1) if step > 0.5 * n_steps and step % 2 else (144, 7, 3)
        boundary, pairs = losses(stack, *batch(rng, photographs, bank, *sizes))
        stack.zero_grad()
        (boundary + 0.12 * pairs).backward()
        nn.utils.clip_grad_norm_(stack.parameters(), 1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        recent.append((boundary.item(), pairs.item()))
        if step % 250 == 0:
            minutes = (time.monotonic() - start) / 60
            print(
                f"step {step}: losses {np.mean(recent, 0)}, {minutes:.1f} min",
                flush=True,
            )
            recent.clear()
    return stack.export()
