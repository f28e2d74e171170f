"""What every kind of generated image shares: brushes, and the camera."""

import io

import numpy as np
import PIL.Image
from patterns import Patterns, blur, log_uniform, ramp, sometimes


class Painter:
    """Random maps that follow one layout."""

    def __init__(self, rng, layout):
        self.rng, self.layout = rng, layout
        self.pattern = Patterns(rng, layout.owner.shape)
        self.cover, self.depth, self.size = layout.cover, layout.depth, layout.diameter
        self.inward = (layout.depth / layout.radius).clip(0, 1)
        self.count = layout.owner.max() + 1

    def each(self, values):
        """Spread one value, or one row of values, over each object."""
        return values.astype(np.float32).take(self.layout.owner, axis=0)

    def normal(self, spread=1):
        return self.each(self.rng.normal(0, spread, self.count))

    def uniform(self, low=0, high=1):
        return self.each(self.rng.uniform(low, high, self.count))

    def some(self, share):
        return self.each(self.rng.random(self.count) < share)

    def unlike(self, least):
        """Return three normal values for each object; few neighbours' are this near."""
        owner, values = self.layout.owner, self.rng.normal(0, 1, (self.count, 3))
        pairs = np.hstack(
            [[a[1:][m], a[:-1][m]] for a in (owner, owner.T) for m in [a[1:] != a[:-1]]]
        )[:, ::5]
        for _ in range(4):
            gaps = np.hypot(*np.subtract(*values[pairs]).T[:2] * [[1], [0.6]])
            alike = pairs.max(axis=0)[gaps < least]
            values[alike] = self.rng.normal(0, 1.2, (len(alike), 3))
        return self.each(values)

    def rim(self, width, inset=0):
        """Return a line along every border."""
        return np.exp(-np.square((self.depth - inset) / width))

    def halo(self, width):
        """Return a glow that fades away from the objects."""
        return np.exp(np.minimum(self.depth, 0) / width) * (1 - self.cover)

    def frayed(self, reach):
        """Return the cover, with an edge that strays from the true outline."""
        return ramp(self.depth + self.pattern.clouds(0.8, 1 + self.size / 12) * reach)

    def corners(self, reach):
        """Return the wedges that open where rounded cells meet."""
        lines = blur(self.rim(1), reach) * reach * 2**0.5  # 1 on a lone straight line
        return ramp((lines - self.rng.uniform(0.8, 1.2)) * 5)

    def dome(self):
        return np.sqrt(self.inward * (2 - self.inward))

    def slope(self, height):
        """Return the shading of a surface lit from one side."""
        angle = self.rng.uniform(0, 2 * np.pi)
        down, right = np.gradient(height)
        return down * float(np.cos(angle)) + right * float(np.sin(angle))

    def colour(self, saturation):
        """Return a direction in RGB that is mostly brightness."""
        return (1 + self.rng.normal(0, saturation, 3)).astype(np.float32)

    def own_texture(self, coarsest):
        """Return a texture that changes from one object to the next."""
        choice = self.each(self.rng.integers(4, size=self.count)).astype(np.intp)
        return np.choose(choice, [self.pattern.texture(coarsest) for _ in range(4)])

    def core(self, share):
        """Return an off-centre body inside each object, such as its nucleus."""
        bent = self.inward + self.pattern("smooth", self.size / 4) * 0.13
        inside = ramp((bent - 1 + share) * self.layout.radius / 1.5)
        return inside * ramp(self.depth - 2.5)


def in_colour(grey, direction=None):
    direction = np.ones(3, np.float32) if direction is None else direction
    return grey[..., None] * np.asarray(direction, np.float32)


def photographed(paint, image, noise, softness):
    """Add uneven light, blur, noise and compression to an (H, W, bands) image."""
    rng, pattern = paint.rng, paint.pattern
    if rng.random() < 0.5:
        light = pattern("smooth", 60, 90) * rng.uniform(0, 0.2)
        image = image * np.exp(light)[..., None]
    if softness > 0.3:
        image = blur(image, softness)
    grain = rng.choice([0.25, 0.25, 0.5, 0.7, 1])
    speckle = pattern("smooth", grain)[..., None] * (0.6 if grain > 0.6 else 1)
    if image.shape[2] == 3 and rng.random() < 0.6:
        bands = np.dstack([pattern("smooth", grain) for _ in range(3)])
        speckle = 0.6 * speckle + bands * rng.uniform(0.2, 0.7)
    if rng.random() < 0.4:  # Shot noise
        speckle = speckle * np.sqrt(0.3 + abs(image) / (abs(image).mean() + 1e-6) * 0.7)
    if rng.random() < 0.06:  # Scan lines
        speckle = speckle + pattern.white()[:, :1, None] * 0.5
    if rng.random() < 0.1:  # The fringes of a scanner, or of a mosaic of colour filters
        phase = np.tensordot(rng.uniform(-2, 2, 2), np.indices(paint.depth.shape), 1)
        fringes = np.sin(np.float32(phase) + pattern("smooth", 6))
        speckle = speckle + in_colour(fringes, paint.colour(0.6)[: image.shape[2]])
    image = image + speckle * noise
    if rng.random() < 0.12:
        image = image + (image - blur(image, 1.2)) * rng.uniform(0.3, 1.2)
    return _compressed(rng, image) if rng.random() < 0.15 else image


def _compressed(rng, image):
    low, span = image.min(), np.ptp(image) * rng.uniform(1, 2) + 1e-6
    pixels = np.uint8((image - low) / span * 255 + 0.5).squeeze()
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(45, 95)))
    return (
        np.atleast_3d(np.asarray(PIL.Image.open(file), np.float32)) / 255 * span + low
    )


def stretched(rng, image, is_slide=False):
    """Return RGB values in [0, 1], as if the crop were part of a larger image.

    A stained slide has bare glass and dark nuclei somewhere, which set its range.
    """
    low, high = image.min(), image.max()
    if is_slide:
        low, high = min(low, rng.uniform(0, 0.3)), max(high, rng.uniform(0.7, 1))
    values = (image - low) / max(high - low, 1e-6)
    values = values ** (1 + sometimes(rng, 0.25, -0.3, 0.4))
    if rng.random() < (0.1 if is_slide else 0.4):
        contrast = log_uniform(rng, 0.35, 1) if rng.random() < 0.85 else 0.15
        values = values * contrast + (1 - contrast) * float(rng.beta(0.5, 0.5))
    return np.broadcast_to(values.astype(np.float32), (*image.shape[:2], 3))
