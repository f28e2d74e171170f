"""How unlike two superpixels are, when there are no strokes to tell what matters."""

from typing import TypeAlias

import numpy as np
from scipy import linalg

from springcut.classes.features import NETWORK, Features
from springcut.classes.samples import Samples
from springcut.core.arrays import Floats

Matrices: TypeAlias = dict[str, Floats]  # As in `Embedding`.

# The traits that are whitened, and the least spread of each.
_TRAITS = {"tone": 0.003, "energy": 0.01, "shape": 0.01, "hue": 0.01}
_SHRINKAGE = 0.4
# A tone is judged partly against its surround, so that a stain's depth matters less.
_TONE = {"near tone": 1, "surround tone": -0.6}
_HUE_WEIGHT = 2
_GRAIN_FLOOR = 1.5  # Tones that vary less than the pixels do hold little.
_DIRECTION_WEIGHT, _MAPS_WEIGHT, _CONTEXT_WEIGHT = 2.5, 2, 0.4


def texture_metric(samples: Samples) -> Matrices:
    """Return the matrices that place a superpixel by its tone and texture."""
    sample = samples.at(samples.drawn[:, 0])
    coherence = coherence_of_direction(samples)
    direction = _DIRECTION_WEIGHT * coherence / (coherence + 2)
    parts = [_whitening(sample), _tone(sample)]
    weights = {"near direction": direction, "maps": _MAPS_WEIGHT}
    if sample["grain"].any():  # The network sees even a blank image's edges.
        weights[f"{NETWORK} context"] = _CONTEXT_WEIGHT
    for name, weight in weights.items():
        if name in sample:
            gain = weight / np.sqrt(sample[name].var(axis=0).sum() + 1e-2)
            parts.append({name: gain * np.eye(sample[name].shape[1])})
    widths = [next(iter(part.values())).shape[1] for part in parts]
    edges = np.cumsum([0, *widths])
    matrices: Matrices = {}
    for part, start, stop in zip(parts, edges, edges[1:], strict=False):
        for name, matrix in part.items():
            matrices.setdefault(name, np.zeros((len(matrix), edges[-1])))
            matrices[name][:, start:stop] = matrix
    return matrices


def coherence_of_direction(samples: Samples) -> float:
    """Return the variance in direction that superpixels some way apart share."""
    direction = samples.features["near direction"]
    first, second = (direction[ends] for ends in samples.drawn.T)
    return max(float(np.mean((first - first.mean(0)) * second, axis=0).sum()), 0)


def _whitening(sample: Features) -> Matrices:
    """Make what varies between regions outweigh what varies within them.

    It is Fisher's discriminant with each superpixel's surroundings for its class.
    """
    own, near, wide = (
        np.hstack([sample[f"{reach} {trait}"] for trait in _TRAITS], dtype=float)
        for reach in ("own", "near", "wide")
    )
    widths = [sample[f"own {trait}"].shape[1] for trait in _TRAITS]
    within = (own - wide).T @ (own - wide) / len(own)
    floors = np.repeat(list(_TRAITS.values()), widths) ** 2
    within += np.diag(_SHRINKAGE * within.diagonal() + floors)
    matrix = linalg.inv(linalg.cholesky(within))
    matrix /= np.sqrt(((near + wide) @ matrix).var(axis=0).sum() + 1)
    rows = dict(zip(_TRAITS, np.split(matrix, np.cumsum(widths)[:-1]), strict=True))
    return {f"{reach} {k}": rows[k] for reach in ("near", "wide") for k in _TRAITS}


def _tone(sample: Features) -> Matrices:
    tone = sum(share * sample[name] for name, share in _TONE.items())
    gains = np.where(np.arange(np.shape(tone)[1]), _HUE_WEIGHT, 1)
    floor = (_GRAIN_FLOOR * np.median(sample["grain"])) ** 2 + 1e-6
    matrix = np.diag(gains) / np.sqrt((tone * gains).var(axis=0).sum() + floor)
    return {name: share * matrix for name, share in _TONE.items()}
