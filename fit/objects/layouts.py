"""Where the objects lie: scattered particles, and cells that fill the plane."""

from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numba import njit
from patterns import Patterns, log_uniform, sometimes
from scipy import ndimage, spatial
from skimage import measure

FINE = 2  # Shapes are drawn this much finer, for edges between the pixels.
ANGLES = np.linspace(-np.pi, np.pi, 96, endpoint=False)


class Layout(NamedTuple):
    """Maps of one shape (H, W), and the objects' usual diameter."""

    owner: np.ndarray  # The nearest object, from 1
    cover: np.ndarray  # The share of each pixel that lies in an object
    depth: np.ndarray  # Distance to the nearest border, negative on the ground
    radius: np.ndarray  # The owner's greatest depth
    diameter: float

    @property
    def labels(self):
        return np.where(self.depth > 0, self.owner, 0)

    def reduced(self, factor):
        """Return the layout a whole number of times smaller."""
        side, middle = len(self.owner) // factor, np.s_[factor // 2 :: factor]
        cover, depth = (
            part.reshape(side, factor, side, factor).mean(axis=(1, 3))
            for part in (self.cover, self.depth)
        )
        owner, radius = self.owner[middle, middle], self.radius[middle, middle]
        lengths = depth / factor, radius / factor, self.diameter / factor
        return Layout(owner, cover, *lengths)

    def crop(self, rng, side):
        top, left = rng.integers(len(self.owner) - side + 1, size=2)
        turns, step = rng.integers(4), rng.choice([-1, 1])
        window = np.s_[top : top + side, left : left + side]
        maps = (np.rot90(part[window], turns)[::step].copy() for part in self[:4])
        return Layout(*maps, self.diameter)


def borders(labels):
    """Return the pixels on either side of every border."""
    marks = np.zeros(labels.shape, bool)
    for out, values in ((marks, labels), (marks.T, labels.T)):
        differ = values[1:] != values[:-1]
        out[1:] |= differ
        out[:-1] |= differ
    return marks


def _layout(rng, fine, diameter):
    """Reduce finely drawn labels to a `Layout`."""

    def reduced(values):
        quads = (values[i::FINE, j::FINE] for i in range(FINE) for j in range(FINE))
        return (sum(quads) / FINE**2).astype(np.float32)

    marks = borders(fine)
    marks[0, 0] |= not marks.any()
    distance = (ndimage.distance_transform_edt(~marks) + 0.5) / FINE
    depth = reduced(np.where(fine > 0, distance, -distance))
    depth += rng.uniform(-1e-3, 1e-3, depth.shape).astype(np.float32)
    # Of the fine pixels, take the one deepest in an object: no corner is favoured.
    score = np.where(fine > 0, distance + rng.random(fine.shape) / 10, -1)
    scores, owners = (
        np.stack([part[i::FINE, j::FINE] for i in range(FINE) for j in range(FINE)])
        for part in (score, fine)
    )
    owner = _filled(np.take_along_axis(owners, scores.argmax(0)[None], 0)[0])
    radius = np.full(owner.max() + 1, 0.5, np.float32)
    np.maximum.at(radius, owner.ravel(), depth.ravel())
    return Layout(owner, reduced(1.0 * (fine > 0)), depth, radius[owner], diameter)


def _filled(labels):
    if labels.all() or not labels.any():
        return labels
    nearest = ndimage.distance_transform_edt(
        labels == 0, return_distances=False, return_indices=True
    )
    return labels[*nearest]


def _pieces(labels, least):
    """Number the connected pieces, and drop those under an area."""
    labels = measure.label(labels, connectivity=1).astype(np.int32)
    return np.where(np.bincount(labels.ravel())[labels] >= least, labels, 0)


def _warped(rng, labels, *waves):
    """Bend the labels by noise of each (size, slope)."""
    patterns, where = Patterns(rng, labels.shape), []
    for index in np.indices(labels.shape, np.float32, sparse=True):
        shift = sum(patterns("smooth", size) * min(size, 90) * k for size, k in waves)
        last = len(labels) - 1
        where.append(last - abs(last - abs(np.rint(index + shift).astype(np.int32))))
    return labels[*np.clip(where, 0, last)]


def _outlines(rng, kind, count):
    """Return (count, angles) radii of star-shaped outlines."""
    phases = rng.uniform(0, 2 * np.pi, (count, 12, 1))
    orders = np.arange(2, 14)[:, None]
    if kind == "angular":
        sides = rng.integers(4, 9)
        normals = (np.arange(sides) + rng.normal(0, 0.16, (count, sides))) / sides
        facing = np.cos(ANGLES - 2 * np.pi * normals[..., None])
        reach = rng.uniform(0.7, 1, (count, sides, 1))
        return (reach / facing.clip(0.05)).min(axis=1).clip(0, 1.5)
    if kind == "pointed":  # Triangles, shards and stars
        tips = rng.choice([3, 3, 4, 5, 6])
        notch = min(np.cos(np.pi / tips), rng.uniform(0.4, 1)) * 1.5
        turn = abs((ANGLES * tips / (2 * np.pi)) % 1 - 0.5) * 2 * np.pi / tips
        spans = 1.5 * np.sin(turn) + notch * np.sin(np.pi / tips - turn)
        return np.tile(1.5 * notch * np.sin(np.pi / tips) / spans, (count, 1))
    if kind == "boxy":
        power = log_uniform(rng, 2.5, 30)
        norm = abs(np.cos(ANGLES)) ** power + abs(np.sin(ANGLES)) ** power
        return np.tile(0.9 * norm ** (-1 / power), (count, 1))
    roughness, decay = {
        "round": (sometimes(rng, 0.6, 0, 0.06), 1.5),
        "lumpy": (rng.uniform(0.04, 0.13), rng.uniform(1.1, 2)),
        "lobed": (rng.uniform(0.1, 0.2), rng.uniform(0.5, 1.2)),
    }[kind]
    gains = rng.normal(0, roughness, (count, 12, 1)) * (orders / 2) ** -decay
    gains[:, rng.integers(4, 8) if kind == "lobed" else rng.integers(4, 13) :] = 0
    return (1 + (gains * np.cos(orders * ANGLES + phases)).sum(1)).clip(0.4, 1.5)


@njit(cache=True)
def _inset(shape, outline, row, col):
    """Return a point's distance from the centre, over the outline's that way."""
    down, right = row - shape[0], col - shape[1]
    u = (down * shape[4] + right * shape[5]) / shape[2]
    v = (right * shape[4] - down * shape[5]) / shape[3]
    if u * u + v * v > 2.25:
        return 2.0
    turn = (np.arctan2(v, u) / (2 * np.pi) + 0.5) * len(outline)
    first, share = int(turn), turn - int(turn)
    reach = outline[first % len(outline)] * (1 - share)
    reach += outline[(first + 1) % len(outline)] * share
    return np.sqrt(u * u + v * v) / reach


@njit(cache=True)
def _place(labels, insets, shapes, outlines, overlap, gap, occludes):
    """Draw each shape that overlaps the earlier ones by little enough."""
    side, label = len(labels), labels.max()
    for index in range(len(shapes)):
        shape, outline = shapes[index], outlines[index]
        reach = max(shape[2], shape[3]) * outline.max() + gap + 1
        top, left = max(int(shape[0] - reach), 0), max(int(shape[1] - reach), 0)
        bottom = min(int(shape[0] + reach) + 1, side)
        right = min(int(shape[1] + reach) + 1, side)
        least = min(shape[2], shape[3])
        step, taken, fits = max(1, int(least / 7)), 0, True
        for row in range(top, bottom, step):
            for col in range(left, right, step):
                if fits and labels[row, col]:
                    inset = _inset(shape, outline, row, col)
                    if inset < 1 + gap / least:
                        taken += step * step
                        fits = taken <= overlap * np.pi * shape[2] * shape[3]
                        fits &= min(inset, insets[row, col]) > 0.35
        if not fits:
            continue
        label += 1
        for row in range(top, bottom):
            for col in range(left, right):
                inset = _inset(shape, outline, row, col)
                if inset < 1 and (occludes or inset < insets[row, col]):
                    labels[row, col], insets[row, col] = label, inset


def _scatter(rng, canvas, diameter, spread, fill, kind, stretch, overlap, gap):
    """Add objects to (labels, insets), largest first, in clusters or evenly."""
    side = len(canvas[0])
    count = int(np.clip(fill * (side / diameter + 1) ** 2, 2, 6000))
    radii = np.sort(diameter / 2 * np.exp(rng.normal(0, spread, count)))[::-1]
    radii = radii.clip(1.6 * FINE, side / 2)
    centres = rng.uniform(-diameter / 3, side + diameter / 3, (count, 2))
    if rng.random() < 0.45:
        hubs = centres[rng.integers(1 + count // rng.integers(2, 30), size=count)]
        centres = hubs + rng.normal(0, diameter * rng.uniform(0.7, 2.5), (count, 2))
    aspect = np.sqrt(stretch ** rng.uniform(0.15, 1, count))
    aspect = np.minimum(aspect, radii / (1.4 * FINE))
    angle = rng.uniform(0, np.pi) + rng.normal(0, rng.choice([0.3, 3, 3]), count)
    shapes = np.c_[
        centres, radii * aspect, radii / aspect, np.cos(angle), np.sin(angle)
    ]
    outlines = _outlines(rng, kind, 40)[rng.integers(40, size=count)]
    _place(*canvas, shapes, outlines, overlap, gap, rng.random() < 0.35)


def _canvas(side):
    return np.zeros((side, side), np.int32), np.ones((side, side))


def nuclei(rng, side, diameter):
    """Return ovals of like size, often crowded."""
    canvas, size = _canvas(side * FINE), diameter * FINE
    for scale, fill in ((1, log_uniform(rng, 0.12, 2.5)), (0.6, rng.uniform(0, 0.12))):
        stretch = rng.choice([1.3, 1.7, 2.2, 3.5], p=[0.2, 0.4, 0.3, 0.1])
        kind, spread = rng.choice(["round", "round", "lumpy"]), rng.uniform(0.08, 0.3)
        overlap = rng.uniform(0.02, 0.22)
        _scatter(rng, canvas, size * scale, spread, fill, kind, stretch, overlap, 0.0)
    if rng.random() < 0.4:  # The spindles of connective tissue
        _scatter(
            rng, canvas, size * 0.7, 0.2, rng.uniform(0, 0.2), "round", 8, 0.02, 0.0
        )
    labels = _warped(rng, canvas[0], (size / 2, rng.uniform(0, 0.16)))
    return _layout(rng, _pieces(labels, 6 * FINE**2), diameter)


def particles(rng, side, diameter):
    """Return objects of any outline, apart or touching, of one size or two."""
    canvas, size = _canvas(side * FINE), diameter * FINE
    kind = rng.choice(
        ["round"] * 4 + ["lumpy", "pointed"] * 2 + ["lobed", "angular", "boxy"]
    )
    stretch = rng.choice([1, 1.3, 2, 3, 7], p=[0.25, 0.3, 0.27, 0.12, 0.06])
    touches = kind not in ("lobed", "pointed") and rng.random() < 0.6
    overlap = rng.uniform(0.01, 0.16 if kind == "round" else 0.06) * touches
    gap = 0.0 if touches else FINE * rng.uniform(1, 3)
    spread = rng.uniform(0, 0.25) if rng.random() < 0.5 else rng.uniform(0.25, 0.7)
    fill = log_uniform(rng, 0.06 if diameter < 30 else 0.3, 5)
    _scatter(rng, canvas, size, spread, fill, kind, stretch, overlap, gap)
    if diameter > 18 and rng.random() < 0.35:
        small, fill = FINE * log_uniform(rng, 4, diameter / 3), rng.uniform(0.02, 0.3)
        _scatter(rng, canvas, small, 0.25, fill, "round", 1.4, 0.0, 1.0 * FINE)
    labels = canvas[0]
    if stretch > 1 and rng.random() < (0.2 if kind == "pointed" else 0.6):
        rough = (max(size / 16, 1.5), sometimes(rng, 0.3, 0, 0.35))
        labels = _warped(rng, labels, (size / 3, rng.uniform(0, 0.25)), rough)
    return _layout(rng, _pieces(labels, 6 * FINE**2), diameter)


def precipitates(rng, side, diameter):
    """Return large lobed or rounded objects, with small ones in the channels."""
    canvas, size = _canvas(side * FINE), diameter * FINE
    gap = FINE * rng.uniform(2, 7)
    for scale, kinds in ((1, ["lobed", "lobed", "boxy"]), (0.45, ["lumpy", "round"])):
        fill, kind = rng.uniform(1, 5) * scale**3, rng.choice(kinds)
        _scatter(rng, canvas, size * scale, 0.35, fill, kind, 1.9, 0.0, gap)
    labels = _warped(rng, canvas[0], (size / 7, rng.uniform(0.1, 0.4)))
    canvas = labels, np.where(labels > 0, 0.0, 1.0)
    for _ in range(2):
        small, fill = FINE * rng.uniform(4, 10), log_uniform(rng, 0.02, 0.4)
        _scatter(rng, canvas, small, 0.25, fill, "round", 1.4, 0.0, 1.2 * FINE)
    return _layout(rng, _pieces(labels, 6 * FINE**2), diameter)


def pores(rng, side, diameter):
    """Return the islands of a random field."""
    patterns, size = Patterns(rng, (side * FINE,) * 2), diameter * FINE / 3
    field = patterns("smooth", size)
    field += patterns("smooth", size / 3) * sometimes(rng, 0.5, 0, 0.3)
    islands = ndimage.binary_fill_holes(field > rng.uniform(0.7, 1.6))
    return _layout(rng, _pieces(islands, 8 * FINE**2), diameter)


def _voronoi(rng, side, size):
    """Return cells around seeds that are even, random or crowded in places."""
    stretch = np.sqrt(1 + sometimes(rng, 0.4, 0, 3))
    reach = int(side / size * stretch * 0.75) + 2
    seeds = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T * 1.0
    seeds[:, 1] += seeds[:, 0] % 2 * rng.choice([0, 0.5, 0.5])
    seeds += rng.normal(0, rng.choice([0.01, 0.15, 0.3, 0.6, 1]), seeds.shape)
    if rng.random() < 0.35 and size > 14 * FINE:
        hubs = seeds[rng.integers(len(seeds), size=len(seeds) // 6)].repeat(5, axis=0)
        seeds = np.vstack([seeds, hubs + rng.normal(0, 0.4, hubs.shape)])
    # Distant seeds close the outermost cells far outside the picture.
    seeds = np.vstack(
        [seeds, 9 * reach * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])]
    )
    cells, angle = spatial.Voronoi(seeds), sometimes(rng, 0.85, 0, np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = cells.vertices * [size * stretch, size / stretch] @ turn + side / 2
    return _drawn(
        [corners[cell] for cell in cells.regions if cell and -1 not in cell], side
    )


def _drawn(polygons, side):
    picture = PIL.Image.new("I", (side, side))
    pen = PIL.ImageDraw.Draw(picture)
    for label, corners in enumerate(polygons, 1):
        pen.polygon(corners.ravel().tolist(), label)
    return np.array(picture)


def _cells(rng, labels, diameter, least=10):
    return _layout(rng, _filled(_pieces(labels, least * FINE**2)), diameter)


def polycrystal(rng, side, diameter):
    """Return Voronoi cells, straight or gently bent."""
    size = diameter * FINE
    waves = (size / 2, sometimes(rng, 0.7, 0, 0.3)), (3, sometimes(rng, 0.3, 0, 0.3))
    return _cells(rng, _warped(rng, _voronoi(rng, side * FINE, size), *waves), diameter)


def ragged(rng, side, diameter):
    """Return interlocking grains of very mixed sizes."""
    size = diameter * FINE
    canvas = _canvas(side * FINE)
    _scatter(
        rng, canvas, size * 0.5, 0.35, rng.uniform(0.05, 0.4), "lobed", 3, 0.1, 0.0
    )
    large = _voronoi(rng, side * FINE, size * rng.uniform(1.2, 2))
    labels = np.where(canvas[0], canvas[0] + large.max(), large)
    waves = [(size / k, rng.uniform(0.15, 0.45)) for k in (2.5, 7, 18)]
    return _cells(rng, _warped(rng, labels, *waves), diameter, 40 + 1.5 * diameter)


def packed(rng, side, diameter):
    """Return rounded cells with smaller ones squeezed between, as in tissue or foam."""
    canvas, size = _canvas(side * FINE), diameter * FINE
    stretch = rng.choice([1.3, 2, 3, 5])
    for scale, fill in ((2.3, sometimes(rng, 0.8, 0, 1.2)), (1, 3), (0.55, 2)):
        kind = rng.choice(["round", "lumpy"])
        _scatter(rng, canvas, size * scale, 0.3, fill, kind, stretch, 0.14, 0.0)
    waves = (
        (size / 2, rng.uniform(0.05, 0.35)),
        (size / 7, sometimes(rng, 0.6, 0, 0.25)),
    )
    return _cells(
        rng, _warped(rng, _filled(canvas[0]), *waves), diameter, diameter**2 / 12
    )


def parcels(rng, side, diameter):
    """Return farm fields: quadrilaterals cut again and again, some into strips."""
    side, size, done = side * FINE, diameter * FINE, []
    angles = rng.uniform(0, np.pi) + np.arange(4) * np.pi / 2
    waiting = [side / 2 + 1.1 * side * np.c_[np.cos(angles), np.sin(angles)]]
    skew, strips = sometimes(rng, 0.8, 0, 0.08), sometimes(rng, 0.7, 0, 0.6)
    while waiting:
        quad = waiting.pop()
        lengths = np.linalg.norm(quad - np.roll(quad, -1, axis=0), axis=1)
        is_last = lengths.max() < size * rng.uniform(0.9, 2.6)
        if is_last and rng.random() >= strips:
            done.append(quad)
            continue
        turn = int((lengths[0] + lengths[2] < lengths[1] + lengths[3]) != is_last)
        a, b, c, d = np.roll(quad, turn, axis=0)
        count = (
            int(min(lengths.min() / (4 * FINE), rng.integers(2, 7))) if is_last else 2
        )
        shares = np.r_[0, rng.uniform(1, 2.2, max(count, 1)).cumsum()]
        shares = shares[:, None] / shares[-1]
        other = shares + rng.normal(0, skew) * 4 * shares * (1 - shares)
        near, far = a + shares * (b - a), d + other * (c - d)
        parts = np.stack([near[:-1], near[1:], far[1:], far[:-1]], axis=1)
        (done if is_last else waiting).extend(parts)
    labels = _warped(
        rng, _drawn(done, side), (size * 1.5, sometimes(rng, 0.6, 0, 0.15))
    )
    if rng.random() < 0.5:  # Woods and lakes
        labels[Patterns(rng, labels.shape).clouds(20, 60) > rng.uniform(0.5, 1.2)] = -1
    return _cells(rng, labels, diameter, 16)
