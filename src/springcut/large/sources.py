"""An image that is read a window at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from dask.delayed import Delayed

from springcut.core.arrays import Array
from springcut.core.grid import Grid, Shape, Window, within
from springcut.core.image import (
    Image,
    as_image,
    as_mask,
    check_size,
    is_dask,
    orient_bands,
    spacing_metadata,
)
from springcut.large.tasks import task


@dataclass(frozen=True, eq=False)
class Source:
    """An image of any size that is not in memory.

    Attributes
    ----------
    shape : tuple of int
        Height and width, after the depth of a volume.
    n_bands : int
    read : callable
        Takes a slice for each side, and returns the Dask task that gives their `Image`.
    metadata : mapping
    """

    shape: Shape
    n_bands: int
    read: Callable[[Window], Delayed]
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if prod(self.shape) == 0:
            raise ValueError(f"image is empty: its shape is {self.shape}")
        check_size(1, 1, self.n_bands)

    def masked(self, mask: "Source") -> "Source":
        """Return the image without the pixels that are 0 or invalid in `mask`."""
        if mask.shape != self.shape:
            raise ValueError(
                f"mask must have the image's shape {self.shape}, got {mask.shape}"
            )
        return replace(self, read=lambda w: task(_hide)(self.read(w), mask.read(w)))


def as_source(
    image: Any,
    *,
    mask: Any = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
) -> Source:
    """Check a Dask array, NumPy array or `Image`, and a mask of shape (H, W)."""
    metadata = spacing_metadata(spacing)
    if isinstance(image, Source):
        source = image
    elif isinstance(image, Image):
        sides = [1] * image.valid.ndim
        source = as_source(
            image.pixels, mask=image.valid, channel_axis=-1, spacing=sides
        )
        source = replace(source, metadata=image.metadata)
    else:
        n_axes = 2 if spacing is None else len(spacing)
        pixels = orient_bands(_array(image), channel_axis, n_axes)
        pixels = pixels[..., None] if pixels.ndim == n_axes else pixels
        read = _Chunks(pixels).read if is_dask(pixels) else partial(_slice, pixels)
        source = Source(pixels.shape[:-1], pixels.shape[-1], read)
    source = replace(source, metadata={**source.metadata, **metadata})
    if mask is None:
        return source
    if not isinstance(mask, Source):
        mask = as_mask(_array(mask), source.shape)
    return source.masked(as_source(mask, spacing=[1] * len(source.shape)))


class _Chunks:
    """A Dask array whose windows share its chunks; slices would each make their own."""

    def __init__(self, array: Any) -> None:
        array = array.rechunk(
            tuple(tuple(filter(None, c)) or (0,) for c in array.chunks)
        )
        self.chunks = array.to_delayed()
        self.grid = Grid(*((0, *accumulate(sizes)) for sizes in array.chunks[:-1]))

    def read(self, window: Window) -> Delayed:
        grid, index = self.grid.around(window)
        chunks = self.chunks[index].reshape(len(grid.windows), -1)
        crops = [
            task(_crop, within(window, place))(*bands)
            for place, bands in zip(grid.windows, chunks, strict=True)
        ]
        return task(_join_crops, grid)(*crops)


def _crop(index: Window, *bands: Array) -> Image:
    """Copy part of the chunks at one place, so that they can be let go."""
    stack = np.ma.concatenate if any(map(np.ma.is_masked, bands)) else np.concatenate
    return _check_block(stack([each[index] for each in bands], axis=-1))


def _join_crops(grid: Grid, *crops: Image) -> Image:
    pixels, valid = zip(*((crop.pixels, crop.valid) for crop in crops), strict=True)
    return Image(grid.assemble(pixels), grid.assemble(valid))


def _array(values: Any) -> Array:
    return values if is_dask(values) else np.asanyarray(values)


def _slice(pixels: Array, window: Window) -> Delayed:
    return task(_check_block)(pixels[window])


def _check_block(pixels: Array) -> Image:
    return as_image(pixels, channel_axis=-1, spacing=[1] * (pixels.ndim - 1))


def _hide(image: Image, mask: Image) -> Image:
    lit = mask.valid & (mask.bands.max(axis=-1) > 0)
    return Image(image.pixels, image.valid & lit)
