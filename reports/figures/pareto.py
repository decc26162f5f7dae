from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from cosgnn.text import counted, listed
from reports.figures import canvas
from reports.figures.canvas import BLUE, GREY, INK, Plot
from reports.result import Report
from reports.sources.source import AUTO
from reports.text.formatting import scale_of

_LINE = 0.125
"""The height of a label, in inches."""


def score_against_time(report: Report) -> Plot | None:
    if not report.tradeoffs:
        return None
    names, scale = canvas.method_names(report.board), scale_of(report.board)
    crowded = max(len(tradeoff.entrants) for tradeoff in report.tradeoffs) > 12
    size = (6.5, 4) if crowded else (3.1, 2.4)
    figure, all_axes = canvas.panels(
        len(report.tradeoffs), size, per_row=2 - crowded, left=0.68, top=0.15, gap=(0.8, 0.65)
    )
    for axes, tradeoff in zip(all_axes, report.tradeoffs, strict=True):
        times, scores, front = tradeoff.times, tradeoff.scores * scale.factor, tradeoff.on_front
        axes.set_xscale("log")
        order = np.flatnonzero(front)[np.argsort(times[front])]
        axes.step(times[order], scores[order], where="post", color=BLUE, linewidth=0.9, alpha=0.5)
        axes.scatter(times[~front], scores[~front], s=18, facecolors="white", edgecolors=GREY)
        axes.scatter(times[front], scores[front], s=24, color=BLUE, zorder=3)
        margin = max(np.ptp(np.log(times)) * (0.12 if crowded else 0.22), 0.1)
        axes.set_xlim(times.min() / np.exp(margin), times.max() * np.exp(margin))
        axes.margins(y=0.14)
        axes.set(xlabel=tradeoff.label, ylabel=scale.titled(f"{report.board.title}, mean"))
        canvas.log_ticks(axes.xaxis, *axes.get_xlim())
        canvas.few_ticks(axes.yaxis, 6)
        labels = [names[entrant] for entrant in tradeoff.entrants]
        _label_points(axes, np.column_stack([times, scores]), labels, front)

    shared = listed(list(dict.fromkeys(counted(t.datasets, "data set") for t in report.tradeoffs)))
    caption = (
        f"Mean score against geometric mean time, over the {shared} that these methods all have. "
        "Filled points form the Pareto front: no method is both better and faster."
    )
    if any(tradeoff.from_sweep for tradeoff in report.tradeoffs):
        caption += (
            " Times of chosen fits were taken during the sweep, where fits share a device and "
            "differ in size; for times to publish, add a folder from cosgnn timing."
        )
    entrants = report.board.grid.entrants
    if any(
        entrants[i].method == AUTO for t in report.tradeoffs if t.from_sweep for i in t.entrants
    ):
        caption += " The training time of auto is that of all the fits it chose from."
    return Plot("pareto", "Score against time", caption, figure)


def _label_points(axes: Axes, points: np.ndarray, labels: list[str], front: np.ndarray) -> None:
    """Put each label in the nearest spot that hides no point, line or other label."""
    axes.autoscale_view(scalex=False)
    to_inches = axes.transData + axes.figure.dpi_scale_trans.inverted()
    frame = axes.bbox.transformed(axes.figure.dpi_scale_trans.inverted())
    spots = to_inches.transform(points)
    corners = spots[front][np.argsort(spots[front, 0])]
    steps = [
        line
        for (x0, y0), (x1, y1) in pairwise(corners)
        for line in ([x0, y0, x1, y0], [x1, min(y0, y1), x1, max(y0, y1)])
    ]
    taken = np.vstack([np.column_stack([spots - 0.04, spots + 0.04]), *steps])
    lifts = _LINE * np.array(
        [0, *(side * lift for lift in np.arange(0.8, 9, 0.6) for side in (1, -1))]
    )
    for index in np.argsort(~front, kind="stable"):
        (x, y), width = spots[index], canvas.widest([labels[index]]) * 7.5 / 8
        sides = (-0.07 - width, 0.07) if front[index] else (0.07, -0.07 - width)
        places = [
            Bbox.from_bounds(x + shift, y + lift - _LINE / 2, width, _LINE)
            for lift in lifts
            for shift in (*sides, -width / 2)
        ]
        box = min(places, key=lambda place: _clashes(place, taken, frame))
        taken = np.vstack([taken, box.extents])
        middle = to_inches.inverted().transform((box.x0 + width / 2, box.y0 + _LINE / 2))
        colour = BLUE if front[index] else INK
        axes.text(
            middle[0], middle[1], labels[index], ha="center", va="center", size=7.5, color=colour
        )
        if not box.y0 - _LINE / 2 < y < box.y1 + _LINE / 2:
            edge = np.clip((x, y), box.min, box.max)
            leader = to_inches.inverted().transform([(x, y), edge])
            axes.plot(*leader.T, color=GREY, linewidth=0.4, scalex=False, scaley=False, zorder=0)


def _clashes(box: Bbox, taken: np.ndarray, frame: Bbox) -> int:
    overlaps = ((taken[:, :2] < box.max) & (taken[:, 2:] > box.min)).all(axis=1)
    return int(overlaps.sum()) + 10 * (not (frame.contains(*box.min) and frame.contains(*box.max)))
