"""What the networks for particles and grains say, at any width of object."""

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Bools, Floats
from springcut.core.resampling import LINEAR, resample
from springcut.learned.model import Model
from springcut.learned.network import run_network

# The outputs: a relief that falls towards each object's middle, the probability that
# two objects touch, that of lying in one, and the logarithm of its width.
RELIEF, CONTACT, FOREGROUND, WIDTH = range(4)
WIDEST = 256  # The width, in pixels, whose output is 1
POSSIBLE = 0.3  # A lower probability counts as a no.

_COARSE = 4  # The second pass sees objects of 400 pixels as the first sees 100.
_WIDE = 64  # From here on, the first pass may see no edge from an object's middle.
_NARROW = 40  # Up to here, it is always the better judge.
_SURE = 0.96
_CROWD_WINDOW, _CROWD_SHARE = 15, 0.06  # Cells of the second pass, and their cover


def widths(outputs: Floats) -> Floats:
    """Return the width, in pixels, of the largest disc in each pixel's object."""
    return np.exp(outputs[..., WIDTH] * np.float32(np.log(WIDEST)))


def with_wide_objects(model: Model, view: Floats, outputs: Floats) -> Floats:
    """Return a view's outputs, corrected far from edges by a pass at a quarter size.

    Inside a wide, plain object, the network cannot tell object from ground. The second
    pass can, but takes a crowd of narrow objects for one, so it has no say there.
    """
    if min(view.shape[:2]) <= _WIDE:
        return outputs
    height, width = (side // _COARSE for side in view.shape[:2])
    coarse = run_network(model, resample(view, (height, width), LINEAR)).probabilities
    coarse[..., WIDTH] += np.log(_COARSE) / np.log(WIDEST)
    fine = outputs[_COARSE // 2 :: _COARSE, _COARSE // 2 :: _COARSE][:height, :width]
    is_found, is_narrow = fine[..., FOREGROUND] > POSSIBLE, widths(fine) < _NARROW
    crowd = ndimage.uniform_filter(is_found & is_narrow, _CROWD_WINDOW, np.float32)
    is_ground = coarse[..., FOREGROUND] < POSSIBLE
    is_wide = ~is_ground & (widths(coarse) > _WIDE)
    missed = _interior(coarse[..., FOREGROUND] > _SURE) & is_wide
    missed &= (fine[..., FOREGROUND] < 1 - POSSIBLE) & (crowd < _CROWD_SHARE)
    false = _interior(is_ground) & is_found & ~is_narrow
    if not (missed | false).any():
        return outputs
    # Where the first pass is wrong, it is so right up to the edge, and across it.
    is_overruled = ndimage.maximum_filter(missed | false, 11)
    is_overruled &= ~ndimage.maximum_filter(is_found & is_narrow & ~is_wide, 3)
    share = is_overruled.astype(np.float32)[..., None]
    both = resample(np.dstack([coarse * share, 1 - share]), view.shape[:2], LINEAR)
    return outputs * both[..., -1:] + both[..., :-1]


def _interior(mask: Bools) -> Bools:
    return ndimage.minimum_filter(mask, 5)
