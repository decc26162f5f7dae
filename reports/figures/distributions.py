"""A row a method in each panel: the scores of the folds, and the measured costs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reports.figures import canvas
from reports.figures.canvas import FAINT, INK, MARKERS, MAX_PANELS, Plot
from reports.result import Report
from reports.text.formatting import scale_of
from reports.text.tables import column_scales


def fold_scores(report: Report) -> Plot | None:
    board = report.board
    samples = [[cell.sample for cell in cells] for cells in board.grid.cells]
    rows = [row for row, own in enumerate(samples) if any(len(sample) > 1 for sample in own)]
    columns = [c for c in range(len(board.grid.columns)) if any(samples[row][c] for row in rows)]
    if not rows or board.metrics[0].is_cost:
        return None
    names, scales = canvas.method_names(board), column_scales(board)
    styles = canvas.Styles(board)
    colours = [styles.of(board.grid.entrants[row])["color"] for row in rows]
    figure, all_axes = _rows_of_methods([names[row] for row in rows], len(columns[:MAX_PANELS]))
    for axes, column in zip(all_axes, columns, strict=False):
        drawn = {
            y: np.array(samples[row][column]) * scales[column].factor
            for y, row in enumerate(rows)
            if samples[row][column]
        }
        low, high = np.array([np.quantile(values, [0.25, 0.75]) for values in drawn.values()]).T
        thickness = 7 if len(rows) <= 12 else 5
        bands = [canvas.lighter(colours[y], 0.75) for y in drawn]
        axes.hlines(list(drawn), low, high, colors=bands, lw=thickness)
        dots: dict[str, list[np.ndarray]] = {}
        for y, values in drawn.items():
            # Folds often tie, so they are fanned out in their own order.
            fanned = y + np.linspace(-0.2, 0.2, len(values))
            dots.setdefault(colours[y], []).append(np.stack([values, fanned]))
        for colour, own in dots.items():
            axes.plot(*np.hstack(own), "o", c=colour, ms=2.6, mew=0)
        means = [values.mean() for values in drawn.values()]
        axes.plot(means, list(drawn), "|", color=INK, markersize=thickness + 3, markeredgewidth=1.3)
        axes.set_title(canvas.shorten(board.grid.columns[column].label, 30))
        canvas.few_ticks(axes.xaxis)
    canvas.label_figure(figure, x=scale_of(board).titled(board.title))
    caption = (
        "A dot is one fold's test score, averaged over its seeds (on a single split, one seed's). "
        "The band spans the middle half, and the stroke is the mean."
    )
    return Plot("folds", "Scores of the folds", caption + canvas.first_panels(len(columns)), figure)


def costs(report: Report) -> Plot | None:
    boards = [
        board
        for board in report.boards
        if board.metrics[0].is_cost and (board.grid.signed_scores() < 0).any()
    ]
    if not boards:
        return None
    labels = list(dict.fromkeys(e.label for board in boards for e in board.grid.entrants))
    datasets = list(dict.fromkeys(c.label for board in boards for c in board.grid.columns))
    named, styles = len(datasets) <= len(MARKERS), canvas.Styles(report.board)
    legend = (
        [canvas.shorten(name) for name in datasets] if named else ["One data set", "Geometric mean"]
    )
    figure, all_axes = _rows_of_methods(
        [*map(canvas.shorten, labels)], len(boards), legend, width=2.5
    )
    for axes, board in zip(all_axes, boards, strict=True):
        scale = scale_of(board)
        values = -board.grid.signed_scores() * scale.factor
        values[values <= 0] = np.nan
        ys = np.array([labels.index(entrant.label) for entrant in board.grid.entrants])
        axes.set_xscale("log")
        colours = [styles.of(entrant)["color"] for entrant in board.grid.entrants]
        if named:
            for column, own in zip(board.grid.columns, values.T, strict=True):
                index = datasets.index(column.label)
                lifted = ys + 0.08 * (index - (len(datasets) - 1) / 2)
                axes.scatter(own, lifted, 18, colours, marker=MARKERS[index], lw=0, alpha=0.9)
        else:
            spots = values.ravel(), np.repeat(ys, values.shape[1])
            axes.scatter(*spots, 7, np.repeat(colours, values.shape[1]), lw=0, alpha=0.5)
            if (shared := ~np.isnan(values).any(axis=0)).any():
                means = np.exp(np.log(values[:, shared]).mean(axis=1))
                axes.scatter(means, ys, 20, colours, marker="D", edgecolors=INK, lw=0.5)
        axes.set_xlim(np.nanmin(values) / 1.4, np.nanmax(values) * 1.4)
        canvas.log_ticks(axes.xaxis, *axes.get_xlim())
        axes.set_title(canvas.shorten(scale.titled(board.title), 44))
    markers = MARKERS[: len(legend)] if named else ".D"
    keys = [Line2D([], [], marker=marker, color=INK, ms=4, linestyle="") for marker in markers]
    canvas.add_legend(figure, keys, legend)
    caption = "Lower is better, and the axes are logarithmic. A zero or a gap has no mark."
    caption += "" if named else " The geometric mean is over the data sets that all methods have."
    return Plot("costs", "Time and memory", caption, figure)


def _rows_of_methods(
    names: list[str], count: int, legend: list[str] | None = None, width: float = 1.9
) -> tuple[Figure, list[Axes]]:
    per_row = (
        canvas.panels_per_row(count) if legend is None else min(3, canvas.panels_per_row(count))
    )
    size = (4 if count == 1 else width, (0.24 if len(names) <= 12 else 0.135) * len(names) + 0.15)
    left = canvas.widest(names) + 0.2
    bottom = 0.5 if legend is None else 0.3 + canvas.legend_height(legend, size[0] * per_row)
    figure, all_axes = canvas.panels(
        count, size, per_row=per_row, left=left, right=0.2, bottom=bottom, gap=(0.25, 0.58)
    )
    for index, axes in enumerate(all_axes):
        axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
        axes.spines["left"].set_visible(False)
        across = axes.get_yaxis_transform()
        axes.hlines(range(len(names)), 0, 1, FAINT, lw=0.6, transform=across, zorder=0)
        if index % per_row == 0:
            # Plain text draws several times faster than tick labels.
            for y, name in enumerate(names):
                axes.text(-0.03, y, name, transform=across, ha="right", va="center", size=7.5)
    return figure, all_axes
