"""Spread a few marked pixels over an image."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from springcut.core.arrays import Bools, Ints


def as_markers(markers: ArrayLike, valid: Bools) -> Ints:
    """Check markers, and return them without those that the mask hides."""
    markers = np.asarray(markers)
    if markers.shape != valid.shape:
        raise ValueError(f"markers must have shape {valid.shape}, got {markers.shape}")
    markers = np.where(valid, markers, 0).astype(np.int64)
    if not markers.any():
        raise ValueError("markers has no marked pixel inside the mask")
    return markers


def spread_markers(markers: Ints, valid: Bools) -> Ints:
    """Give each pixel the id of the nearest marker."""
    nearest = ndimage.distance_transform_edt(markers == 0, return_indices=True)[1]
    return markers[*nearest] * valid
