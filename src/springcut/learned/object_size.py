"""The size at which the networks for particles and grains look at an image."""

from springcut.core.reduction import WorkingImage
from springcut.learned.model import Model


def reduction_factor(full: WorkingImage, model: Model) -> float:
    """Return how many pixels, each way, may count as one."""
    return 1
