"""The report's method for colour images."""

from dataclasses import dataclass

from springcut.core.scene import Scene
from springcut.methods.paper import Cues
from springcut.methods.report import ReportMethod


@dataclass(frozen=True, kw_only=True)
class Rgb(ReportMethod):
    """Compare pixels by the mean square difference of their bands, however many."""

    def cues(self, scene: Scene) -> Cues:
        """Return the similarity of the bands as they are."""
        return self.colour_cues(scene, scene.values)
