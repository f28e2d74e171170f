"""Random even textures: noises, weaves, scattered grains, cells and photographs."""

import numpy as np
import PIL.Image
from scipy import fft, ndimage, spatial
from skimage import data

SIDE = 384
TURN = 2 * np.pi


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def standardise(values):
    values = np.asarray(values, np.float32)
    return (values - values.mean()) / (values.std() + 1e-6)


def smooth_field(rng, shape, length):
    """Return unit noise that varies over about `length` pixels."""
    sides = [int(side / length) + 4 for side in shape]
    coarse = rng.standard_normal(sides).astype(np.float32)
    return resize(coarse, [int(side * length) for side in sides])[
        : shape[0], : shape[1]
    ]


def resize(plane, shape):
    picture = PIL.Image.fromarray(plane)
    return np.array(picture.resize(shape[::-1], PIL.Image.Resampling.BICUBIC))


def filtered(values, gain):
    return standardise(fft.irfft2(fft.rfft2(values) * gain, values.shape))


def white(rng):
    return rng.standard_normal((SIDE, SIDE), np.float32)


def turned(rng, rows, cols):
    angle = rng.integers(8) * TURN / 8 if rng.random() < 0.3 else rng.uniform(0, TURN)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    return rows * cos + cols * sin, cols * cos - rows * sin


def frequencies(rng):
    rows, cols = fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE)
    return turned(rng, rows.astype(np.float32), cols.astype(np.float32))


def cloth_coordinates(rng):
    """Return turned coordinates, a little crumpled as real surfaces are."""
    rows, cols = np.mgrid[:SIDE, :SIDE].astype(np.float32)
    if rng.random() < 0.8:
        for length, reach in ((70, rng.uniform(0, 2.5)), (7, rng.uniform(0, 0.8))):
            rows += reach * smooth_field(rng, rows.shape, length)
            cols += reach * smooth_field(rng, rows.shape, length)
    return turned(rng, rows, cols)


def wave(rng, position, period):
    phase = np.sin(position * (TURN / period) + rng.uniform(0, TURN))
    return np.tanh((phase + rng.uniform(-0.6, 0.6)) * log_uniform(rng, 0.5, 10))


def band_noise(rng):
    gain = 0
    for _ in range(rng.choice([1, 1, 2, 3])):
        along, across = frequencies(rng)
        centre = 1 / log_uniform(rng, 2.5, 28)
        width = centre * log_uniform(rng, 0.08, 0.7)
        if rng.random() < 0.5:
            offset = np.hypot(along, across * log_uniform(rng, 1, 1.6)) - centre
        else:
            offset = np.hypot(abs(along) - centre, across * log_uniform(rng, 0.5, 3))
        gain += np.exp(-0.5 * (offset / width) ** 2) / centre**0.5
    return filtered(white(rng), gain)


def grain(rng):
    along, across = frequencies(rng)
    stretch = log_uniform(rng, 1, 14) if rng.random() < 0.5 else 1
    radius = np.hypot(along, across * stretch) * log_uniform(rng, 2, 30)
    return filtered(white(rng), (1 + radius**2) ** -rng.uniform(0.4, 1.6))


def stripes(rng):
    along, across = cloth_coordinates(rng)
    period = log_uniform(rng, 3, 30)
    first = wave(rng, along, period)
    second = wave(rng, across, period * rng.choice([1, log_uniform(rng, 0.5, 2)]))
    kinds = first, first, first + second, first * second, np.minimum(first, second)
    return kinds[rng.integers(len(kinds))]


def lattice(rng):
    """Repeat one random motif."""
    along, across = cloth_coordinates(rng)
    period = log_uniform(rng, 5, 50)
    motif = rng.standard_normal(rng.integers(2, 9, 2))
    motif = motif > rng.uniform(-0.5, 0.5) if rng.random() < 0.5 else motif
    rows = along * (motif.shape[0] / period)
    cols = (across + along * rng.choice([0, 0, 0.5])) * (motif.shape[1] / period)
    cols *= log_uniform(rng, 0.6, 1.6)
    return ndimage.map_coordinates(
        motif.astype(np.float32), [rows, cols], order=rng.integers(2), mode="grid-wrap"
    )


def weave(rng):
    """Fine threads under a plaid, herringbone, basket or twill pattern."""
    along, across = cloth_coordinates(rng)
    thread, period = log_uniform(rng, 3, 9), log_uniform(rng, 16, 70)
    rib = max(4, period / rng.uniform(2, 6))
    kind = rng.integers(5)
    if kind == 0:
        pattern = wave(rng, along, period) + wave(rng, across, period)
    elif kind == 1:
        pattern = wave(rng, along + abs(across % period - period / 2), rib)
    elif kind == 2:
        swap = wave(rng, along, period) * wave(rng, across, period) > 0
        pattern = wave(rng, np.where(swap, along, across), rib)
    elif kind == 3:
        steps = [abs(axis % period - period / 2) for axis in (along, across)]
        pattern = wave(rng, steps[0] + steps[1], rib)
    else:
        pattern = wave(rng, along + rng.integers(2) * across, period / 2)
    threads = wave(rng, along, thread) * (rng.uniform(0, 1) + wave(rng, across, thread))
    pattern, threads = standardise(pattern), standardise(threads)
    depth = rng.uniform(0, 0.7) * pattern
    return log_uniform(rng, 0.2, 2) * pattern + threads * (1 + depth)


def scatter(rng):
    """Spots, rings or needles, dropped at random."""
    size, total = log_uniform(rng, 1, 7), 0
    length = size * (log_uniform(rng, 1, 12) if rng.random() < 0.5 else 1)
    length = min(length, 25)
    n_turns = rng.choice([1, 1, 2, 6])
    density = min(0.2, max(log_uniform(rng, 0.02, 0.4) / (size * length), 1 / 700))
    hollow, sign = rng.random() < 0.25, rng.choice([0, 0.5])
    for _ in range(n_turns):
        along, across = turned(rng, *np.mgrid[-32:33, -32:33].astype(np.float32))
        radius = np.hypot(along / length, across / size)
        stamp = np.clip((1 - radius) * size + 0.5, 0, 1)
        stamp -= hollow * np.clip((0.6 - radius) * size + 0.5, 0, 1)
        drops = rng.random((SIDE, SIDE), np.float32) < density / n_turns
        drops = drops * (rng.random((SIDE, SIDE), np.float32) * sign * 4 + 1 - 4 * sign)
        total += fft.irfft2(fft.rfft2(drops) * fft.rfft2(stamp, drops.shape))
    return np.clip(total, -1, 1) if rng.random() < 0.6 else total


def cells(rng):
    """Pebbles, crazed glaze or chips of stone."""
    size = log_uniform(rng, 4, 22)
    along, across = cloth_coordinates(rng)
    points = np.stack([along.ravel(), across.ravel() * log_uniform(rng, 0.4, 1)], 1)
    seeds = points[rng.integers(len(points), size=int(len(points) / size**2))]
    distance, owner = spatial.KDTree(seeds).query(points, k=2)
    shade = rng.standard_normal(len(seeds)) ** rng.choice([1, 3])
    walls = np.tanh((distance[:, 1] - distance[:, 0]) / log_uniform(rng, 1, size))
    parts = shade[owner[:, 0]], walls, distance[:, 0]
    mixed = sum(rng.random() ** 2 * standardise(part) for part in parts)
    return mixed.reshape(SIDE, SIDE)


def photographed(rng, patches):
    """Turn and scale a real surface, with its shading taken out."""
    if not patches or rng.random() < 0.25:
        patch = rng.choice([data.brick, data.grass, data.gravel])()
        step = log_uniform(rng, 0.8, 3)
    else:
        patch, step = patches[rng.integers(len(patches))], log_uniform(rng, 0.7, 1.4)
    patch = ndimage.gaussian_filter(patch.astype(np.float32), 0.35 * max(0, step - 1))
    patch -= ndimage.uniform_filter(patch, int(25 * step))
    patch /= np.sqrt(ndimage.uniform_filter(patch**2, int(41 * step)) + 1)
    where = [axis * step for axis in cloth_coordinates(rng)]
    return ndimage.map_coordinates(patch, where, order=1, mode="mirror")


def texture(rng, patches=()):
    """Return one (SIDE, SIDE) texture of zero mean and unit variance."""
    makers = [band_noise, band_noise, grain, grain, stripes, stripes, lattice, weave]
    makers += [weave, weave, scatter, scatter, cells]
    makers += [lambda rng: photographed(rng, patches)] * 3
    values = standardise(rng.choice(makers)(rng))
    bend = rng.random()
    if bend < 0.12:
        values = np.tanh((values - rng.uniform(-1, 1)) * log_uniform(rng, 1, 6))
    elif bend < 0.24:
        values = np.exp(np.clip(values, -3, 3) * rng.uniform(-0.8, 0.8))
    elif bend < 0.4:  # Relief under a slanting light.
        values = values - np.roll(values, (rng.integers(-1, 2), 1), (0, 1)) * 0.8
    values = standardise(values)
    if rng.random() < 0.4:
        other = standardise(rng.choice(makers)(rng))
        values = values + other * log_uniform(rng, 0.15, 1)
    if rng.random() < 0.5:
        values = values * np.exp(rng.uniform(0, 0.25) * grain(rng))
    if rng.random() < 0.5:
        values = ndimage.gaussian_filter(values, rng.uniform(0.3, 0.9))
    return standardise(np.clip(standardise(values), -5, 5))
