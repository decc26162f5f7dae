"""Labels against predictions: a confusion matrix, or for numbers a parity plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reports.figures import canvas
from reports.figures.canvas import GREY, INK, MAX_PANELS, Plot
from reports.result import Report

_COUNTS_UP_TO, _NAMES_UP_TO = 8, 20
_NAME_LENGTH = 12


def confusion(report: Report) -> Plot | None:
    if not (found := report.mistakes[:MAX_PANELS]):
        return None
    grid, styles, panels, unshown = report.board.grid, canvas.Styles(report.board), [], False
    for own in found:
        are_numbers = own.about.get("target_kind") == "values"
        parts = list(own.confusion.groupby("target", sort=False)) if are_numbers else []
        shown = parts[: MAX_PANELS // len(found)] or [("", own.confusion)]
        unshown |= len(parts) > len(shown)
        panels += [(own, are_numbers, target, counts) for target, counts in shown]
    classes = [_classes(counts) for _, are_numbers, _, counts in panels if not are_numbers]
    names = [n for own in classes if len(own) <= _NAMES_UP_TO for n in _short(own)]
    side = 2.6 if len(panels) == 1 else 1.9 if len(panels) <= 9 else 1.5
    left = max(canvas.widest(names), 0.3 * (len(classes) < len(panels))) + 0.12
    below = max([_name_room(own, side)[0] for own in classes], default=0.0)
    below = max(below, 0.12) + 0.1
    figure, all_axes = canvas.panels(
        len(panels),
        (side, side),
        per_row=canvas.panels_per_row(len(panels)),
        left=left + 0.28,
        right=0.25,
        top=0.45,
        bottom=below + 0.28,
        gap=(left + 0.25, below + 0.45),
    )
    for axes, (own, are_numbers, target, counts) in zip(all_axes, panels, strict=True):
        entrant, limit = grid.entrants[own.entrant], int(14 * side)
        place = ": ".join(filter(None, [grid.columns[own.column].label, target]))
        axes.set_title(f"{canvas.shorten(place, limit)}\n{canvas.shorten(entrant.label, limit)}")
        (_parity if are_numbers else _matrix)(axes, counts, styles.of(entrant)["color"], side)
    canvas.label_figure(figure, "Prediction", "Label")

    caption = ["The best method of each data set, on the test graphs of all folds with one seed."]
    if classes:
        caption.append("A matrix counts graphs, and its shade is their share of the row.")
    if any(own.about.get("target_kind") == "tasks" for own in found):
        caption.append("Several yes-or-no labels are counted together.")
    if len(classes) < len(panels):
        caption.append(
            "A parity plot rounds to a hundredth of the labels' range, and a larger dot stands for "
            "more graphs." + " Not all label columns are shown." * unshown
        )
    text = " ".join(caption) + canvas.first_panels(len(report.mistakes))
    return Plot("confusion", "Labels against predictions", text, figure)


def _classes(counts: pd.DataFrame) -> list[str]:
    return sorted({*counts["label"], *counts["prediction"]}, key=canvas.class_order)


def _short(names: list[str]) -> list[str]:
    return [canvas.shorten(name, _NAME_LENGTH) for name in names]


def _name_room(names: list[str], side: float) -> tuple[float, bool]:
    """The height that the names need below a matrix, and whether they stand on end."""
    width = canvas.widest(_short(names)) if len(names) <= _NAMES_UP_TO else 0.0
    return (width, True) if width > side / len(names) - 0.02 else (0.0, False)


def _matrix(axes: Axes, counts: pd.DataFrame, colour: str, side: float) -> None:
    names = _classes(counts)
    size, index = len(names), pd.Index(names)
    table = np.zeros((size, size), int)
    places = tuple(index.get_indexer(counts[name]) for name in ("label", "prediction"))
    np.add.at(table, places, counts["count"])
    shares = table / table.sum(axis=1, keepdims=True).clip(min=1)
    shades = canvas.shades(canvas.lighter(colour, 0.3 * (size <= _COUNTS_UP_TO)))
    axes.pcolormesh(shares, cmap=shades, vmin=0, vmax=1, rasterized=size > _NAMES_UP_TO)
    axes.set(xlim=(0, size), ylim=(size, 0))
    axes.set_axis_off()
    # Plain text draws several times faster than tick labels.
    font, gap = min(7.5, 62 * side / size), 0.05 * size / side
    turn = 90 * _name_room(names, side)[1]
    for at, name in enumerate(_short(names) if size <= _NAMES_UP_TO else []):
        axes.text(-gap, at + 0.5, name, ha="right", va="center", size=font)
        axes.text(at + 0.5, size + gap, name, ha="center", va="top", size=font, rotation=turn)
    font = min(8, 100 * side / size / len(f"{table.max():,}"))
    for (row, column), count in np.ndenumerate(table if size <= _COUNTS_UP_TO else []):
        axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", size=font, c=INK)


def _parity(axes: Axes, counts: pd.DataFrame, colour: str, side: float) -> None:
    points = counts[["prediction", "label", "count"]].to_numpy(float)
    x, y, count = points[np.isfinite(points).all(axis=1)].T
    axes.scatter(x, y, 2.2 * side * np.sqrt(count).clip(max=5), colour, alpha=0.55, lw=0)
    limits = [*axes.get_xlim(), *axes.get_ylim()]
    ends = (min(limits), max(limits))
    axes.plot(ends, ends, color=GREY, linewidth=0.6, zorder=0)
    axes.set(xlim=ends, ylim=ends)
    for axis in (axes.xaxis, axes.yaxis):
        canvas.few_ticks(axis, 4)
        axis.set_major_formatter(
            lambda value, _: f"{value:.3g}".replace("e+0", "e").replace("-", "−")
        )
