"""A line a method in each data set's panel: search progress, and training curves."""

from functools import cache
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from cosgnn.text import natural_order
from reports.figures import canvas
from reports.figures.canvas import INK, MAX_PANELS, Plot
from reports.result import Report

_OTHERS = "#ccd2d9"


def search_progress(report: Report) -> Plot | None:
    progress, metric = report.histories.progress, report.histories.selected_on
    if progress.empty or progress["fits"].max() < 2:
        return None
    percent = metric is not None and metric.unit == "fraction"
    progress = progress.assign(score=progress["score"] * (100 if percent else 1))
    label = f"Best validation {metric.name if metric else 'score'}{' (%)' if percent else ''}"
    figure, remark = _plot_by_dataset(report, progress, "fits", {"score": "-"}, "Fits tried", label)
    caption = (
        f"The best validation score so far in each fold's search, averaged over folds.{remark}"
    )
    return Plot("search-progress", "Search progress", caption, figure)


def training_curves(report: Report) -> Plot | None:
    curves = report.histories.curves
    if curves.empty:
        return None
    lines = {"validation_loss": "-", "train_loss": "--"}
    figure, remark = _plot_by_dataset(report, curves, "epoch", lines, "Epoch", "Loss")
    caption = (
        "The loss of each fold's chosen configuration, averaged over folds for as long as half "
        f"of them still train. Losses far above the rest are cut off.{remark}"
    )
    return Plot("curves", "Training and validation curves", caption, figure)


def _plot_by_dataset(
    report: Report, frame: pd.DataFrame, x: str, lines: dict[str, str], x_label: str, y_label: str
) -> tuple[Figure, str]:
    """Draw the columns in `lines`, each in its line style. Returns a remark for the caption."""
    entrants = sorted(frame["entrant"].unique())
    known, rows = canvas.Styles(report.board), report.board.grid.entrants
    styles: dict[int, dict[str, Any]] = {
        entrant: style | {"markersize": 3, "linewidth": 1.1}
        for entrant in entrants
        if (style := known.find(rows[entrant]))
    }
    names = canvas.method_names(report.board)
    keys = [(names[entrant], style) for entrant, style in styles.items()]
    remark = ""
    if others := len(entrants) - len(styles):
        keys.append((f"{others} more", {"color": _OTHERS}))
        remark = " Only the best-ranked methods are in colour."
    if len(lines) > 1:
        dashed = {"color": INK, "linewidth": 0.9}
        keys += [(name.split("_")[0], dashed | {"linestyle": line}) for name, line in lines.items()]
    labels = [label for label, _ in keys]

    by_dataset = dict(iter(frame.groupby("dataset", observed=True)))
    datasets = sorted(by_dataset, key=natural_order)[:MAX_PANELS]
    figure, all_axes, below = canvas.line_panels(len(datasets), labels)
    for axes, dataset in zip(all_axes, datasets, strict=True):
        _draw(axes, by_dataset[dataset], x, lines, styles)
        axes.set_title(canvas.shorten(dataset, 30))
    canvas.label_figure(figure, x_label, y_label, above=below)
    canvas.add_legend(figure, [Line2D([], [], **style) for _, style in keys], labels)
    return figure, remark + canvas.first_panels(len(by_dataset))


def _draw(
    axes: Axes, frame: pd.DataFrame, x: str, lines: dict[str, str], styles: dict[int, dict]
) -> None:
    """All lines are one artist, and all markers another, as each artist costs a millisecond."""
    points = frame[[x, *lines]].to_numpy(float)
    groups = sorted(frame.groupby("entrant").indices.items(), reverse=True)
    drawn = [(points[rows, :2], _OTHERS, "-", 0.6) for at, rows in groups if at not in styles]
    coloured = [(points[rows], styles[at]) for at, rows in groups if at in styles]
    drawn += [
        (own[:, [0, column]], style["color"], line, 1.1 if column == 1 else 0.7)
        for own, style in coloured
        for column, line in enumerate(lines.values(), 1)
    ]
    paths, colours, dashes, widths = map(list, zip(*drawn, strict=True))
    axes.add_collection(LineCollection(paths, colors=colours, linestyles=dashes, linewidths=widths))
    if coloured:
        xs, ys = zip(*(own[-1, :2] for own, _ in coloured), strict=True)
        dots = axes.scatter(xs, ys, s=16, c=[s["color"] for _, s in coloured], lw=0, zorder=3)
        dots.set_paths([_marker(style["marker"]) for _, style in coloured])
    axes.autoscale_view()
    if len(lines) > 1:
        # One early spike would flatten every other curve.
        values = frame[list(lines)].stack()
        if 0 <= values.min() < (ceiling := 2 * values.quantile(0.9)) < values.max():
            axes.set_ylim(0, ceiling)
    canvas.few_ticks(axes.xaxis, integer=True)
    canvas.few_ticks(axes.yaxis)


@cache
def _marker(name: str) -> Path:
    style = MarkerStyle(name)
    return style.get_path().transformed(style.get_transform())
