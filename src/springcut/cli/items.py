"""The separate images in the files: planes, time points, volumes, stacked bands."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import prod
from os.path import commonprefix
from pathlib import Path
from typing import Any, TypeAlias

from springcut import io
from springcut.cli.inputs import Companions, Search, is_folder, likeness
from springcut.cli.runner import Runner
from springcut.cli.settings import as_words, given
from springcut.io.vectors import is_vector

Source: TypeAlias = Path | tuple[Path, ...]


@dataclass(frozen=True, eq=False)
class Item:
    """One image of a run: where it is, and what its header says."""

    source: Source
    options: io.ReadOptions
    index: Mapping[str, int]
    shape: tuple[int, ...]
    n_bands: int
    mask: Path | None = None
    markers: Path | None = None

    def __str__(self) -> str:
        place = ", ".join(f"{axis} {number}" for axis, number in self.index.items())
        return f"{self.path} ({place})" if place else str(self.path)

    @property
    def files(self) -> tuple[Path, ...]:
        """The one path, or those of the stacked bands."""
        return self.source if isinstance(self.source, tuple) else (self.source,)

    @property
    def path(self) -> Path:
        """The path that it goes by. Stacked bands go by the start of their names."""
        return path_of(self.source)

    @property
    def part(self) -> dict[str, Any]:
        """What tells it from the other images that the same file can give."""
        part: dict[str, Any] = {k: n for k, n in self.index.items() if "_" not in k}
        if len(self.shape) > 2 and (planes := self.options.planes):
            part["planes"] = f"{planes[0]}-{planes[-1]}"
        if len(self.options.bands or ()) == 1:
            (part["band"],) = self.options.bands or ()
        if self.options.crop:
            part["crop"] = "-".join(map(str, self.options.crop))
        return part

    @property
    def size(self) -> int:
        """Its pixels, counting every three bands as a pixel."""
        return prod(self.shape) * max(3, self.n_bands) // 3

    def words(self) -> list[str]:
        """Return the options that read just this image."""
        implied = {"series", "time"} - {*self.index}
        return as_words(
            {k: v for k, v in given(self.options).items() if k not in implied}
        )

    def from_anywhere(self) -> "Item":
        """Return it with paths that do not depend on the working directory."""
        files = tuple(path.absolute() for path in self.files)
        return replace(
            self,
            source=files if isinstance(self.source, tuple) else files[0],
            mask=self.mask and self.mask.absolute(),
            markers=self.markers and self.markers.absolute(),
        )


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The paths on the command line, and how they are to be read."""

    paths: Sequence[Path]
    options: io.ReadOptions = field(default_factory=io.ReadOptions)
    stack: bool = False
    mask: Path | None = None
    markers: Path | None = None

    def gather(self, runner: Runner, *excluded: Path) -> list[Item]:
        """Return every image with its mask and markers; report those that fail."""
        masks = Companions(self.mask, "mask")
        markers = Companions(self.markers, "markers")
        search = Search([*excluded, *masks.not_images(), *markers.not_images()])
        files = search.find(self.paths)
        items = []
        for source in self._sources(files):
            with runner.reporting(path := path_of(source)):
                mask, strokes = masks.of(path), markers.of(path)
                if self.mask and not mask:
                    raise ValueError(f"{self.mask} has no mask named {path.stem}.*")
                for each in io.list_images(source, self.options):
                    header = each.options, each.index, each.shape, each.n_samples
                    items.append(Item(source, *header, mask, strokes))
        if self.markers and items:
            items = _with_own_markers(items, self.markers)
            used = {item.markers for item in items}
            if self.markers not in used and (
                unused := {*markers.files} - used - {*files}
            ):
                search.passed_over["unmatched stroke file"] += sorted(unused)
        runner.closing_remarks.append(search.summary())
        return items

    def _sources(self, files: Sequence[Path]) -> Sequence[Source]:
        """Join the files that are the bands, or the slices, of one image."""
        if not self.stack and not self.options.volume:
            return files
        named, groups = set(self.paths), defaultdict(list)
        for file in files:
            groups[None if file in named else file.parent].append(file)
        sources: list[Source] = []
        for folder, group in groups.items():
            if len(group) == 1 or not (self.stack or _are_slices(group)):
                sources += group
            elif self.stack:
                sources.append(tuple(sorted(group, key=natural) if folder else group))
            elif folder:
                sources.append(folder)
            else:
                raise ValueError("--volume takes the folder of slices, not each slice")
        return sources


def _are_slices(files: Sequence[Path]) -> bool:
    """Whether the first file that can be read is a single plane."""
    for file in files:
        with suppress(ValueError, OSError):
            return _n_planes(file) == 1
    return False


def _n_planes(path: Path) -> int:
    if is_vector(path):
        return 1
    listed = io.list_images(path, io.ReadOptions(volume=True))
    return sum(prod(each.shape[:-2]) for each in listed)


def _with_own_markers(items: list[Item], markers: Path) -> list[Item]:
    """Refuse to lay strokes, by position, on images that they were not painted on."""
    users = defaultdict(list)
    for item in items:
        users[item.markers].append(item)
    if not any(users):
        raise ValueError(
            f"{markers} has no markers for any image, such as {items[0].path.stem}.*"
        )
    strangers = set()
    for file, sharing in users.items():
        if file is None or len(sharing) == 1:
            continue
        if all(map(io.is_placed, (file, *{item.files[0] for item in sharing}))):
            continue  # The map says where the strokes lie.
        if is_folder(markers):
            best = max(likeness(file, item.path) for item in sharing)
            strangers |= {i for i in sharing if likeness(file, i.path) < best}
            sharing = [item for item in sharing if item not in strangers]
        # A stack of strokes has a plane for each plane, or time point, of one file.
        is_stack = _n_planes(file) > prod(sharing[0].shape[:-2])
        if len({item.source if is_stack else item for item in sharing}) > 1:
            raise ValueError(_not_stamped(file, sharing))
    return [replace(i, markers=None) if i in strangers else i for i in items]


def _not_stamped(strokes: Path, items: Sequence[Item]) -> str:
    which = "".join(f" --{axis} N" for axis in items[0].index)
    return (
        f"the strokes in {strokes} lie on one image, and there are {len(items)}. "
        "Learn from that one, then classify them all:\n"
        f"  springcut train IMAGE{which} --markers {strokes} -o my.classes.npz\n"
        "  springcut segment INPUT... -o DIR --classes my.classes.npz\n"
        "Or give --markers a folder of stroke files, each named like its image."
    )


def path_of(source: Source) -> Path:
    """Return a file's path. Bands T33_B2 and T33_B3 go by T33, others by folder."""
    if not isinstance(source, tuple):
        return source
    shared = commonprefix([path.stem for path in source])  # noqa: RUF071
    stem = re.sub(r"[-_. ]*[^-_. ]*$", "", shared).replace(".", "_")
    is_beside = source[0].parent.name in ("", "..")
    return source[0].with_name(
        stem or ("stack" if is_beside else source[0].parent.name)
    )


def natural(name: object) -> list[str | int]:
    """Return a key by which B2 comes before B10."""
    pieces = re.split(r"(\d+)", str(name).casefold())
    return [int(piece) if n % 2 else piece for n, piece in enumerate(pieces)]
