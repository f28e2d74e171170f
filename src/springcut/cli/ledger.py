"""The output folder's record of which input, and settings, made which files."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from springcut.cli.names import folded
from springcut.cli.saving import Outcome
from springcut.io.paths import is_zarr

LEDGER_NAME = "springcut.jsonl"


def stamp(path: Path | None) -> list[int] | None:
    """Return the size and time by which a change to a file shows, if it exists."""
    if path is not None and is_zarr(path):
        sizes, times = zip(
            *filter(None, map(_file_stamp, path.rglob("*"))), strict=True
        )
        return [sum(sizes), max(times)]
    return _file_stamp(path)


def _file_stamp(path: Path | None) -> list[int] | None:
    if path is None or not path.is_file():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


class Ledger:
    """One line of JSON for each finished image; the last line for a name counts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LEDGER_NAME
        self.entries: dict[str, dict[str, Any]] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError):  # A run may be killed in the middle of a line.
                entry = json.loads(line)
                self.entries[folded(entry["name"])] = entry
        self.had_classes = bool(self.classified())

    def is_free(self, name: str, source: Path) -> bool:
        """Whether results under this name would replace none of another image's."""
        entry = self.entries.get(folded(name))
        if entry is None or entry["source"] == self._relative(source):
            return True
        was_moved = not (self.folder / entry["source"]).exists()
        if was_moved and entry["stamp"] == stamp(source):
            return True
        return not any((self.folder / file).exists() for file in entry["files"])

    def is_finished(self, name: str, source: Path, recipe: dict[str, Any]) -> bool:
        """Whether the results are there, untouched, from this input and recipe."""
        entry = self.entries.get(folded(name))
        return (
            entry is not None
            and (entry["stamp"], entry["recipe"]) == (stamp(source), recipe)
            and self._is_intact(entry)
        )

    def add(
        self, name: str, source: Path, recipe: dict[str, Any], outcome: Outcome
    ) -> None:
        """Record results that are now in the folder."""
        self.entries[folded(name)] = entry = {
            "name": name,
            "source": self._relative(source),
            "stamp": stamp(source),
            "recipe": recipe,
            "files": {file: stamp(self.folder / file) for file in outcome.files},
            "regions": outcome.n_regions,
            "classes": list(outcome.class_areas.items()),
        }
        with self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps(entry) + "\n")

    def classified(self) -> list[dict[str, Any]]:
        """Return the entries that have class areas, by name."""
        return [entry for _, entry in sorted(self.entries.items()) if entry["classes"]]

    def _is_intact(self, entry: dict[str, Any]) -> bool:
        return all(stamp(self.folder / f) == was for f, was in entry["files"].items())

    def _relative(self, source: Path) -> str:
        """Name a source from the folder, so that the two can move together."""
        source, folder = source.parent.resolve() / source.name, self.folder.resolve()
        same_drive = source.anchor == folder.anchor
        return os.path.relpath(source, folder) if same_drive else str(source)
