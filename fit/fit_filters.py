"""Fit the filter stack of `springcut.learned.network`, with PyTorch on the CPU."""

import time

import numpy as np
import torch
from mosaics import blank, mosaic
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
    N_INPUTS,
    WIDTHS,
    stack_inputs,
)

N_POINTS = 160  # Pixels of each crop whose descriptors are compared in pairs.
NEAR = 5  # People draw one boundary anywhere within a window this wide.
POSITIVE_WEIGHTS = torch.tensor([4.0, 1.0])  # Of "on a boundary" and "near one".


class Layer(nn.Module):
    """A 3×3 convolution. Any batch normalisation is folded in on export."""

    def __init__(self, n_in, scale, residual=False):
        super().__init__()
        n_out, gain = WIDTHS[scale], 0.5 if residual else 1
        self.filters = nn.Parameter(
            gain * torch.randn(n_out, 9 * n_in) / (9 * n_in) ** 0.5
        )
        self.residual = residual
        # On the two large scales it would cost as much as the convolution.
        self.norm = nn.BatchNorm2d(n_out, momentum=0.02) if scale > 1 else None
        self.bias = None if self.norm else nn.Parameter(torch.zeros(n_out))
        if self.norm:
            nn.init.constant_(self.norm.weight, gain)

    def forward(self, maps):
        filters = self.filters.view(len(self.filters), 3, 3, -1).permute(0, 3, 1, 2)
        out = functional.conv2d(maps, filters, self.bias, padding=1)
        out = self.norm(out) if self.norm else out
        return (out.add_(maps) if self.residual else out).relu_()

    def export(self):
        if not self.norm:
            return self.filters.T, self.bias
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self.filters.T * gain, self.norm.bias - gain * self.norm.running_mean


class Stack(nn.ModuleDict):
    """The differentiable twin of `stack_responses`."""

    def __init__(self):
        super().__init__()
        for scale, width in enumerate(WIDTHS):
            self[f"down{scale}"] = Layer((N_INPUTS, *WIDTHS)[scale], scale)
            for step in range(DEPTHS[scale]):
                self[f"down{scale}_{step}"] = Layer(width, scale, residual=True)
        for scale, width in enumerate(WIDTHS[:-1]):
            self[f"lift{scale}"] = nn.Linear(WIDTHS[scale + 1], width, bias=False)
            self[f"up{scale}"] = Layer(width, scale, residual=True)
        self["descriptor"] = nn.Linear(WIDTHS[1], DESCRIPTOR_SIZE, bias=False)
        self["boundary"] = nn.Linear(WIDTHS[0], 2)
        nn.init.constant_(self["boundary"].bias, -2)

    def forward(self, inputs):
        maps, pyramid = inputs.permute(0, 3, 1, 2), []
        for scale, depth in enumerate(DEPTHS):
            maps = self[f"down{scale}"](
                functional.avg_pool2d(maps, 2) if scale else maps
            )
            for step in range(depth):
                maps = self[f"down{scale}_{step}"](maps)
            pyramid.append(maps)
        for scale in reversed(range(len(DEPTHS) - 1)):
            lift = self[f"lift{scale}"].weight.T[..., None, None].expand(-1, -1, 2, 2)
            lifted = functional.conv_transpose2d(maps, lift, stride=2)
            maps = self[f"up{scale}"](lifted.add_(pyramid[scale]))
            if scale == 1:
                descriptors = self["descriptor"](maps.permute(0, 2, 3, 1))
        return self["boundary"](maps.permute(0, 2, 3, 1)), descriptors

    def export(self):
        arrays = {"boundary_bias": self["boundary"].bias}
        for name, part in self.items():
            if isinstance(part, Layer):
                arrays[name], arrays[f"{name}_bias"] = part.export()
            else:
                arrays[name] = part.weight.T
        return {name: array.detach().numpy().copy() for name, array in arrays.items()}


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
        logits, descriptors = stack(inputs)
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
    stack = Stack()
    filters = [p for name, p in stack.named_parameters() if name.endswith("filters")]
    others = [p for name, p in stack.named_parameters() if not name.endswith("filters")]
    optimisers = [
        torch.optim.Muon(filters, lr=0.008, weight_decay=0.06),
        torch.optim.AdamW(others, lr=0.003, betas=(0.9, 0.98), weight_decay=0.01),
    ]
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
