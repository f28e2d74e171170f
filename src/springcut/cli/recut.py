"""From saved hierarchies to a folder of results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

from springcut import io, large
from springcut.cli.folder import OutputFolder, solving_part
from springcut.cli.manifest import Entry, Manifest, stamp
from springcut.cli.names import (
    SUFFIXES,
    barred_kinds,
    candidates,
    folded,
    next_door,
    resolve_kinds,
    split_result,
)
from springcut.cli.publishing import open_folder, publish
from springcut.cli.runner import open_runner
from springcut.cli.saving import Outcome, Result
from springcut.cli.settings import Settings, as_words, given, recipe_of
from springcut.io.paths import require_extra
from springcut.regions.hierarchy import ChunkedHierarchy


@dataclass(frozen=True, kw_only=True)
class Recut:
    """Where to cut, and what to save."""

    output: Path
    settings: Settings
    save: tuple[str, ...]
    possible: tuple[str, ...]
    image: Path | None
    reading: io.ReadOptions

    def run(self, files: Sequence[Path]) -> None:
        """Cut every file. Its results replace only those of the image that it is of."""
        self.settings.check_saving(self.save)
        # Those in the output folder come first, and so keep their names.
        here = self.output.resolve()
        files = sorted(dict.fromkeys(files), key=lambda f: f.parent.resolve() != here)
        manifests = {path: Manifest(path) for path in {file.parent for file in files}}
        with open_runner(None) as runner, open_folder(self.output, runner) as folder:
            planned = [
                (self._planned(f, manifests[f.parent], folder), candidates(f, {}))
                for f in files
            ]
            named = folder.claim(planned, self.possible, filter(None, [self.image]))
            entries = dict(zip(files, named, strict=True))
            jobs = {f: partial(self._cut, f, entries[f], folder.drafts) for f in files}
            for file, outcome in runner.run("Cutting", jobs):
                publish(file, entries[file], outcome, folder, runner)

    def _planned(self, file: Path, beside: Manifest, folder: OutputFolder) -> Entry:
        """Return an entry for the image that the file came from, or else for itself."""
        origin = beside.entries.get(folded(split_result(file.name)[0]), Entry())
        if file.name not in origin.files or not beside.is_ours(file.name):
            origin = Entry(source=file.name, stamp=stamp(file))

        sources = sorted(
            folder.manifest.relative(beside.folder / s) for s in origin.sources
        )
        recipe = recipe_of(self.settings) | solving_part(origin.recipe)
        recipe["cut"] = stamp(file, self.image)
        return replace(
            origin, source=sources if sources[1:] else sources[0], recipe=recipe
        )

    def _cut(self, file: Path, entry: Entry, drafts: Path) -> Outcome:
        tree, metadata = io.read_hierarchy(file), io.read_hierarchy_metadata(file)
        shape, in_tiles = tree.leaves.shape, isinstance(tree, ChunkedHierarchy)
        if in_tiles:
            require_extra("large", "a hierarchy this large", "dask", "zarr")
        barred = barred_kinds(len(shape), in_tiles=in_tiles, has_classes=False)
        barred |= dict.fromkeys({*SUFFIXES} - {*self.possible}, "it needs the solve")
        kinds = resolve_kinds(self.save, barred)
        n_valid = metadata.pop("n_valid", None) or _n_valid(tree)
        reading = as_words({"image": self.image} | given(self.reading))
        command = "springcut", "cut", file, *reading, "-o", next_door(self.output)
        result = Result(
            title=entry.name,
            labels=tree.cut(**self.settings.cut(metadata, shape)),
            hierarchy=tree,
            metadata=metadata,
            image=self._open(shape, metadata, drafts if in_tiles else None),
            n_valid=n_valid,
            settings=self.settings,
            command=tuple(map(str, command)),
        )
        return result.save(kinds, drafts, entry.name)

    def _open(
        self, shape: tuple[int, ...], metadata: dict[str, Any], scratch: Path | None
    ) -> Any:
        """Return --image with the hierarchy's scale; in tiles if there is `scratch`."""
        if self.image is None:
            return None
        raster = io.open_raster(self.image, self.reading)
        if raster.shape != shape:
            raise ValueError("it was made from an image of another size than --image")
        image: Any = (
            large.open_image(raster, scratch=scratch) if scratch else raster.image()
        )
        return replace(image, metadata={**image.metadata, **metadata})


def _n_valid(tree: Any) -> int:
    """Count the unmasked pixels, for a file that was not saved by the command."""
    if isinstance(tree, ChunkedHierarchy):
        return prod(tree.leaves.shape) if tree.tree.has_ground else tree.areas.sum()
    return tree.leaves.size if tree.has_ground else int((tree.leaves > 0).sum())
