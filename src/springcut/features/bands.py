"""Any number of bands as views of three channels, which the filter stack reads."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from skimage.util import view_as_blocks

from springcut.core.arrays import Bools, Floats

# Brightness, red against green and yellow against blue, each of about unit spread.
_OPPONENTS = np.array([[1.2, 6, 2.5], [2.2, -6, 2.5], [0.6, 0, -5]], np.float32)
_BRIGHTNESS_GAIN = 4
_SPREADS = np.array([0.8, 0.6, 0.6])  # Of a photograph's three channels.
_MOST_EXTRA_VIEWS = 2
_FAINTEST = 0.01  # A weaker component is rounding error.
_BLOCK = 8
_MOST_BLOCKS = 2048
_LEAST_STRUCTURE = 3  # Times the variation between blocks that chance gives.


@dataclass(frozen=True, eq=False)
class BandMix:
    """The linear map from an image's bands to its views."""

    centre: Floats  # (bands,)
    matrices: tuple[Floats, ...]  # (bands, 3) for each view

    @classmethod
    def measure(cls, values: Floats, valid: Bools, is_colour: bool) -> "BandMix":
        """Choose the views for values of shape (H, W, bands) in [0, 1].

        Grey and colour have one. Otherwise the first holds the three principal
        components, and further ones whatever else varies from place to place.
        """
        n_bands = values.shape[2]
        if is_colour or n_bands == 1:
            matrix = _OPPONENTS if is_colour else _OPPONENTS.sum(axis=0, keepdims=True)
            return cls(np.full(n_bands, 0.5), (matrix.round(6),))
        blocks = _sample_blocks(values, valid)
        centre = blocks.mean(axis=(0, 1, 2))
        blocks = blocks - centre
        variances, axes = linalg.eigh(_covariance(blocks))
        spreads, axes = np.sqrt(variances[::-1].clip(1e-12)), _signed(axes[:, ::-1])
        # Two or three unlike bands matter as much as brightness does in a photograph.
        gains = np.minimum(
            _SPREADS[: len(spreads)] / spreads[:3],
            _BRIGHTNESS_GAIN * np.array([1, 1, 1][: len(spreads)]),
        )
        rest = np.flatnonzero(spreads > _FAINTEST)[3:]
        extra = _structured_axes(blocks, axes[:, rest] / spreads[rest])
        views = [axes[:, :3] * gains]
        for first in range(0, min(extra.shape[1], 3 * _MOST_EXTRA_VIEWS), 3):
            three = extra[:, first : first + 3]
            views.append(three * _SPREADS[: three.shape[1]])
        return cls(
            centre, tuple(np.pad(v, ((0, 0), (0, 3 - v.shape[1]))) for v in views)
        )

    def apply(self, values: Floats) -> list[Floats]:
        """Return the views, each of shape (H, W, 3)."""
        flat = values.reshape(-1, values.shape[2]) - self.centre.astype(np.float32)
        return [
            (flat @ matrix.astype(np.float32)).reshape(*values.shape[:2], 3)
            for matrix in self.matrices
        ]


def opponent_colours(values: Floats) -> Floats:
    """Return the three opponent channels of RGB values in [0, 1]."""
    return (values - np.float32(0.5)) @ _OPPONENTS


def _sample_blocks(values: Floats, valid: Bools) -> Floats:
    """Return (N, rows, cols, bands) small blocks spread over the valid pixels."""
    rows, cols = (min(_BLOCK, side) for side in valid.shape)
    height, width = len(valid) // rows * rows, valid.shape[1] // cols * cols
    used = view_as_blocks(valid[:height, :width], (rows, cols)).mean(axis=(2, 3))
    where = np.argwhere(used >= used.max() / 2)
    where = where[np.random.default_rng(0).permutation(len(where))[:_MOST_BLOCKS]]
    blocks = view_as_blocks(values[:height, :width], (rows, cols, values.shape[2]))
    return blocks[where[:, 0], where[:, 1], 0].astype(np.float64)


def _structured_axes(blocks: Floats, whitening: Floats) -> Floats:
    """Return the directions whose mean or texture differs from block to block."""
    if whitening.size == 0 or min(blocks.shape[1:3]) < 2:
        return whitening[:, :0]
    # Noise, texture and smooth signals differ in roughness, which tells them apart.
    steps = [np.diff(blocks @ whitening, axis=axis) for axis in (1, 2)]
    axes = _signed(whitening @ linalg.eigh(sum(map(_covariance, steps)))[1])
    parts = blocks @ axes
    size = parts[0, ..., 0].size
    structure = [parts.mean(axis=(1, 2)).var(axis=0) * size]
    for axis in (1, 2):
        energy = np.square(np.diff(parts, axis=axis)).mean(axis=(1, 2))
        structure.append(np.log(energy + 1e-3).var(axis=0) * size / 3.5)
    score = np.max(structure, axis=0)
    order = np.argsort(-score, kind="stable")
    return axes[:, order[score[order] > _LEAST_STRUCTURE]]


def _covariance(centred: Floats) -> Floats:
    flat = centred.reshape(-1, centred.shape[-1])
    return flat.T @ flat / len(flat)


def _signed(axes: Floats) -> Floats:
    return axes * np.where(axes.sum(axis=0) < 0, -1, 1)
