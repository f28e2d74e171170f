"""DINOv2-small's patch features, which teach the network and the edge classifier."""

from functools import cache

import numpy as np
import PIL.Image
import torch

N_PATCHES = 500
PATCH = 14
MEAN, SPREAD = np.float32([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]])  # ImageNet's


@cache
def _model():
    from transformers import AutoModel

    return AutoModel.from_pretrained("facebook/dinov2-small", dtype=torch.bfloat16)


@torch.inference_mode()
def patch_features(pixels):
    """Return (h, w, 384) half-precision features that span an 8-bit RGB image."""
    zoom = (N_PATCHES / pixels[..., 0].size) ** 0.5
    rows, cols = (max(1, round(side * zoom)) for side in pixels.shape[:2])
    resized = PIL.Image.fromarray(pixels).resize((cols * PATCH, rows * PATCH))
    inputs = torch.from_numpy((np.array(resized) - MEAN) / SPREAD).permute(2, 0, 1)
    tokens = _model()(inputs[None].bfloat16()).last_hidden_state[0, 1:]
    return tokens.half().numpy().reshape(rows, cols, -1)
