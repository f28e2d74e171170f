"""The clicks and the box that point out an object."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from springcut.core.arrays import Array, Bools, Ints


class Prompt(NamedTuple):
    """Clicks of shape (K, ndim), and perhaps a box's two corners, (2, ndim)."""

    inside: Ints
    outside: Ints
    box: Ints | None

    @classmethod
    def read(
        cls, inside: ArrayLike, outside: ArrayLike, box: ArrayLike | None, valid: Bools
    ) -> "Prompt":
        """Check a prompt. The box is cut to the image, and grown to the clicks."""
        hits, misses = (
            _clicks("inside", inside, valid),
            _clicks("outside", outside, valid),
        )
        if box is None and not len(hits):
            raise ValueError("give a click inside the object, or a box around it")
        if len(masked := hits[~valid[tuple(hits.T)]]):
            raise ValueError(f"the click at {tuple(masked[0].tolist())} is masked out")
        if both := set(map(tuple, hits.tolist())) & set(map(tuple, misses.tolist())):
            raise ValueError(f"the click at {min(both)} is both inside and outside")
        misses = misses[valid[tuple(misses.T)]]
        if box is None:
            return cls(hits, misses, None)
        first, last = _corners(box, valid.shape)
        corners = (
            np.vstack([first, hits]).min(axis=0),
            np.vstack([last, hits + 1]).max(axis=0),
        )
        return cls(hits, misses, np.array(corners))


def window_of(first: Ints, last: Ints, box: Ints | None = None) -> tuple[slice, ...]:
    """Return the slices between two corners, or their part in a box."""
    if box is not None:
        first, last = np.maximum(first, box[0]), np.minimum(last, box[1])
    return tuple(map(slice, first.tolist(), last.tolist()))


def _numbers(given: ArrayLike) -> Array:
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError):
        return np.array(np.nan)


def _clicks(name: str, given: ArrayLike, valid: Bools) -> Ints:
    points = np.rint(np.atleast_2d(_numbers(given)))
    if points.size == 0:
        return np.empty((0, valid.ndim), np.int64)
    if points.shape[1:] != (valid.ndim,):
        axes = ", ".join(("plane", "row", "col")[-valid.ndim :])
        raise ValueError(f"{name} must be a list of ({axes}), got {given!r}")
    on_image = ((points >= 0) & (points < valid.shape)).all(axis=1)
    if not on_image.all():
        raise ValueError(
            f"{name} has the point {tuple(points[~on_image][0].tolist())}, which is "
            f"off the image of shape {valid.shape}; rows come before columns"
        )
    return points.astype(np.int64)


def _corners(given: ArrayLike, shape: tuple[int, ...]) -> Ints:
    box = _numbers(given)
    if box.size != 2 * len(shape) or not np.isfinite(box).all():
        axes = ("plane", "row", "col")[-len(shape) :]
        form = ", ".join(f"{end}_{axis}" for end in ("min", "max") for axis in axes)
        raise ValueError(f"box must be ({form}), got {given!r}")
    corners = np.rint(box.reshape(2, -1)).clip(0, shape).astype(np.int64)
    if (corners[1] <= corners[0]).any():
        raise ValueError(f"box {given!r} holds no pixel of an image of shape {shape}")
    return corners
