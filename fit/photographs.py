"""BSDS500's training photographs, and altered copies of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import io, ndimage
from textures import TURN, log_uniform

_PATCH = 80


class Photograph(NamedTuple):
    """Its labellings, by people or by a model, are `labels[:, cells]`."""

    pixels: np.ndarray
    cells: np.ndarray
    labels: np.ndarray
    features: np.ndarray = None  # DINOv2's, as a mean for each cell
    is_model_labelled: bool = False


def load_photographs(bsds: Path):
    photographs = []
    for path in sorted((bsds / "images" / "train").glob("*.jpg")):
        truth = io.loadmat(bsds / "groundTruth" / "train" / f"{path.stem}.mat")
        drawn = np.array([one["Segmentation"][0, 0] for one in truth["groundTruth"][0]])
        cells = np.zeros(drawn.shape[1:], np.int64)
        for one in drawn:
            _, first, cells = np.unique(
                cells * 2**16 + one, return_index=True, return_inverse=True
            )
        labels = drawn.reshape(len(drawn), -1)[:, first]
        pixels = np.array(PIL.Image.open(path))
        photographs.append(Photograph(pixels, cells.astype(np.int32), labels))
    if not photographs:
        raise FileNotFoundError(f"no photographs in {bsds}/images/train")
    return photographs


def textured_patches(photographs):
    """Return the busiest square of each photograph that nobody drew a border in."""
    patches = []
    for pixels, cells, labels, _, is_model_labelled in photographs:
        # A model's finest cuts hold many borders that few people would draw.
        cells = labels[2][cells] if is_model_labelled else cells
        grey = pixels.mean(axis=2, dtype=np.float32)
        busy = ndimage.uniform_filter(np.sqrt(abs(ndimage.laplace(grey))), _PATCH)
        edges = ndimage.morphological_gradient(cells, 3) > 0
        busy[ndimage.maximum_filter(edges, _PATCH, mode="constant", cval=True)] = 0
        row, col = np.array(np.unravel_index(busy.argmax(), busy.shape)) - _PATCH // 2
        if busy.max() > 4:
            patches.append(grey[row : row + _PATCH, col : col + _PATCH])
    return patches


def view(rng, photograph, shape, zoom, angle):
    """Return pixels and cells of a zoomed, turned and perhaps mirrored window."""
    cos, sin = np.cos(angle), np.sin(angle)
    stretch = log_uniform(rng, 0.88, 1.14)
    axes = np.array([[cos, -sin], [sin, cos]]) * [
        stretch * rng.choice([-1, 1]),
        1 / stretch,
    ]
    size, half = np.array(photograph.cells.shape[::-1]), np.array(shape[::-1]) / 2
    axes /= max(zoom, *(abs(axes) @ half / (size / 2 - 1)))
    reach = abs(axes) @ half + 0.5
    # Overshoot and clip, so that the frame's edges are seen as often as its middle.
    centre = np.clip(rng.uniform(reach / 2, size - reach / 2), reach, size - reach)
    matrix = np.column_stack([axes, centre - axes @ half]).ravel()
    methods = PIL.Image.Resampling.BICUBIC, PIL.Image.Resampling.NEAREST
    return [
        np.array(
            PIL.Image.fromarray(plane).transform(
                shape[::-1], PIL.Image.Transform.AFFINE, matrix, method
            )
        )
        for plane, method in zip(photograph[:2], methods, strict=True)
    ]


def random_view(rng, photograph, shape):
    # Quarter turns fit the frame, where other angles force a close view.
    turns = rng.choice([0, rng.integers(1, 4) / 4, rng.random()], p=[0.5, 0.3, 0.2])
    angle = turns * TURN + rng.normal(0, 0.08)
    return view(rng, photograph, shape, log_uniform(rng, 0.65, 1.35), angle)


def develop(rng, values):
    """Return values in [0, 1] as another camera might have recorded them."""
    values = values ** log_uniform(rng, 0.6, 1.6)
    grey = values @ np.float32([[0.3], [0.59], [0.11]])
    kind = rng.random()
    saturation = 0 if kind < 0.14 else log_uniform(rng, 0.6, 1.6)
    chroma = (values - grey) * saturation
    if kind > 0.72:
        chroma = chroma[..., rng.permutation(3) if kind > 0.84 else [2, 1, 0]]
    cast = 1 + (saturation > 0) * rng.normal(0, 0.05, 3).astype(np.float32)
    values = (grey + chroma) * cast
    values = (values - 0.5) * rng.uniform(0.7, 1.2) + rng.normal(0.5, 0.05)
    if rng.random() < 0.12:
        values = 1 - values
    if rng.random() < 0.1:
        values = ndimage.gaussian_filter(values, [rng.uniform(0.4, 1.3)] * 2 + [0])
    if rng.random() < 0.15:
        noise = rng.standard_normal(
            (*grey.shape[:2], 3 if saturation else 1), np.float32
        )
        values = values + noise * log_uniform(rng, 0.005, 0.08)
    return values.clip(0, 1)
