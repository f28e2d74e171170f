"""`springcut evaluate`: score predictions against ground truth."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from springcut.cli.options import threads_option

_N_THRESHOLDS = 99
_MEASURES = {
    "f": "Boundary F",
    "precision": "Boundary precision",
    "recall": "Boundary recall",
    "covering": "Covering",
    "pri": "Rand index (PRI)",
    "vi": "VI in bits (lower is better)",
    "accuracy": "Pixel accuracy",
    "mean_iou": "Mean IoU",
}


def _parse_thresholds(text: str) -> int | list[float]:
    return int(text) if text.isdecimal() else [float(part) for part in text.split(",")]


def _parse_ignore(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


@click.command(short_help="Score segmentations against ground truth.")
@click.argument("predictions", type=click.Path(path_type=Path))
@click.argument("truth", type=click.Path(path_type=Path))
@click.option(
    "--as",
    "scored_as",
    type=click.Choice(["regions", "objects", "classes"]),
    default="regions",
    show_default=True,
    help="Regions as the BSDS500 benchmark does, objects by F1, or classes by IoU.",
)
@click.option(
    "--kind",
    type=click.Choice(["hierarchy", "labels", "boundaries"]),
    help="Which of segment's files to score (default: the first of these found), "
    "or what plain pictures hold.",
)
@click.option(
    "--thresholds",
    type=_parse_thresholds,
    default=str(_N_THRESHOLDS),
    show_default=True,
    metavar="N|T,T...",
    help="How many thresholds, evenly spaced between 0 and 1, or which.",
)
@click.option(
    "--ignore",
    type=_parse_ignore,
    metavar="VALUE",
    help="The value, or colour such as '#9b9b9b', of unlabelled pixels in the truth.",
)
@click.option("--per-image", is_flag=True, help="Add a table with a row per image.")
@click.option("--json", "as_json", is_flag=True, help="Print all results as JSON.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the precision-recall curve to a .png, .svg or .pdf file.",
)
@threads_option
def evaluate(
    predictions: Path,
    truth: Path,
    scored_as: str,
    kind: str | None,
    thresholds: int | list[float],
    ignore: int | str | None,
    per_image: bool,
    as_json: bool,
    plot: Path | None,
    threads: int | None,
) -> None:
    """Score regions, objects or classes against the truth.

    PREDICTIONS is a folder written by `springcut segment`, or holds label images,
    soft boundary maps, or .mat files with ucm2 or segs. TRUTH holds label images or
    BSDS .mat files. Each is one file, or a folder whose files are paired by name.
    """
    if scored_as != "regions":
        if kind or per_image or plot or thresholds != _N_THRESHOLDS:
            raise click.UsageError(f"--as {scored_as} takes only --ignore and --json")
        _print_pooled(scored_as, predictions, truth, ignore, as_json)
        return

    from rich.console import Console
    from rich.progress import Progress

    from springcut.core.threads import thread_limit
    from springcut.evaluate import plot_precision_recall, score_files

    if plot is not None:
        _check_plot(plot, predictions, truth)
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    with bar, thread_limit(threads):
        task = bar.add_task("Scoring", total=None)
        evaluation = score_files(
            predictions,
            truth,
            kind=kind,
            thresholds=thresholds,
            ignore=ignore,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    if plot is not None:
        plot_precision_recall(plot, {predictions.resolve().name: evaluation.summary})
    if as_json:
        click.echo(json.dumps(evaluation.as_dict(), allow_nan=False))
    else:
        _print_report(evaluation.as_dict(), per_image)


def _print_pooled(
    scored_as: str, predictions: Path, truth: Path, ignore: Any, as_json: bool
) -> None:
    from springcut.evaluate import score_class_files, score_object_files

    score = score_object_files if scored_as == "objects" else score_class_files
    found = asdict(score(predictions, truth, ignore=ignore))
    if as_json:
        click.echo(json.dumps(found, allow_nan=False))
    elif scored_as == "objects":
        counts = "Images: {n_images}. Objects: {n_predicted} found, {n_true} true.\n"
        click.echo(counts.format(**found))
        keys = "precision", "recall", "f1"
        rows = [[f"{iou:g}", *(found[k][iou] for k in keys)] for iou in found["f1"]]
        rows.append(["Mean", None, None, found["mean_f1"]])
        _print_table(["IoU above", "Precision", "Recall", "F1"], rows)
    else:
        click.echo(f"Images: {found['n_images']}. Paired: with the ids matched best.\n")
        rows = [
            [
                f"IoU of class {n}",
                iou,
                found["paired_iou"][n],
                str(found["pairing"].get(n, "")),
            ]
            for n, iou in found["iou"].items()
        ]
        for key in "mean_iou", "accuracy":
            rows.append([_MEASURES[key], found[key], found[f"paired_{key}"]])
        _print_table(["Measure", "Ids as they are", "Paired", "Paired with"], rows)


def _check_plot(plot: Path, *inputs: Path) -> None:
    from springcut.evaluate.plot import check_plot_path

    check_plot_path(plot)
    if plot.exists():
        for given in inputs:
            files = [given, *given.glob("*"), *given.glob("*/*")]
            if any(file.exists() and file.samefile(plot) for file in files):
                raise ValueError(f"{plot} is among the inputs: plot to another name")


def _print_report(report: dict[str, Any], per_image: bool) -> None:
    if per_image:
        shown = [key for key in _MEASURES if report[f"ods_{key}"] is not None]
        _print_table(
            ["Image", "Scored as", *shown],
            [
                [image["name"], image["kind"], *(image[key] for key in shown)]
                for image in report["images"]
            ],
        )
        click.echo()
    kinds = Counter(image["kind"] for image in report["images"])
    scored = " and ".join(f"{count} as {kind}" for kind, count in kinds.items())
    n_thresholds = len(report["curves"]["threshold"])
    if n_thresholds == 1:
        click.echo(f"Images scored: {scored}.\n")
        header = ["Measure", "Score"]
        rows = [[title, report[f"ods_{key}"]] for key, title in _MEASURES.items()]
    else:
        click.echo(f"Images scored: {scored}, at {n_thresholds} thresholds.")
        click.echo("ODS: the set's best threshold. OIS: each image's own.\n")
        header = ["Measure", "ODS", "OIS", "ODS threshold"]
        rows = _sweep_rows(report)
    _print_table(header, [row for row in rows if row[1] is not None])


def _sweep_rows(report: dict[str, Any]) -> list[list[Any]]:
    at = report["ods_thresholds"]
    rows = [
        [title, report[f"ods_{key}"], report[f"ois_{key}"], at.get(key)]
        for key, title in _MEASURES.items()
    ]
    return [
        *rows,
        ["Average precision (AP)", report["ap"]],
        ["Best covering", report["best_covering"]],
    ]


def _print_table(header: list[str], rows: list[list[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(f"{c:.4f}" if isinstance(c, float) else c for c in row))
    # The width is only a ceiling: no name or digit is cut to fit a narrow terminal.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
