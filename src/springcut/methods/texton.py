"""The report's method for textures."""

import math
from dataclasses import dataclass

from springcut.core.arrays import Floats
from springcut.core.checks import check_number, check_window
from springcut.core.scene import Scene
from springcut.features.colour import grey
from springcut.features.textons import texton_histograms, texton_indicators, texton_map
from springcut.features.texture import texture_amount
from springcut.features.windows import window_mean
from springcut.methods.paper import Cues
from springcut.methods.report import ReportMethod

# Chosen on generated mosaics; the least window is the side of a texton filter.
_WINDOWS_ACROSS, _LEAST_WINDOW = 14, 15
_TEXTON_GAIN = 0.6  # Brings the histograms of unlike textures about 1 apart.


@dataclass(frozen=True, kw_only=True)
class Texton(ReportMethod):
    """Compare pixels by the χ² distance of their texton histograms (section 3.2).

    Attributes
    ----------
    n_textons : int, optional
        By default as many as the image calls for, up to 32.
    window : int, optional
        The odd side of the histograms' window. By default a fourteenth of the
        image's side, and at least 15.
    seed : int
        For k-means.
    """

    n_textons: int | None = None
    window: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_textons is not None:
            check_number("n_textons", self.n_textons, 2, 256, whole=True)
        if self.window is not None:
            check_window("window", self.window)
        check_number("seed", self.seed, 0, whole=True)

    def cues(self, scene: Scene) -> Cues:
        """Return the similarity of texton histograms."""
        return self.texton_cues(scene)[0]

    def texton_cues(self, scene: Scene) -> tuple[Cues, Floats]:
        """Return those cues, and each pixel's amount of texture."""
        side = math.isqrt(scene.valid.size)
        window = self.window or max(_LEAST_WINDOW, side // _WINDOWS_ACROSS | 1)
        textons = texton_map(scene, self.n_textons, rng=self.seed)
        histograms = texton_histograms(textons, window, scene.valid)
        # A hard-edged window makes histograms ripple with the phase of the texture.
        histograms = window_mean(histograms, window * 3 // 4 | 1, scene.valid)
        links = self.similarity(scene, histograms, "chi2")
        # In a plain area textons are only the echo of its edges, and would move them.
        amount = texture_amount(scene, window)
        indicators = texton_indicators(textons, scene.valid)
        texture = _TEXTON_GAIN * amount[..., None] * indicators
        return Cues(links, grey(scene)[..., None], texture, window), amount
