"""The one reader of tables, for data and for scores: CSV, Markdown, workbooks and Parquet.

`place` is a file's name, as messages show it. A final .gz has the file unpacked.
"""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, islice
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import webencodings
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from cosgnn.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = ",;\t| "
HEADER_WITHIN = 100
"""A header is looked for among this many lines from the top."""
MAX_BYTES = 2 << 30
MAX_BOMB_BYTES = 256 << 20
"""The limit for a file that unpacks to over 200 times its size, which real data does not."""

_BLOCK_BYTES = 1 << 20
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKDOWN_RULE = re.compile(rb"^(?= *\||.*--) *\|? *:?-+:? *(\| *:?-+:? *)+\|? *$", re.MULTILINE)
_MARKDOWN_STYLE = re.compile(r"\*\*(.+)\*\*|`(.+)`|\[(.+?)\]\(\w+://\S+\)")

Row = tuple[int, list[str]]
"""A line number and the cells that start on that line."""
Evidence = Callable[[list[str], list[str]], tuple[int, ...]]
"""Scores how likely a row is to be the header, given the next row that has several cells. The
scores compare as tuples, and all zeros mean that nothing speaks for the row."""


class Sheet(NamedTuple):
    """A table without its empty rows and repeated headers."""

    place: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.int64]
    above: tuple[Row, ...] = ()
    """What stands above the header: titles, or the upper row of a header in two rows."""
    separator: str = ""
    noun: str = "line"
    """What messages call the numbers in `lines`: "line" or "row"."""
    others: tuple[str, ...] = ()
    """The file's other sheets or tables, which were not read."""


class _Header(NamedTuple):
    score: tuple[Any, ...]
    line: int
    names: list[str]
    above: tuple[Row, ...]
    separator: str


def check_size(place: str, size: int, packed: int, limit: int | None = None) -> None:
    """Refuse a file that is too large, or that unpacks like a decompression bomb."""
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"{place} holds over {limit >> 20:,} MiB, the limit. Use a part of it.")
    if size > max(MAX_BOMB_BYTES, 200 * packed):
        raise InputError(
            f"{place} unpacks to over {MAX_BOMB_BYTES >> 20} MiB and 200 times its size. "
            "If it really is your data, give it as a plain file."
        )


def read_bytes(place: str, stream: IO[bytes]) -> bytes:
    """Read a whole file within the size limits."""
    return _joined(_blocks(place, stream))


def read_utf8(place: str, stream: IO[bytes]) -> bytes:
    """Read a text file as UTF-8 with Unix line ends, whichever way it was saved."""
    return _as_utf8(place, _blocks(place, stream))


def read_sheet(
    place: str,
    stream: IO[bytes],
    evidence: Evidence,
    separators: str = SEPARATORS,
    limit: int | None = None,
) -> Sheet:
    """Read a table in any of the formats, finding its header and its separator.

    The header is the row with the most `evidence`. If no row has any, it is the first of the
    widest.
    """
    blocks = _blocks(place, stream, limit)
    if place.lower().removesuffix(".gz").endswith(PARQUET_SUFFIXES):
        return _read_parquet(place, _joined(blocks), limit)
    blocks = chain([start := next(blocks, b"")], blocks)
    if start.startswith(_WORKBOOK_STARTS):
        return _read_workbook(place, _joined(blocks), evidence, limit)
    content = _as_utf8(place, blocks)
    top = list(islice(io.BytesIO(content), HEADER_WITHIN))
    if any(b"|" in line and _MARKDOWN_RULE.match(line) for line in top):
        return _read_one_of(place, _markdown_tables(content.decode()), evidence, "line")
    texts = [line.decode() for line in top]
    # Every separator that does not occur would give the same single column.
    absent = [mark for mark in separators if not any(mark in text for text in texts)]
    marks = (mark for mark in separators if mark not in absent[1:])
    found = (_find_header(list(_top_rows(texts, mark)), evidence, mark) for mark in marks)
    header = max(found, key=lambda header: (header.score, -header.line))
    if not header.names:
        return _sheet(place, header, [], np.empty(0, np.int64))
    # A name may hold a line break, as that of a wrapped cell does.
    first = header.line + sum(name.count("\n") for name in header.names) + 1
    header = header._replace(names=[" ".join(name.split("\n")) for name in header.names])
    offset = sum(map(len, top[: first - 1]))
    if columns := _parse_regular(content, offset, header):
        return _sheet(place, header, columns, np.arange(first, first + len(columns[0])))
    rows = _parse_irregular(place, content, offset, first, header.separator)
    return _sheet(place, header, *_to_columns(place, rows, header))


def parse_columns(
    content: bytes | pa.Buffer, separator: str, width: int, kind: pa.DataType, *, gaps: bool
) -> list[pa.ChunkedArray]:
    """Parse strict CSV that has no header, or raise `ArrowInvalid`.

    With `gaps`, a cell may be empty, and an empty line is a row of empty cells.
    """
    names = [str(position) for position in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * _BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=not gaps),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, kind), null_values=None if gaps else []
        ),
    ).columns


def _blocks(place: str, stream: IO[bytes], limit: int | None = None) -> Iterator[bytes]:
    unpacked = gzip.GzipFile(fileobj=stream) if place.lower().endswith(".gz") else stream
    try:
        while block := unpacked.read(_BLOCK_BYTES):
            check_size(place, unpacked.tell(), stream.tell(), limit)
            yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        if unpacked is stream:
            raise
        raise InputError(f"Cannot unpack {place} ({error}). Copy it again.") from None


def _joined(blocks: Iterable[bytes]) -> bytes:
    # `bytes.join` would hold the file in memory twice.
    content = io.BytesIO()
    content.writelines(blocks)
    return content.getvalue()


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cosgnn-cp1252", _as_cp1252)


def _as_utf8(place: str, blocks: Iterator[bytes]) -> bytes:
    """Decode by the byte-order mark, or else as UTF-8.

    Bytes that are not valid UTF-8 are read as Windows-1252, which Excel writes.
    """
    texts, _ = webencodings.iter_decode(blocks, "utf-8", "cosgnn-cp1252")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    content = _joined(newlines.decode(text, not text).encode() for text in chain(texts, [""]))
    if b"\0" in content[:12]:
        raise InputError(f'{place} is not text. Save it as "CSV UTF-8".')
    return content


def _top_rows(texts: list[str], separator: str) -> Iterator[Row]:
    """Parse each line on its own, so that a stray quote in a title cannot hide the header."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    for start in range(len(texts)):
        with suppress(csv.Error):
            cells = next(reader := parse(texts[start:]))
            yield (
                start + 1,
                next(parse(texts[start:], strict=True)) if reader.line_num > 1 else cells,
            )


def _find_header(rows: list[Row], evidence: Evidence, separator: str = "") -> _Header:
    """Choose the row that is most likely to be the header."""
    rows = [(line, [cell.strip(" \t") for cell in cells]) for line, cells in rows]
    rows = [row for row in rows if any(map(str.strip, row[1]))]
    filled = [len(cells) - cells.count("") for _, cells in rows]
    best = _Header((), 0, [], (), separator)
    for at, (line, cells) in enumerate(rows):
        below = next((rows[i][1] for i in range(at + 1, len(rows)) if filled[i] > 1), [])
        sure = any(found := evidence(cells, below))
        # Spaces also split a title into words, so they count only if nothing else works.
        is_mark = separator != " "
        # A row of several cells beats a title, which has one. If there is evidence, width counts
        # no further, or a wide row of data that happens to hold a "y" would beat the header.
        score = (is_mark and sure, found, is_mark, min(filled[at], 2) if sure else filled[at])
        if score > best.score:
            best = _Header(score, line, cells, tuple(rows[:at]), separator)
    return best


def _parse_regular(content: bytes, offset: int, header: _Header) -> list[pa.ChunkedArray] | None:
    """Parse quickly with Arrow. Return None unless each line is one row of the header's width."""
    if header.separator == " " or content.find(f'{header.separator} "'.encode(), offset) >= 0:
        return None
    body = pa.py_buffer(content)[offset:]
    try:
        columns = parse_columns(body, header.separator, len(header.names), pa.string(), gaps=True)
    except pa.ArrowInvalid:
        return None
    lines = content.count(b"\n", offset) + (not content.endswith(b"\n"))
    return columns if len(columns[0]) == lines else None


def _parse_irregular(
    place: str, content: bytes, offset: int, first: int, separator: str
) -> Iterator[Row]:
    """Parse rows that may span lines, leave out their last cells or end in spare separators."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    stream, line = io.BytesIO(content), first
    stream.seek(offset)
    reader = parse(map(bytes.decode, stream))
    try:
        for cells in reader:
            end = stream.tell()
            # A stray quote is harmless within its line, but would swallow those below.
            if first + reader.line_num > line + 1 or (cells and cells[-1].endswith("\n")):
                next(parse([content[offset:end].decode()], strict=True))
            yield line, cells
            line, offset = first + reader.line_num, end
    except csv.Error as error:
        raise InputError(f"{place}, line {line}: {error}. Check its double quotes.") from None


def _to_columns(
    place: str, rows: Iterator[Row], header: _Header
) -> tuple[list[pa.ChunkedArray], NDArray[np.int64]]:
    """Convert rows in batches, since a cell takes ten times more memory in Python than in Arrow."""
    width, batches, lines = len(header.names), list[list[pa.Array]](), array("q")
    while not batches or len(batches[-1][0]):
        cells: list[str] = []
        for line, row in islice(rows, 200_000 // width + 1):
            if len(row) > width and any(map(str.strip, row[width:])):
                raise InputError(
                    f"{place}, line {line}: has {len(row)} values, but the header on line "
                    f"{header.line} has {width}. Name the extra column, or put a value that "
                    f"contains {header.separator or '|'!r} in double quotes."
                )
            cells += row if len(row) == width else row[:width] + [""] * (width - len(row))
            lines.append(line)
        batches.append([pa.array(cells[at::width], pa.string()) for at in range(width)])
    return [pa.chunked_array(parts) for parts in zip(*batches, strict=True)], np.array(lines)


def _sheet(
    place: str, header: _Header, columns: list[pa.ChunkedArray], lines: NDArray[np.int64]
) -> Sheet:
    """Assemble the table, dropping empty rows and repeats of the header."""
    names = [(name if at else name.lstrip("# ")).strip() for at, name in enumerate(header.names)]
    for texts in ([""] * len(names), names) if names else ():
        equal = np.ones(len(lines), bool)
        for column, text in zip(columns, texts, strict=True):
            if equal.any():
                equal &= pc.equal(pc.utf8_trim_whitespace(column), text).to_numpy()
        if equal.any():
            keep = pa.array(~equal)
            columns, lines = [column.filter(keep) for column in columns], lines[~equal]
    return Sheet(place, names, columns, lines, header.above, header.separator)


def _read_one_of(
    place: str, tables: Iterable[tuple[str, Iterator[Row]]], evidence: Evidence, noun: str
) -> Sheet:
    """Read the sheet or Markdown table whose header has the most evidence. A tie is an error."""
    found = {}
    for name, rows in tables:
        top = list(islice(rows, HEADER_WITHIN))
        if (header := _find_header(top, evidence)).names:
            found[name] = header, chain([row for row in top if row[0] > header.line], rows)
    if not found:
        return Sheet(place, [], [], np.empty(0, np.int64))
    strength = {name: header.score[1][0] for name, (header, _) in found.items()}
    best, *ties = (name for name in found if strength[name] == max(strength.values()))
    if ties:
        raise InputError(
            f"{place} has several tables that could be meant ({', '.join([best, *ties][:9])}). "
            "Save the one that you mean as a file of its own."
        )
    header, rows = found.pop(best)
    place = f"{place}, {best}" if found else place
    sheet = _sheet(place, header, *_to_columns(place, rows, header))
    return sheet._replace(noun=noun, others=tuple(found))


def _markdown_tables(text: str) -> Iterator[tuple[str, Iterator[Row]]]:
    def cells(line: str) -> list[str]:
        parts = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        styled = (_MARKDOWN_STYLE.fullmatch(part.strip()) or part for part in parts)
        plain = (part if isinstance(part, str) else part[part.lastindex or 0] for part in styled)
        return [part.replace("\\|", "|").strip() for part in plain]

    for _, group in groupby(enumerate(text.split("\n"), 1), lambda line: "|" in line[1]):
        lines = list(group)
        rows = [(at, cells(line)) for at, line in lines if not _MARKDOWN_RULE.match(line.encode())]
        if 0 < len(rows) < len(lines):
            yield f"the table on line {rows[0][0]}", iter(rows)


def _read_workbook(place: str, content: bytes, evidence: Evidence, limit: int | None) -> Sheet:
    import python_calamine as calamine

    def text(cell: Any) -> str:
        # Every number is stored as a float, and an id must not become 7.0.
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0")
        return cell.value if isinstance(cell, calamine.CellError) else str(cell)

    def rows(name: str) -> Iterator[Row]:
        sheet: Any = book.get_sheet_by_name(name, load_merged_cells=False)
        for line, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1):
            if cells.count("") < len(cells):
                yield line, list(map(text, cells))

    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_size(place, sum(m.file_size for m in archive.infolist()), len(content), limit)
                # Unlike calamine, zipfile unpacks no more than the size that a member declares.
                if member := archive.testzip():
                    raise zipfile.BadZipFile(f"{member} is damaged")
        book = calamine.load_workbook(io.BytesIO(content))
        shown = calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
        return _read_one_of(place, ((f"sheet {n!r}", rows(n)) for n in names), evidence, "row")
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"Cannot read {place} as a workbook ({error}). Save the table alone, as CSV."
        ) from None


def _read_parquet(place: str, content: bytes, limit: int | None) -> Sheet:
    from pyarrow import parquet

    try:
        file, batches, size = parquet.ParquetFile(pa.BufferReader(content)), [], 0
        for batch in file.iter_batches():
            check_size(place, size := size + batch.nbytes, len(content), limit)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {place} ({error}). Save or copy it again.") from None
    return Sheet(place, table.column_names, table.columns, np.arange(len(table)) + 1, noun="row")
