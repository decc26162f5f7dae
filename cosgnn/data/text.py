"""Tables in plain text, with errors that name the file and the line."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from cosgnn.errors import InputError

_PADDING = ' \t\r\n,;"'


@dataclass(frozen=True)
class TextFile:
    """A file of separated values, a row a line."""

    place: str
    """How messages name the file."""
    content: bytes

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that hold something, with their numbers as an editor shows them."""
        try:
            for number, line in enumerate(io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig")):
                if line.strip(_PADDING):
                    yield number + 1, line.strip()
        except UnicodeDecodeError:
            raise InputError(f"{self.place} is not UTF-8 text. Save it as UTF-8.") from None

    def rows(self, *, skip_headings: bool = True) -> Iterator[tuple[int, list[str]]]:
        """Line numbers and cells. Headings are the lines above the first that has a number."""
        separator, width = None, 0
        for number, line in self.lines():
            if not width:
                separator = next((mark for mark in ";\t," if mark in line), None)
            if separator in (";", "\t"):
                line = line.replace(",", ".")
            cells = [cell.strip(_PADDING) for cell in line.rstrip(_PADDING).split(separator)]
            if not width and skip_headings and all(as_number(cell) is None for cell in cells):
                continue
            width = width or len(cells)
            if len(cells) != width:
                raise self.error(
                    number,
                    f"{len(cells)} values, where the lines above have {width}. "
                    "Give every line the same number of values.",
                )
            yield number, cells

    def numbers(self, dtype: type) -> NDArray[Any]:
        """The table as [rows, columns] of int64 or float32."""
        try:
            return _read_clean(self.content, dtype)
        except pa.ArrowInvalid:
            # Arrow takes only the strict form, and does not say where a file departs from it.
            return self._read_untidy(dtype)

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.place}, line {line}: {cause}")

    def error_in_row(self, row: int, cause: str) -> InputError:
        """An error about a row of the table that `numbers` returned."""
        line, _ = next(islice(self.rows(), row, None))
        return self.error(line, cause)

    def _read_untidy(self, dtype: type) -> NDArray[Any]:
        convert, kind = (_whole, "a whole number") if dtype is np.int64 else (float, "a number")
        width = 0

        def values() -> Iterator[float]:
            nonlocal width
            for line, cells in self.rows():
                width = len(cells)
                for cell in cells:
                    try:
                        yield convert(cell)
                    except ValueError:
                        found = repr(cell[:40]) if cell else "an empty value"
                        raise self.error(line, f"{found} is not {kind}. Correct it.") from None

        with np.errstate(over="ignore"):
            flat: NDArray[Any] = np.fromiter(values(), dtype)
        if not width and (first := next(self.lines(), None)):
            raise self.error(first[0], f"expected numbers and commas, found {first[1][:40]!r}.")
        return flat.reshape(-1, width or 1)


def as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _whole(text: str) -> int:
    """Read 3, and also 3.0 or 3.000e+00, as numpy.savetxt writes it."""
    if text.isdecimal():
        value = int(text)
    elif float(text).is_integer():
        value = int(float(text))
    else:
        raise ValueError(text)
    if abs(value) >= 2**63:
        raise ValueError(text)
    return value


def _read_clean(content: bytes, dtype: type) -> NDArray[Any]:
    first_line = io.BytesIO(content).readline(1 << 20)
    names = [str(column) for column in range(first_line.split(b"\r")[0].count(b",") + 1)]
    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=names, block_size=1 << 22),
        convert_options=csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.from_numpy_dtype(dtype)), null_values=[]
        ),
    )
    values: NDArray[Any] = np.empty((table.num_rows, len(names)), dtype, order="F")
    for column, target in zip(table.columns, values.T, strict=True):
        # DLPack, because Arrow's own to_numpy imports pandas.
        chunks = [np.from_dlpack(chunk) for chunk in column.chunks if len(chunk)]
        np.concatenate(chunks or [target], out=target)
    return values
