"""The papers' figures, each from plain arrays to 8-bit RGB of shape (h, w, 3)."""

from math import ceil, sqrt

import numpy as np
import PIL.Image
from PIL import ImageDraw

from springcut.core.arrays import Array, Floats

_SIGNED = np.array([(33, 102, 172), (247, 247, 247), (178, 24, 43)])
_HEAT = np.array([(0, 0, 0), (120, 28, 109), (237, 105, 37), (252, 255, 164)])
_GAP = 4
_FILTER_ZOOM = 5
_BAR_WIDTH, _CHART_HEIGHT = 12, 160
_SURFACE_WIDTH, _SURFACE_LINES = 640, 64


def filter_sheet(filters: Floats) -> Array:
    """Show (F, S, S) filters in reading order, red where positive (figure 1)."""
    zoomed = np.kron(_planes("filters", filters), np.ones((_FILTER_ZOOM,) * 2))
    return _tiled([_signed(kernel) for kernel in zoomed], ceil(sqrt(2 * len(zoomed))))


def descriptor_chart(descriptor: Floats, n_filters: int = 14) -> Array:
    """Show one pixel's unit descriptor as bars, filter responses in blue (figure 2)."""
    if np.ndim(descriptor) != 1:
        raise ValueError(f"descriptor must be a vector, got {np.shape(descriptor)}")
    size = _BAR_WIDTH * len(descriptor), _CHART_HEIGHT
    chart, zero = PIL.Image.new("RGB", size, "white"), _CHART_HEIGHT / 2
    pen = ImageDraw.Draw(chart)
    for index, value in enumerate(descriptor):
        top, bottom = sorted([zero, zero * (1 - float(value))])
        left, colour = index * _BAR_WIDTH, _SIGNED[0 if index < n_filters else -1]
        box = left + 1, top, left + _BAR_WIDTH - 2, bottom
        pen.rectangle(box, tuple(colour.tolist()))
    pen.line([(0, zero), (size[0], zero)], "black")
    return np.array(chart)


def weight_sheet(*weights: Floats) -> Array:
    """Show (H, W) maps of one pixel's weights side by side, 0 to 1 (figure 5)."""
    planes = _planes("weights", np.array(weights))
    return _tiled([_shaded(plane, _HEAT) for plane in planes], len(planes))


def texture_picture(amount: Floats) -> Array:
    """Show the (H, W) amount of texture, from black (plain) to yellow (textured)."""
    return _shaded(_planes("amount", np.array([amount]))[0], _HEAT)


def mode_sheet(vectors: Floats, shape: tuple[int, int]) -> Array:
    """Show the columns of (H·W, K) modes as images, in reading order (figure 11)."""
    planes = _as_images(vectors, shape)
    return _tiled([_signed(plane) for plane in planes], ceil(sqrt(len(planes))))


def vibration(
    swings: Floats, values: Floats, shape: tuple[int, int], time: float = 0
) -> Array:
    """Show the mass-spring system at one instant, as a surface (figure 11d).

    Its height is Σ_k swings_k · cos(√λ_k · time), where the (H·W, K) `swings` come
    from `springcut.cuts.mode_amplitudes` and `values` are the K eigenvalues.
    """
    phases = np.cos(np.sqrt(np.maximum(values, 0)) * time)
    heights = np.einsum("k,krc->rc", phases, _as_images(swings, shape))
    heights = heights / (np.abs(heights).max() or 1)
    rows = np.linspace(0, shape[0] - 1, _SURFACE_LINES).round().astype(int)
    cols = np.linspace(0, shape[1] - 1, 3 * _SURFACE_LINES).round().astype(int)
    heights = heights[np.ix_(rows, cols)]
    depth, across = np.indices(heights.shape) / np.reshape(heights.shape, (2, 1, 1))
    x = 0.22 + 0.75 * across - 0.2 * depth
    y = 0.16 + 0.4 * depth - 0.14 * heights
    points, colours = _SURFACE_WIDTH * np.dstack([x, y]), _signed(heights)
    surface = PIL.Image.new("RGB", (_SURFACE_WIDTH, _SURFACE_WIDTH * 3 // 4), "white")
    pen = ImageDraw.Draw(surface)
    for row in range(len(rows) - 1):  # Far to near, so that hills hide what is behind.
        for col in range(len(cols) - 1):
            corners = points[[row, row, row + 1, row + 1], [col, col + 1, col + 1, col]]
            pen.polygon(corners.ravel().tolist(), tuple(colours[row, col].tolist()))
        pen.line(points[row].ravel().tolist(), "grey")
    return np.array(surface)


def _planes(name: str, planes: Floats) -> Floats:
    if np.ndim(planes) != 3 or not np.size(planes):
        raise ValueError(f"{name} must hold 2-D arrays, got {np.shape(planes)[1:]}")
    return planes


def _as_images(vectors: Floats, shape: tuple[int, int]) -> Floats:
    if np.ndim(vectors) != 2 or len(vectors) != shape[0] * shape[1]:
        raise ValueError(
            f"modes must have a row for each pixel of {shape}, got {np.shape(vectors)}"
        )
    return vectors.T.reshape(-1, *shape)


def _shaded(plane: Floats, colours: Array) -> Array:
    stops = np.linspace(0, 1, len(colours))
    channels = [np.interp(plane, stops, channel) for channel in colours.T]
    return np.dstack(channels).round().astype(np.uint8)


def _signed(plane: Floats) -> Array:
    return _shaded(0.5 + 0.5 * plane / (np.abs(plane).max() or 1), _SIGNED)


def _tiled(panels: list[Array], n_columns: int) -> Array:
    down, across = np.add(panels[0].shape[:2], _GAP).tolist()
    size = n_columns * across + _GAP, ceil(len(panels) / n_columns) * down + _GAP
    sheet = PIL.Image.new("RGB", size, "grey")
    for index, panel in enumerate(panels):
        row, column = divmod(index, n_columns)
        corner = _GAP + column * across, _GAP + row * down
        sheet.paste(PIL.Image.fromarray(panel), corner)
    return np.array(sheet)
