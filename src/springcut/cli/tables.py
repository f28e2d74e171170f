"""The tables of a whole output folder: class fractions, objects and their summary."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from springcut import io
from springcut.cli.folder import OutputFolder
from springcut.cli.items import natural
from springcut.cli.manifest import TABLES, Entry
from springcut.cli.names import HISTOGRAM, SUFFIXES
from springcut.cli.runner import Runner

_MOST_COLUMNS = 16


def update_tables(folder: OutputFolder, runner: Runner) -> None:
    """Write the tables anew, from all the results that the folder now holds."""
    with folder.locked():
        entries = _present(folder)
        tables = {"classes.csv": _fractions([e for e in entries if e.classes])}
        measured = _measured(entries, folder, runner)
        if len(measured) > 1 or any("objects" in entry.recipe for entry in measured):
            tables["summary.csv"] = {e.name: _summary(e) for e in measured}
            tables["objects.csv"] = {e.name: _objects(e, folder) for e in measured}
        drafts = []
        for name, parts in tables.items():
            if parts:
                io.write_table(folder.drafts / name, table := io.join_tables(parts))
                drafts.append(folder.drafts / name)
                if name == "objects.csv" and len(table["image"]):
                    drafts.append(folder.drafts / f"{HISTOGRAM}.png")
                    io.write_histogram(drafts[-1], table)
        if written := folder.publish_tables(drafts):
            runner.say(f"For the whole folder: {', '.join(map(str, written))}")


def print_fractions(entries: Sequence[Entry]) -> None:
    """Print each image's share of each class, on standard output."""
    entries = sorted((e for e in entries if e.classes), key=lambda e: natural(e.name))
    ids = sorted({number for entry in entries for number, _ in entry.classes})
    if not 0 < len(ids) <= _MOST_COLUMNS:
        return
    names = {key: name for entry in entries for key, name in entry.class_names.items()}
    titles = [f"  {names.get(str(number), f'class {number}'):>8}" for number in ids]
    click.echo("".join(titles) + "  image")
    for entry in entries:
        areas = _areas(entry, ids)
        cells = zip(areas / areas.sum(), map(len, titles), strict=True)
        row = "".join(f"{share:{width}.1%}" for share, width in cells)
        click.echo(f"{row}  {click.format_filename(entry.name)}")


def _present(folder: OutputFolder) -> list[Entry]:
    """Return the entries whose results have not been deleted, by name."""
    entries = [
        entry
        for name, entry in folder.manifest.entries.items()
        if name != TABLES and any((folder.path / file).exists() for file in entry.files)
    ]
    return sorted(entries, key=lambda entry: natural(entry.name))


def _measured(
    entries: list[Entry], folder: OutputFolder, runner: Runner
) -> list[Entry]:
    """Return the entries whose table of regions is there, as it was written."""
    measured = []
    for entry in filter(lambda entry: entry.summary, entries):
        if folder.manifest.is_ours(file := entry.name + SUFFIXES["csv"][0]):
            measured.append(entry)
        else:
            runner.say(f"{file} was changed or removed; the folder's tables omit it.")
    return measured


def _fractions(entries: Collection[Entry]) -> dict[str, dict[str, Any]]:
    """Return a row for each class in each image, also where it is absent."""
    ids: dict[str, set[int]] = defaultdict(set)
    for entry in entries:
        ids[_class_set(entry)].update(number for number, _ in entry.classes)
    tables = {}
    for entry in entries:
        numbers = sorted(ids[_class_set(entry)])
        areas, size = _areas(entry, numbers), "area" if entry.n_axes == 2 else "volume"
        columns: dict[str, Any] = {"class": numbers}
        if entry.class_names:
            columns["class_name"] = [entry.class_names.get(str(n), "") for n in numbers]
        columns |= {f"{size}_px": areas, f"{size}_fraction": areas / areas.sum()}
        columns["class_set"] = [_class_set(entry)] * len(numbers)
        tables[entry.name] = _with_index(entry, columns)
    return tables


def _summary(entry: Entry) -> dict[str, Any]:
    columns = {key: [row[key] for row in entry.summary] for key in entry.summary[0]}
    return _with_index(entry, columns)


def _objects(entry: Entry, folder: OutputFolder) -> dict[str, Any]:
    path: Path = folder.path / (entry.name + SUFFIXES["csv"][0])
    return _with_index(entry, io.read_table(path))


def _with_index(entry: Entry, columns: dict[str, Any]) -> dict[str, Any]:
    n_rows = len(next(iter(columns.values())))
    return {axis: np.full(n_rows, n) for axis, n in entry.index.items()} | columns


def _class_set(entry: Entry) -> str:
    """Name the fit that gave an entry its ids: other fits number theirs differently."""
    fit = entry.recipe.get("class_set")
    return f"fit_{fit}" if fit else "markers"


def _areas(entry: Entry, ids: Sequence[int]) -> Any:
    areas = dict(entry.classes)
    return np.array([areas.get(number, 0) for number in ids])
