"""A user's files as tables of named columns."""

from collections.abc import Iterable
from functools import cache

from cosgnn.data.io.files import File
from cosgnn.data.tabular.table import SourceTable
from cosgnn.errors import InputError
from cosgnn.tables import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, read_sheet
from cosgnn.text import plain_name

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)


def read_table(file: File, expected: Iterable[str | None]) -> SourceTable:
    """Read a table without its empty rows.

    Args:
        expected: Names that its columns may have. The row that has the most of them is the header.
    """
    wanted = {plain_name(name) for name in expected if name}
    is_wanted = cache(lambda cell: wanted & {plain_name(cell.lstrip("#"))})
    with file.open() as stream:
        sheet = read_sheet(
            file.place, stream, lambda cells, _: (len(set().union(*map(is_wanted, cells))),)
        )
    if not sheet.names:
        raise InputError(f"{file.place} is empty. It needs a header and a row for each record.")
    place, noun, lines, columns = sheet.place, sheet.noun, sheet.lines, sheet.columns

    @cache
    def cells(position: int) -> object:
        # The joined column replaces its chunks, so that it is not held in memory twice.
        columns[position] = columns[position].combine_chunks()
        return columns[position]

    return SourceTable(
        place, sheet.names, len(lines), cells, lambda row: f"{place}, {noun} {lines[row]}"
    )
