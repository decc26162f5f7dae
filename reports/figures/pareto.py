from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from cosgnn.text import counted, listed
from reports.figures import canvas
from reports.figures.canvas import GREY, Plot
from reports.result import Report
from reports.sources.source import AUTO
from reports.text.costs import preprocessing_remarks
from reports.text.formatting import scale_of

_LINE = 0.125
"""The height of a label, in inches."""


def score_against_time(report: Report) -> Plot | None:
    if not report.tradeoffs:
        return None
    names, scale = canvas.method_names(report.board), scale_of(report.board)
    entrants, styles = report.board.grid.entrants, canvas.Styles(report.board)
    crowded = max(len(tradeoff.entrants) for tradeoff in report.tradeoffs) > 12
    size = (6.5, 4) if crowded else (3.1, 2.4)
    figure, all_axes = canvas.panels(
        len(report.tradeoffs), size, per_row=2 - crowded, left=0.68, top=0.15, gap=(0.8, 0.65)
    )
    for axes, tradeoff in zip(all_axes, report.tradeoffs, strict=True):
        times, scores, front = tradeoff.times, tradeoff.scores * scale.factor, tradeoff.on_front
        axes.set_xscale("log")
        order = np.flatnonzero(front)[np.argsort(times[front])]
        axes.step(times[order], scores[order], where="post", color=GREY, linewidth=0.8, zorder=1)
        for entrant, time, score, is_on in zip(
            tradeoff.entrants, times, scores, front, strict=True
        ):
            fill = "full" if is_on else "none"
            axes.plot(time, score, ms=5, fillstyle=fill, **styles.of(entrants[entrant]))
        margin = max(np.ptp(np.log(times)) * (0.12 if crowded else 0.16), 0.1)
        axes.set_xlim(times.min() / np.exp(margin), times.max() * np.exp(margin))
        axes.margins(y=0.14)
        axes.set(xlabel=tradeoff.label, ylabel=scale.titled(report.board.title))
        canvas.log_ticks(axes.xaxis, *axes.get_xlim())
        canvas.few_ticks(axes.yaxis, 6)
        labels = [names[entrant] for entrant in tradeoff.entrants]
        colours = [canvas.darker(styles.of(entrants[at])["color"]) for at in tradeoff.entrants]
        _label_points(axes, np.column_stack([times, scores]), labels, colours, front)

    shared = listed(list(dict.fromkeys(counted(t.datasets, "data set") for t in report.tradeoffs)))
    caption = [
        f"Mean score against total time, over the {shared} that a panel's methods all have."
        if len(report.board.grid.columns) > 1
        else f"On {report.board.grid.columns[0].label}.",
        "Filled points form the Pareto front: no method is both better and faster.",
    ]
    if swept := [tradeoff for tradeoff in report.tradeoffs if tradeoff.from_sweep]:
        caption.append(
            "The search and the chosen fit are those of one fold of the sweep, and include all "
            "preprocessing, training and inference."
        )
        caption += preprocessing_remarks(report.board, report.costs)
    if len(swept) < len(report.tradeoffs):
        caption.append("A measured training or inference time leaves out preprocessing.")
    if any(entrants[index].method == AUTO for tradeoff in swept for index in tradeoff.entrants):
        caption.append(f"{AUTO} is charged all the fits that it chose from.")
    absent: dict[str, list[str]] = {}
    for tradeoff in report.tradeoffs:
        if left := [e.label for index, e in enumerate(entrants) if index not in tradeoff.entrants]:
            absent.setdefault(listed(left, 12), []).append(f'"{tradeoff.label}"')
    for left_out, panels in absent.items():
        where = "" if len(panels) == len(report.tradeoffs) else f" in {listed(panels)}"
        caption.append(f"Not shown{where}, for want of a time or a score: {left_out}.")
    return Plot("pareto", "Score against time", " ".join(caption), figure)


def _label_points(
    axes: Axes, points: np.ndarray, labels: list[str], colours: list[str], front: np.ndarray
) -> None:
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
        starts = [(x + dx, y + lift - _LINE / 2) for lift in lifts for dx in (*sides, -width / 2)]
        low = np.array(starts)
        high = np.add(low, (width, _LINE))
        # A label that is nearer to another point than to its own would be read as that one's.
        distances = np.linalg.norm(np.clip(spots, low[:, None], high[:, None]) - spots, axis=2)
        misleads = distances.min(axis=1) < distances[:, index] - 0.005
        best = (_clashes(low, high, taken, frame) + 0.5 * misleads).argmin()
        box = Bbox([low[best], high[best]])
        taken = np.vstack([taken, box.extents])
        middle = to_inches.inverted().transform((box.x0 + width / 2, box.y0 + _LINE / 2))
        axes.text(
            middle[0],
            middle[1],
            labels[index],
            ha="center",
            va="center",
            size=7.5,
            color=colours[index],
        )
        if misleads[best] or not box.y0 - _LINE / 2 < y < box.y1 + _LINE / 2:
            edge = np.clip((x, y), box.min, box.max)
            leader = to_inches.inverted().transform([(x, y), edge])
            axes.plot(*leader.T, color=GREY, linewidth=0.4, scalex=False, scaley=False, zorder=0)


def _clashes(low: np.ndarray, high: np.ndarray, taken: np.ndarray, frame: Bbox) -> np.ndarray:
    """For each box, given by its two corners, how much it would hide or stick out."""
    overlaps = ((taken[:, :2] < high[:, None]) & (taken[:, 2:] > low[:, None])).all(axis=2)
    return overlaps.sum(axis=1) + 10 * ((low < frame.min) | (high > frame.max)).any(axis=1)
