"""The report's method for grey images."""

from dataclasses import dataclass

from springcut.core.checks import check_window
from springcut.core.scene import Scene
from springcut.features.colour import grey
from springcut.features.windows import window_mean
from springcut.methods.paper import Cues
from springcut.methods.report import ReportMethod


@dataclass(frozen=True, kw_only=True)
class Luminance(ReportMethod):
    """Compare pixels by brightness (the report's section 3.1.1).

    Attributes
    ----------
    window : int
        The odd side of the square over which brightness is averaged.
    """

    window: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_window("window", self.window)

    def cues(self, scene: Scene) -> Cues:
        """Return the similarity of pixel values, or of their window means."""
        brightness = window_mean(grey(scene), self.window, scene.valid)
        return self.colour_cues(scene, brightness[..., None])
