"""Generated scenes of what anyone would outline: objects, grains and squares.

Each function returns a grey image and its labels from 0.
"""

import numpy as np
from mosaics import swatch
from scipy import ndimage, spatial
from textures import TURN, log_uniform, smooth_field


def spots(rng, shape, count, radius, variety=0.2):
    """Return labels from 1 for up to `count` ellipses or boxes that do not touch."""
    labels = np.zeros(shape, np.int64)
    power, gap, found = rng.choice([2, 2, 2, 2, 8]), rng.uniform(2, 6), 0
    for _ in range(count):
        size = max(2.5, radius * np.exp(variety * rng.normal()))
        centre, reach = rng.random(2) * shape, 1.5 * size + gap
        window = [slice(max(0, int(at - reach)), int(at + reach) + 1) for at in centre]
        here = labels[*window]
        rows, cols = np.indices(here.shape, np.float32)
        rows += window[0].start - centre[0]
        cols += window[1].start - centre[1]
        angle = rng.uniform(0, TURN) * (power == 2 or rng.random() < 0.5)
        along = rows * np.cos(angle) + cols * np.sin(angle)
        across = (cols * np.cos(angle) - rows * np.sin(angle)) * log_uniform(
            rng, 1, 1 + 3 * variety
        )
        outside = (along**power + across**power) ** (1 / power) - size
        if not here[outside < gap].any():
            found += 1
            here[outside < 0] = found
    return labels


def on_a_ground(rng, bank, labels):
    """Paint like objects on a ground that is plain, or nearly so."""
    variety = rng.choice([0, 0.15, 0.5])
    shades = rng.uniform(1 - variety, 1 + variety, labels.max() + 1)
    image = np.float32(labels > 0) * shades[labels].astype(np.float32)
    for part in (labels > 0, labels == 0):
        if rng.random() < 0.5:
            image += (
                part * swatch(rng, bank, labels.shape) * log_uniform(rng, 0.01, 0.15)
            )
    return image, labels


def few_objects(rng, bank, shape):
    """From one small disc to a dozen cells, in an empty frame."""
    most = np.clip(np.prod(shape) / 80**2, 1.5, 25)
    count = 1 if rng.random() < 0.35 else int(log_uniform(rng, 1, most) + 0.5)
    radius = log_uniform(rng, 3, min(24, min(shape) / 3))
    return on_a_ground(rng, bank, spots(rng, shape, count, radius))


def many_objects(rng, bank, shape):
    """Up to several dozen coins, cells or irregular blobs."""
    radius = log_uniform(rng, 7, 32)
    if rng.random() < 0.5:
        field = smooth_field(rng, shape, max(1.5 * radius, max(shape) / 18))
        labels = ndimage.label(field > rng.choice([0, rng.uniform(0, 1.2)]))[0]
        labels[np.bincount(labels.ravel())[labels] < 30] = 0
    else:
        most = min(110, np.prod(shape) / (2.2 * radius + 6) ** 2)
        count = 1 + int(rng.uniform(0.2, 1) * most)
        labels = spots(rng, shape, count, radius, rng.choice([0, 0.15, 0.3]))
    image = on_a_ground(rng, bank, labels)[0]
    ground = ndimage.label(labels == 0)[0]
    return image, np.where(labels, labels + ground.max(), ground)


def close_objects(rng, bank, shape):
    """A few dozen objects, as close as a crowd's: only their number tells."""
    count = log_uniform(rng, 15, 90)
    radius = max(4, (np.prod(shape) / count) ** 0.5 * rng.uniform(0.13, 0.34))
    labels = spots(rng, shape, int(1.6 * count), radius, rng.choice([0, 0.2]))
    return on_a_ground(rng, bank, labels)


def outlined_grains(rng, bank, shape):
    """Cells parted by thin lines, with little or no contrast between them."""
    size = max(log_uniform(rng, 42, 120), max(shape) / 9)
    points = np.indices(shape, np.float32)
    if rng.random() < 0.5:
        points += [rng.uniform(1, 5) * smooth_field(rng, shape, 35) for _ in shape]
    seeds = rng.random((2 + int(np.prod(shape) / size**2), 2)) * shape
    labels = spatial.KDTree(seeds).query(np.moveaxis(points, 0, -1))[1]
    lines = np.float32(ndimage.morphological_gradient(labels, 2) > 0)
    lines = ndimage.maximum_filter(lines, rng.choice([1, 1, 2, 2, 3, 4]))
    if rng.random() < 0.4:
        lines *= 1 + 0.25 * smooth_field(rng, shape, 30)
    shades = rng.normal(0, rng.choice([0, 0, 0.05, 0.2]), len(seeds))
    grain = swatch(rng, bank, shape) * rng.choice([0, log_uniform(rng, 0.01, 0.12)])
    return np.float32(np.maximum(lines, shades[labels]) + grain), labels


def squares(rng, bank, shape):
    """A chequerboard or a grid of flat shades; small squares are one texture."""
    side = int(log_uniform(rng, 15, 90)) if rng.random() < 0.5 else rng.integers(6, 15)
    angle = rng.uniform(0, TURN) * (rng.random() < 0.25)
    rows, cols = np.indices(shape) + rng.integers(2) * rng.uniform(0, side, (2, 1, 1))
    down = np.int64((rows * np.cos(angle) + cols * np.sin(angle)) // side)
    across = np.int64((cols * np.cos(angle) - rows * np.sin(angle)) // side)
    labels = np.unique(down * 4096 + across, return_inverse=True)[1]
    shades = rng.uniform(-0.35, 0.35, labels.max() + 1) * (rng.random() < 0.25)
    return np.float32((down + across) % 2 + shades[labels]), labels * (side >= 15)


def stripe_fields(rng, bank, shape):
    """Two or three fields of clean stripes, each at its own angle."""
    rows, cols = np.indices(shape, np.float32)
    labels = np.int64(cols > rng.uniform(0.3, 0.7) * shape[1])
    if rng.random() < 0.3:
        labels[(rows > rng.uniform(0.35, 0.65) * shape[0]) & (labels > 0)] = 2
    period = log_uniform(rng, 3, np.clip(min(shape) / 7, 4, 20))
    period = round(period) if rng.random() < 0.6 else period
    angles = rng.permutation(4)[:3] * TURN / 8 + rng.choice(
        [0, 0, rng.uniform(0, TURN)]
    )
    phase = (
        rows * np.cos(angles)[labels] + cols * np.sin(angles)[labels] + 0.3
    ) / period
    image = np.float32(np.tanh(np.sin(phase * TURN) * log_uniform(rng, 1, 40)) / 2)
    is_turned = shape[0] == shape[1] and rng.random() < 0.5
    return (image.T, labels.T) if is_turned else (image, labels)


def crowd(rng, bank, shape):
    """Hundreds of like elements, which are one texture, perhaps beside another."""
    count = log_uniform(rng, 260, 1500)
    spacing = (np.prod(shape) / count) ** 0.5
    labels = np.zeros(shape, np.int64)
    if rng.random() < 0.5:
        spacing *= 0.72
        rows, cols = np.indices(shape) / np.reshape(shape, (2, 1, 1)) - 0.5
        labels[rows * rng.normal() + cols * rng.normal() > 0] = 1
    radius = max(2, spacing * rng.uniform(0.15, 0.36))
    if rng.random() < 0.25:
        rows, cols = np.indices(shape) % spacing - spacing / 2
        elements = np.int64(np.hypot(rows, cols) < radius)
    else:
        tries = int(1.8 * np.prod(shape) / spacing**2)
        elements = spots(rng, shape, tries, radius, rng.choice([0, 0.2]))
    image = on_a_ground(rng, bank, elements)[0]
    other = rng.uniform(0, 0.7) + swatch(rng, bank, shape) * rng.uniform(0.15, 0.35)
    return np.where(labels, np.float32(other), image), labels


def plain_scene(rng, bank, shape, maker=None):
    """Return an (H, W, 3) picture of any polarity, tint, blur and noise, and labels."""
    makers = [few_objects, many_objects, outlined_grains] * 3 + [squares] * 2
    maker = maker or rng.choice([*makers, stripe_fields])
    image, labels = maker(rng, bank, shape)
    image = ndimage.gaussian_filter(image, rng.choice([0, 0, 0.6, 1, 1.6]))
    if rng.random() < 0.3:
        image += rng.uniform(0, 0.2) * smooth_field(
            rng, shape, log_uniform(rng, 90, 400)
        )
    image = rng.choice([-1, 1]).astype(np.float32) * image[..., None]
    if rng.random() < 0.3:
        image = image * np.float32(rng.normal(0.7, 0.5, 3)) + np.float32(rng.random(3))
    if rng.random() < 0.8:
        noise = rng.standard_normal(image.shape, np.float32)
        image = image + noise * log_uniform(rng, 0.004, 0.2) * np.ptp(image[..., 0])
    labels = np.unique(labels, return_inverse=True)[1]
    return np.broadcast_to(image, (*shape, 3)), labels


def with_flaws(rng, bank, image):
    """Add a few knots or stains to textures; they are not regions."""
    shape = image.shape[:2]
    count = 1 + rng.poisson(np.prod(shape) / 130**2)
    flaws = spots(rng, shape, count, log_uniform(rng, 3, 10), 0.35) > 0
    flaws = ndimage.gaussian_filter(np.float32(flaws), rng.uniform(0.5, 2))
    roughness = ndimage.uniform_filter(image[..., 0], 9) - image[..., 0]
    roughness = 1.5 * ndimage.uniform_filter(abs(roughness), 25)
    grain = swatch(rng, bank, shape) * rng.random() + rng.normal(0, 1.5)
    return (
        image + np.float32(rng.uniform(0.8, 2) * roughness * flaws * grain)[..., None]
    )
