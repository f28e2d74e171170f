"""Colour spaces, and the value encoding of Belongie and Malik.

Every space takes any scene. Bands that are not red, green and blue are summed up by
their mean and by the two main ways in which they depart from it. That, and speed, is
why these are not scikit-image's conversions.
"""

import numpy as np

from springcut.core.arrays import Floats
from springcut.core.scene import Scene
from springcut.core.threads import serial_blas

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601.
# Linear sRGB to XYZ as shares of the D65 white, and their cube roots to Lab / 100.
_TO_XYZ = np.array(
    [
        [0.433953, 0.376219, 0.189828],
        [0.212671, 0.715160, 0.072169],
        [0.017758, 0.109477, 0.872765],
    ],
    np.float32,
)
_TO_LAB = np.array([[0, 1.16, 0], [5, -5, 0], [0, 2, -2]], np.float32)
_TABLE_STEPS = 4095  # Twelve bits: finer than any visible step.
_SAMPLE_PIXELS = 2**15  # Ample for the covariance of a few dozen bands.


def grey(scene: Scene) -> Floats:
    """Return the brightness, (H, W) in [0, 1]: luma, or the mean of other bands."""
    n_bands = scene.values.shape[2]
    shares = _LUMA if scene.is_colour else np.full(n_bands, 1 / n_bands, np.float32)
    return np.einsum("rcb,b->rc", scene.values, shares).clip(0, 1)


def lab(scene: Scene) -> Floats:
    """Return CIE Lab divided by 100, as (H, W, 3): L in [0, 1], a and b about 0.

    Without colour, L is `grey`, and a and b are the two principal components of
    what the bands add to it (zero for a single band).
    """
    if not scene.is_colour:
        return np.dstack([grey(scene), _principal_components(scene)])
    steps = np.linspace(0, 1, _TABLE_STEPS + 1, dtype=np.float32)
    linear = np.where(steps > 0.04045, ((steps + 0.055) / 1.055) ** 2.4, steps / 12.92)
    light = linear.take((scene.values * _TABLE_STEPS + 0.5).astype(np.int32))
    with serial_blas:
        xyz = light.reshape(-1, 3) @ _TO_XYZ.T
        roots = np.where(xyz > 0.008856, np.cbrt(xyz) - 16 / 116, 7.787 * xyz)
        return (roots @ _TO_LAB.T).reshape(light.shape)


def hsv(scene: Scene) -> Floats:
    """Return hue (in turns), saturation and value, as (H, W, 3) in [0, 1]."""
    hue, low, high = _hue_and_range(scene)
    return np.dstack([hue, _ratio(high - low, high), high])


def hsl(scene: Scene) -> Floats:
    """Return hue (in turns), saturation and lightness, as (H, W, 3) in [0, 1]."""
    hue, low, high = _hue_and_range(scene)
    saturation = _ratio(high - low, 1 - np.abs(high + low - 1))
    return np.dstack([hue, saturation, (high + low) / 2])


def hue_cone(colours: Floats) -> Floats:
    """Place `hsv` or `hsl` colours in a cone, where plain distances are meaningful.

    Hue becomes an angle, so reds on both sides of zero are close, and it counts for
    less towards grey and black, where it is only noise.
    """
    hue, saturation, height = np.moveaxis(colours, -1, 0)
    radius, angle = saturation * height, 2 * np.pi * hue
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=-1)


def value_encoding(values: Floats, n_bins: int = 10) -> Floats:
    """Soft-bin values in [0, 1] along a new last axis, with peaks of 1.

    Bin k is exp(−(I − μ_k)² / 2α²), with evenly spaced μ_k and α² = 1 / (2 n_bins²):
    section 3.2 of Belongie and Malik, before its constant C.
    """
    if n_bins < 2:
        raise ValueError(f"n_bins must be at least 2, got {n_bins}")
    centres = np.linspace(0, 1, n_bins, dtype=np.float32)
    squares = np.square((np.asarray(values, np.float32)[..., None] - centres) * n_bins)
    # Far tails stop short of subnormal numbers, which slow all later arithmetic.
    return np.exp(-np.minimum(squares, 20))


def _principal_components(scene: Scene) -> Floats:
    """Return the two principal components of the bands less their mean."""
    n_bands = scene.values.shape[2]
    if n_bands == 1:
        return np.zeros((*scene.shape, 2), np.float32)
    pixels = scene.values.reshape(-1, n_bands)
    where = np.flatnonzero(scene.valid)
    samples = pixels[where[:: 1 + len(where) // _SAMPLE_PIXELS]].astype(np.float64)
    samples -= samples.mean(axis=1, keepdims=True)
    centre = samples.mean(axis=0)
    with serial_blas:
        axes = np.linalg.eigh((samples - centre).T @ (samples - centre))[1][:, :-3:-1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
        axes = (axes - axes.mean(axis=0)) / np.sqrt(n_bands)
        found = pixels @ axes.astype(np.float32) - (centre @ axes).astype(np.float32)
    return found.reshape(*scene.shape, 2)


def _hue_and_range(scene: Scene) -> tuple[Floats, Floats, Floats]:
    """Return the hue and the least and greatest of red, green and blue."""
    if not scene.is_colour:
        middle, a, b = np.moveaxis(lab(scene), 2, 0)
        chroma = np.hypot(a, b)
        hue = np.arctan2(b, a) / (2 * np.pi) % 1
        return hue, (middle - chroma).clip(0, 1), (middle + chroma).clip(0, 1)
    red, green, blue = np.moveaxis(scene.values, 2, 0)
    low = np.minimum(np.minimum(red, green), blue)
    high = np.maximum(np.maximum(red, green), blue)
    chroma = high - low
    sixths = np.select(
        [high == red, high == green],
        [green - blue, blue - red + 2 * chroma],
        red - green + 4 * chroma,
    )
    return _ratio(sixths, 6 * chroma) % 1, low, high


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0).clip(max=1)
