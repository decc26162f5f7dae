"""Find the table in a CSV file: its separator, its header and its rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from reports.csv_text import restore
from reports.errors import InputError
from reports.metrics import KNOWN, canonical_name
from reports.sources.numbers import is_number, is_score
from reports.sources.source import FIT_FIELDS

MAX_BYTES = 500 * 2**20
_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"

_ROLES = {
    "method": ["method", "methods", "model", "models", "algorithm", "method_name", "model_name"],
    "dataset": ["dataset", "datasets", "data_set", "data_sets", "dataset_name", "benchmark"],
    "value": ["value", "score", "result"],
    "mean": ["mean"],
    "std": ["std", "sd", "stdev", "stddev", "std_dev", "standard_deviation"],
    "seed": ["seed", "repeat", "repetition", "run"],
    "reason": ["reason", "status"],
    **{name: [name] for name in ["metric", "variant", "fold", "config", "mode", "unit"]},
    **{name: [name] for name in FIT_FIELDS},
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words}

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    header: list[str]
    rows: list[Row]
    """Each as long as the header."""
    captions: list[Row]
    """Lines below the header that hold one text alone, such as a footnote."""


def role_of(title: str) -> str:
    """The field that a column holds; empty if its title is none that we know."""
    return _ROLE_OF.get("_".join(re.findall(r"[^\W_]+", title.casefold())), "")


def is_long(header: list[str]) -> bool:
    return {"method", "dataset"} <= set(map(role_of, header))


def names_a_metric(title: str) -> bool:
    return canonical_name(title) in KNOWN


def read_sheet(path: Path) -> Sheet:
    text = _read_text(path)
    found = []
    for separator in _SEPARATORS:
        top = list(islice(_rows(path, text, separator), _HEADER_WITHIN))
        found += [(*fit, separator) for fit in _header_candidates(top)]
    if not found:
        raise InputError(
            f"{path} holds no table of scores. It needs the columns method, dataset and either "
            "value or mean; or a row a method and a column a data set."
        )
    *_, header_line, separator = max(found, key=lambda fit: (fit[0], fit[1], -fit[2]))
    (_, header), *body = (row for row in _rows(path, text, separator) if row[0] >= header_line)
    if body and text.count('"') % 2 and "\n" in body[-1][1][-1]:
        raise InputError(f"{path}, line {body[-1][0]}: a quotation mark is never closed. Close it.")
    rows, captions = [], []
    for line, cells in body:
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}. Put "
                f"quotes round any cell that contains {separator!r}, or name the extra column."
            )
        if sum(map(bool, cells)) == 1:
            if any(_is_row(cells[-1].split(other), header) for other in _SEPARATORS):
                raise InputError(
                    f"{path}, line {line}: its cells are not separated by {separator!r}, as "
                    "those of the header are. Use one separator throughout."
                )
            captions.append((line, cells))
        elif cells != header:
            rows.append((line, cells + [""] * (len(header) - len(cells))))
    return Sheet(path, separator, header, rows, captions)


def _is_row(cells: list[str], header: list[str]) -> bool:
    return len(cells) >= len(header) and any(map(is_number, cells))


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB. Keep one row a test score.")
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    """The lines that hold something, without the empty cells at their end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [restore(cell).strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from None


def _header_candidates(rows: list[Row]) -> Iterator[tuple[int, int, int]]:
    """Lines that could be the header, as (strength of the evidence, width, line number)."""
    for position, (line, cells) in enumerate(rows):
        below = next((row for _, row in rows[position + 1 :] if sum(map(bool, row)) > 1), [])
        if is_long(cells):
            yield 3, len(cells), line
        elif len(cells) < 2 or not any(map(is_number, below)):
            continue
        elif {"method", "dataset"} & set(map(role_of, cells)):
            yield 2, len(cells), line
        elif len(below) <= len(cells) and not any(is_score(cell) for cell in cells[1:] if cell):
            yield 1, len(cells), line
