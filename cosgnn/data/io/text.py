"""Matrices of numbers in plain text, with errors that name the file and the line."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cosgnn.errors import InputError
from cosgnn.tables import parse_columns

_PADDING = ' \t,;"'
_BLOCK_BYTES = 1 << 20


class Layout(NamedTuple):
    first_line: int
    separator: str
    width: int


@dataclass(frozen=True)
class TextFile:
    """A file of separated values, a row a line."""

    place: str
    """How messages name the file."""
    content: bytes
    """The text in UTF-8, with Unix line ends."""
    start: int = 1
    """The number of the first line, where this is a part of a file."""

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that hold something, with their numbers as an editor shows them."""
        text = io.TextIOWrapper(io.BytesIO(self.content), "utf-8")
        for number, line in enumerate(map(str.strip, text), self.start):
            if line.strip(_PADDING):
                yield number, line

    def layout(self, *, skip_headings: bool = True) -> Layout:
        """Find the first row, its separator and its width.

        Lines above the first one that has a number are headings.
        """
        for number, line in self.lines():
            separator = next((mark for mark in ";\t," if mark in line), " ")
            cells = _cells(line, separator)
            if not skip_headings or any(as_number(cell) is not None for cell in cells):
                return Layout(number, separator, len(cells))
        for number, line in self.lines():
            raise self.error(number, f"expected numbers and commas, found {line[:40]!r}.")
        return Layout(1, ",", 1)

    def rows(self, layout: Layout) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row, checking its width."""
        for number, line in self.lines():
            if number >= layout.first_line:
                cells = _cells(line, layout.separator)
                if len(cells) != layout.width:
                    raise self.error(
                        number,
                        f"expected {layout.width} values like line {layout.first_line}, found "
                        f"{len(cells)}. Correct it, and check that the file is not cut short.",
                    )
                yield number, cells

    def numbers(self, dtype: type, *, narrow: bool = False) -> NDArray[Any]:
        """The table as [rows, columns] of int64 or float32; with `narrow`, as bytes if it fits."""
        return self._table(dtype, np.uint8 if narrow else dtype)

    def ids(self) -> NDArray[np.int32 | np.int64]:
        """Whole numbers as [rows, columns], in 32 bits if they fit."""
        return self._table(np.int64, np.int32)

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.place}, line {line}: {cause}")

    def error_in_row(self, row: int, cause: str) -> InputError:
        """An error about a row of the table that `numbers` returned."""
        layout = self.layout()
        for block in self._blocks():
            length = block._parse(layout, np.float32).shape[1]
            if row < length:
                break
            row -= length
        line, _ = list(block.rows(layout))[row]
        return self.error(line, cause)

    def _table(self, dtype: type, narrow: type) -> NDArray[Any]:
        """Fill the table block by block, so that the numbers are held in memory only once."""
        layout = self.layout()
        codes = np.frombuffer(self.content, np.uint8)
        blocks = np.split(codes, range(_BLOCK_BYTES, len(codes), _BLOCK_BYTES))
        lines = sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
        lines += not self.content.endswith(b"\n")
        # Lines may be blank, but a value and its separator take two bytes.
        most_rows = min(lines, (len(codes) + 1) // (2 * layout.width))
        table: NDArray[Any] = np.empty((layout.width, most_rows), narrow)
        rows = 0
        for block in self._blocks():
            part = block._parse(layout, dtype)
            if table.dtype != dtype and not _fits(part, narrow):
                filled, table = table[:, :rows], np.empty(table.shape, dtype)
                table[:, :rows] = filled
            table[:, rows : rows + part.shape[1]] = part
            rows += part.shape[1]
        return table[:, :rows].T

    def _blocks(self) -> Iterator["TextFile"]:
        """Cut the file into blocks of whole lines, so that an untidy line slows only its block."""
        offset, start = 0, self.start
        while True:
            end = self.content.find(b"\n", offset + _BLOCK_BYTES) + 1 or len(self.content)
            block = replace(self, content=self.content[offset:end], start=start)
            yield block
            if end == len(self.content):
                return
            newlines = np.count_nonzero(np.frombuffer(block.content, np.uint8) == ord("\n"))
            offset, start = end, start + int(newlines)

    def _parse(self, layout: Layout, dtype: type) -> NDArray[Any]:
        """Parse this block into an array of the shape [columns, rows]."""
        kind = pa.from_numpy_dtype(dtype)
        try:
            columns = parse_columns(self.content, layout.separator, layout.width, kind, gaps=False)
        except pa.ArrowInvalid:
            # Arrow takes only the strict form, and does not say where a file departs from it.
            with np.errstate(over="ignore"):
                flat: NDArray[Any] = np.fromiter(self._values(layout, dtype), dtype)
            return flat.reshape(-1, layout.width).T
        if not len(columns[0]):
            return np.empty((layout.width, 0), dtype)
        # Arrow's own `to_numpy` would import pandas, so the arrays go through DLPack.
        chunks = [np.from_dlpack(chunk) for column in columns for chunk in column.chunks]
        return np.concatenate(chunks).reshape(layout.width, -1)

    def _values(self, layout: Layout, dtype: type) -> Iterator[float]:
        convert, kind = (
            (as_whole, "a whole number") if dtype is np.int64 else (as_number, "a number")
        )
        for line, cells in self.rows(layout):
            for cell in cells:
                if (value := convert(cell)) is None:
                    found = repr(cell[:40]) if cell else "an empty value"
                    raise self.error(line, f"{found} is not {kind}. Correct it.")
                yield value


def as_number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def as_whole(text: str) -> int | None:
    """Read 3, and also 3.0 or 3.000e+00, as numpy.savetxt writes it."""
    value = as_number(text)
    if value is None or not value.is_integer() or abs(value) >= 2**63:
        return None
    return int(text) if text.removeprefix("-").isdecimal() else int(value)


def _fits(values: NDArray[Any], dtype: type) -> bool:
    return values.min(initial=0) >= 0 and values.max(initial=0) <= np.iinfo(dtype).max


def _cells(line: str, separator: str) -> list[str]:
    cells = line.rstrip(_PADDING).split(None if separator == " " else separator)
    # A comma that is left inside a cell is a decimal comma.
    return [cell.strip(_PADDING).replace(",", ".") for cell in cells]
