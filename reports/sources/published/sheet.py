"""A file of scores as a header and rows of text."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from cosgnn import tables
from cosgnn.errors import InputError
from reports.csv_text import restore
from reports.sources.published.numbers import is_number, is_score
from reports.sources.published.titles import join_header_rows
from reports.sources.source import FIT_FIELDS

MAX_BYTES = 500 * 2**20
# With spaces between the cells, a missing score would shift the rest of its row.
_SEPARATORS = ",;\t|"

_ROLES = {
    "method": ["method", "methods", "model", "models", "algorithm", "method_name", "model_name"],
    "dataset": ["dataset", "datasets", "data_set", "data_sets", "dataset_name", "benchmark"],
    "value": ["value", "score", "result"],
    "mean": ["mean"],
    "std": ["std", "sd", "stdev", "stddev", "std_dev", "standard_deviation"],
    "seed": ["seed", "repeat", "repetition", "run"],
    "reason": ["reason", "status"],
    **{name: [name] for name in ["metric", "variant", "fold", "config", "picked", "mode", "unit"]},
    **{name: [name] for name in FIT_FIELDS},
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words}


@dataclass(frozen=True)
class ScoreSheet:
    path: Path
    separator: str
    header: list[str]
    grid: pd.DataFrame
    """A column for each position in the header, indexed by line."""
    captions: str
    """The titles above the header, and the lines below that hold one text alone."""
    notes: list[str]


@lru_cache(4096)
def role_of(title: str) -> str:
    """The field that a column holds; empty if its title is none that we know."""
    return _ROLE_OF.get("_".join(re.findall(r"[^\W_]+", title.casefold())), "")


def is_long(header: list[str]) -> bool:
    return {"method", "dataset"} <= set(map(role_of, header))


def read_sheet(path: Path) -> ScoreSheet:
    try:
        with path.open("rb") as stream:
            sheet = tables.read_sheet(str(path), stream, _evidence, _SEPARATORS, MAX_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    header = list(map(restore, sheet.names))
    cells = {at: _texts(column.to_pylist()) for at, column in enumerate(sheet.columns)}
    grid = pd.DataFrame(cells, pd.Index(sheet.lines, name="line"), dtype=object)
    is_caption = (grid.to_numpy() != "").sum(axis=1) < 2
    captions = dict(zip(grid.index[is_caption], map("".join, grid.values[is_caption]), strict=True))
    grid = grid[~is_caption]
    if not any(_evidence(header, grid.iloc[0].tolist() if len(grid) else [])):
        raise InputError(
            f"{path} holds no table of scores. It needs the columns method, dataset and either "
            "value or mean; or a row a method and a column a data set."
        )
    above = [cells for _, cells in sheet.above]
    if above and not is_long(header):
        header = join_header_rows(path, above[-1], header)
    width = max(at for at, title in enumerate(header, 1) if title)
    if len(spilt := grid.index[(grid.values[:, width:] != "").any(axis=1)]):
        raise InputError(
            f"{path}, line {spilt[0]}: has a value beyond the header's {width} titles. Name the "
            "extra column, or put a value that contains the separator in double quotes."
        )
    for line, text in captions.items():
        rows = (text.split(separator) for separator in _SEPARATORS)
        if any(len(row) >= width and any(map(is_number, row)) for row in rows):
            raise InputError(
                f"{path}, line {line}: its cells are not separated by {sheet.separator!r}, as "
                "those of the header are. Use one separator throughout."
            )
    notes = []
    if captions:
        lines = ", ".join(map(str, list(captions)[:10]))
        notes.append(f"Lines of {path.name} that hold no scores were skipped: {lines}.")
    if sheet.others:
        notes.append(f"Not read in {path.name}: {', '.join(sheet.others)}.")
    text = " ".join([*map(" ".join, above), *captions.values()])
    return ScoreSheet(path, sheet.separator, header[:width], grid.iloc[:, :width], text, notes)


def _texts(cells: list[object]) -> list[str]:
    texts = ["" if cell is None else str(cell) for cell in cells]
    plain = {text: restore(text).strip() for text in set(texts)}
    return [plain[text] for text in texts]


def _evidence(cells: list[str], below: list[str]) -> tuple[int, int]:
    """How surely a row is the header, and then its width."""
    width = max((at for at, cell in enumerate(cells, 1) if cell), default=0)
    if is_long(cells):
        return 3, width
    if width < 2 or not any(map(is_number, below)):
        return 0, 0
    if {"method", "dataset"} & set(map(role_of, cells)):
        return 2, width
    is_titles = not any(is_score(cell) for cell in cells[1:] if cell)
    return (1, width) if is_titles else (0, 0)
