"""Writing the kinds of result that `--save` names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from springcut import io, large
from springcut.classes.labelling import uncertainty
from springcut.cli.names import SUFFIXES
from springcut.cli.remarks import Remark
from springcut.cli.settings import Settings
from springcut.core.blocks import Progress, quietly
from springcut.core.caching import cached_property
from springcut.methods import Auto
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.labels import connected_regions
from springcut.regions.measurements import Table
from springcut.regions.pieces import connected_pieces


class Outcome(NamedTuple):
    """What a finished job reports. `found` holds fields of the manifest's `Entry`."""

    files: list[str]
    found: dict[str, Any]
    remarks: Sequence[Remark] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """One segmentation, in memory or in chunks, with all that its files are made from.

    `class_names` is None unless the labels are classes; then it has a name, perhaps
    empty, for each id that is known.
    """

    title: str
    labels: Any
    metadata: Mapping[str, Any]
    settings: Settings
    n_valid: int
    image: Any = None
    class_names: Mapping[int, str] | None = None
    hierarchy: Any = None
    boundaries: Any = None
    probabilities: Any = None
    command: Sequence[str] = ()
    progress: Progress = quietly

    def save(self, kinds: Sequence[str], folder: Path, name: str) -> Outcome:
        """Write each kind of result into the folder."""
        files = [name + self._suffix(kind) for kind in kinds]
        for kind, file in zip(kinds, files, strict=True):
            self._write(kind, folder / file)
        regions = self._regions
        found = {
            "n_axes": len(regions.shape),
            "regions": regions.highest if self._is_chunked else int(regions.max()),
            "classes": [[number, area] for number, area in self._class_areas.items()],
            "class_names": {str(n): name for n, name in self._names.items()},
            "summary": self._summary() if "csv" in kinds else [],
        }
        return Outcome(files, found)

    def _write(self, kind: str, path: Path) -> None:
        labels, image, metadata = self.labels, self.image, self.metadata
        match kind:
            case "labels":
                names = None if self.class_names is None else self._names
                self._twin("write_labels")(path, labels, metadata, class_names=names)
            case "overlay":
                if self._is_chunked:
                    image = large.TiledAnalysis(image, Auto())
                key = {n: self._names.get(n, "") for n in self._class_areas}
                self._twin("write_overlay")(path, labels, image, class_names=key)
            case "boundaries":
                self._write_map(path, self.boundaries, kind)
            case "hierarchy":
                # With particles, the leaves do not tell the ground from the mask.
                counted = {**metadata, "n_valid": int(self.n_valid)}
                io.write_hierarchy(path, self.hierarchy, counted)
            case "csv":
                io.write_table(path, self._table)
            case "geojson" | "gpkg":
                simplify = self.settings.simplify
                io.write_polygons(
                    path, self._regions, self._table, metadata, simplify=simplify
                )
            case "sheet":
                io.write_sheet(path, labels, image)
            case "html":
                self._write_page(path)
            case "probabilities":
                named = sorted((self.class_names or {}).items())
                bands = [name or f"class {number}" for number, name in named]
                self._write_bands(path, self.probabilities, bands)
            case "uncertainty":
                self._write_map(path, uncertainty(self.probabilities), kind)

    def _twin(self, name: str) -> Callable[..., Any]:
        """Return a function of `springcut.io` or, for chunks, its twin in `large`."""
        if self._is_chunked:
            return partial(getattr(large, name), progress=self.progress)
        return getattr(io, name)

    def _suffix(self, kind: str) -> str:
        is_picture = not self._is_chunked and self.labels.ndim == 2
        if kind != "labels":
            return SUFFIXES[kind][0 if is_picture else -1]
        if self.settings.zarr:
            return ".labels.zarr"
        usual = io.label_suffix(self.labels, self.metadata) if is_picture else ".tif"
        return f".labels{usual}"

    def _write_map(self, path: Path, values: Any, name: str) -> None:
        """Save values in [0, 1] as a grey picture, or as a TIFF of any size."""
        if path.suffix == ".png":
            io.write_boundaries(path, values)
        else:
            self._write_bands(path, values[..., None], [name])

    def _write_bands(self, path: Path, values: Any, names: list[str]) -> None:
        io.write_bands(path, values, self.metadata, names=names, progress=self.progress)

    def _write_page(self, path: Path) -> None:
        cut = self.settings.cut(self.metadata, self.labels.shape)
        if cut.pop("mean_size", None):
            cut["n_segments"] = int(self.labels.max()) or None
        io.write_html(
            path,
            self.hierarchy,
            self.image,
            **cut,
            labels=self._regions,
            classes=self._classes,
            names=self._names,
            title=self.title,
            command=self.command,
        )

    def _summary(self) -> list[dict[str, Any]]:
        """Return the figures of all the objects, or of each class's."""
        if self._classes is None:
            return [io.summarise_objects(self._table, self.n_valid)]
        rows = []
        for number in self._class_areas:
            chosen = self._table["class"] == number
            part = {name: column[chosen] for name, column in self._table.items()}
            name = {"class_name": self._names.get(number, "")} if self._names else {}
            rows.append(
                {"class": number, **name} | io.summarise_objects(part, self.n_valid)
            )
        return rows

    @property
    def _is_chunked(self) -> bool:
        return isinstance(self.labels, ChunkedLabels)

    @property
    def _classes(self) -> Any:
        return None if self.class_names is None else self.labels

    @property
    def _names(self) -> dict[int, str]:
        return {n: name for n, name in (self.class_names or {}).items() if name}

    @cached_property
    def _regions(self) -> Any:
        """The labels, or the connected pieces of each class."""
        if self._classes is None:
            return self.labels
        if self._is_chunked:
            return connected_pieces(self.labels.read, self.labels.grid)[0]
        return connected_regions(self.labels)

    @cached_property
    def _class_areas(self) -> dict[int, int]:
        """The pixels of each class, those that are known but absent included."""
        if self.class_names is None:
            return {}
        if self._is_chunked:
            found = dict(enumerate(self.labels.areas().tolist()))
        else:
            ids, counts = np.unique(self.labels, return_counts=True)
            found = dict(zip(ids.tolist(), counts.tolist(), strict=True))
        present = {number for number, area in found.items() if number and area}
        return {n: found.get(n, 0) for n in sorted(present | {*self.class_names})}

    @cached_property
    def _table(self) -> Table:
        table = self._twin("region_table")(
            self._regions, self.image, classes=self._classes, metadata=self.metadata
        )
        if not self._names:
            return table
        names = [self._names.get(number, "") for number in table["class"].tolist()]
        first = {key: table[key] for key in ("label", "class")}
        return first | {"class_name": np.array(names, object)} | table
