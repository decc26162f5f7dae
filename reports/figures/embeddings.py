"""Each method's graph embeddings, as the run projected them."""

import pandas as pd
from matplotlib.lines import Line2D

from cosgnn.errors import InputError
from cosgnn.text import natural_order
from reports.csv_text import read_csv
from reports.figures import canvas
from reports.figures.canvas import COLOURS, GREY, MARKERS, MAX_PANELS, Plot
from reports.result import Report

_SIDE = 1.9


def embeddings(report: Report) -> Plot | None:
    found = _read(report)
    if not found:
        return None
    shown = found[:MAX_PANELS]
    classes = sorted({name for *_, points in shown for name in points["class"]}, key=natural_order)
    styles = {
        name: {"color": colour, "marker": marker}
        for name, colour, marker in zip(classes, COLOURS, MARKERS, strict=False)
    }
    labels = [canvas.shorten(f"class {name}") if name else "graphs" for name in styles]
    other = {"color": GREY, "marker": "."}
    keys = [*styles.values(), *[other] * (len(classes) > len(styles))]
    labels += ["other classes"] * (len(keys) - len(labels))
    per_row = canvas.panels_per_row(len(shown))
    below = canvas.legend_height(labels, _SIDE * per_row) + 0.1
    figure, all_axes = canvas.panels(
        len(shown),
        (_SIDE, _SIDE),
        per_row=per_row,
        left=0.15,
        top=0.45,
        bottom=below,
        gap=(0.2, 0.5),
    )
    for axes, (dataset, label, points) in zip(all_axes, shown, strict=True):
        for name, own in points.groupby("class"):
            axes.scatter(own["x"], own["y"], s=7, alpha=0.7, lw=0, **styles.get(name, other))
        axes.set(
            title=f"{canvas.shorten(label, 30)}\n{canvas.shorten(dataset, 30)}",
            xticks=[],
            yticks=[],
        )
        axes.spines[:].set_visible(True)
    canvas.add_legend(
        figure, [Line2D([], [], linestyle="", markersize=4, **key) for key in keys], labels
    )
    caption = (
        "t-SNE of the graph embeddings of the first fold's winner, on that fold's validation and "
        "test graphs. Distances between clusters carry no meaning."
    )
    if len(shown) < len(found):
        caption += f" The first {len(shown)} of {len(found)} panels are shown."
    return Plot("embeddings", "Graph embeddings", caption, figure)


def _read(report: Report) -> list[tuple[str, str, pd.DataFrame]]:
    """The points of each data set and row, in the study's order."""
    found = []
    for source in report.sources:
        if source.kind != "run" or not (path := source.path / "embeddings.csv").exists():
            continue
        entrants = report.board.grid.entrants
        labels = {(e.method, e.variant): e.label for e in entrants if e.source is source}
        try:
            frame = read_csv(path).astype({"x": float, "y": float})
            groups = frame.groupby(["dataset", "method", "variant"], sort=False)
        except (ValueError, KeyError) as error:
            raise InputError(f"{path} is damaged ({error}). Restore it or remove it.") from None
        found += [(key[0], labels[key[1:]], points) for key, points in groups if key[1:] in labels]
    return sorted(found, key=lambda panel: natural_order(panel[0]))
