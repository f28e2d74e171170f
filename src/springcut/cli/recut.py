"""From saved hierarchies to a folder of results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from springcut.cli.names import result_names
from springcut.cli.saving import Outcome, Result
from springcut.cli.workshop import open_workshop
from springcut.core.image import Image
from springcut.io.hierarchy import read_hierarchy, read_hierarchy_metadata


@dataclass(frozen=True)
class Recut:
    """Where to cut, and what to save."""

    n_segments: int | None
    level: float | None
    min_size: int
    save: tuple[str, ...]
    image: Image | None

    def run(self, files: Sequence[Path], output: Path, spared: Sequence[Path]) -> None:
        """Cut every file, overwriting none of `spared`."""
        sources = list(dict.fromkeys(files))
        names = result_names(sources, output, spared)
        with open_workshop(output, None) as shop:
            jobs = {
                source: partial(self._cut, source, shop.drafts, name)
                for source, name in zip(sources, names, strict=True)
            }
            for source, outcome in shop.run("Cutting", jobs, {}):
                shop.publish(source, outcome)

    def _cut(self, source: Path, folder: Path, name: str) -> Outcome:
        tree = read_hierarchy(source)
        if self.image is not None and self.image.valid.shape != tree.leaves.shape:
            raise ValueError("it was made from an image of another size than --image")
        labels = tree.cut(
            n_segments=self.n_segments, level=self.level, min_size=self.min_size
        )
        result = Result(
            title=name,
            labels=labels,
            hierarchy=tree,
            metadata=read_hierarchy_metadata(source),
            image=self.image,
        )
        return result.save(self.save, folder, name)
