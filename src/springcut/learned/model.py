"""A trained model: the weights of a network and an edge classifier, and their use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from itertools import count, takewhile
from typing import Any

import numpy as np

from springcut.core.arrays import Array, Floats
from springcut.learned.convolution import Layer


@dataclass(frozen=True, eq=False)
class Model:
    """What one learned method differs from another by.

    Attributes
    ----------
    weights : mapping of str to ndarray
        Of the U-Net and of the edge classifier, by layer.
    halo : int
        The pixels around a tile beyond which the network hardly responds.
    cues : tuple of str
        The kinds of cue that the edge classifier reads, in order.
    default_level : float
        The level of the default cut.
    foreground : int, optional
        The network's output that tells objects from the ground, if there is one.
    finds_objects : bool
        Whether the outputs are those of `learned.objects`: particles and grains.
    sees_fine_texture : bool
        Whether texture that reduction would lose becomes one more view.
    favours_large_regions : bool
        Whether the borders of small regions rank lower than their probability.
    name : str, optional
        Of a model that ships with the package.
    """

    weights: Mapping[str, Floats]
    halo: int = 96
    cues: tuple[str, ...] = ()
    default_level: float = 0.5
    foreground: int | None = None
    finds_objects: bool = False
    sees_fine_texture: bool = False
    favours_large_regions: bool = False
    name: str | None = None

    @classmethod
    def of(cls, stored: Mapping[str, Array], name: str | None = None) -> "Model":
        """Return the model in a file's arrays: the weights, and the other fields."""
        arrays = dict(stored)
        names = [field for field in cls.__dataclass_fields__ if field in arrays]
        fields = {field: np.asarray(arrays.pop(field)).tolist() for field in names}
        fields["cues"] = tuple(fields.get("cues", ()))
        weights = {k: np.array(v, np.float32, order="C") for k, v in arrays.items()}
        return cls(weights, name=name, **fields)

    @staticmethod
    @cache
    def load(name: str) -> "Model":
        """Return a model that ships with the package."""
        with (resources.files(__package__) / f"{name}.npz").open("rb") as file:
            return Model.of(np.load(file), name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # A cluster's workers have their own copy, so that no job need carry one.
        if self.name and Model.load(self.name) is self:
            return Model.load, (self.name,)
        return super().__reduce_ex__(protocol)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The channels at each of the U-Net's scales, finest first."""
        return tuple(self.weights[name].shape[1] for name in self.numbered("down"))

    @cached_property
    def depths(self) -> tuple[int, ...]:
        """The residual layers at each scale on the way down."""
        return tuple(len(self.numbered(f"{name}_")) for name in self.numbered("down"))

    @cached_property
    def layers(self) -> dict[str, Layer]:
        """The 3×3 convolutions, by name."""
        return {
            name: Layer.of(filters, self.weights[f"{name}_bias"])
            for name, filters in self.weights.items()
            if name.startswith(("down", "up")) and filters.ndim == 2
        }

    def numbered(self, stem: str) -> list[str]:
        """Return the names of the weights `stem`0, `stem`1 and so on."""
        return list(
            takewhile(self.weights.__contains__, (f"{stem}{n}" for n in count()))
        )
