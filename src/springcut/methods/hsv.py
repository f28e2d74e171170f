"""The report's method in its other colour spaces."""

from dataclasses import dataclass
from typing import Literal

from springcut.core.checks import check_choice
from springcut.core.scene import Scene
from springcut.features.colour import hsl, hsv, hue_cone
from springcut.methods.paper import Cues
from springcut.methods.report import ReportMethod


@dataclass(frozen=True, kw_only=True)
class Hsv(ReportMethod):
    """Compare pixels by hue, which is circular, saturation and value.

    Attributes
    ----------
    space : {"hsv", "hsl"}
        Whether the third axis is value or lightness.
    """

    space: Literal["hsv", "hsl"] = "hsv"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("space", self.space, "hsv", "hsl")

    def cues(self, scene: Scene) -> Cues:
        """Return the similarity of points in the colour cone."""
        colours = hsv(scene) if self.space == "hsv" else hsl(scene)
        return self.colour_cues(scene, hue_cone(colours))
