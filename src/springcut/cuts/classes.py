"""Classes of like regions, in one image or shared by many."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from springcut.core.arrays import Floats
from springcut.features.kmeans import kmeans


@dataclass(frozen=True, eq=False)
class Appearance:
    """The mean colours of an image's regions."""

    colours: Floats


@dataclass(frozen=True, eq=False)
class Classes:
    """The mean colour of each class."""

    centres: Floats


def fit_classes(appearances: Iterable[Appearance], n_classes: int) -> Classes:
    """Find the classes that several images share."""
    colours = [each.colours for each in appearances]
    if len({each.shape[1] for each in colours}) > 1:
        raise ValueError("images with different numbers of bands cannot share classes")
    return Classes(kmeans(np.vstack(colours), n_classes).centres)
