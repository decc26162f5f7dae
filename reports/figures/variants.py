"""Scores as curves over a setting that the variants of a study vary."""

import math
import re
from typing import Any

from matplotlib.lines import Line2D

from reports.analysis.grid import Grid
from reports.figures import canvas
from reports.figures.canvas import MARKERS, MAX_PANELS, Plot
from reports.result import Report
from reports.text.formatting import scale_of
from reports.text.tables import spread

_DASHES = ("-", "--", ":")
_MOST_LINES = 18
_AXES = {"remove_edges": ("Edges removed (%)", 100)}


def variant_curves(report: Report) -> Plot | None:
    grid = report.board.grid
    settings = [e.source.record.get("variants", {}).get(e.variant, {}) for e in grid.entrants]
    if not (axis := _axis(settings)):
        return None
    lines = _lines(grid, settings, axis)
    if all(len(points) < 2 for points in lines.values()):
        return None
    labels, known = (
        sorted(lines, key=_by_words_and_numbers)[:_MOST_LINES],
        canvas.Styles(report.board),
    )
    styles: list[dict[str, Any]] = []
    for label in labels:
        # A line has the colour of its best row, and lines of one colour differ in their pattern.
        style = known.of(grid.entrants[min(entrant for _, entrant in lines[label])])
        earlier = sum(other["color"] == style["color"] for other in styles)
        pattern = {"linestyle": _DASHES[earlier % 3], "marker": MARKERS[earlier % len(MARKERS)]}
        styles.append(style | (pattern if earlier else {}) | {"markersize": 3.5, "linewidth": 1.1})
    names = [canvas.shorten(label) for label in labels]
    figure, all_axes, below = canvas.line_panels(min(len(grid.columns), MAX_PANELS), names)
    scale, (title, factor) = scale_of(report.board), _AXES.get(axis, (axis, 1))
    ticks = sorted({factor * x for points in lines.values() for x, _ in points})
    for column, axes in enumerate(all_axes):
        for label, style in zip(labels, styles, strict=True):
            x = [factor * value for value, _ in lines[label]]
            cells = [grid.cells[entrant][column] for _, entrant in lines[label]]
            y = [scale.factor * cell.mean if cell.comparable else math.nan for cell in cells]
            error = [scale.factor * cell.std / math.sqrt(len(cell.sample) or 1) for cell in cells]
            axes.errorbar(x, y, error, elinewidth=0.6, capsize=1.5, **style)
        axes.set_title(canvas.shorten(grid.columns[column].label, 30))
        if ticks[0] > 0 and ticks[-1] >= 100 * ticks[0]:
            axes.set_xscale("log")
        elif len(ticks) <= 8:
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        canvas.few_ticks(axes.yaxis)
    canvas.label_figure(figure, title, scale.titled(report.board.title), above=below)
    canvas.add_legend(figure, [Line2D([], [], **style) for style in styles], names)
    bars = spread(report.board).replace("mean ± std", ", with its standard error")
    caption = f"The mean test score of each variant{bars}."
    if len(labels) < len(lines):
        caption += f" The first {len(labels)} of {len(lines)} lines are shown."
    return Plot(
        "variants", f"Scores by {axis}", caption + canvas.first_panels(len(grid.columns)), figure
    )


def _by_words_and_numbers(label: str) -> list[Any]:
    """Unlike `natural_order`, this compares decimals, so lr=0.005 comes before lr=0.01."""
    parts = re.split(r"(\d+(?:\.\d+)?)", label)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _axis(settings: list[dict[str, Any]]) -> str | None:
    """The numeric setting with the most values, if any has two; of equals, the last."""
    values: dict[str, set[float]] = {}
    for own in settings:
        for name, value in own.items():
            if type(value) in (int, float):
                values.setdefault(name, set()).add(value)
    varied = [name for name in sorted(values, reverse=True) if len(values[name]) > 1]
    return max(varied, key=lambda name: len(values[name]), default=None)


def _lines(
    grid: Grid, settings: list[dict[str, Any]], axis: str
) -> dict[str, list[tuple[float, int]]]:
    """For each method under each value of the other settings: positions on the axis, and rows."""
    several = len(grid.sources) > 1
    lines: dict[str, list[tuple[float, int]]] = {}
    for index, (entrant, own) in enumerate(zip(grid.entrants, settings, strict=True)):
        if type(own.get(axis)) in (int, float):
            others = (f"{name}={value}" for name, value in own.items() if name != axis)
            words = [entrant.method, *others, *[entrant.source.name] * several]
            lines.setdefault(", ".join(words), []).append((own[axis], index))
    return {label: sorted(points) for label, points in lines.items()}
