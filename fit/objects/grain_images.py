"""Generated images of cells that fill the frame. Each function paints one family."""

import layouts
import numpy as np
from painting import in_colour, photographed
from particle_images import empty
from patterns import blur, log_uniform, ramp, sometimes


def _lines(paint, width, broken):
    """Return lines on the borders, which vary in width and fade in places."""
    rng, pattern = paint.rng, paint.pattern
    width = width * np.exp(pattern("smooth", 3, 20) * rng.uniform(0, 0.35))
    lines = ramp((width - paint.depth) / rng.uniform(0.7, 1.8))
    fading = pattern.patches(
        log_uniform(rng, 1.5, 3 + paint.size / 5), rng.uniform(0.05, 0.3)
    )
    return lines * (1 - fading * broken)


def _blemishes(paint):
    """Return pits, inclusions and scratches, which part nothing."""
    rng, pattern = paint.rng, paint.pattern
    marks = pattern("dots", 0.5, 0.8 + paint.size / 22) * sometimes(rng, 0.6, 0.1, 1.2)
    return marks + pattern("scratches", 0.5, 1) * sometimes(rng, 0.3, -0.2, 0.4)


def drawing(paint):
    """Flat cells, outlined or in different shades, with or without noise."""
    rng = paint.rng
    bands = 3 if rng.random() < 0.3 else 1
    image = paint.each(rng.random((paint.count, bands)))
    if rng.random() < 0.65:
        labels = paint.layout.owner
        thin = (labels != np.roll(labels, 1, 0)) | (labels != np.roll(labels, 1, 1))
        thin[0] = thin[:, 0] = False
        width = log_uniform(rng, 0.5, 0.8 + paint.size / 14)
        lines = [thin, layouts.borders(labels), ramp(width - paint.depth)][
            rng.integers(3)
        ]
        image = (1 - image * sometimes(rng, 0.5, 0, 0.7)) * (1 - np.float32(lines))[
            ..., None
        ]
        image = image if rng.random() < 0.65 else 1 - image
    if rng.random() < 0.35:
        return image
    noise = log_uniform(rng, 0.004, 0.12)
    return photographed(paint, image + 0.2, noise, sometimes(rng, 0.7, 0.3, 1.3))


def outlined(paint):
    """Etched metal, ceramics, plant cells, epithelia: lines, and perhaps contrast."""
    rng, pattern, size = paint.rng, paint.pattern, paint.size
    width = log_uniform(rng, 0.45, 0.8 + size / 14)
    lines = _lines(paint, width, sometimes(rng, 0.65, 0.3, 1))
    if size > 14 and rng.random() < 0.25:
        lines = np.maximum(lines, paint.corners(min(size / 10, 6)))
    lines *= np.exp(pattern("smooth", size / 3, size) * rng.uniform(0, 0.4))
    grey = -lines + paint.normal(sometimes(rng, 0.7, 0, 0.45))
    grey += paint.rim(width, 2 * width) * sometimes(rng, 0.25, 0, 0.5)
    if width > 1.6:  # A wall with two faces
        grey += paint.rim(width / 2) * sometimes(rng, 0.25, 0.3, 1)
    grey += (paint.dome() - 1) * sometimes(rng, 0.35, -0.3, 0.9)
    if rng.random() < 0.25:
        height = blur(paint.normal(0.6) - lines + paint.dome() * rng.uniform(0, 4), 0.9)
        grey += paint.slope(height) * rng.uniform(0.4, 1.6)
    grey += (
        paint.own_texture(size / 14)
        * sometimes(rng, 0.7, 0, 0.2)
        * paint.uniform(0.3, 1.3)
    )
    if rng.random() < 0.2:  # A dark, lamellar second phase
        lamellae = 0.7 + paint.own_texture(1) * 0.25
        grey -= paint.some(rng.uniform(0.1, 0.4)) * lamellae * (1 - lines)
    grey -= _blemishes(paint)
    grey += pattern.clouds(2, size) * sometimes(rng, 0.6, 0, 0.15)
    image = grey[..., None] * (1 if rng.random() < 0.65 else -1)
    if rng.random() < 0.35:
        tints = rng.normal(0, sometimes(rng, 0.6, 0, 0.15), (paint.count, 3))
        image = image * paint.colour(0.35) + paint.each(tints + rng.normal(0, 0.3, 3))
    if size > 14 and rng.random() < 0.25:
        nuclei = paint.core(rng.uniform(0.3, 0.6)) * paint.some(rng.uniform(0.4, 1))
        stain = paint.colour(0.6)[: image.shape[2]] * rng.uniform(-0.9, 0.7)
        image = image + in_colour(nuclei * (1 + 0.2 * pattern("smooth", 1)), stain)
    image = image - image.min() + rng.uniform(0, 1)
    softness = rng.uniform(0.2, min(0.6 + size / 30, 1.8))
    return photographed(paint, image, log_uniform(rng, 0.01, 0.25), softness)


def polarised(paint):
    """Grains told apart by colour or shade alone, mottled and pitted."""
    rng, pattern, size = paint.rng, paint.pattern, paint.size
    tint = np.array([0.6, 0.25, -0.9]) if rng.random() < 0.5 else rng.normal(0, 0.6, 3)
    axes = np.float32(
        [paint.colour(0.15), tint * rng.uniform(0.2, 1.2), rng.normal(0, 0.2, 3)]
    )
    mottle = rng.uniform(0.05, 0.6) if size > 16 else rng.uniform(0.02, 0.3)
    weights = paint.unlike(rng.uniform(0.5, 1.1))
    if size > 16 and rng.random() < 0.7:  # Borders are frayed finer than anyone draws.
        reach = rng.uniform(0.5, 1 + size / 20)
        places = [
            np.rint(index + pattern.clouds(1.4, 4) * reach)
            .astype(int)
            .clip(0, index.max())
            for index in np.indices(paint.depth.shape, sparse=True)
        ]
        weights = weights[*places]
    for axis in range(3):
        weights[..., axis] += (
            pattern.clouds(1, size / 6) * mottle * paint.uniform(0.4, 1.3)
        )
    if size > 16 and rng.random() < 0.7:  # Subgrains, far more alike than grains are
        for _ in range(3):
            steps = ramp(pattern.clouds(2, size / 4) * 4 + rng.normal(0, 3))
            weights += in_colour(steps, rng.normal(0, mottle * 0.8, 3))
    if rng.random() < 0.6:  # Flecks of the neighbours' colours
        shifted = np.roll(weights, rng.integers(-12, 13, 2), (0, 1))
        flecks = ramp(2 * (pattern.clouds(1, 2.5) - rng.uniform(0.9, 2)))
        weights += (shifted - weights) * flecks[..., None] * rng.uniform(0.3, 0.9)
    weights[..., 0] += paint.own_texture(1.5) * sometimes(rng, 0.6, 0, 0.35)
    if size > 16 and rng.random() < 0.6:  # Borders that slope under the surface
        soft = pattern.patches(8, rng.uniform(0.3, 0.9))[..., None]
        weights += (blur(weights, rng.uniform(1.5, 3)) - weights) * soft
        weights += np.dstack([pattern.clouds(0.7, 2) for _ in axes]) * mottle * 0.5
    weights[..., 0] -= _blemishes(paint) * 2
    weights[..., 0] -= _lines(paint, 0.8, 1) * sometimes(rng, 0.2, 0, 1.5)
    image = weights @ axes + np.float32(rng.normal(0, 1, 3) * 0.6 + tint * rng.normal())
    if rng.random() < 0.25:
        image = image.mean(axis=2, keepdims=True)
    image = image - image.min() + rng.uniform(0, 3)
    softness = rng.uniform(0.4, min(0.7 + size / 22, 2))
    return photographed(paint, image, rng.uniform(0.03, 0.35), softness)


def _organelles(paint, scale):
    """Return the darkness of vesicles, granules and mitochondria."""
    rng, pattern, depth = paint.rng, paint.pattern, paint.depth
    crowded = pattern.patches(12 * scale, rng.uniform(0.3, 0.8)) * paint.some(0.6)
    crowded *= ramp(paint.layout.radius / scale / 4 - 2)
    dark = pattern("vesicles", 2.3 * scale, 4 * scale) * crowded * rng.uniform(0.4, 1)
    dark += pattern("dots", 1, 3 * scale) * rng.uniform(0.2, 0.9)
    threads = ramp(pattern("fibres", 1, 2) * 2 - 3) * pattern.patches(8, 0.3)
    dark += threads * sometimes(rng, 0.6, 0, 0.6)
    if rng.random() < 0.4:  # Mitochondria are bent rods, or ovals in the middle.
        field = (pattern("smooth", 9 * scale, 16 * scale) - rng.uniform(0.5, 1.4)) * 3
        inset = -np.logaddexp(-field, 1.35 - depth / (4 * scale)) * 4 * scale
    else:
        radius = paint.layout.radius
        bent = blur(depth, 3 * scale) + pattern("smooth", 14 * scale) * radius * 0.15
        inset = bent - np.maximum(radius * paint.uniform(0.05, 0.55), 4.5 * scale)
        inset = blur(np.minimum(inset, depth - 3 * scale).clip(-4, 4), 3 * scale)
        inset -= 99 * np.maximum(paint.some(0.6), radius < 13 * scale)
    cristae = rng.uniform(0.35, 1.1) + pattern("streaks", 0.7, 1.4) * rng.uniform(
        0.04, 0.16
    )
    cristae = cristae * paint.some(0.85) + np.exp(-np.square(inset / 1.5 - 0.7)) * 0.4
    return dark + (cristae - dark) * ramp(inset)


def electron(paint):
    """Stained membranes in an electron micrograph, around crowded cytoplasm."""
    rng, pattern = paint.rng, paint.pattern
    scale = float(np.clip(paint.size / 38 * log_uniform(rng, 0.7, 1.3), 0.45, 1.4))
    dark = _organelles(paint, scale) + paint.normal(rng.uniform(0.03, 0.14))
    dark += paint.some(0.08) * paint.uniform(0.1, 0.6)
    dark += pattern.clouds(0.8, 4 * scale) * rng.uniform(0.05, 0.15)
    flocs = np.logaddexp(0, 3 * pattern("smooth", 1.4 * scale, 3 * scale) - 2)
    dark += flocs * rng.uniform(0.04, 0.17) * paint.uniform(0.4, 1.3)
    width = rng.uniform(1.3, 3) * scale
    lines = _lines(paint, width, rng.uniform(0, 0.45))
    lines = blur(
        lines * (1 - paint.rim(width / 2) * sometimes(rng, 0.2, 0, 0.6)), scale
    )
    # A membrane cut at a slant is a wide, faint smear.
    slanted = pattern.patches(rng.uniform(6, 16) * scale, rng.uniform(0.05, 0.4))
    smear = paint.rim(width * rng.uniform(2, 3.5)) * rng.uniform(0.45, 0.8)
    lines += (smear - lines) * slanted
    lines = np.maximum(
        lines, paint.corners(rng.uniform(2, 5) * scale) * rng.uniform(0.4, 0.9)
    )
    dark += (rng.uniform(1.15, 1.65) + 0.2 * pattern.clouds(1, 8) - dark) * lines
    synapses = ramp(pattern("smooth", 10 * scale) * 2 - 3.6)
    dark += synapses * paint.rim(width * 3.5) * rng.uniform(0.2, 0.8)
    dark += pattern("smooth", 15, 50) * rng.uniform(0, 0.12)
    grain = pattern("smooth", 0.7, 1) + pattern("smooth", 1.2, 2) * rng.uniform(0.4, 1)
    dark += grain * rng.uniform(0.04, 0.22)
    grey = 2.1 - dark if rng.random() < 0.9 else dark + 0.6
    noise = rng.uniform(0.04, 0.2)
    return photographed(
        paint, grey[..., None], noise, rng.uniform(0.3, 0.5 + 0.4 * scale)
    )


def farmland(paint):
    """Fields of a few crops from above, with furrows, hedges and tracks."""
    rng, pattern, size = paint.rng, paint.pattern, paint.size
    crops = np.array(
        [[0.2, 0.35, 0.15], [0.6, 0.5, 0.35], [0.35, 0.28, 0.2], [0.4, 0.5, 0.25]]
    )
    crops += rng.normal(0, 0.06 if rng.random() < 0.7 else 0.2, crops.shape)
    mixes = rng.dirichlet(np.full(4, log_uniform(rng, 0.15, 1)), paint.count)
    image = paint.each(mixes @ crops) * np.exp(paint.normal(0.14))[..., None]
    soil = pattern.clouds(1, size / 2) * paint.uniform(0.2, 1.3)
    image += in_colour(soil * rng.uniform(0.005, 0.04), paint.colour(0.4))
    image *= 1 + paint.own_texture(1.2)[..., None] * sometimes(rng, 0.7, 0, 0.1)
    canopy = np.exp(pattern.clouds(0.6, 2.5) * rng.uniform(0.03, 0.3))
    is_wood = (paint.layout.radius > max(size, 18)) * paint.some(0.8)
    image += (in_colour(canopy, [0.1, 0.2, 0.1]) - image) * is_wood[..., None]
    for colour in ([0.08, 0.15, 0.08], [0.7, 0.65, 0.55]):
        lines = _lines(paint, log_uniform(rng, 0.4, 0.6 + size / 25), rng.uniform(0, 1))
        lines *= pattern.patches(size, rng.uniform(0.2, 0.9)) * sometimes(
            rng, 0.7, 0.3, 1
        )
        lines += pattern("dots", 0.7, 1 + size / 30) * sometimes(rng, 0.3, 0.3, 0.8)
        image += (np.float32(colour) - image) * lines.clip(0, 1)[..., None]
    if rng.random() < 0.3:  # Principal components of more bands
        image = image @ np.float32(np.eye(3) + rng.normal(0, 0.6, (3, 3))) + 1
    elif rng.random() < 0.1:
        image = image.mean(axis=2, keepdims=True)
    return photographed(
        paint, image, log_uniform(rng, 0.002, 0.02), rng.uniform(0.3, 1)
    )


# Each kind of layout: its share of the images, its diameters, and its painters.
FAMILIES = {
    layouts.polycrystal: (
        0.31,
        (6, 100),
        [outlined] * 8 + [drawing] * 4 + [polarised] * 3 + [electron, empty],
    ),
    layouts.packed: (0.34, (18, 70), [electron] * 5 + [outlined] * 2),
    layouts.ragged: (0.23, (20, 70), [polarised] * 6 + [outlined]),
    layouts.parcels: (0.12, (9, 50), [farmland] * 5 + [outlined, drawing]),
}
