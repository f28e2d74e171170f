"""The terms in which images are compared, and the refusal of those that cannot be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from springcut.classes.features import Features, converted
from springcut.classes.lighting import exposure_shift, usual_range
from springcut.classes.units import Units
from springcut.core.arrays import Floats
from springcut.io.units import METRES, unit_named

_SIZE_TOLERANCE = 0.05  # Less than any step of a microscope's magnification.


@dataclass(frozen=True, eq=False)
class Frame:
    """What one image's features are measured in, or what several are converted to.

    Attributes
    ----------
    units, map_units : Units
        Of the bands, and of the user's own feature maps if there are any.
    band_names : tuple of str
        One for each band as stored; empty where it is not known.
    pixel_sizes : tuple of (float, str)
        The width of a pixel in each image, with its unit; none if any is not known.
    is_solid : bool
        Whether the features reach across the planes of a volume.
    usual : ndarray of shape (2, C), optional
        The range of tones that another exposure is brought to.
    """

    units: Units
    map_units: Units | None
    band_names: tuple[str, ...]
    pixel_sizes: tuple[tuple[float, str], ...]
    is_solid: bool
    usual: Floats | None = None

    @classmethod
    def spanning(cls, frames: Sequence["Frame"], n_classes: int) -> "Frame":
        """Return the frame for images that are to share some classes."""
        first = max(frames, key=lambda frame: len(frame.units.offset))
        for frame in frames:
            first._check_kind(frame)
        units = Units.spanning([frame.units for frame in frames])
        maps = [frame.map_units for frame in frames if frame.map_units]
        sizes = {size for frame in frames for size in frame.pixel_sizes}
        is_known = all(frame.pixel_sizes for frame in frames)
        return replace(
            first,
            units=units,
            map_units=Units.spanning(maps) if maps else None,
            pixel_sizes=tuple(sorted(sizes)) if is_known else (),
            usual=usual_range([f.units.sample_in(units) for f in frames], n_classes),
        )

    def check(self, image: "Frame") -> None:
        """Refuse an image that classes in this frame would misread."""
        self._check_kind(image)
        for size, unit in image.pixel_sizes:
            ratios = [_ratio(size, unit, *known) for known in self.pixel_sizes]
            if ratios and all(abs(ratio - 1) > _SIZE_TOLERANCE for ratio in ratios):
                known = " or ".join(f"{a:g} {b}".strip() for a, b in self.pixel_sizes)
                raise ValueError(
                    f"the classes are for a pixel size of {known}, but this image's is "
                    f"{f'{size:g} {unit}'.strip()}: resample it, or train on its like"
                )

    def convert(self, features: Features, own: "Frame") -> dict[str, Floats]:
        """Return an image's features, given its own frame, in this one."""
        matrix, shift, gain = own.units.conversion(self.units)
        if self.usual is not None:
            shift = shift + exposure_shift(own.units.sample_in(self.units), self.usual)
        groups = converted(features, matrix, shift, gain)
        if own.map_units and self.map_units:
            matrix, shift, _ = own.map_units.conversion(self.map_units)
            groups["maps"] = groups["maps"] @ matrix + shift
        return groups

    def _check_kind(self, image: "Frame") -> None:
        got, wanted = image.band_names, self.band_names
        n_got, n_wanted = len(image.units.offset), len(self.units.offset)
        if len(got) != len(wanted) and not n_got == n_wanted == 1:
            raise ValueError(
                "images that share classes must have the same number of bands, "
                f"got {len(got)} and {len(wanted)} (this image, and the classes)"
            )
        if n_got > n_wanted:
            raise ValueError("the classes are of grey images, but this one is not grey")
        if n_got > 1 and all(got + wanted) and got != wanted:
            raise ValueError(
                "images that share classes must have the same bands in the same order, "
                f"got {', '.join(got)} and {', '.join(wanted)}"
            )
        if image.is_solid != self.is_solid:
            raise ValueError(
                "classes of volumes with nearly cubic voxels cannot be shared with "
                "images, or with volumes whose planes lie far apart"
            )
        counts = [len(f.map_units.offset) if f.map_units else 0 for f in (image, self)]
        if counts[0] != counts[1]:
            raise ValueError(
                "images that share classes must come with the same features, "
                f"got {counts[0]} channels and {counts[1]}"
            )


def _ratio(size: float, unit: str, other: float, other_unit: str) -> float:
    """Return how many times larger a length is; 1 if their units do not compare."""
    if unit == other_unit:
        return size / other
    first, second = unit_named(unit), unit_named(other_unit)
    return size * METRES[first] / (other * METRES[second]) if first and second else 1
