"""The figures' shared look, and their layout.

Margins are worked out from the labels' widths: Matplotlib's layout engines draw everything
several times, which costs seconds on thirty panels.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cosgnn.text import natural_order
from reports.analysis.costs import identity
from reports.analysis.grid import Entrant
from reports.analysis.leaderboard import Leaderboard
from reports.text.tables import row_labels

_PALETTE = sns.color_palette("colorblind").as_hex()
COLOURS = [_PALETTE[index] for index in (0, 3, 2, 4, 1, 9, 5, 6)]
MARKERS = "os^Dv<>p"
BLUE, ORANGE = COLOURS[:2]
INK, GREY, FAINT = "#22272e", "#8b949e", "#e6e9ed"
FONT_SIZE = 8
MAX_PANELS = 36

STYLE: dict[str, Any] = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE + 0.5,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.labelsize": FONT_SIZE - 0.5 for axis in "xy"},
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    # Publishers refuse Type 3 fonts, Matplotlib's default.
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure


def lighter(colour: str, share: float) -> str:
    """Mix in this share of white."""
    return to_hex(tuple(part + share * (1 - part) for part in to_rgb(colour)))  # type: ignore[arg-type]


def darker(colour: str) -> str:
    """The colour for text, which needs more contrast than a marker."""
    return to_hex(tuple(0.7 * part for part in to_rgb(colour)))  # type: ignore[arg-type]


def shades(colour: str) -> Colormap:
    return LinearSegmentedColormap.from_list("", [lighter(colour, 0.88), colour])


def shorten(name: str, limit: int = 40) -> str:
    """Cut the middle, since variants differ at the end."""
    name = " ".join(name.split())
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[1 - limit // 2 :]}"


def class_order(name: str) -> tuple[float, Any]:
    """Classes that are whole numbers come in their order, so -1 before 1."""
    return int(name) if name.removeprefix("-").isdecimal() else math.inf, natural_order(name)


def method_names(board: Leaderboard) -> list[str]:
    return [shorten(str(label)) for label in row_labels(board)]


class Styles:
    """The colour and marker that each method has in every figure.

    No palette tells thirty methods apart, so the best ranked get one, and the rest are grey. Each
    method's best variant comes before any second one.
    """

    def __init__(self, board: Leaderboard) -> None:
        entrants = board.grid.entrants
        best = {e.method: e for e in reversed(entrants)}.values()
        ordered = sorted(entrants, key=lambda entrant: entrant not in best)
        self._own = {
            entrant: {"color": colour, "marker": marker}
            for entrant, colour, marker in zip(ordered, COLOURS, MARKERS, strict=False)
        }
        self._namesakes = {identity(e): style for e, style in reversed(self._own.items())}
        self._labels = {e.label: self._own.get(e) for e in entrants}

    def find(self, entrant: Entrant) -> dict[str, Any] | None:
        """The row may be of another board, such as one of timings."""
        return self._labels.get(entrant.label, self._namesakes.get(identity(entrant)))

    def of(self, entrant: Entrant) -> dict[str, Any]:
        return self.find(entrant) or {"color": GREY, "marker": "o"}


@lru_cache(maxsize=1024)
def _width(text: str) -> float:
    font = FontProperties(family="DejaVu Sans", size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def widest(texts: list[str]) -> float:
    """In inches."""
    return max(map(_width, texts), default=0.0)


def panels(
    count: int,
    size: tuple[float, float],
    *,
    per_row: int = 1,
    left: float = 0.55,
    right: float = 0.15,
    top: float = 0.3,
    bottom: float = 0.5,
    gap: tuple[float, float] = (0.5, 0.55),
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` axes, row by row. All lengths are in inches."""
    columns = min(count, per_row)
    rows = math.ceil(count / columns)
    step_x, step_y = size[0] + gap[0], size[1] + gap[1]
    width = left + columns * step_x - gap[0] + right
    height = top + rows * step_y - gap[1] + bottom
    figure = Figure(figsize=(width, height))
    axes = []
    for index in range(count):
        row, column = divmod(index, columns)
        x, y = left + column * step_x, bottom + (rows - 1 - row) * step_y
        axes.append(figure.add_axes((x / width, y / height, size[0] / width, size[1] / height)))
        # A label with a fixed place saves measuring every tick at each drawing.
        axes[-1].xaxis.set_label_coords(0.5, -0.27 / size[1])
        axes[-1].yaxis.set_label_coords(-0.48 / size[0], 0.5)
    return figure, axes


def panels_per_row(count: int) -> int:
    return count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4 + (count > 16)


def line_panels(count: int, labels: list[str]) -> tuple[Figure, list[Axes], float]:
    """Lay out line plots above a legend of these labels. Also return the legend's height."""
    per_row = panels_per_row(count)
    size = (4.2, 2.4) if count == 1 else (2.5, 1.7) if per_row == 2 else (1.9, 1.35)
    below = legend_height(labels, (size[0] + 0.5) * per_row + 0.3)
    return *panels(count, size, per_row=per_row, left=0.68, bottom=below + 0.48), below


def label_figure(figure: Figure, x: str = "", y: str = "", above: float = 0.0) -> None:
    """Name the axes once for all panels. `above` is the height of what lies below the x label."""
    width, height = figure.get_size_inches()
    figure.text(0.5, (above + 0.08) / height, x, ha="center", va="bottom")
    figure.text(0.08 / width, (1 + above / height) / 2, y, ha="left", va="center", rotation=90)


def few_ticks(axis: Axis, count: int = 5, integer: bool = False) -> None:
    """Small panels get fewer, since ticks take most of the time of drawing them."""
    count = min(count, 4) if len(axis.axes.figure.axes) > 9 else count
    axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10], integer=integer))


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Plain numbers on a logarithmic axis, about as many over any range."""
    ratio = high / low
    steps = (1,) if ratio > 100 else (1, 3) if ratio > 30 else (1, 2, 5)
    axis.set_major_locator(
        LogLocator(subs=steps, numticks=7) if ratio > 6 else MaxNLocator(5, steps=[1, 2, 5, 10])
    )
    axis.set_minor_locator(NullLocator())
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    axis.set_major_formatter(EngFormatter(sep="") if low >= 1 and high > 1e4 else plain)


def first_panels(count: int) -> str:
    """What a caption says if not all data sets get a panel."""
    return f" The first {MAX_PANELS} of {count} data sets are shown." if count > MAX_PANELS else ""


def _legend_columns(labels: list[str], width: float) -> int:
    return max(1, min(len(labels), int(width / (widest(labels) + 0.55))))


def legend_height(labels: list[str], width: float) -> float:
    """The room that `add_legend` needs in a figure of at least this width."""
    return 0.17 * math.ceil(len(labels) / _legend_columns(labels, width)) + 0.12


def add_legend(figure: Figure, handles: list[Line2D], labels: list[str]) -> None:
    columns = _legend_columns(labels, figure.get_figwidth())
    put_legend(figure, handles, labels, loc="lower center", ncols=columns, columnspacing=1.4)


def put_legend(owner: Figure | Axes, handles: list[Line2D], labels: list[str], **at: Any) -> None:
    legend = owner.legend(handles, [" "] * len(labels), **at)
    # Passed directly, a name that starts with an underscore would be dropped.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
