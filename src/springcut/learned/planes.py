"""A volume seen by a 2-D network: plane by plane, along each of its three axes."""

from collections.abc import Sequence

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.grid import Window
from springcut.core.resampling import LINEAR, resample
from springcut.core.threads import map_items
from springcut.learned.model import Model
from springcut.learned.network import Maps, run_network

# The network bears pixels twice as long as wide better than interpolated noise.
_TOLERATED = 2
_MOST_STRETCH = 4  # Interpolating further invents more than it shows.


def run_on_planes(
    model: Model, view: Floats, spacing: Sequence[float], part: Window
) -> list[Maps]:
    """Return a part's maps from each axis. The rest of `view` is only context.

    A surface is edge-on to the planes of at least two axes, so all three get the mean
    of the two highest probabilities. A foreground shows along all, and gets their mean.
    """
    seen = [_along(axis, model, view, spacing, part) for axis in range(3)]
    a, b, c = (maps.probabilities for maps in seen)
    joint = np.empty_like(a)
    for n in range(joint.shape[-1]):
        total = a[..., n] + b[..., n] + c[..., n]
        least = np.minimum(np.minimum(a[..., n], b[..., n]), c[..., n])
        joint[..., n] = total / 3 if n == model.foreground else (total - least) / 2
    return [Maps(joint, maps.descriptors) for maps in seen]


def _along(
    axis: int, model: Model, view: Floats, spacing: Sequence[float], part: Window
) -> Maps:
    """Run the network on the planes across an axis, with their pixels nearly square."""
    planes, sides = np.moveaxis(view, axis, 0)[part[axis]], np.delete(spacing, axis)
    excess = sides / sides.min() / _TOLERATED
    stretch = np.clip(2 ** np.round(np.log2(excess)), 1, _MOST_STRETCH)
    shape = (planes.shape[1:3] * stretch).astype(int).tolist()
    crop = tuple(at for n, at in enumerate(part) if n != axis)

    def on_part(values: Floats) -> Floats:
        """Return a descriptor's cells in the part, unstretched."""
        for n, at in enumerate(crop):
            cell = 2 ** ((shape[n] - 1) // values.shape[n]).bit_length()
            step = max(int(cell // stretch[n]), 1)
            centres = (np.arange(at.start, at.stop, step) + step / 2) * stretch[n]
            values = values.take((centres // cell).astype(int), n, mode="clip")
        return values

    def look(plane: Floats) -> Maps:
        maps = run_network(model, resample(plane, shape, LINEAR))
        return Maps(
            resample(maps.probabilities, plane.shape[:2], LINEAR)[crop].copy(),
            {name: on_part(values) for name, values in maps.descriptors.items()},
        )

    found = map_items(look, planes)
    return Maps(
        np.stack([maps.probabilities for maps in found], axis),
        {
            name: np.stack([maps.descriptors[name] for maps in found], axis)
            for name in found[0].descriptors
        },
    )
