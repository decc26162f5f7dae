"""Where the best method of each data set goes wrong."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports.analysis.grid import Grid
from reports.csv_text import TEXT_COLUMNS, read_csv
from reports.sources.source import PLACE, Source

_KEYS = [*PLACE, "split", "selected_on"]
_PAIR = ["target", "label", "prediction"]
_COLUMNS = {
    "confusion.csv": [*_PAIR, "count"],
    "mistakes.csv": ["row", "id", "fold", *_PAIR, "miss"],
}


@dataclass(frozen=True)
class Mistakes:
    """Of one cell, over the test graphs of all its folds. Labels and predictions are text."""

    entrant: int
    column: int
    about: dict[str, Any]
    """What the run recorded of the data set."""
    confusion: pd.DataFrame
    """target, label, prediction, count"""
    worst: pd.DataFrame
    """row, id, fold, target, label, prediction, miss; the worst comes first."""


def find_mistakes(grid: Grid) -> list[Mistakes]:
    """For each column, those of the best-scoring row whose run kept them."""
    tables = {source.name: _read(source) for source in grid.sources}
    found = []
    for column, scores in enumerate(grid.signed_scores().T):
        for entrant in np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]:
            cell = grid.cells[entrant][column]
            key = tuple(getattr(cell.rows[0], name) for name in _KEYS)
            parts = tables[grid.entrants[entrant].source.name]
            confusion, worst = (frame.iloc[rows.get(key, [])] for frame, rows in parts)
            if len(confusion):
                found.append(Mistakes(int(entrant), column, cell.about, confusion, worst))
                break
    return found


def _read(source: Source) -> list[tuple[pd.DataFrame, dict[Any, Any]]]:
    """Each of the two tables, with the positions of each cell's rows."""

    def read(columns: list[str], path: Path) -> pd.DataFrame:
        return read_csv(path, {*TEXT_COLUMNS, *columns} - {"count", "miss"})[[*_KEYS, *columns]]

    frames = (source.table(name, partial(read, own)) for name, own in _COLUMNS.items())
    return [(pd.DataFrame(), {}) if f is None else (f, f.groupby(_KEYS).indices) for f in frames]
