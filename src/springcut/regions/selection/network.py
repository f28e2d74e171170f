"""A small graph network, trained by `fit/selection`, that scores each node."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from springcut.core.arrays import Floats

N_BLOCKS, WIDTH, MESSAGE_WIDTH = 5, 32, 6


def node_scores(
    cues: Any, average: Callable[[Any], Any], weights: Mapping[str, Any]
) -> Any:
    """Return each node's log odds of being in the object.

    `average` applies the nodes' operators. The arrays are NumPy's, or PyTorch's in
    training.
    """

    def layer(name: str, values: Any) -> Any:
        return values @ weights[name] + weights[f"{name}_bias"]

    state = layer("embed", layer("cues", cues).clip(min=0))
    for block in range(N_BLOCKS):
        sent = layer(f"send{block}", state).clip(min=0)
        received = average(sent.reshape(-1, MESSAGE_WIDTH)).reshape(sent.shape)
        mixed = layer(f"keep{block}", state) + layer(f"receive{block}", received)
        state = state + layer(f"update{block}", mixed.clip(min=0))
    return layer("score", state)[:, 0]


@cache
def trained_weights() -> Mapping[str, Floats]:
    """Return the weights that ship with the package, by name."""
    with (resources.files(__package__) / "weights.npz").open("rb") as file:
        stored = np.load(file)
        return {name: stored[name].astype(np.float32) for name in stored}
