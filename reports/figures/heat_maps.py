"""Pairwise significance, and the importance of hyperparameters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reports.figures import canvas
from reports.figures.canvas import BLUE, FAINT, INK, ORANGE, Plot
from reports.result import Report
from reports.text.formatting import p_text
from reports.text.tables import within_test_names

_NUMBERS_UP_TO = 10


def significance(report: Report) -> Plot | None:
    board, alpha = report.board, report.options.alpha
    if tests := board.only_tests:
        p_values, sides, differs = tests.p_values, np.sign(tests.gaps), tests.p_holm <= alpha
    elif board.shows_wilcoxon:
        p_values = np.array([[test.p_value for test in row] for row in board.pairs])
        sides = np.sign([[test.rank_biserial for test in row] for row in board.pairs])
        differs = board.differs
    else:
        return None
    names = canvas.method_names(board)
    levels = np.where(np.isnan(p_values), np.nan, sides * ((p_values <= alpha) * 1 + differs))

    light_blue, light_orange = (canvas.lighter(colour, 0.65) for colour in (BLUE, ORANGE))
    legend = {
        "Row is better, after Holm's correction": BLUE,
        "Row is better, uncorrected only": light_blue,
        "No significant difference": FAINT,
        "Row is worse, uncorrected only": light_orange,
        "Row is worse, after Holm's correction": ORANGE,
    }
    numbered = len(names) <= _NUMBERS_UP_TO
    figure, axes = _matrix(names, names, (0.52, 0.36) if numbered else (0.2, 0.2), right=2.7)
    colours = ListedColormap(list(legend.values())[::-1])
    axes.pcolormesh(levels, cmap=colours, vmin=-2.5, vmax=2.5, edgecolors="white", linewidth=0.8)
    if numbered:
        for row, column in np.argwhere(~np.isnan(p_values)):
            colour = "white" if abs(levels[row, column]) == 2 else INK
            _write(axes, row, column, p_text(p_values[row, column]), colour)
    else:
        # The direction also survives printing in grey.
        for side, marker in [(1, "+"), (-1, "_")]:
            rows, columns = np.nonzero(levels == 2 * side)
            axes.scatter(columns + 0.5, rows + 0.5, s=18, c="white", marker=marker, linewidths=0.9)
    handles = [Patch(color=colour, label=label) for label, colour in legend.items()]
    figure.legend(handles=handles, loc="upper right", handlelength=1, borderaxespad=0.6)
    family = " (in the reference's row and column, over its own)" if board.reference_given else ""
    test = within_test_names(board) if tests else "Wilcoxon's test"
    caption = (
        f"Each pair by {test} at {alpha:g}, best rank first. Holm's correction is over "
        f"all pairs{family}. A blank pair could not be tested."
    )
    caption += " The numbers are uncorrected p-values." if numbered else ""
    return Plot("significance", "Pairwise significance", caption, figure)


def importance(report: Report) -> Plot | None:
    found = report.histories.importance
    if not found:
        return None
    names = canvas.method_names(report.board)
    settings = sorted(
        {setting for shares in found.values() for setting in shares},
        key=lambda setting: (-sum(shares.get(setting, 0) for shares in found.values()), setting),
    )
    shares = 100 * np.array(
        [[row.get(name, np.nan) for name in settings] for row in found.values()]
    )
    rows = [names[entrant] for entrant in found]
    columns = [canvas.shorten(name) for name in settings]
    upright = max(0.6, canvas.widest(columns) + 0.1)
    cell = (upright if upright * len(columns) < 6 else 0.6, 0.24)
    figure, axes = _matrix(rows, columns, cell, right=0.15)
    largest = max(float(np.nanmax(shares)), 10)
    colours = canvas.shades(BLUE)
    axes.pcolormesh(shares, cmap=colours, vmin=0, vmax=largest, edgecolors="white", linewidth=0.8)
    for row, column in np.argwhere(~np.isnan(shares)):
        share = shares[row, column]
        _write(axes, row, column, f"{share:.0f}%", "white" if share > 0.7 * largest else INK)
    caption = (
        "The share of the variance in validation rank, within searches, that each hyperparameter "
        "explains and no other does. Interactions and training noise make up the rest. A blank "
        "was not searched."
    )
    return Plot("importance", "Hyperparameter importance", caption, figure)


def _matrix(
    rows: list[str], columns: list[str], cell: tuple[float, float], right: float
) -> tuple[Figure, Axes]:
    size = (cell[0] * len(columns), cell[1] * len(rows))
    slanted = canvas.widest(columns) > cell[0] - 0.05
    reach = 0.72 * canvas.widest(columns) if slanted else 0.0
    left = max(canvas.widest(rows), reach) + 0.2
    bottom = max(reach + 0.3, 1.0 - size[1] if right > 1 else 0)
    figure, (axes,) = canvas.panels(1, size, left=left, right=right, top=0.1, bottom=bottom)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
    if slanted:
        for label in axes.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure, axes


def _write(axes: Axes, row: int, column: int, text: str, colour: str) -> None:
    axes.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", size=7)
