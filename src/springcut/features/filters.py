"""The filter banks of point descriptors and of textons, and their responses."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from springcut.core.arrays import Floats
from springcut.core.threads import map_blocks, serial_blas

_POINT_SIZE, _TEXTON_SIZE = 13, 15
# Three scales, from just above the sampling limit to what a 15-pixel kernel can hold.
_GABOR_WAVELENGTHS = (3.0, 5.0, 8.0)
_BLOCK_PIXELS = 2048


def point_filters() -> Floats:
    """Return the (14, 13, 13) bank of Belongie and Malik's figure 1.

    In order: DOG2, DOG1, six DOOG1 (edges) and six DOOG2 (bars) at 15°, 45°, … 165°.
    Each has zero mean and unit L1 norm. They give no widths: σ is 1.5 for the
    round kernels, and 1 by 3 for the oriented ones.
    """

    def spot(ratio: float) -> Floats:
        return _gaussian(_POINT_SIZE, 1.5 * ratio)

    def stripe(angle: float, offset: float) -> Floats:
        return _gaussian(_POINT_SIZE, 1, 3, angle, offset)

    angles = np.radians(np.arange(15, 180, 30))
    bank = [2 * spot(1) - spot(0.62) - spot(1.6), spot(0.71) - spot(1.14)]
    bank += [stripe(a, 1) - stripe(a, -1) for a in angles]
    bank += [2 * stripe(a, 0) - stripe(a, 1) - stripe(a, -1) for a in angles]
    return np.array([_balanced(kernel) for kernel in bank], np.float32)


def texton_filters() -> Floats:
    """Return the report's (62, 15, 15) bank, smaller kernels padded with zeros.

    In order: 18 bars (5, 7 and 9 pixels, 6 orientations), 18 edges (3, 5 and 9),
    24 Gabor wavelets (3 scales, 8 orientations), a Gaussian and a difference of
    Gaussians. All have unit L1 norm, and all but the Gaussian have zero mean.
    """
    return _texton_bank().copy()


@cache
def _texton_bank() -> Floats:
    angles = np.radians(np.arange(0, 180, 30))
    bank = [_derivative(size, angle, 2) for size in (5, 7, 9) for angle in angles]
    bank += [_derivative(size, angle, 1) for size in (3, 5, 9) for angle in angles]
    bank += [
        _gabor(wavelength, angle)
        for wavelength in _GABOR_WAVELENGTHS
        for angle in np.radians(np.arange(0, 180, 22.5))
    ]
    bank += [_gaussian(9, 1.5), _balanced(_gaussian(9, 1) - _gaussian(9, 1.6))]
    padded = [np.pad(kernel, (_TEXTON_SIZE - len(kernel)) // 2) for kernel in bank]
    return np.array(padded, np.float32)


def filter_responses(plane: Floats, filters: Floats) -> Floats:
    """Convolve an (H, W) plane, mirrored at its edges, with (F, S, S) filters.

    Returns (H, W, F). S is odd.
    """
    height, width = plane.shape
    size = filters.shape[1]
    padded = np.pad(np.asarray(plane, np.float32), size // 2, mode="symmetric")
    windows = sliding_window_view(padded, (size, size))
    taps = np.asarray(filters[:, ::-1, ::-1], np.float32).reshape(-1, size**2).T
    responses = np.empty((height, width, len(filters)), np.float32)

    def convolve(start: int, stop: int) -> None:
        found = windows[start:stop].reshape(-1, size**2) @ taps
        responses[start:stop] = found.reshape(stop - start, width, -1)

    with serial_blas:
        map_blocks(convolve, height, max(1, _BLOCK_PIXELS // width))
    return responses


def _axes(size: int, angle: float) -> tuple[Floats, Floats]:
    """Return each tap's position across and along a line at `angle`."""
    rows, cols = np.mgrid[:size, :size] - size // 2
    sine, cosine = np.sin(angle), np.cos(angle)
    return rows * cosine + cols * sine, cols * cosine - rows * sine


def _gaussian(
    size: int, width: float, stretch: float = 1, angle: float = 0, offset: float = 0
) -> Floats:
    across, along = _axes(size, angle)
    bell = np.exp(-((across - offset) ** 2 + (along / stretch) ** 2) / (2 * width**2))
    return bell / bell.sum()


def _derivative(size: int, angle: float, order: int) -> Floats:
    """Return an edge (order 1) or a bar (order 2) that fills its square."""
    width = size / 6
    across = _axes(size, angle)[0] / width
    profile = across if order == 1 else 1 - across**2
    return _balanced(profile * _gaussian(size, width, 2, angle))


def _gabor(wavelength: float, angle: float) -> Floats:
    envelope = _gaussian(_TEXTON_SIZE, 0.45 * wavelength)
    wave = np.cos(2 * np.pi * _axes(_TEXTON_SIZE, angle)[0] / wavelength)
    return _balanced(envelope * (wave - np.sum(envelope * wave)))


def _balanced(kernel: Floats) -> Floats:
    kernel = kernel - kernel.mean()
    return kernel / np.abs(kernel).sum()
