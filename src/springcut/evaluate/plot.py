"""The precision–recall plot of the BSDS500 papers."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from springcut.evaluate.summary import Summary
from springcut.io.paths import PathLike, atomic

_FORMATS = (".png", ".svg", ".pdf")
_ISO_F_COLOUR = "#9fbf9f"


def check_plot_path(path: PathLike) -> None:
    """Refuse a plot that could not be written, before any work is done."""
    if find_spec("matplotlib") is None:
        raise ValueError("a plot needs Matplotlib: pip install matplotlib")
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: a plot's name must end in {', '.join(_FORMATS)}")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"{path}: its folder does not exist")


def plot_precision_recall(path: PathLike, summaries: Mapping[str, Summary]) -> None:
    """Draw each named summary's boundary curve, with a dot at its best F.

    Examples
    --------
    >>> plot_precision_recall("curves.svg", {"mine": summarise(scores)})
    """
    check_plot_path(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 5.5), dpi=150, layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", aspect="equal")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _draw_iso_f(axes)
    for name, summary in summaries.items():
        if summary.ods_recall is None or summary.ods_precision is None:
            raise ValueError(f"{name} was scored without its boundaries")
        points = np.array([summary.curves["recall"], summary.curves["precision"]])
        # Where nothing is predicted precision has no meaning, though it counts as 0.
        (line,) = axes.plot(*points[:, points.any(axis=0)], linewidth=2)
        axes.plot(
            summary.ods_recall,
            summary.ods_precision,
            "o",
            color=line.get_color(),
            label=f"F = {summary.ods_f:.3f}  {name}",
            clip_on=False,
        )
    for text in axes.legend(loc="lower left").get_texts():
        text.set_parse_math(False)
    with atomic(path) as draft:
        figure.savefig(draft)


def _draw_iso_f(axes: Any) -> None:
    for f in np.arange(1, 10) / 10:
        recall = np.geomspace(f / (2 - f), 1, 200)
        precision = f * recall / (2 * recall - f)
        axes.plot(recall, precision, color=_ISO_F_COLOUR, linewidth=0.6)
        axes.text(1.01, precision[-1], f"F = {f:.1f}", size=7, va="center")
