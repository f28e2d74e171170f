"""The share of each image that each class covers, printed and saved."""

from collections.abc import Collection
from typing import Any

import click

from springcut.cli.ledger import Ledger
from springcut.io.table import as_text, write_csv

FRACTIONS_NAME = "classes.csv"
_MOST_COLUMNS = 16


def report_fractions(ledger: Ledger, names: Collection[str]) -> None:
    """Save the fractions of all the folder's results, and print those named."""
    entries = ledger.classified()
    if not entries and not ledger.had_classes:
        return
    ids: dict[str, set[int]] = {}
    for entry in entries:
        ids.setdefault(_class_set(entry), set()).update(dict(entry["classes"]))
    rows = [
        [as_text(entry["name"]), number, area, share, _class_set(entry)]
        for entry in entries
        for number, area, share in _shares(entry, ids[_class_set(entry)])
    ]
    header = ["image", "class", "area_px", "area_fraction", "class_set"]
    write_csv(ledger.folder / FRACTIONS_NAME, header, rows)
    if shown := [entry for entry in entries if entry["name"] in names]:
        _print(shown)


def _class_set(entry: dict[str, Any]) -> str:
    """Name the fit that gave an entry its ids: other fits number theirs differently."""
    fit = entry["recipe"]["class_set"]
    return f"fit_{fit}" if fit else "markers"


def _shares(entry: dict[str, Any], ids: set[int]) -> list[tuple[int, int, float]]:
    areas = dict(entry["classes"])
    total = sum(areas.values())
    return [(n, areas.get(n, 0), areas.get(n, 0) / total) for n in sorted(ids)]


def _print(entries: list[dict[str, Any]]) -> None:
    ids = {number for entry in entries for number, _ in entry["classes"]}
    if len(ids) > _MOST_COLUMNS:
        return
    click.echo(
        "".join(f"{f'class {number}':>10}" for number in sorted(ids)) + "  image"
    )
    for entry in entries:
        cells = "".join(f"{share:10.1%}" for _, _, share in _shares(entry, ids))
        click.echo(f"{cells}  {click.format_filename(entry['name'])}")
