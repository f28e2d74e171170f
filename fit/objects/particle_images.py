"""Generated images of objects on a ground. Each function paints one family."""

import layouts
import numpy as np
from painting import in_colour, photographed
from patterns import blur, log_uniform, ramp, sometimes


def drawing(paint):
    """Flat shapes, with or without noise."""
    rng = paint.rng
    cover = paint.cover if rng.random() < 0.5 else np.float32(paint.depth > 0)
    level = 1 - paint.uniform() * sometimes(rng, 0.5, 0, 0.85)
    image = (cover * level * float(rng.choice([-1, 1])))[..., None] + 1
    if rng.random() < 0.3:
        ground = rng.random(3) if rng.random() < 0.5 else np.ones(3) * rng.integers(2)
        colours = rng.random((paint.count if rng.random() < 0.5 else 1, 3))
        colours[abs(colours - ground).max(axis=1) < 0.25] += 0.5
        steps = paint.each(np.broadcast_to(colours - ground, (paint.count, 3)))
        image = 0.5 * (np.float32(ground) + cover[..., None] * steps * 2) + 0.5
    if rng.random() < 0.3:
        return image
    softness = sometimes(rng, 0.7, 0.3, min(0.5 + paint.size / 12, 3))
    noise = log_uniform(rng, 0.005, min(0.08 + paint.size / 60, 0.4)) * float(
        level.min()
    )
    return photographed(paint, image, noise, softness)


def specimen(paint):
    """Powders, pores, bubbles, seeds, colonies: any mix of fill, rim and shading."""
    rng, pattern, cover, size = paint.rng, paint.pattern, paint.cover, paint.size
    is_hollow = size > 9 and rng.random() < 0.2
    fill = rng.uniform(-0.15, 0.3) if is_hollow else 1
    body = fill * np.exp(paint.normal(rng.uniform(0, 0.4)))
    body *= 1 + (paint.dome() - 0.8) * sometimes(rng, 0.5, -0.5, 1)
    body += paint.own_texture(size / 14) * sometimes(rng, 0.7, 0, 0.28)
    if size > 14:
        body += pattern("dots", 0.7, size / 14) * sometimes(rng, 0.25, -0.9, 0.9)
        body -= (
            paint.core(rng.uniform(0.2, 0.65)) * sometimes(rng, 0.25, -0.7, 1) * fill
        )
    grey = body * cover
    width = log_uniform(rng, 0.7, max(0.8, size / 12))
    rim = rng.uniform(0.6, 1.3) if is_hollow else sometimes(rng, 0.4, -0.6, 0.9)
    wavering = 1 + pattern("smooth", size / 3) * rng.uniform(0, 0.3)
    grey += paint.rim(width, width * 0.6 * (rim > 0)) * wavering * rim
    grey += paint.halo(width * rng.uniform(1, 3)) * sometimes(rng, 0.35, -0.7, 0.25)
    if rng.random() < 0.35:
        height = paint.dome() * paint.layout.radius if rng.random() < 0.6 else cover * 2
        grey += np.tanh(paint.slope(blur(height, 0.8))) * rng.uniform(0.1, 0.7)
    if rng.random() < 0.15:
        shadow = np.roll(
            blur(cover, width), rng.integers(-1, 2, 2) * int(1 + width), (0, 1)
        )
        grey += shadow * (1 - cover) * rng.uniform(-0.5, 0.2)
    ground = pattern.texture(size / 8) * sometimes(rng, 0.65, 0, 0.16)
    ground += pattern("scratches", 0.5, 1.4) * sometimes(rng, 0.2, -0.6, 0.6)
    if size > 16:
        ground += pattern("dots", 0.5, 1) * sometimes(rng, 0.25, -0.6, 0.6)
    ground += pattern("smooth", 1.5, 2 + size / 10) * sometimes(rng, 0.3, 0.01, 0.12)
    grey += ground * (1 - cover * rng.uniform(0.5, 1))
    grey += pattern("smooth", 30 + size, 90 + size) * sometimes(rng, 0.5, 0, 0.4)
    image = (grey * float(rng.choice([-1, 1])))[..., None]
    if rng.random() < 0.35:
        tints = rng.normal(0, 0.3, 3) + rng.normal(0, 1, (paint.count, 3)) * sometimes(
            rng, 0.5, 0, 0.3
        )
        image = image * paint.colour(0.3) + paint.each(tints) * cover[..., None]
        image += np.float32(rng.normal(0, 0.4, 3))
    image = image - image.min() + rng.uniform(0, 1)
    softness = rng.uniform(0.2, min(0.6 + size / 20, 2.2))
    return photographed(paint, image, log_uniform(rng, 0.01, 0.25), softness)


def fluorescence(paint):
    """Glowing nuclei or spots, dim beside bright, in haze."""
    rng, pattern, cover, size = paint.rng, paint.pattern, paint.cover, paint.size
    level = np.exp(paint.normal(rng.uniform(0.1, 0.55)).clip(-0.9, 2))
    level *= 1 + paint.some(0.05) * sometimes(rng, 0.5, 1, 6)
    body = level * (1 + (paint.dome() - 0.8) * sometimes(rng, 0.7, -0.3, 0.9))
    body *= np.exp(pattern.clouds(0.7, size / 7) * rng.uniform(0.02, 0.3))
    if size > 12:
        spots = np.maximum(pattern("smooth", size / 16, size / 9) - 1, 0).clip(0, 1)
        body *= 1 + spots * sometimes(rng, 0.5, -0.8, 1.2)
    body *= 1 - paint.rim(1 + size / 30) * sometimes(rng, 0.5, 0, 0.45)
    grey = body * cover
    if rng.random() < 0.3:  # Some lie out of focus.
        soft = paint.some(0.3)
        grey = grey * (1 - soft) + blur(grey * soft, min(size / 9, 3.5))
    is_deep = 8 < size < 32 and rng.random() < 0.4
    if is_deep:  # A plane of a stack is smeared, and lit by its neighbours.
        unseen = blur(np.rot90(grey), size / 3) * sometimes(rng, 0.7, 0, 0.6)
        grey = blur(grey, size * rng.uniform(0.05, 0.24, 2)) + unseen
    glow = rng.uniform(0.1, 0.8) if is_deep else sometimes(rng, 0.7, 0, 0.4)
    grey += blur(grey[::2, ::2], min(size / 5, 7)).repeat(2, 0).repeat(2, 1) * glow
    haze = rng.uniform(0, 0.08) if is_deep else sometimes(rng, 0.5, 0, 0.1)
    grey += np.logaddexp(0, 2 * pattern("smooth", size / 2.5, size * 2)) * haze * 0.7
    image = grey[..., None] + rng.uniform(0.02, 0.5)
    if rng.random() < 0.2:
        cytoplasm = paint.halo(size / 2) * np.exp(pattern.texture(3) * 0.4)
        stains = rng.permutation(np.eye(3)) + rng.random((3, 3)) * sometimes(
            rng, 0.5, 0, 0.5
        )
        image = image * np.float32(stains[0])
        image += in_colour(cytoplasm * sometimes(rng, 0.5, 0.2, 1), stains[1])
    elif rng.random() < 0.12:
        image = image.max() * 1.1 - image
    softness = rng.uniform(0.5, 0.7 + min(size / 16, 2.2))
    image = photographed(paint, image, log_uniform(rng, 0.015, 0.22), softness)
    return np.minimum(image, image.max() * (1 - sometimes(rng, 0.25, 0, 0.5)))


def _nuclear_stain(paint):
    """Return the density of nuclei that are dark, mottled, or pale with a rim."""
    rng, pattern, size = paint.rng, paint.pattern, paint.size
    pale = paint.uniform() ** log_uniform(rng, 0.3, 3) * rng.uniform(0.35, 0.95)
    pale *= ramp(paint.layout.radius / size * 6 - 1.4)
    chromatin = pattern.clouds(0.6, size / 10) * rng.uniform(0.08, 0.4)
    density = (1 - pale) * np.exp(paint.normal(0.2)) + chromatin * (0.5 + 0.5 * pale)
    width = rng.uniform(0.7, 1 + size / 25)
    envelope = paint.rim(width, width * 0.7) * (1 + 0.35 * pattern("smooth", 2, 4))
    density += envelope * (pale + 0.1) * rng.uniform(0.2, 0.9)
    nucleoli = ramp(3 * (pattern("smooth", size / 16, size / 10) - 1.5))
    return (density + nucleoli * pale * rng.uniform(0, 1)).clip(0.05)


def _tissue(paint):
    """Return the densities of cytoplasm and of stroma, and where tissue is absent."""
    rng, pattern, size = paint.rng, paint.pattern, paint.size
    fibrous = ramp(-paint.depth / size * 3 - 1 + 2 * pattern("smooth", size * 1.5))
    fibrous *= sometimes(rng, 0.7, 0.7, 1)
    fibres = pattern("fibres", 0.7, 1.5) * 0.6 + pattern("fibres", 1.5, 4) * 0.8
    stroma = np.exp(fibres * rng.uniform(0.15, 0.6)) * log_uniform(rng, 0.4, 1.8)
    cytoplasm = np.exp(pattern.clouds(0.7, size / 2) * rng.uniform(0.12, 0.45))
    walls = blur(np.float32(layouts.borders(paint.layout.owner)), rng.uniform(0.6, 1.3))
    walls = walls * pattern.patches(size / 2, 0.6)
    cytoplasm += walls * sometimes(rng, 0.6, -0.8, 2) * ramp(-paint.depth - 1)
    clefts = pattern("fibres", 2, 4) if rng.random() < 0.4 else pattern.clouds(2, size)
    gaps = ramp((clefts - rng.uniform(0.5, 2.2)) * rng.uniform(1, 4))
    cleared = paint.depth + size * 0.15 * (pattern("smooth", size / 4) + 0.6)
    gaps += (
        ramp(cleared / 2)
        * paint.some(sometimes(rng, 0.5, 0, 0.7))
        * rng.uniform(0.5, 1)
    )
    lumen = -paint.depth / size - rng.uniform(0.4, 1.2) + pattern("smooth", size) * 0.5
    gaps += ramp(lumen * size / 3) * (rng.random() < 0.45)
    strands = ramp(pattern("fibres", 0.7, 2) - 1.5) + walls
    present = 1 - gaps.clip(0, 0.98) * (
        1 - strands.clip(0, 1) * sometimes(rng, 0.5, 0, 1)
    )
    return cytoplasm.clip(0) * (1 - fibrous) * present, stroma * fibrous * present


def histology(paint):
    """Nuclei in haematoxylin with eosin or DAB, by the Beer-Lambert law."""
    rng, pattern, size = paint.rng, paint.pattern, paint.size
    haematoxylin, eosin, dab = (
        np.abs(stain + rng.normal(0, 0.07, 3))
        for stain in (
            [0.66, 0.74, 0.36],
            [0.16, 0.9, rng.uniform(0.3, 0.65)],
            [0.33, 0.56, 0.8],
        )
    )
    cover = paint.frayed(rng.uniform(0, size / 22))
    nuclei = _nuclear_stain(paint) * cover
    cytoplasm, stroma = _tissue(paint)
    strength, blue = rng.uniform(0.9, 2.6), rng.uniform(0.2, 0.8) ** 2
    ground = (cytoplasm + stroma * rng.uniform(0, 0.5)) * blue
    ground *= np.exp(pattern("smooth", size * 2) * 0.25 + pattern.clouds(0.7, 3) * 0.2)
    ground += pattern("dots", 0.7, size / 10) * sometimes(rng, 0.5, 0.1, 0.7)
    nuclear = (nuclei * (1 - 0.5 * blue) + ground * (1 - 0.45 * cover)) * strength
    pink = (cytoplasm + stroma * 1.3) * (1 - cover) + cover * rng.uniform(0.4, 1)
    if rng.random() < 0.75:
        pink *= log_uniform(rng, 0.3, 1.3)
        density = in_colour(nuclear, haematoxylin) + in_colour(pink, eosin)
        if rng.random() < 0.25:  # Red blood cells have no nucleus.
            red = pattern("dots", size / 4) * ramp(-paint.depth - 1)
            density += in_colour(red * rng.uniform(0.8, 2), [0.05, 1, 0.85])
    else:
        positive = (
            paint.some(sometimes(rng, 0.6, 0, 0.9)) * nuclei * paint.uniform(0.6, 2.5)
        )
        positive += pink * pattern.patches(size * 2, 0.6) * sometimes(rng, 0.7, 0, 1.3)
        density = in_colour(
            nuclear * rng.uniform(0.25, 0.7), haematoxylin * [1.1, 0.9, 0.8]
        )
        density += in_colour(positive, dab)
    density *= np.exp(pattern.clouds(0.8, 2.5) * rng.uniform(0.02, 0.16))[..., None]
    blotches = np.dstack([pattern("smooth", 1, 2.5) for _ in range(3)])
    density *= 1 + blotches * rng.uniform(0, 0.06)
    image = np.exp(-density) + np.float32(
        rng.uniform(0.6, 1.4, 3) * rng.uniform(0, 0.12)
    )
    if rng.random() < 0.07:
        image = image.mean(axis=2, keepdims=True)
    softness = rng.uniform(0.4, 0.7 + size / 35)
    return photographed(paint, image, log_uniform(rng, 0.003, 0.025), softness)


def etched(paint):
    """A second phase sunk into, or standing out of, a polished and scratched metal."""
    rng, pattern, cover = paint.rng, paint.pattern, paint.cover
    small = ramp((7 - paint.layout.radius) / 4)
    level = 1 + paint.normal(0.1) + small * paint.uniform(-0.45, 0.5)
    width = rng.uniform(1.5, 6)
    grey = -cover * level * rng.uniform(0.5, 1)
    grey += paint.halo(width) * rng.uniform(0, 1) * (1 - small * rng.uniform(0.4, 1))
    grey -= np.exp(-abs(paint.depth) / width) * cover * sometimes(rng, 0.7, 0, 0.5)
    sigma = rng.uniform(1, 3)
    grey += paint.slope(blur(cover, sigma)) * sigma * sometimes(rng, 0.8, 0, 1.3)
    grey += pattern.clouds(1, 20) * rng.uniform(0.02, 0.13)
    grey += pattern("streaks", 0.7, 2) * sometimes(rng, 0.5, 0, 0.08)
    scratches = pattern("scratches", 0.7, 2) * sometimes(rng, 0.6, 0.1, 0.7)
    grey += paint.slope(scratches) * 2 - scratches * rng.uniform(0, 1)
    grey -= pattern("dots", 0.7, 1.6) * sometimes(rng, 0.7, 0, 0.5)
    grey = 2.5 + grey * (1 if rng.random() < 0.7 else -1)
    noise = log_uniform(rng, 0.03, 0.28)
    return photographed(paint, grey[..., None], noise, rng.uniform(0.5, 1.4))


def empty(paint):
    """Noise, uneven light and faint texture alone."""
    rng, pattern = paint.rng, paint.pattern
    grey = pattern("smooth", 45, 90) * sometimes(rng, 0.6, 0, 0.2)
    grey += pattern.texture(1.5) * sometimes(rng, 0.4, 0, 0.04)
    grey += pattern("smooth", 1, 4) * sometimes(rng, 0.3, 0, 0.06)
    grey += (pattern.white() > 3.4) * np.float32(sometimes(rng, 0.2, 0, 0.6))
    image = 1 + grey[..., None] * (paint.colour(0.2) if rng.random() < 0.3 else 1)
    image = photographed(paint, image, log_uniform(rng, 0.002, 0.1), 0)
    return np.round(image * 40) if rng.random() < 0.2 else image


# Each kind of layout: its share of the images, its diameters, and its painters.
FAMILIES = {
    layouts.nuclei: (0.5, (8, 42), [histology] * 9 + [fluorescence] * 5 + [specimen]),
    layouts.particles: (
        0.35,
        (4, 110),
        [specimen] * 7 + [drawing] * 4 + [fluorescence, fluorescence, etched, empty],
    ),
    layouts.precipitates: (0.1, (35, 150), [etched] * 4 + [specimen, drawing]),
    layouts.pores: (0.05, (8, 60), [specimen, drawing, etched, empty]),
}
