"""Finding the images that were named, and the mask or markers of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from os.path import realpath
from pathlib import Path

from springcut.cli.names import MANIFEST_NAME, counted, folded, is_result, some_of
from springcut.io.formats import is_sidecar, looks_like_image
from springcut.io.paths import is_zarr
from springcut.io.vectors import is_vector

# What people add to an image's name when they save its mask or markers.
_TAG = re.compile(r"[-_. ](masks?|markers?|labels?|strokes|scribbles?|seeds?|roi)$")


class Search:
    """A search for images, through links too, that remembers what it passed over."""

    def __init__(self, excluded: Iterable[Path] = (), *, vectors: bool = False) -> None:
        self.passed_over: dict[str, list[Path]] = defaultdict(list)
        self._excluded = set(map(realpath, excluded))
        self._visited: set[str] = set()
        self._vectors = vectors

    def find(self, inputs: Sequence[Path]) -> list[Path]:
        """Return the files given and the images under the folders given, each once.

        Results and excluded paths are left out, unless one is the only input: a shell
        pattern sweeps them up just as a folder does.
        """
        if len(inputs) == 1 and not is_folder(inputs[0]):
            return list(inputs)
        found: dict[tuple[str, str], Path] = {}
        for given in inputs:
            for path in self.under(given) if is_folder(given) else [given]:
                if realpath(path) in self._excluded:
                    self.passed_over["mask or stroke file"].append(path)
                elif is_result(path):
                    self.passed_over["earlier result"].append(path)
                else:
                    found.setdefault((realpath(path.parent), path.name), path)
        if not found:
            names = ", ".join(map(str, inputs[:3]))
            raise ValueError(f"found no images in {names}. {self.summary()}".strip())
        return list(found.values())

    def under(self, folder: Path) -> Iterator[Path]:
        """Yield the images in a folder and its subfolders, in the order of names."""
        self._visited.add(realpath(folder))
        try:
            paths = sorted(folder.iterdir())
        except PermissionError:
            yield folder  # Reading it fails in turn, and is reported like any file.
            return
        for path in paths:
            if path.name.startswith("."):
                self.passed_over["hidden file"].append(path)
            elif is_folder(path):
                if realpath(path) in self._visited:
                    self.passed_over["repeated folder"].append(path)
                elif realpath(path) in self._excluded:
                    self.passed_over["result, mask or stroke folder"].append(path)
                else:
                    yield from self.under(path)
            elif not path.exists():
                self.passed_over["broken link"].append(path)
            elif self._is_wanted(path):
                yield path
            elif is_result(path):
                self.passed_over["earlier result"].append(path)
            elif path.name != MANIFEST_NAME and not is_sidecar(path):
                self.passed_over["other file"].append(path)

    def _is_wanted(self, path: Path) -> bool:
        if not path.is_file():
            return is_zarr(path)
        return looks_like_image(path) or (self._vectors and is_vector(path))

    def summary(self) -> str:
        """Return one line that counts all that was passed over, or nothing."""
        parts = [
            f"{counted(len(paths), noun)} ({some_of(paths)})"
            for noun, paths in self.passed_over.items()
        ]
        return f"Passed over {', '.join(parts)}." if parts else ""


class Companions:
    """The masks or the markers of a batch: none, one for all, or a folder of them."""

    def __init__(self, path: Path | None, kind: str) -> None:
        self.path, self.kind = path, kind
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        self.files = [] if path is None else [path]
        if path is not None and is_folder(path):
            self.files = list(Search(vectors=True).under(path))
            for file in self.files:
                stem = folded(file.stem)
                for name in {stem, _TAG.sub("", stem)}:
                    self.by_name[name].append(file)

    def not_images(self) -> list[Path]:
        """Return what a search for images must skip, even if they share a folder."""
        tagged = [file for file in self.files if _TAG.search(folded(file.stem))]
        return [] if self.path is None else [self.path, *tagged]

    def of(self, source: Path) -> Path | None:
        """Return the file with the image's name, in the most similar subfolder."""
        if self.path is None or not is_folder(self.path):
            return self.path
        stem, name = folded(source.stem), folded(source.name)
        ranked = defaultdict(list)
        for file in {*self.by_name[name], *self.by_name[stem]}:
            if realpath(file) != realpath(source):
                ranked[likeness(file, source)].append(file)
        if not ranked:  # A volume's slices may go with a folder of as many slices.
            return self.path if is_folder(source) else None
        best = sorted(ranked[max(ranked)])
        if len(best) > 1:
            raise ValueError(f"its {self.kind} could be {best[0]} or {best[1]}")
        return best[0]


def likeness(file: Path, source: Path) -> tuple[int, bool, bool, bool]:
    """Return a rank that is higher, the more a file's path is like an image's."""
    ours, theirs = (path.parent.resolve().parts[::-1] for path in (file, source))
    shared_folders = sum(takewhile(bool, map(str.__eq__, ours, theirs)))
    stem, name = folded(file.stem), folded(source.name)
    same_stem = stem == folded(source.stem)
    return shared_folders, stem.startswith(name), folded(file.name) == name, same_stem


def is_folder(path: Path) -> bool:
    """Whether this is a folder to search, and not one image."""
    return path.is_dir() and not is_zarr(path)
