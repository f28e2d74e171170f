"""What an image's planes mean in stored values, so that images can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from springcut.core.arrays import Floats

_OTHER_UNITS = 50  # A band whose range is this much narrower has units of its own.
_N_SAMPLES = 1024
_POWER_ROUNDS = 6
_DIGITS = 5  # Rounding makes the dtype in which a picture came irrelevant.


@dataclass(frozen=True, eq=False)
class Units:
    """A linear map from B stored bands to C planes, with a sample of the result.

    The first plane is the mean of the bands. The others are the principal components
    of what is left, so no band is blended away while it holds a signal.

    Attributes
    ----------
    offset, scale : ndarray of shape (B,)
        Planes are `(stored - offset) / scale @ basis`.
    basis : ndarray of shape (B, C)
        Orthogonal columns.
    sample : ndarray of shape (N, C)
    white : float
        The stored value of white. It is negative where the dtype left that to guess.
    """

    offset: Floats
    scale: Floats
    basis: Floats
    sample: Floats
    white: float = -1

    @classmethod
    def of(cls, centred: Floats, offset: Floats, scale: Floats, most: int) -> "Units":
        """Choose at most `most` planes for (N, B) scaled values about their mean."""
        basis = _principal_axes(centred, most) / np.sqrt(len(offset))
        basis = basis.round(_DIGITS + 2).astype(np.float32)
        return cls(offset, scale, basis, (centred @ basis).astype(np.float32))

    @classmethod
    def spanning(cls, many: Sequence["Units"]) -> "Units":
        """Return units that suit all of several images."""
        if len(many) == 1:
            return many[0]
        widest = max(many, key=lambda each: (len(each.offset), abs(each.white)))
        many = [each._stored_like(widest) for each in many]
        offsets = np.array([each.offset for each in many])
        ranges = np.max([np.ptp(offsets, axis=0), *(each.scale for each in many)], 0)
        offset, scale = offsets.mean(axis=0), common_scale(ranges)
        step = min(len(many), _N_SAMPLES // 16)
        stored = np.vstack([each._stored(each.sample[::step]) for each in many])
        most = max(each.basis.shape[1] for each in many)
        shared = cls.of((stored - offset) / scale, offset, scale, most)
        return replace(shared, white=widest.white)

    def conversion(self, target: "Units") -> tuple[Floats, Floats, float]:
        """Return the matrix and shift into the target's planes, and the mean gain."""
        own = self._stored_like(target)
        gains = own.scale / target.scale
        matrix = len(gains) * own.basis.T * gains @ target.basis
        shift = (own.offset - target.offset) / target.scale @ target.basis
        matrix, shift = (each.round(_DIGITS).astype("f4") for each in (matrix, shift))
        return matrix, shift, round(float(gains.mean()), _DIGITS)

    def sample_in(self, target: "Units") -> Floats:
        """Return the sample in the target's planes."""
        matrix, shift, _ = self.conversion(target)
        return self.sample @ matrix + shift

    def _stored(self, planes: Floats) -> Floats:
        return planes @ self.basis.T * len(self.scale) * self.scale + self.offset

    def _stored_like(self, target: "Units") -> "Units":
        """Return these units as if the image were saved with the target's dtype."""
        is_alike = max(self.white, target.white) < 0
        gain = 1 if is_alike else abs(target.white / self.white)
        n_copies = len(target.offset) // len(self.offset)  # Grey among colour images.
        offset, scale = (np.tile(v * gain, n_copies) for v in (self.offset, self.scale))
        basis = np.tile(self.basis, (n_copies, 1)) / n_copies
        return Units(offset, scale, basis, self.sample, target.white)


def common_scale(ranges: Floats) -> Floats:
    """Return one scale for the bands that could share their units.

    A band of faint noise is thus not stretched until it drowns the others.
    """
    widest = ranges.max() or 1
    return np.where((ranges > 0) & (_OTHER_UNITS * ranges < widest), ranges, widest)


def _principal_axes(centred: Floats, most: int) -> Floats:
    """Return the bands' mean, then the rest by variance, as orthonormal columns."""
    n_bands = centred.shape[1]
    axes = np.random.default_rng(0).normal(size=(n_bands, min(n_bands - 1, 2 * most)))
    for _ in range(_POWER_ROUNDS):
        # The small share of the old axes keeps them apart where nothing varies.
        grown = centred.T @ (centred @ axes.astype(centred.dtype)) + 1e-6 * axes
        axes = np.linalg.qr(np.column_stack([np.ones(n_bands), grown]))[0][:, 1:]
    scores = centred @ axes
    rest = axes @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1]
    return np.column_stack([np.full(n_bands, n_bands**-0.5), rest])[:, :most]
