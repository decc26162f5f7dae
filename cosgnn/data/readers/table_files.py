"""CSV and Parquet files as tables."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from cosgnn.data.files import File
from cosgnn.data.readers.table import Table, plain_name
from cosgnn.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *PARQUET_SUFFIXES)

_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 100


def read_table(file: File, expected: Iterable[str | None]) -> Table:
    """Read a table without its empty rows.

    Args:
        expected: Names that its columns may have. The line and separator that give the most of
            them are the header's, and what stands above is a title.
    """
    if file.suffix in PARQUET_SUFFIXES:
        return _read_parquet(file)
    text = read_text(file)
    line, separator, names = _find_header(text, {plain_name(name) for name in expected if name})
    if not names:
        raise InputError(f"{file.place} is empty. It needs a header and a row for each record.")
    body = "".join(text.split("\n", line)[line:])
    del text
    columns, lines = _parse_regular(body, separator, len(names), line) or _parse_irregular(
        body, separator, len(names), line, file.place
    )
    keep = ~(_rows_equal(columns, [""] * len(names)) | _rows_equal(columns, names))
    if not keep.all():
        columns, lines = [column.filter(keep) for column in columns], lines[keep]
    return Table(
        file.place,
        names,
        len(lines),
        columns.__getitem__,
        lambda row: f"{file.place}, line {lines[row]}",
    )


def read_text(file: File) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(file.read()), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{file.place} is not UTF-8 text. Save it as UTF-8.") from None


def _read_parquet(file: File) -> Table:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(file.read())).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {file.place} ({error}). Save or copy it again.") from None
    return Table(
        file.place,
        table.column_names,
        table.num_rows,
        lambda position: table.column(position).combine_chunks(),
        lambda row: f"{file.place}, row {row + 1}",
    )


def _find_header(text: str, expected: set[str]) -> tuple[int, str, list[str]]:
    """Its line, separator and names. If no name is known, the first of the widest lines."""
    best, header = (False, 0, False, 0), (0, ",", list[str]())
    for line, content in enumerate(islice(_lines(text), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([content], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            names = [cell.strip() for cell in cells]
            known = len(expected.intersection(plain_name(name.lstrip("#")) for name in names))
            # Spaces also split a title into words, so they count only if nothing else works.
            is_mark = separator != " "
            # A title has one cell. Beyond that, a row that happens to hold a "y" must not win.
            filled = min(sum(map(bool, names)), 2 if known else len(names))
            merit = (is_mark and known > 0, known, is_mark, filled)
            if any(names) and merit > best:
                best, header = merit, (line, separator, [names[0].lstrip("# "), *names[1:]])
    return header


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _parse_regular(
    body: str, separator: str, width: int, header_line: int
) -> tuple[list[pa.Array], NDArray[np.int64]] | None:
    """By Arrow, if each line is one row of the header's width."""
    if separator == " " or f'{separator} "' in body:
        return None
    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body.encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != body.count("\n") + (not body.endswith("\n")):
        return None
    columns = [column.combine_chunks() for column in table.columns]
    return columns, np.arange(table.num_rows) + header_line + 1


def _parse_irregular(
    body: str, separator: str, width: int, header_line: int, place: str
) -> tuple[list[pa.Array], NDArray[np.int64]]:
    """Rows may span lines, leave out their last cells or end in spare separators."""
    reader = csv.reader(_lines(body), delimiter=separator, skipinitialspace=True, strict=True)
    cells: list[str] = []
    lines, line = [], header_line + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{place}, line {line}: has {len(row)} values, but the header on line "
                    f"{header_line} has {width}. Put a value that contains {separator!r} in "
                    "double quotes."
                )
            cells += row[:width] + [""] * (width - len(row))
            lines.append(line)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{place}, line {line}: {error}. Check its double quotes.") from None
    columns = [pa.array(cells[position::width], pa.string()) for position in range(width)]
    return columns, np.array(lines, np.int64)


def _rows_equal(columns: list[pa.Array], texts: list[str]) -> NDArray[np.bool_]:
    """Finds empty rows, and the repeated headers of files that were joined."""
    equal = np.ones(len(columns[0]), bool)
    for column, text in zip(columns, texts, strict=True):
        equal &= pc.equal(pc.utf8_trim_whitespace(column), text).to_numpy(zero_copy_only=False)
        if not equal.any():
            break
    return equal
