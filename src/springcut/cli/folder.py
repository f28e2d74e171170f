"""The output folder: one set of results for each image, whoever else writes there."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from tempfile import mkdtemp

from filelock import SoftFileLock, Timeout

from springcut.cli.manifest import TABLES, Entry, Manifest, record
from springcut.cli.names import KIND_OF_SUFFIX, folded, split_result
from springcut.cli.runner import uninterrupted
from springcut.io.paths import move_into_place

REPLACED = "replaced"  # The subfolder for what must give way and cannot be made again.
_DRAFTS = ".unfinished-"
_CLAIMS = "claims.json"
_PATIENCE = 600  # Seconds; the lock is only held to move files and write tables.
# A hierarchy and a boundary map are the same whatever these options are.
_CUTTING = {"n_segments", "level", "min_size", "mean_size", "simplify", "zarr", "cut"}
_CUTTING |= {"n_classes", "class_set", "markers", "class_field", "names"}


class OutputFolder:
    """Jobs write into `drafts`, and `publish` moves their files into place."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.has_claims = path, False
        # This kind of lock works on network drives too, and leaves no file behind.
        self._lock = SoftFileLock(path / ".springcut.lock", timeout=_PATIENCE)
        with self._holding_lock():
            self.manifest = Manifest(path)
        self.drafts = Path(mkdtemp(prefix=_DRAFTS, dir=path.absolute()))

    def close(self) -> None:
        """Remove the drafts. Once they are renamed, no job can add to them."""
        shutil.rmtree(self.drafts.rename(f"{self.drafts}-done"), ignore_errors=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out other commands and Ctrl-C, and see what those commands have done."""
        with self._holding_lock(), uninterrupted():
            self.manifest.refresh()
            yield

    def claim(
        self,
        planned: Sequence[tuple[Entry, list[str]]],
        kinds: Collection[str],
        inputs: Iterable[Path],
    ) -> list[Entry]:
        """Name each entry, given its `candidates`, so that it replaces only its own.

        An image keeps the name that it has here. A new one takes the plainest that is
        free and fits no other. No name leads to one of `inputs`, or to a user's file.
        """
        wanted = Counter(folded(name) for _, names in planned for name in names)
        with self.locked():
            taken = self._reserved(kinds, inputs)
            holders = self._holders()
            earlier = defaultdict(list)
            for holder in holders.values():
                earlier[holder.image].append(holder.name)
            named = []
            for entry, names in planned:
                free = (
                    name
                    for name in chain(names, (f"{names[0]}-{n}" for n in count(2)))
                    if wanted[folded(name)] <= 1
                    and self._may_follow(holders.get(folded(name)), entry)
                )
                own = sorted(earlier[entry.image], key=names[0].__ne__)
                name = next(n for n in chain(own, free) if folded(n) not in taken)
                taken.add(folded(name))
                named.append(replace(entry, name=name))
            (self.drafts / _CLAIMS).write_text(json.dumps(list(map(asdict, named))))
        self.has_claims = bool(named)
        return named

    def is_finished(self, entry: Entry, kinds: Collection[str]) -> bool:
        """Whether these results are there, untouched, from this input and recipe."""
        old = self.manifest.entries.get(folded(entry.name))
        return (
            old is not None
            and _same(old, entry, apart_from={"version"})
            and {*kinds} <= {split_result(file)[1] for file in old.files}
            and all(map(self.manifest.is_ours, old.files))
        )

    def publish(self, entry: Entry, files: Sequence[str]) -> list[str]:
        """Move an image's files into place, and its outdated ones out of the way.

        Returns a remark on each file that is gone and has no successor, or was moved.
        """
        records = {file: record(self.drafts / file) for file in files}
        with self.locked():
            old = self.manifest.entries.get(folded(entry.name), Entry())
            kept = self._still_true(old, entry, files)
            if any(split_result(file)[1] == "csv" for file in kept):
                entry = replace(entry, summary=old.summary)
            possible = (entry.name + suffix for suffix in KIND_OF_SUFFIX)
            outdated = [
                file
                for file in possible
                if file in files
                or (folded(file) in self.manifest.written and file not in kept)
            ]
            cut = old.files if "cut" in old.recipe and "cut" not in entry.recipe else ()
            remarks = list(self._clear(outdated, files, cut))
            # In this order, a crash leaves files missing, and none unaccounted for.
            self.manifest.add(replace(entry, files=records | kept))
            for file in files:
                move_into_place(self.drafts / file, self.path / file)
        return remarks

    def publish_tables(self, drafts: Sequence[Path]) -> list[Path]:
        """Replace the tables of the whole folder. The caller holds the lock.

        Where a name is taken by a user's file, or an edited table, a number is added.
        """
        old = self.manifest.entries.get(TABLES, Entry()).files
        for file in filter(self.manifest.is_ours, old):
            (self.path / Path(file).name).unlink()
        places = {_unused(self.path / draft.name): draft for draft in drafts}
        if old or drafts:
            files = {path.name: record(draft) for path, draft in places.items()}
            self.manifest.add(Entry(files=files))
        return [draft.replace(path) for path, draft in places.items()]

    @contextmanager
    def _holding_lock(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except Timeout as error:
            raise OSError(
                f"another command holds {error.lock_file}; if none runs, delete it"
            ) from None

    def _reserved(self, kinds: Collection[str], inputs: Iterable[Path]) -> set[str]:
        """Return the names under which results would meet files that must stay."""
        here = self.path.resolve()
        spared = {p.name for p in map(Path.resolve, inputs) if p.parent == here}
        reserved = set()
        for file in (path.name for path in here.iterdir()):
            name, kind = split_result(folded(file))
            is_foreign = folded(file) not in self.manifest.written
            if kind and (file in spared or (is_foreign and kind in {*kinds, "labels"})):
                reserved.add(name)
        return reserved

    def _holders(self) -> dict[str, Entry]:
        """Return who has each name: results that exist, and commands still at work."""
        holders = {
            name: entry
            for name, entry in self.manifest.entries.items()
            if name != TABLES and any((self.path / f).exists() for f in entry.files)
        }
        for claims in self.path.glob(f"{_DRAFTS}*/{_CLAIMS}"):
            with suppress(OSError, ValueError):  # That command is ending, or crashed.
                for fields in json.loads(claims.read_text()):
                    holders[folded(fields["name"])] = Entry(**fields)
        return holders

    def _may_follow(self, holder: Entry | None, entry: Entry) -> bool:
        """Whether a name is vacant, or was this image's before its file was moved."""
        return holder is None or (
            (holder.stamp, holder.part) == (entry.stamp, entry.part)
            and not any((self.path / source).exists() for source in holder.sources)
        )

    def _still_true(
        self, old: Entry, new: Entry, files: Sequence[str]
    ) -> dict[str, list[object]]:
        """Return the earlier files, of other kinds, that agree with the new ones."""
        kinds = {split_result(file)[1] for file in files}
        return {
            file: was
            for file, was in old.files.items()
            if split_result(file)[1] not in kinds
            and (self.path / file).exists()
            and _same(old, new, apart_from=_CUTTING if _is_of_solve(file) else ())
        }

    def _clear(
        self, files: Sequence[str], renewed: Collection[str], cut: Collection[str]
    ) -> Iterator[str]:
        """Remove files, but set aside those that were edited, or `cut` to taste."""
        for file in files:
            if not (path := self.path / file).exists():
                continue
            if self.manifest.is_ours(file) and (file not in cut or _is_of_solve(file)):
                move_into_place(path, self.drafts / f".old-{file}")
                if file not in renewed:
                    yield f"removed the outdated {file}"
            else:
                (self.path / REPLACED).mkdir(exist_ok=True)
                move_into_place(path, place := _unused(self.path / REPLACED / file))
                yield f"moved {file} to {place}"


def solving_part(recipe: Mapping[str, object]) -> dict[str, object]:
    """Return what in a recipe decides the hierarchy."""
    return {key: value for key, value in recipe.items() if key not in _CUTTING}


def _same(old: Entry, new: Entry, apart_from: Collection[str]) -> bool:
    keys = {*old.recipe, *new.recipe} - {*apart_from}
    return (old.stamp, old.part) == (new.stamp, new.part) and all(
        old.recipe.get(key) == new.recipe.get(key) for key in keys
    )


def _is_of_solve(file: str) -> bool:
    return split_result(file)[1] in ("hierarchy", "boundaries")


def _unused(path: Path) -> Path:
    """Return the path or, if it is taken, the first of a-2.csv, a-3.csv that is not."""
    stem, kind = split_result(path.name)
    stem = stem if kind else path.stem
    others = (path.with_name(f"{stem}-{n}{path.name[len(stem) :]}") for n in count(2))
    return next(each for each in chain([path], others) if not each.exists())
