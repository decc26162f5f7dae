"""Draw every figure that a report has the data for."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any
from unittest.mock import patch

import matplotlib as mpl
import matplotlib.style
import numpy as np
import PIL.Image
from fontTools import subset
from matplotlib.backends.backend_agg import FigureCanvasAgg

from reports.figures.canvas import STYLE, Plot
from reports.figures.critical_difference import critical_difference
from reports.figures.distributions import costs, fold_scores
from reports.figures.embeddings import embeddings
from reports.figures.heat_maps import importance, significance
from reports.figures.image import Image
from reports.figures.lines import search_progress, training_curves
from reports.figures.mistakes import confusion
from reports.figures.pareto import score_against_time
from reports.figures.variants import variant_curves
from reports.result import Report

OF_SCORES = [
    variant_curves,
    critical_difference,
    significance,
    fold_scores,
    score_against_time,
    confusion,
    embeddings,
]
OF_ANY = [costs, search_progress, importance, training_curves]
_MAX_PIXELS = 4e6
_LAYOUT_TABLES = ["GPOS", "GSUB", "MATH", "kern"]
"""A PDF's glyphs are already placed, and cutting these tables down takes longer than drawing."""


class _FontOptions(subset.Options):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.drop_tables += _LAYOUT_TABLES


def draw_figures(
    report: Report, only: Sequence[Callable[[Report], Plot | None]] = ()
) -> list[Image]:
    drawers = only or (OF_ANY if report.board.metrics[0].is_cost else OF_SCORES + OF_ANY)
    with mpl.rc_context(), warnings.catch_warnings(), patch.object(subset, "Options", _FontOptions):
        # The user's own settings, such as usetex, would break the layout.
        mpl.rcdefaults()
        mpl.style.use(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return [_save(plot) for draw in drawers if (plot := draw(report))]


def _save(plot: Plot) -> Image:
    width, height = plot.figure.get_size_inches()
    pdf, png = io.BytesIO(), io.BytesIO()
    plot.figure.savefig(pdf, format="pdf", dpi=200, metadata={"CreationDate": None})
    plot.figure.set_dpi(dpi := min(200, int(math.sqrt(_MAX_PIXELS / (width * height)))))
    (canvas := FigureCanvasAgg(plot.figure)).draw()
    # With a palette, the file is a third of the size and quicker to compress.
    pixels = PIL.Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    pixels = pixels.quantize(method=PIL.Image.Quantize.FASTOCTREE)
    pixels.putpalette(_with_white(pixels))
    pixels.save(png, "png", compress_level=3, dpi=(dpi, dpi))
    return Image(
        plot.name, plot.title, plot.caption, (width, height), png.getvalue(), pdf.getvalue()
    )


def _with_white(pixels: PIL.Image.Image) -> list[int]:
    """The background's colour was averaged with its neighbours, so it is made white again."""
    palette = np.reshape(pixels.getpalette() or [], (-1, 3))
    palette[np.asarray(pixels)[0, 0]] = 255
    return palette.ravel().tolist()
