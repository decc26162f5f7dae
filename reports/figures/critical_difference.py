import math

import numpy as np
from matplotlib.collections import LineCollection

from reports.figures.canvas import INK, Plot, Styles, method_names, panels, widest
from reports.result import Report
from reports.text.formatting import fixed

_AXIS_WIDTH = 4.2
_BAR_STEP, _ROW_STEP = 0.085, 0.19


def critical_difference(report: Report) -> Plot | None:
    board = report.board
    ranks = board.ranks[~np.isnan(board.ranks)]
    if len(ranks) < 2 or len(board.grid.columns) < 2:
        return None
    names = [
        f"{name} ({fixed(rank, 2)})" for name, rank in zip(method_names(board), ranks, strict=False)
    ]
    half = math.ceil(len(ranks) / 2)
    last = max(len(ranks), math.ceil(ranks.max()))
    inch = (last - 1) / _AXIS_WIDTH
    spans: list[tuple[float, float]] = [
        (ranks[group].min(), ranks[group].max()) for group in board.groups if board.decides_across
    ]
    lanes = _lanes(spans, 0.35 * inch)
    first_row = 0.24 + _BAR_STEP * (max(lanes, default=-1) + 1)
    height = first_row + _ROW_STEP * (half - 0.5)

    left, right = widest(names[:half]) + 0.4, widest(names[half:]) + 0.4
    figure, (axes,) = panels(1, (_AXIS_WIDTH, height), top=0.5, bottom=0.08, left=left, right=right)
    axes.set(xlim=(1, last), ylim=(height, 0), yticks=[])
    step = math.ceil(last / 18)
    axes.set_xticks(range(1, last + 1, step))
    axes.set_xticks(range(1, last + 1), minor=True)
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.xaxis.set_label_coords(0.5, 1 + 0.25 / height)
    axes.set_xlabel("Average rank (lower is better)")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=INK, linewidth=0.8)

    styles, leaders = Styles(board), []
    colours = [styles.of(entrant)["color"] for entrant in board.grid.entrants[: len(ranks)]]
    for index, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        side = -1 if index < half else 1
        y = first_row + _ROW_STEP * (index if side < 0 else len(ranks) - 1 - index)
        end = (1 if side < 0 else last) + side * 0.15 * inch
        leaders.append([(rank, 0), (rank, y), (end, y)])
        axes.text(
            end + side * 0.05 * inch, y, name, ha="right" if side < 0 else "left", va="center"
        )
    axes.add_collection(LineCollection(leaders, colors=colours, linewidths=0.8, clip_on=False))
    axes.scatter(ranks, np.zeros(len(ranks)), s=14, c=colours, lw=0, clip_on=False, zorder=3)
    # A bar ends on its outermost methods: any overhang could reach one that differs.
    for (low, high), lane in zip(spans, lanes, strict=True):
        y = 0.14 + _BAR_STEP * lane
        axes.plot(
            [low, high],
            [y, y],
            "o-",
            c=INK,
            lw=3,
            ms=3,
            mew=0,
            solid_capstyle="butt",
            clip_on=False,
        )

    if not board.decides_across:
        caption = "There are too few data sets for any of these differences to be significant."
        return Plot("critical-difference", "Average ranks", caption, figure)
    family = " for the reference's comparisons, or" if board.reference_given else ""
    caption = (
        f"A bar joins methods of which no two differ significantly (Wilcoxon's test at "
        f"{report.options.alpha:g}, Holm-corrected{family} over all pairs). A bar is no evidence "
        "that its methods are equal."
    )
    return Plot("critical-difference", "Critical-difference diagram", caption, figure)


def _lanes(spans: list[tuple[float, float]], gap: float) -> list[int]:
    """The first lane in which each span is clear of those before it."""
    ends: dict[int, float] = {}
    lanes = []
    for low, high in spans:
        lane = next((lane for lane, end in ends.items() if end + gap < low), len(ends))
        ends[lane] = high
        lanes.append(lane)
    return lanes
