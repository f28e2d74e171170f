"""The views of a reduced scene: its bands, and any texture that it lost."""

from dataclasses import dataclass

from springcut.core.arrays import Floats
from springcut.core.scene import Scene
from springcut.learned.bands import BandMix
from springcut.learned.fine_texture import fine_bands, hides_texture


@dataclass(frozen=True, eq=False)
class ViewMix:
    """What is decided once for an image, so that all its tiles are seen alike."""

    bands: BandMix
    fine: BandMix | None

    @classmethod
    def measure(cls, small: Scene, amplitudes: Floats) -> "ViewMix":
        """Choose the views for a reduced scene and its `fine_amplitudes`."""
        bands = BandMix.measure(small.values, small.valid, small.is_colour)
        if not (amplitudes.size and hides_texture(small, amplitudes)):
            return cls(bands, None)
        return cls(bands, BandMix.measure(fine_bands(amplitudes), small.valid, False))

    def apply(self, values: Floats, amplitudes: Floats) -> list[Floats]:
        """Return the views, each of shape (H, W, 3)."""
        views = self.bands.apply(values)
        if self.fine is not None:
            views.append(self.fine.apply(fine_bands(amplitudes))[0])
        return views
