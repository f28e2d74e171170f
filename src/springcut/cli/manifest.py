"""The output folder's record of which input, and settings, made which files."""

import ast
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import file_digest
from pathlib import Path
from typing import Any, TypeAlias

from springcut.cli.inputs import Search, is_folder
from springcut.cli.names import MANIFEST_NAME, folded, is_result
from springcut.io.formats import side_files

TABLES = ""  # The name of the entry for the tables of the whole folder.
_FORMAT = 2
_FRACTIONS_HEADER_1 = b"image,class,area_px,area_fraction,class_set\r\n"

Stamp: TypeAlias = list[int] | None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The results of one image.

    Attributes
    ----------
    name : str
        Its files are called this, and a suffix.
    source, part, stamp
        The image's file or files, seen from the folder; which plane, time point or
        window of it; and its `stamp` at the time.
    recipe : dict
        All else that decided the results. Options that were not given are left out.
    files : dict
        Each file's stamp and, for all but Zarr stores, its `checksum`.
    index : dict
        Its plane, time point or series, where the file holds several images.
    n_axes, regions : int
        Whether it is a volume, and the regions found.
    classes, class_names
        Pairs of a class id and its pixels, and the names of the ids that have one.
    summary : list of dict
        The figures of its objects: a row, or one for each class.
    """

    name: str = TABLES
    source: str | list[str] = ""
    part: dict[str, Any] = field(default_factory=dict)
    stamp: Stamp = None
    recipe: dict[str, Any] = field(default_factory=dict)
    files: dict[str, list[Any]] = field(default_factory=dict)
    index: dict[str, int] = field(default_factory=dict)
    n_axes: int = 2
    regions: int = 0
    classes: list[Any] = field(default_factory=list)
    class_names: dict[str, str] = field(default_factory=dict)
    summary: list[dict[str, Any]] = field(default_factory=list)

    @property
    def sources(self) -> list[str]:
        """The one file, or those that were stacked."""
        return [self.source] if isinstance(self.source, str) else self.source

    @property
    def image(self) -> str:
        """A key that is equal for the results of the same image."""
        return json.dumps([self.source, self.part], sort_keys=True)


class Manifest:
    """One line of JSON for each finished image; the last line for a name counts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / MANIFEST_NAME
        self.entries: dict[str, Entry] = {}
        self.written: dict[str, list[Any]] = {}  # Every file that any line names.
        self._n_read = 0
        self.refresh()
        self._adopt_fractions()

    def refresh(self) -> None:
        """Read the lines that have been added, by this command or by another."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._n_read)
            for line in file:
                self._n_read += len(line)
                if entry := self._parse(line):
                    self.entries[folded(entry.name)] = entry
                    self.written |= {folded(f): was for f, was in entry.files.items()}

    def add(self, entry: Entry) -> None:
        """Append an entry. The caller holds the folder's lock."""
        line = json.dumps({"format": _FORMAT} | asdict(entry))
        with self.path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            was_cut_short = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * was_cut_short + line.encode("ascii") + b"\n")
        self.refresh()

    def is_ours(self, file: str) -> bool:
        """Whether the file is as a command wrote it. A copied folder has new times."""
        path, was = self.folder / file, self.written.get(folded(file))
        now = stamp(path)
        if was is None or now is None or now[0] != was[0]:
            return False
        return now[1] == was[1] or len(was) == 2 or checksum(path) == was[2]

    def relative(self, source: Path) -> str:
        """Name a source from the folder, so that the two can move together."""
        source, folder = source.parent.resolve() / source.name, self.folder.resolve()
        same_drive = source.anchor == folder.anchor
        return os.path.relpath(source, folder) if same_drive else str(source)

    def _adopt_fractions(self) -> None:
        """Format 1 has no entry for the table of fractions that it went with."""
        path = self.folder / "classes.csv"
        if TABLES in self.entries or not any(e.classes for e in self.entries.values()):
            return
        if path.is_file() and path.read_bytes().startswith(_FRACTIONS_HEADER_1):
            self.entries[TABLES] = Entry(files={path.name: record(path)})
            self.written |= self.entries[TABLES].files

    def _parse(self, line: bytes) -> Entry | None:
        try:
            fields = dict(json.loads(line))
            version = int(fields.pop("format", 1))
            if version <= _FORMAT:
                entry = Entry(**(_from_format_1(fields) if version == 1 else fields))
                is_tables = folded(entry.name) == TABLES
                return entry if is_tables == (not entry.source) else None
        except (ValueError, TypeError, KeyError, SyntaxError):
            return None  # A run may be killed in the middle of a line.
        raise ValueError(f"{self.path} was written by a later springcut; upgrade it")


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Take apart the text `Settings(...)`, in which 0.1.0 kept the options."""
    recipe = dict(fields["recipe"])
    call: Any = ast.parse(recipe.pop("settings"), mode="eval").body
    recipe |= {each.arg: ast.unparse(each.value) for each in call.keywords}
    recipe = {k: v for k, v in recipe.items() if v not in (None, "None", "False")}
    del recipe["save"]
    part = {"plane": int(recipe.pop("plane"))} if "plane" in recipe else {}
    bands = ast.literal_eval(recipe.get("bands", "()"))
    part |= {"band": bands[0]} if len(bands) == 1 else {}
    return fields | {"recipe": recipe, "part": part}


def stamp(*paths: Path | None) -> Stamp:
    """Return the size and time by which a change to files, or folders, shows."""
    found = [
        file.stat()
        for path in filter(None, paths)
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file()
    ]
    if not found:
        return None
    return [sum(f.st_size for f in found), max(f.st_mtime_ns for f in found)]


def input_stamp(*paths: Path | None) -> Stamp:
    """Return the stamp of inputs, with the files beside them that are read too."""
    files = []
    for path in filter(None, paths):
        if is_folder(path):  # Of slices, which may have their results among them.
            files += [file for file in Search().under(path) if not is_result(file)]
        else:
            files += [path, *side_files(path)]
    return stamp(*files)


def record(path: Path) -> list[Any]:
    """Return what `Entry.files` holds of a result."""
    return [*(stamp(path) or ()), *([checksum(path)] if path.is_file() else [])]


def checksum(path: Path) -> str:
    """Return enough of a file's hash to notice an edit."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:16]
