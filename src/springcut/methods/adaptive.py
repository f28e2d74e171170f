"""The report's method for pictures with both plain and textured areas."""

from dataclasses import dataclass

from springcut.core.scene import Scene
from springcut.features.texture import texture_amount
from springcut.graph.affinity import mix_similarities
from springcut.methods.paper import Cues
from springcut.methods.texton import Texton


@dataclass(frozen=True, kw_only=True)
class Adaptive(Texton):
    """Compare colours in plain areas and textons in textured ones (equation 4.1)."""

    def cues(self, scene: Scene) -> Cues:
        """Return the two similarities, mixed by the amount of texture."""
        plain, textured = self.colour_cues(scene, scene.values), super().cues(scene)
        amount = texture_amount(scene, textured.window)
        links = mix_similarities(plain.links, textured.links, amount)
        texture = amount[..., None] * textured.texture
        return Cues(links, plain.colours, texture, textured.window)
