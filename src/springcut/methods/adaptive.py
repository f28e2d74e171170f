"""The report's method for pictures with both plain and textured areas."""

from dataclasses import dataclass

from springcut.core.scene import Scene
from springcut.graph.affinity import mix_similarities
from springcut.methods.paper import Cues
from springcut.methods.texton import Texton


@dataclass(frozen=True, kw_only=True)
class Adaptive(Texton):
    """Compare colours in plain areas and textons in textured ones (equation 4.1)."""

    def cues(self, scene: Scene) -> Cues:
        """Return the two similarities, mixed by the amount of texture."""
        plain = self.colour_cues(scene, scene.values)
        textured, amount = self.texton_cues(scene)
        links = mix_similarities(plain.links, textured.links, amount)
        return textured._replace(links=links, colours=plain.colours)
