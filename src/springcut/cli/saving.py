"""Writing the kinds of result that `--save` names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from springcut import io
from springcut.cli.names import SUFFIXES
from springcut.core.arrays import Floats, Ints
from springcut.core.image import Image
from springcut.regions.hierarchy import Hierarchy
from springcut.regions.labels import connected_regions


class Outcome(NamedTuple):
    """What a finished job reports: its files, and what it found.

    `class_areas` has the pixels of each class id, and is empty for plain regions.
    """

    files: list[str]
    n_regions: int
    class_areas: dict[int, int]


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """One segmentation, with all that its files are made from."""

    title: str
    labels: Ints
    hierarchy: Hierarchy
    metadata: Mapping[str, Any]
    are_classes: bool = False
    image: Image | None = None
    boundaries: Floats | None = None

    @cached_property
    def regions(self) -> Ints:
        """The labels, or the connected pieces of each class."""
        return connected_regions(self.labels) if self.are_classes else self.labels

    def save(self, kinds: Sequence[str], folder: Path, name: str) -> Outcome:
        """Write each kind of result into the folder."""
        paths = {kind: folder / (name + SUFFIXES[kind]) for kind in kinds}
        if "labels" in paths:
            suffix = io.label_suffix(self.labels, self.metadata)
            paths["labels"] = paths["labels"].with_suffix(suffix)
        for kind, path in paths.items():
            self._write(kind, path)
        files = [path.name for path in paths.values()]
        return Outcome(files, int(self.regions.max()), self._class_areas())

    def _write(self, kind: str, path: Path) -> None:
        classes = self.labels if self.are_classes else None
        match kind, self.image:
            case "labels", _:
                io.write_labels(path, self.labels, self.metadata)
            case "hierarchy", _:
                io.write_hierarchy(path, self.hierarchy, self.metadata)
            case "boundaries", _ if self.boundaries is not None:
                io.write_boundaries(path, self.boundaries)
            case "csv" | "geojson", image:
                write = io.write_regions if kind == "csv" else io.write_geojson
                write(
                    path, self.regions, image, classes=classes, metadata=self.metadata
                )
            case "overlay", Image() as image:
                io.write_overlay(path, self.labels, image)
            case "sheet", Image() as image:
                io.write_sheet(path, self.labels, image)
            case "html", Image() as image:
                start = None if self.are_classes else int(self.labels.max())
                tree, title = self.hierarchy, self.title
                io.write_html(path, tree, image, n_segments=start, title=title)
            case _:
                raise ValueError(f"{kind} cannot be saved without the image")

    def _class_areas(self) -> dict[int, int]:
        if not self.are_classes:
            return {}
        table = io.region_table(self.labels)
        return dict(
            zip(table["label"].tolist(), table["area_px"].tolist(), strict=True)
        )
