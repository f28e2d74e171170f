"""Train the default's network, with PyTorch on the CPU."""

import numpy as np
import torch
from mosaics import blank, mosaic
from network import Network
from photographs import develop, random_view, view
from plain_scenes import plain_scene, with_flaws
from scipy import linalg, ndimage
from textures import log_uniform
from torch import nn
from torch.nn import functional

from springcut.core.intensity import IntensityRange
from springcut.learned.bands import opponent_colours
from springcut.learned.network import network_inputs

WIDTHS, DEPTHS = (16, 32, 48, 96, 128, 128), (1, 2, 2, 2, 2, 2)
N_COMPONENTS = 64
# The scale and size of each head. "teacher" predicts DINOv2's principal components,
# which gives the coarse scales more to learn from; it is not shipped.
HEADS = {"descriptor": (1, 12), "context": (3, 16), "teacher": (3, N_COMPONENTS)}
LOSS_WEIGHTS = {"boundary": 1, "descriptor": 0.07, "context": 0.06, "teacher": 0.1}
N_POINTS = 160  # Pixels of each crop whose descriptors are compared in pairs.
NEAR = 5  # People draw one boundary anywhere within a window this wide.
SCATTER = 1.0  # Their lines' standard deviation in pixels, given to a model's too.
POSITIVE_WEIGHTS = torch.tensor([4.0, 1.0])  # Of "on a boundary" and "near one".
AFFINITY_WIDTH = 0.35  # The teacher's affinity is exp((cos − 1) / this).
RATE = 0.005


def boundary_targets(truths):
    """Return the share of labellings with a boundary on each pixel, and near it."""
    on_border = np.zeros(truths.shape, bool)
    for marks, labels in ((on_border, truths), (on_border.mT, truths.mT)):
        differ = labels[:, 1:] != labels[:, :-1]
        marks[:, 1:] |= differ
        marks[:, :-1] |= differ
    near_border = on_border.copy()
    for marks in (near_border, near_border.mT):
        for _ in range(NEAR // 2):
            marks[:, 1:] |= marks[:, :-1]
            marks[:, :-1] |= marks[:, 1:]
    counts = [marks.sum(axis=0, dtype=np.uint8) for marks in (on_border, near_border)]
    return np.dstack(counts) / np.float32(len(truths))


def example(rng, values, truths):
    """Return the inputs and the targets of one crop, by name."""
    points = rng.integers(truths.shape[1:], size=(N_POINTS, 2))
    drawn = truths[:, *points.T]
    together = (drawn[:, :, None] == drawn[:, None]).mean(axis=0, dtype=np.float32)
    return {
        "inputs": network_inputs(opponent_colours(values.astype(np.float32))),
        "points": points,
        "boundary": boundary_targets(truths),
        "descriptor": together,
        "context": together,
        "teacher": np.zeros((N_POINTS, N_COMPONENTS), np.float32),
    }


def generated_example(rng, bank, shape):
    kind = rng.random()
    if kind < 0.05:
        image, labels = blank(rng, shape)
    elif kind < (0.38 if shape[0] > 100 else 0.55):
        image, labels = plain_scene(rng, bank, shape)
    else:
        image, labels = mosaic(rng, bank, shape, 1 + rng.poisson(0.4 + shape[0] / 85))
        image = with_flaws(rng, bank, image) if rng.random() < 0.3 else image
    intensity = IntensityRange.measure(image[::2, ::2].reshape(-1, 3))
    values = intensity.apply(image, np.ones(shape, bool))
    if rng.random() < 0.5:  # The crop may be a dull part of a livelier image.
        contrast = rng.uniform(0.4, 1)
        values = values * contrast + rng.uniform(0, 1 - contrast)
    return example(rng, np.broadcast_to(values, (*shape, 3)), labels[None])


def photograph_example(rng, photograph, shape, components, is_natural):
    if is_natural:
        pixels, cells = view(rng, photograph, shape, log_uniform(rng, 0.8, 1.2), 0)
        values = pixels / np.float32(255)
    else:
        pixels, cells = random_view(rng, photograph, shape)
        values = develop(rng, pixels / np.float32(255))
    made = example(rng, values, photograph.labels.take(cells, axis=1))
    if photograph.is_model_labelled:
        made["boundary"] = ndimage.gaussian_filter(
            made["boundary"], SCATTER, radius=2, axes=(0, 1)
        )
    features = np.float32(photograph.features[cells[*made["points"].T]])
    made["context"] = np.exp(np.minimum(features @ features.T - 1, 0) / AFFINITY_WIDTH)
    made["teacher"] = components(features)
    return made


class Batches:
    """Random crops of photographs, labelled by people or by the teacher, and scenes."""

    def __init__(self, rng, by_people, by_teacher, bank):
        self.rng, self.sets, self.bank = rng, (by_people, by_teacher), bank
        grids = [one.features[one.cells[::40, ::40].ravel()] for one in by_people]
        sample = np.concatenate(grids, dtype=np.float32)
        self.centre = sample.mean(axis=0)
        variances, axes = linalg.eigh(np.cov(sample.T))
        spread = variances[-N_COMPONENTS:].mean() ** 0.5
        self.axes = np.float32(axes[:, -N_COMPONENTS:] / spread)

    def components(self, features):
        return (features - self.centre) @ self.axes

    def draw(self, shape, n_photographs, n_generated, is_late=False):
        """Return a batch. Late ones hold more of people's labels, and alter less."""
        rng, made = self.rng, []
        for _ in range(n_photographs):
            chosen = self.sets[int(rng.random() < (0.12 if is_late else 0.58))]
            photograph = chosen[rng.integers(len(chosen))]
            is_natural = is_late and rng.random() < 0.55
            made.append(
                photograph_example(rng, photograph, shape, self.components, is_natural)
            )
        made += [generated_example(rng, self.bank, shape) for _ in range(n_generated)]
        return {
            name: torch.from_numpy(np.stack([one[name] for one in made]))
            for name in made[0]
        }


def pair_loss(descriptors, affinities):
    """Return the cross-entropy of exp(−d²), for descriptors at distance d."""
    squares = descriptors.square().sum(2)
    distance = squares[:, None] + squares[..., None] - 2 * descriptors @ descriptors.mT
    distance = distance.clamp(min=0) + 0.01
    apart = torch.log1p(-torch.exp(-distance))
    return (affinities * distance - (1 - affinities) * apart).mean()


def losses(network, batch):
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network(batch["inputs"])
    crops = torch.arange(len(batch["inputs"]))[:, None]
    at_points = {
        name: outputs[name][crops, *(batch["points"] >> scale).unbind(2)].float()
        for name, (scale, _) in HEADS.items()
    }
    errors = (at_points["teacher"] - batch["teacher"]).square()
    return {
        "boundary": functional.binary_cross_entropy_with_logits(
            outputs["boundary"].float(), batch["boundary"], pos_weight=POSITIVE_WEIGHTS
        ),
        "descriptor": pair_loss(at_points["descriptor"], batch["descriptor"]),
        "context": pair_loss(at_points["context"], batch["context"]),
        "teacher": (errors * (batch["teacher"] != 0)).mean(),
    }


def train_step(network, batches, step, progress):
    """Leave one step's gradients in the network, and return its losses."""

    def add_gradients(batch, share):
        found = losses(network, batch)
        (share * sum(LOSS_WEIGHTS[name] * found[name] for name in found)).backward()
        return [loss.item() for loss in found.values()]

    network.zero_grad()
    # A few crops give noisy statistics, so batch normalisation is soon frozen.
    network.train(progress < 0.2)
    # Large crops teach the coarse scales to do without a frame.
    is_large = step % 2 and progress > 0.2
    sizes = ((256, 320), 2, 1) if is_large else ((160, 192), 6, 2)
    found = add_gradients(batches.draw(*sizes, is_late=progress > 0.8), 1)
    if step % 4 == 0:
        side = (32, 64, 64, 96)[step // 4 % 4]
        network.eval()
        add_gradients(batches.draw((side, side), 0, 4), 0.08)
    nn.utils.clip_grad_norm_(network.parameters(), 1)
    return found


def train_network(batches, start, progress_after, checkpoint):
    """Return the network's weights by name, trained on from the weights `start`.

    `progress_after(step)` rises from 0 to 1 over the training, which resumes from the
    file `checkpoint` if that exists.
    """
    torch.manual_seed(int(batches.rng.integers(2**31)))
    network = Network(WIDTHS, DEPTHS, heads=HEADS)
    network.warm_start(start, batches.draw((192, 192), 18, 6)["inputs"])
    parts, step, recent = [network, *network.optimisers(RATE)], 0, []
    rates = [optimiser.param_groups[0]["lr"] for optimiser in parts[1:]]
    if checkpoint.exists():
        step, batches.rng.bit_generator.state, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    while (progress := progress_after(step)) < 1:
        step += 1
        recent.append(train_step(network, batches, step, progress))
        for optimiser, rate in zip(parts[1:], rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * min(
                step / 60, 1, 1.25 * (1 - progress)
            )
            optimiser.step()
        if step % 200 == 0:
            print(f"step {step}, {progress:.1%}: {np.mean(recent, 0)}", flush=True)
            recent.clear()
            states = [part.state_dict() for part in parts]
            partial = checkpoint.with_suffix(".partial")
            torch.save([step, batches.rng.bit_generator.state, *states], partial)
            partial.replace(checkpoint)
    return {
        name: array for name, array in network.export().items() if name != "teacher"
    }
