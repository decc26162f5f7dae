"""Each method's graph embeddings, as the run projected them."""

import math
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.lines import Line2D

from cosgnn.text import natural_order
from reports.csv_text import read_csv
from reports.figures import canvas
from reports.figures.canvas import COLOURS, GREY, MARKERS, MAX_PANELS, Plot
from reports.result import Report
from reports.sources.source import PLACE

_SIDE = 1.9
_OTHERS = "other classes"


def embeddings(report: Report) -> Plot | None:
    found = _read(report)
    if not found:
        return None
    shown = found[:MAX_PANELS]
    classes: dict[str, set[str]] = {}
    for dataset, _, points in shown:
        classes.setdefault(dataset, set()).update(points["class"])
    palettes = {dataset: _palette(names) for dataset, names in classes.items()}
    below = 0.12 + 0.15 * max(_legend_shape(palette)[0] for palette in palettes.values())
    figure, all_axes = canvas.panels(
        len(shown),
        (_SIDE, _SIDE),
        per_row=canvas.panels_per_row(len(shown)),
        left=0.15,
        top=0.45,
        bottom=below,
        gap=(0.2, 0.42 + below),
    )
    for axes, (dataset, label, points) in zip(all_axes, shown, strict=True):
        palette = palettes[dataset]
        for name, own in points.groupby("class"):
            style = palette.get(name) or palette[_OTHERS]
            axes.scatter(own["x"], own["y"], s=9, alpha=0.75, lw=0, **style)
        axes.set(
            title=f"{canvas.shorten(label, 30)}\n{canvas.shorten(dataset, 30)}",
            xticks=[],
            yticks=[],
        )
        axes.spines[:].set_visible(True)
        if any(palette):
            canvas.put_legend(
                axes,
                [Line2D([], [], linestyle="", markersize=4, **key) for key in palette.values()],
                _labels(palette),
                **{"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 0.1},
                **{"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.9},
                ncols=_legend_shape(palette)[1],
                labelspacing=0.25,
            )
    caption = (
        "t-SNE of the graph embeddings of the first fold's winner, on that fold's validation and "
        "test graphs. Colours are the classes of each data set. Distances between clusters "
        "carry no meaning."
    )
    if len(shown) < len(found):
        caption += f" The first {len(shown)} of {len(found)} panels are shown."
    return Plot("embeddings", "Graph embeddings", caption, figure)


def _palette(names: set[str]) -> dict[str, dict[str, Any]]:
    """Each colour serves twice, with two markers. Any further classes share grey."""
    looks = [
        {"color": colour, "marker": MARKERS[(index + turn) % len(MARKERS)]}
        for turn in (0, 2)
        for index, colour in enumerate(COLOURS)
    ]
    palette = dict(zip(sorted(names, key=canvas.class_order), looks, strict=False))
    return palette | ({_OTHERS: {"color": GREY, "marker": "."}} if len(names) > len(looks) else {})


def _labels(palette: dict[str, Any]) -> list[str]:
    return [canvas.shorten(name, 24) for name in palette]


def _legend_shape(palette: dict[str, Any]) -> tuple[int, int]:
    """The rows and columns with which the legend fits below its panel."""
    columns = max(1, int(_SIDE / (canvas.widest(_labels(palette)) + 0.23)))
    return math.ceil(len(palette) / columns), columns


def _points(path: Path) -> pd.DataFrame:
    return read_csv(path)[[*PLACE, "class", "x", "y"]].astype({"x": float, "y": float})


def _read(report: Report) -> list[tuple[str, str, pd.DataFrame]]:
    """The points of each data set and row, in the study's order."""
    found = []
    for source in report.sources:
        if (frame := source.table("embeddings.csv", _points)) is None:
            continue
        entrants = report.board.grid.entrants
        labels = {(e.method, e.variant): e.label for e in entrants if e.source is source}
        groups = frame.groupby(["dataset", "method", "variant"], sort=False)
        found += [(key[0], labels[key[1:]], points) for key, points in groups if key[1:] in labels]
    return sorted(found, key=lambda panel: natural_order(panel[0]))
