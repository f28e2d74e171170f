"""What the networks for particles and grains say, at any width of object."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Floats
from springcut.core.resampling import LINEAR, resample
from springcut.learned.model import Model
from springcut.learned.network import run_network

# The outputs: a relief that falls towards each object's middle, the probability that
# two objects touch, that of lying in one, and the logarithm of its width.
RELIEF, CONTACT, FOREGROUND, WIDTH = range(4)
WIDEST = 256  # The width, in pixels, whose output is 1

_COARSE = 4  # The second pass sees objects of 400 pixels as the first sees 100.
_WIDE = 64  # From here on, the first pass may see no edge from an object's middle.
_NARROW = 40
_CROWD_WINDOW, _CROWD_SHARE = 15, 0.06  # Cells of the second pass, and their cover
_SURE = 0.96


def widths(outputs: Floats) -> Floats:
    """Return the width, in pixels, of the largest disc in each pixel's object."""
    return np.float32(WIDEST) ** outputs[..., WIDTH]


def with_wide_objects(model: Model, view: Floats, outputs: Floats) -> Floats:
    """Return a view's outputs, corrected far from edges by a pass at a quarter size.

    Inside a wide, plain object, the network cannot tell object from ground. The second
    pass can, but takes a crowd of narrow objects for one, so it has no say there.
    """
    if min(view.shape[:2]) <= _WIDE:
        return outputs
    shape = [side // _COARSE for side in view.shape[:2]]
    coarse = run_network(model, resample(view, shape, LINEAR)).probabilities
    coarse[..., WIDTH] += np.log(_COARSE) / np.log(WIDEST)
    fine = resample(outputs, shape, LINEAR)
    missed = _are_inside(coarse[..., FOREGROUND] > _SURE) & (widths(coarse) > _WIDE)
    missed &= fine[..., FOREGROUND] < _SURE
    false = _are_inside(coarse[..., FOREGROUND] < 1 - _SURE) & (widths(fine) > _NARROW)
    false &= fine[..., FOREGROUND] > 1 - _SURE
    narrow = (fine[..., FOREGROUND] > 0.3) & (widths(fine) < _NARROW)
    crowd = ndimage.uniform_filter(narrow.astype(np.float32), _CROWD_WINDOW)
    is_overruled = (missed & (crowd < _CROWD_SHARE)) | false
    if not is_overruled.any():
        return outputs
    share = ndimage.maximum_filter(is_overruled, 3).astype(np.float32)[..., None]
    both = resample(np.dstack([coarse * share, 1 - share]), view.shape[:2], LINEAR)
    return outputs * both[..., -1:] + both[..., :-1]


def _are_inside(mask: Floats) -> Floats:
    return ndimage.minimum_filter(mask, 5)
