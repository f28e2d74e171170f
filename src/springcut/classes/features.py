"""The one set of features for classes: each superpixel's tone and texture.

They are measured in the image's own units and converted later, so they serve any
classes. Every scale is in pixels, so images of any size can be compared.
"""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from springcut.classes.calibration import Calibration
from springcut.classes.superpixels import Superpixels, gradients
from springcut.classes.tiling import Tiling
from springcut.core.arrays import Floats, Ints
from springcut.core.grid import Window
from springcut.core.image import Image
from springcut.core.jit import kernel
from springcut.core.resampling import LINEAR, resample
from springcut.learned.model import Model
from springcut.learned.network import single_pass
from springcut.regions.graph import sum_map

Features: TypeAlias = Mapping[str, Floats]  # Each has a row for each superpixel.

NETWORK = "network"  # Starts the names of features that other weights would change.

_N_OCTAVES = 4
_NEAR = 3  # Steps of the fine walk: about 6 pixels.
_BOUNDARY_FADE = 6  # A filter on a sure boundary counts e^-6: it is no texture.
_FAINTEST = 0.004  # Of the range, so about one grey level: weaker texture is none.
# Columns of the sums. A bend is a second difference, and a spot their mean.
_WEIGHT, _SPOT, _SPOT_SIGNED, _SPOT_SQUARE, _HUE, _BENDS = range(6)
# One of each two opposite steps to a neighbour: along the axes and face diagonals.
_STEPS = np.array(
    [s for s in product((0, 1, -1), repeat=3) if s > (0, 0, 0) and not all(s)]
)


class Measured(NamedTuple):
    """A tile's superpixels and their features."""

    superpixels: Superpixels
    features: Features


def measure_tile(
    calibration: Calibration,
    tiling: Tiling,
    window: Window,
    maps: Floats | None,
    image: Image,
) -> Measured | None:
    """Oversegment the image in a window, and describe each superpixel, if any.

    `maps` are the user's own features over the window.
    """
    if not image.valid.any():
        return None
    planes, bands = map(tiling.upright, calibration.apply(window, image))
    solid, depth = tiling.is_solid, max(tiling.spacing)
    boundary, descriptors = _run_network(calibration, bands, solid)
    del bands
    if solid:
        np.maximum(boundary, _boundary_across(planes[..., 0]), out=boundary)
    valid = tiling.upright(image.valid)
    superpixels = Superpixels.of(planes, boundary, valid, depth, solid)
    labels, area = superpixels.labels, superpixels.area[:, None]
    pyramid = _pyramid(planes, depth, solid)
    weight = np.exp(-_BOUNDARY_FADE * boundary, out=boundary)[..., None]
    weights = _pyramid(weight, depth, solid)
    features = _textures(superpixels, pyramid, weights, solid)
    features["tones"] = _tones(superpixels, pyramid, weight)
    features["grain"] = np.sqrt(superpixels.variance[:, None])
    others = {f"{NETWORK} {name}": cells for name, cells in descriptors.items()}
    if maps is not None:
        others["maps"] = tiling.upright(maps)
    for name, cells in others.items():
        features[name] = sum_map(labels, cells, len(area)) / area
    if solid:  # Volumes are short of memory.
        features = {name: each.astype(np.float16) for name, each in features.items()}
    return Measured(superpixels, features)


def _run_network(
    calibration: Calibration, bands: Floats, solid: bool
) -> tuple[Floats, dict[str, Floats]]:
    """Return the boundary probability and the descriptors, plane by plane.

    Descriptors of false colours, or of a volume cut at random, would only mislead.
    """
    boundary, found = np.empty(bands.shape[:3], np.float32), []
    for index, plane in enumerate(bands):
        maps = single_pass(Model.load("auto"), calibration.view(plane))
        boundary[index] = maps.probabilities[..., 0]
        found.append(maps.descriptors if calibration.is_picture and not solid else {})
    return boundary, {name: np.stack([f[name] for f in found]) for name in found[0]}


def _boundary_across(tone: Floats) -> Floats:
    """Return the boundaries that lie between planes, which the network cannot see."""
    across, down, along = (np.square(s, out=s) for s in gradients(tone, range(3)))
    coarse = [-(-side // 8) for side in tone.shape]
    usual = resample(resample(down + along, coarse, LINEAR), tone.shape, LINEAR)
    return across / (across + 4 * usual + _FAINTEST**2)


def _pyramid(planes: Floats, depth: float, solid: bool) -> list[Floats]:
    """Return planes halved again and again; across them too, once that is as fine."""
    levels = [planes]
    for level in range(1, 5 if solid else 6):
        steps = [2 if solid and 2**level > 1.4 * depth else 1, 2, 2]
        shape = -(-np.array(planes.shape[:3]) // steps)
        box = [(0, stop) for stop in (shape * steps).tolist()]
        planes = resample(planes, shape.tolist(), LINEAR, box)
        levels.append(planes)
    return levels


def _tones(superpixels: Superpixels, pyramid: list[Floats], weight: Floats) -> Floats:
    """Return (N, scales, C) tones: its own, its region's, and ever wider surrounds."""
    labels, area = superpixels.labels, superpixels.area[:, None]
    own = sum_map(labels, pyramid[0], len(area)) / area
    inner = sum_map(labels, weight, len(area))
    near = superpixels.walks.near(np.hstack([inner * own, inner]), _NEAR + 1)
    pools = [p[:, :-1] / p[:, -1:] for p in (near, superpixels.walks.far(near))]
    wide = pyramid[-1]
    for finer in pyramid[-2:1:-1]:
        sides = zip(finer.shape[:3], wide.shape, strict=False)
        box = [(0, many / 2 if many > few else few) for many, few in sides]
        wide = np.concatenate([finer, resample(wide, finer.shape[:3], LINEAR, box)], 3)
    surrounds = sum_map(labels, wide, len(area)) / area
    tones = np.hstack([own, *pools, surrounds])
    return tones.reshape(len(area), -1, own.shape[1])


@kernel
def _add_bends(
    planes: Floats, weights: Floats, labels: Ints, steps: Ints, sums: Floats
) -> None:
    """Add each pixel's second differences, by weight, to its label's sums."""
    depth, height, width, n_planes = planes.shape
    bends, hue = np.empty((len(steps), width), np.float32), np.empty(width, np.float32)
    for z in range(depth):
        for y in range(height):
            here, hue[:] = planes[z, y], 0
            for s in range(len(steps)):
                dz, dy, dx = steps[s, 0], steps[s, 1], steps[s, 2]
                # Beyond an edge, a pixel's opposite neighbour stands in for it.
                a = planes[_inside(z, dz, depth), _inside(y, dy, height)]
                b = planes[_inside(z, -dz, depth), _inside(y, -dy, height)]
                for x in range(width):
                    i, j = _inside(x, dx, width), _inside(x, -dx, width)
                    bends[s, x] = a[i, 0] + b[j, 0] - 2 * here[x, 0]
                    if s < 2:
                        for k in range(1, n_planes):
                            hue[x] += (a[i, k] + b[j, k] - 2 * here[x, k]) ** 2
            for x in range(width):
                label, weight = np.uint32(labels[z, y, x]), weights[z, y, x, 0]
                spot = np.float32(0)
                for s in range(len(steps)):
                    spot += bends[s, x] / np.float32(len(steps))
                    sums[label, _BENDS + s] += weight * abs(bends[s, x])
                sums[label, _WEIGHT] += weight
                sums[label, _SPOT] += weight * abs(spot)
                sums[label, _SPOT_SIGNED] += weight * spot * abs(spot)
                sums[label, _SPOT_SQUARE] += weight * spot * spot
                sums[label, _HUE] += weight * np.sqrt(hue[x])


@kernel
def _inside(at: int, step: int, length: int) -> np.uint32:
    moved = at + step if 0 <= at + step < length else at - step
    return np.uint32(min(max(moved, 0), length - 1))


def _textures(
    superpixels: Superpixels, pyramid: list[Floats], weights: list[Floats], solid: bool
) -> dict[str, Floats]:
    """Return each octave's texture in, near and widely around each superpixel."""
    labels, count = superpixels.labels, len(superpixels.area)
    steps = _STEPS if solid else _STEPS[_STEPS[:, 0] == 0]
    octaves: list[Floats] = []
    for planes, weight in zip(pyramid[:_N_OCTAVES], weights, strict=False):
        shape = planes.shape[:3]
        is_finest = not octaves
        size = count + 1 if is_finest else weight.size
        cells = labels if is_finest else np.arange(size, dtype=np.int32).reshape(shape)
        sums = np.zeros((size, _BENDS + len(steps)), np.float32)
        _add_bends(planes, weight, cells, steps, sums)
        octaves.append(
            sums[1:] if is_finest else sum_map(labels, sums.reshape(*shape, -1), count)
        )
    own = np.hstack(octaves)
    near = superpixels.walks.near(own, _NEAR)
    pools = {"own": own, "near": near, "wide": superpixels.walks.far(near)}
    return {
        f"{pool} {name}": trait
        for pool, sums in pools.items()
        for name, trait in _traits(sums, with_direction=pool == "near").items()
    }


def _traits(sums: Floats, with_direction: bool) -> dict[str, Floats]:
    """Return how strong each octave's texture is, and what it is like besides."""
    columns = sums.reshape(len(sums), _N_OCTAVES, -1).T.copy()
    spot, signed, square, hue = columns[_SPOT:_BENDS] / columns[_WEIGHT]
    bends = columns[_BENDS:] / columns[_WEIGHT]
    energy = bends.mean(axis=0)
    lean = (bends - energy) / (energy + _FAINTEST)
    shape = [
        np.sqrt(np.square(lean).sum(axis=0)),  # How much it has one direction
        signed / (square + _FAINTEST**2),  # Whether its spots are dark or bright
        np.log((np.sqrt(square) + _FAINTEST) / (spot + _FAINTEST)),  # How sparse
    ]
    traits = {"energy": energy.T, "hue": hue.T, "shape": np.vstack(shape).T}
    if with_direction:
        traits["direction"] = lean.reshape(-1, len(sums)).T
    return traits


def converted(
    features: Features, matrix: Floats, shift: Floats, gain: float
) -> dict[str, Floats]:
    """Return features in other units, as groups of (N, F) comparable columns."""
    groups = {
        name: values.astype("f4", copy=False) for name, values in features.items()
    }
    tones = groups.pop("tones")
    tones = np.dot(tones.reshape(-1, len(matrix)), matrix).reshape(*tones.shape[:2], -1)
    own, near, wide, *surrounds = np.moveaxis(tones + shift, 1, 0)
    for name, values in groups.items():
        if name.endswith(("energy", "hue")):
            groups[name] = np.log(values * gain + _FAINTEST)
    return groups | {
        "own tone": own,
        "near tone": near,
        "wide tone": wide,
        "surround tone": surrounds[-1],
        "own contrast": np.hstack([own - other for other in surrounds]),
        "near contrast": np.hstack([near - other for other in (own, *surrounds[-2:])]),
        "grain": groups["grain"] * gain,
    }
