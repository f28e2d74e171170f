"""A stream of generated images, and what the network should say about each."""

import grain_images
import numpy as np
import particle_images
from layouts import Layout, borders
from painting import Painter, stretched
from patterns import Patterns, log_uniform, sometimes

from springcut.core.resampling import resample
from springcut.learned.objects import WIDEST

FAMILIES = {"particles": particle_images.FAMILIES, "grains": grain_images.FAMILIES}
LAYOUT_SIDE = 256
ENLARGED = 0.25  # Of images of large objects; their noise and texture are enlarged too.
KEPT = 120  # Layouts of each family that are painted again and again
REUSE = 40  # Images for each new layout, which costs as much as 20 of them


class Examples:
    """Images of one kind, "particles" or "grains", each with its layout."""

    def __init__(self, rng, kind, side=LAYOUT_SIDE, reuse=REUSE, magnification=1):
        self.magnification = magnification
        self.rng, self.kind, self.side, self.reuse = rng, kind, side, reuse
        self.kept = {family: [] for family in FAMILIES[kind]}

    def draw(self, side):
        """Return RGB values of shape (side, side, 3) in [0, 1], and their layout."""
        rng, families = self.rng, FAMILIES[self.kind]
        shares = [share for share, _, _ in families.values()]
        family = list(families)[rng.choice(len(shares), p=shares)]
        _, diameters, painters = families[family]
        kept = self.kept[family]
        if len(kept) < min(self.reuse, 20) or rng.random() < 1 / self.reuse:
            diameter = log_uniform(rng, *diameters) * self.magnification
            kept.append(family(rng, self.side, diameter))
            del kept[: -KEPT if self.reuse > 1 else -1]
        layout = kept[rng.integers(len(kept))].crop(rng, side)
        painter = painters[rng.integers(len(painters))]
        zoom = int(rng.choice([2, 2, 4]))
        if rng.random() < ENLARGED and layout.diameter > 12 * zoom:
            image = resample(painter(Painter(rng, layout.reduced(zoom))), (side, side))
            noise = image.std() * sometimes(rng, 0.6, 0, 0.15)
            image += Patterns(rng, (side, side)).white()[..., None] * noise
        else:
            image = painter(Painter(rng, layout))
        if painter is particle_images.empty:
            layout = self._blank(side)
        return stretched(rng, image, painter is particle_images.histology), layout

    def draw_empty(self, side):
        """Do as `draw`, for a field with nothing in it."""
        layout = self._blank(side)
        image = particle_images.empty(Painter(self.rng, layout))
        return stretched(self.rng, image), layout

    def _blank(self, side):
        ones, is_cell = np.ones((side, side), np.float32), self.kind == "grains"
        depth = ones * (WIDEST if is_cell else -WIDEST)
        return Layout(np.int32(ones), ones * is_cell, depth, ones * WIDEST, WIDEST)


def targets(layout):
    """Return the (H, W, 4) outputs: relief, contact, foreground and width."""
    labels = layout.labels
    inside = labels > 0
    contact = borders(layout.owner) & inside & (layout.depth < 1.5)
    inward = (layout.depth / layout.radius).clip(0, 1)
    relief = 0.6 * (1 - inward) + 0.4 * contact
    width = (np.log(2 * layout.radius) / np.log(WIDEST)).clip(0, 1)
    return np.dstack([relief, contact, layout.cover, width]).astype(np.float32)
