"""Finding the images that were named, and the mask or markers of each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import click

from springcut.cli.names import folded, is_result
from springcut.io.paths import is_zarr
from springcut.io.reading import looks_like_image

# What people add to an image's name when they save its mask or markers.
_TAG = re.compile(r"[-_. ](masks?|markers?|labels?|strokes|scribbles?|seeds?|roi)$")


def find_images(inputs: Sequence[Path], excluded: Sequence[Path]) -> list[Path]:
    """Return the files given and the images under the folders given, each once.

    Earlier results and `excluded` paths are left out, unless one is the only input:
    a shell pattern sweeps them up just as a folder does.
    """
    if len(inputs) == 1 and not _is_folder(inputs[0]):
        return list(inputs)
    skipped = {path.resolve() for path in excluded}
    found: dict[Path, Path] = {}
    for given in inputs:
        for path in _images_under(given, skipped) if _is_folder(given) else [given]:
            if not is_result(path) and path.resolve() not in skipped:
                found.setdefault(path.parent.resolve() / path.name, path)
            elif path == given:
                click.echo(f"Leaving out {path}: a result, mask or markers.", err=True)
    if not found:
        names = ", ".join(map(str, inputs[:3]))
        raise ValueError(f"found no images, other than earlier results, in {names}")
    return list(found.values())


class Companions:
    """The masks or the markers of a batch: none, one for all, or a folder of them."""

    def __init__(self, path: Path | None, kind: str) -> None:
        self.path, self.kind = path, kind
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        self.files = [] if path is None else [path]
        if path is not None and _is_folder(path):
            self.files = list(_images_under(path, set()))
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
        if self.path is None or not _is_folder(self.path):
            return self.path
        stem, name = folded(source.stem), folded(source.name)
        ranked = defaultdict(list)
        for file in {*self.by_name[name], *self.by_name[stem]}:
            if file.resolve() != source.resolve():
                ranked[_likeness(file, source)].append(file)
        best = sorted(ranked[max(ranked)]) if ranked else []
        if not best:
            raise ValueError(f"{self.path} has no {self.kind} named {source.stem}.*")
        if len(best) > 1:
            raise ValueError(f"its {self.kind} could be {best[0]} or {best[1]}")
        return best[0]


def _likeness(file: Path, source: Path) -> tuple[int, bool, bool, bool]:
    ours, theirs = (path.parent.resolve().parts[::-1] for path in (file, source))
    shared_folders = sum(takewhile(bool, map(str.__eq__, ours, theirs)))
    stem, name = folded(file.stem), folded(source.name)
    same_stem = stem == folded(source.stem)
    return shared_folders, stem.startswith(name), folded(file.name) == name, same_stem


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def _images_under(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.resolve() in skipped:
            continue
        if _is_folder(path) and not path.is_symlink():
            yield from _images_under(path, skipped)
        elif looks_like_image(path) if path.is_file() else is_zarr(path):
            yield path
