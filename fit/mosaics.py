"""Generated scenes whose true regions are known: mosaics of textures and paints."""

import numpy as np
from scipy import ndimage
from textures import SIDE, TURN, log_uniform, smooth_field, texture


def texture_bank(rng, count, patches=()):
    """Return `count` textures to build mosaics from."""
    return [texture(rng, patches).astype(np.float16) for _ in range(count)]


def layout(rng, shape, n_cells):
    """Return labels from 0: straight, wavy or ragged cells, and inlaid shapes."""
    rows, cols = np.mgrid[: shape[0], : shape[1]].astype(np.float32)
    if rng.random() < 0.7:
        length = log_uniform(rng, 14, 110)
        reach = length * rng.uniform(0.03, 0.25)
        rows += reach * smooth_field(rng, shape, length)
        cols += reach * smooth_field(rng, shape, length)
    n_inlays = rng.binomial(n_cells - 1, 0.3)
    centres = (rng.random((n_cells - n_inlays, 2)) * shape).astype(np.float32)
    if rng.random() < 0.15:
        labels = np.zeros(shape, np.int64)
        for index, (row, col) in enumerate(centres[1:], 1):
            side = (rows > row, cols > col)[index % 2]
            labels[side & (labels == labels[int(row), int(col)])] = index
    else:
        distances = [(rows - row) ** 2 + (cols - col) ** 2 for row, col in centres]
        labels = np.argmin(distances, axis=0)
    for index in range(len(centres), n_cells):
        row, col = (rng.uniform(0.1, 0.9, 2) * shape).tolist()
        labels[inlay(rng, rows - row, cols - col)] = index
    return labels


def inlay(rng, rows, cols):
    """Return an ellipse, a box or a ribbon about the origin."""
    angle = rng.uniform(0, TURN) * (rng.random() < 0.7)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    along, across = rows * cos + cols * sin, cols * cos - rows * sin
    radius = log_uniform(rng, 0.09, 0.3) * max(min(rows.shape), 200)
    kind, stretch = rng.random(), log_uniform(rng, 0.6, 1.6)
    if kind < 0.6:
        return np.hypot(along, across * stretch) < radius
    if kind < 0.85:
        return np.maximum(abs(along), abs(across * stretch)) < radius
    return abs(along) < radius / 2


def add_particles(rng, labels, n_cells):
    """Drop a few small objects onto `labels`, and return the new number of labels."""
    rows, cols = np.indices(labels.shape, np.float32)
    count = rng.integers(1, 5)
    for label in range(n_cells, n_cells + count):
        row, col = (rng.random(2) * labels.shape).tolist()
        stretch = log_uniform(rng, 0.7, 1.4)
        labels[np.hypot(rows - row, (cols - col) * stretch) < rng.uniform(6, 20)] = (
            label
        )
    return n_cells + count


def swatch(rng, bank, shape):
    values = bank[rng.integers(len(bank))]
    values = np.rot90(values[:: rng.choice([-1, 1])], rng.integers(4))
    values = np.pad(values, [(0, max(0, side - SIDE)) for side in shape], "reflect")
    row, col = (
        rng.integers(have - need + 1)
        for have, need in zip(values.shape, shape, strict=True)
    )
    return values[row : row + shape[0], col : col + shape[1]]


def mosaic(rng, bank, shape, n_cells):
    """Return a float image (H, W, 3), roughly in [0, 1], and its labels from 0.

    Most mosaics have equal or nearly equal means, so that only texture tells.
    """
    labels = layout(rng, shape, n_cells)
    is_colour, is_painted = rng.random() < 0.3, rng.random() < 0.22
    spread = rng.uniform(0.1, 0.3) if is_painted else rng.choice([0, 0, 0.015, 0.05])
    contrast = log_uniform(rng, 0.01, 0.15) if is_painted else 0.1
    contrast_spread = rng.choice([0, 0.25, 0.5])
    if is_painted and rng.random() < 0.5:
        n_cells = add_particles(rng, labels, n_cells)
    # A blended seam leaves only the textures themselves to tell the sides apart.
    blend = (
        rng.integers(3, 12) // 2 * 2 + 1 if rng.random() < 0.3 - 0.2 * is_painted else 1
    )
    image, power = np.zeros((2, *shape, 3), np.float32)
    means = np.zeros_like(image)
    for label in range(n_cells):
        share = ndimage.uniform_filter(np.float32(labels == label), blend)
        inside = share > 1e-4
        share = share[inside][:, None]
        mean = 0.5 + spread * (rng.normal() + is_colour * 0.6 * rng.normal(size=3))
        gain = contrast * np.exp(contrast_spread * rng.normal())
        gain *= rng.random() > (0.55 if is_painted else 0.04)
        tint = 1 + is_colour * rng.choice([0.1, 0.1, 0.8]) * rng.normal(size=3)
        image[inside] += share * swatch(rng, bank, shape)[inside][:, None] * gain * tint
        means[inside] += share * mean
        power[inside] += share**2
    image = means + image / np.sqrt(power)
    if rng.random() < 0.4:
        shading = smooth_field(rng, shape, log_uniform(rng, 80, 400))
        image += rng.uniform(0, 0.06 if is_painted else 0.025) * shading[..., None]
    if rng.random() < 0.2:
        image = ndimage.gaussian_filter(image, [rng.uniform(0.4, 1.2)] * 2 + [0])
    if rng.random() < 0.7:
        noise = rng.standard_normal((*shape, 3 if is_colour else 1), np.float32)
        image += noise * log_uniform(rng, 0.003, 0.2 if is_painted else 0.04)
    return image, labels


def blank(rng, shape):
    """Return an image of one region: noise, a ramp, a glow or a constant."""
    n_bands = rng.choice([1, 3])
    rows, cols = np.mgrid[: shape[0], : shape[1]].astype(np.float32) / max(shape)
    ramp = rows * rng.normal() + cols * rng.normal()
    glow = smooth_field(rng, shape, max(shape) * rng.uniform(0.5, 1.5))
    trend = (ramp, ramp, glow, 0 * ramp)[rng.integers(4)]
    image = trend[..., None] * rng.uniform(0.2, 1, n_bands) + rng.random(n_bands)
    draw = rng.choice([rng.random, rng.standard_normal])
    image += draw((*shape, n_bands)) * rng.choice([0, log_uniform(rng, 0.003, 1)])
    if rng.random() < 0.5:
        steps = log_uniform(rng, 60, 255)
        image = np.round(image * steps) / steps
    return np.broadcast_to(image, (*shape, 3)), np.zeros(shape, np.int64)
