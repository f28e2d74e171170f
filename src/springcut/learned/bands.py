"""Any number of bands as views of three channels, which the network reads."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from skimage.util import view_as_blocks

from springcut.core.arrays import Bools, Floats

# Brightness, red against green and yellow against blue, each of about unit spread.
_OPPONENTS = np.array([[1.2, 6, 2.5], [2.2, -6, 2.5], [0.6, 0, -5]], np.float32)
_BRIGHTNESS_GAIN = 4
_SPREADS = np.array([0.8, 0.6, 0.6])  # Of a photograph's three channels.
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
        """Choose the views for values of shape (..., bands) in [0, 1].

        Grey and colour have one. Otherwise the first holds the three principal
        components, and further ones whatever else varies from place to place.
        """
        n_bands = values.shape[-1]
        if is_colour or n_bands == 1:
            matrix = _OPPONENTS if is_colour else _OPPONENTS.sum(axis=0, keepdims=True)
            return cls(np.full(n_bands, 0.5), (matrix.round(6),))
        rows = values.reshape(-1, *values.shape[-2:])
        blocks = _sample_blocks(rows, valid.reshape(rows.shape[:2]))
        centre = blocks.mean(axis=(0, 1, 2))
        blocks = blocks - centre
        variances, axes = linalg.eigh(_covariance(blocks))
        spreads, axes = np.sqrt(variances[::-1].clip(1e-12)), _signed(axes[:, ::-1])
        n_main = min(3, n_bands)
        gains = np.minimum(_SPREADS[:n_main] / spreads[:3], _BRIGHTNESS_GAIN)
        rest = np.flatnonzero(spreads > _FAINTEST)[3:]
        extra = _structured_axes(blocks, axes[:, rest] / spreads[rest])
        views = [axes[:, :3] * gains]
        for three in (_rough_axis(blocks, axes), extra[:, :3], extra[:, 3:6]):
            if three.size:
                views.append(three * _SPREADS[: three.shape[1]])
        padded = (np.pad(view, ((0, 0), (0, 3 - view.shape[1]))) for view in views)
        return cls(centre, tuple(padded))

    def apply(self, values: Floats) -> list[Floats]:
        """Return the views, each of shape (..., 3)."""
        flat = values.reshape(-1, values.shape[-1]) - self.centre.astype(np.float32)
        return [
            (flat @ matrix.astype(np.float32)).reshape(*values.shape[:-1], 3)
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
    axes = _signed(whitening @ linalg.eigh(_roughness(blocks @ whitening))[1])
    parts = blocks @ axes
    means = parts.mean(axis=(1, 2)).var(axis=0) * parts[0, ..., 0].size
    score = np.maximum(means, _texture_structure(parts))
    order = np.argsort(-score, kind="stable")
    return axes[:, order[score[order] > _LEAST_STRUCTURE]]


def _rough_axis(blocks: Floats, axes: Floats) -> Floats:
    """Return the direction, if any, with textures that the first component lacks.

    The network looks for texture in brightness, so this needs a view of its own.
    """
    if min(blocks.shape[1:3]) < 2:
        return axes[:, :0]
    roughness = _roughness(blocks @ axes)
    amounts, directions = linalg.eigh(roughness[1:, 1:])
    axis = _signed(axes[:, 1:] @ directions[:, -1:])
    axis /= max((blocks @ axis).std(), _FAINTEST)
    is_missed = amounts[-1] > 2 * roughness[0, 0] + _FAINTEST**2
    is_varied = _texture_structure(blocks @ axis)[0] > _LEAST_STRUCTURE
    return axis if is_missed and is_varied else axes[:, :0]


def _roughness(blocks: Floats) -> Floats:
    return _covariance(np.diff(blocks, axis=1)) + _covariance(np.diff(blocks, axis=2))


def _texture_structure(blocks: Floats) -> Floats:
    """Return how much each band's roughness varies between blocks; noise gives 1."""
    energies = [np.square(np.diff(blocks, axis=a)).mean(axis=(1, 2)) for a in (1, 2)]
    variance = np.log(np.array(energies) + 1e-3).var(axis=1).max(axis=0)
    return variance * blocks[0, ..., 0].size / 3.5


def _covariance(centred: Floats) -> Floats:
    flat = centred.reshape(-1, centred.shape[-1])
    return flat.T @ flat / len(flat)


def _signed(axes: Floats) -> Floats:
    return axes * np.where(axes.sum(axis=0) < 0, -1, 1)
