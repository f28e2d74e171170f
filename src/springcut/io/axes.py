"""Stored arrays whose axes each have a role: Y, X, B for bands or P for planes."""

from collections.abc import Sequence
from math import prod
from typing import TypeAlias

import numpy as np

from springcut.core.arrays import Array

Index: TypeAlias = tuple[int | slice, ...]


def sizes_of(role: str, shape: Sequence[int], axes: str) -> list[int]:
    """Return the sizes of the axes that have this role."""
    return [size for size, each in zip(shape, axes, strict=True) if each == role]


def by_role(shape: Sequence[int], axes: str) -> tuple[int, int, int]:
    """Return the sizes along Y, X and B."""
    height, width, depth = (prod(sizes_of(role, shape, axes)) for role in "YXB")
    return height, width, depth


def plane_index(number: int, shape: Sequence[int], axes: str) -> Index:
    """Return the index of a plane, counting from 0 in stored order."""
    place = iter(np.unravel_index(number, sizes_of("P", shape, axes)))
    return tuple(int(next(place)) if role == "P" else slice(None) for role in axes)


def windowed(index: Index, axes: str, window: tuple[slice, slice]) -> Index:
    """Return the index of a plane, narrowed to a window."""
    parts = dict(zip("YX", window, strict=True))
    return tuple(parts.get(role, part) for role, part in zip(axes, index, strict=True))


def bands_last(plane: Array, axes: str) -> Array:
    """Reorder one plane of an array with these axes to (H, W, bands)."""
    axes = axes.replace("P", "")
    plane = plane.transpose(
        sorted(range(len(axes)), key=lambda n: "YXB".index(axes[n]))
    )
    return plane.reshape(*plane.shape[:2], -1)
