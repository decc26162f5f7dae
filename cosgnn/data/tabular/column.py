"""One column of a table, as text, ids, categories or numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cosgnn.data.io.text import as_number
from cosgnn.data.tabular.label_words import is_gap
from cosgnn.data.tabular.labels import category_code
from cosgnn.errors import InputError

_DECIMAL_COMMA = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3}(?!\d))")


def _plain_digits(text: str) -> str:
    """Spreadsheets may write a true minus sign, and no-break spaces between thousands."""
    return text if text.isascii() else _THOUSANDS_SPACE.sub("", text.replace("−", "-"))


@dataclass(frozen=True)
class SourceColumn:
    name: str
    cells: pa.Array
    where: Callable[[int], str]
    """Gives the place of a row, such as a file and a line, for messages."""

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.where(row)}, {self.name}: {cause}")

    def take(self, rows: NDArray[np.int64]) -> "SourceColumn":
        return SourceColumn(
            self.name, self.cells.take(rows), lambda row: self.where(int(rows[row]))
        )

    def parts(self) -> list["SourceColumn"]:
        """The column itself or, if each cell is a vector, a column for each entry."""
        if not isinstance(self.cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            return [self]
        lengths = self.cells.value_lengths().fill_null(0).to_numpy()
        width = int(lengths[0]) if len(lengths) else 0
        if (lengths != width).any():
            row = int(np.argmax(lengths != width))
            raise self.error(row, f"has {lengths[row]} values, not {width}. Give all one length.")
        flat = self.cells.flatten()
        names = [self.name] if width == 1 else [f"{self.name}[{i}]" for i in range(width)]
        columns = (
            SourceColumn(name, flat.take(np.arange(i, len(flat), width)), self.where)
            for i, name in enumerate(names)
        )
        return [part for column in columns for part in column.parts()]

    def text(self) -> pa.Array:
        """The cells as trimmed text, in which a null is empty."""
        cells = self.cells
        if pa.types.is_boolean(cells.type):
            cells = pc.if_else(cells, "True", "False")
        try:
            return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
        except pa.ArrowException:
            raise self.error(0, f"holds {cells.type}. Give one number or name a row.") from None

    def strings(self) -> NDArray[np.object_]:
        return self.text().to_numpy(zero_copy_only=False)

    def distinct(self) -> tuple[list[str], NDArray[np.int32]]:
        """The different texts in order of appearance, and which of them each row has."""
        encoded = self.text().dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def ids(self) -> pa.DictionaryArray:
        """The cells as ids, none of which may be empty.

        The id 7.0 is read as 7, because a column with gaps is often saved as floats.
        """
        encoded = self.text().dictionary_encode()
        names = pc.replace_substring_regex(encoded.dictionary, r"^(-?\d+)\.0+$", r"\1")
        if (empty := pc.index(names, "").as_py()) >= 0:
            raise self.error(pc.index(encoded.indices, empty).as_py(), "is empty. Fill it in.")
        merged = names.dictionary_encode()
        return pa.DictionaryArray.from_arrays(
            merged.indices.take(encoded.indices), merged.dictionary
        )

    def categories(self, version: int) -> NDArray[np.int64]:
        texts, index = self.distinct()
        return np.array([category_code(text, version) for text in texts], np.int64)[index]

    def numbers(self) -> tuple[NDArray[np.float32], dict[int, str]]:
        """Read the cells as numbers, with NaN for any that is not one.

        The second result has the text of each row that is neither a number nor a gap.
        """
        try:
            values = self.cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if not (np.abs(values) > np.finfo(np.float32).max).any():
                return values.astype(np.float32), {}
        except pa.ArrowException:
            pass
        texts, index = self.distinct()
        parsed = self._parse([_plain_digits(text) for text in texts], index)
        with np.errstate(over="ignore"):
            numbers = np.array(parsed, np.float32)
        is_wrong = ~np.isfinite(numbers) & np.array([not is_gap(text) for text in texts], bool)
        numbers[is_wrong] = np.nan
        wrong = np.flatnonzero(is_wrong[index]).tolist()
        return numbers[index], {row: texts[index[row]] for row in wrong}

    def finite_numbers(self) -> NDArray[np.float32]:
        values, wrong = self.numbers()
        if np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            found = f"{wrong[row][:40]!r} is not" if row in wrong else "is missing, and must be"
            raise self.error(
                row,
                f"{found} a finite number. Correct it or, if the column holds categories, name it "
                "among the labels and not the attributes.",
            )
        return values

    def _parse(self, texts: list[str], index: NDArray[np.int32]) -> list[Any]:
        """Read commas as the whole column suggests. Beside 0,5, the cell 1,234 is a fraction."""
        commas = [
            text
            for text in texts
            if "," in text and (_DECIMAL_COMMA.fullmatch(text) or _THOUSANDS_COMMA.fullmatch(text))
        ]
        if not commas:
            return [as_number(text) for text in texts]
        decimal = all(map(_DECIMAL_COMMA.fullmatch, commas))
        thousands = all(map(_THOUSANDS_COMMA.fullmatch, commas))
        # 1.234 beside 0,5 may be a thousand or not.
        dotted = any("." in text and as_number(text) is not None for text in texts)
        if decimal and not thousands and not dotted:
            return [as_number(text.replace(".", "").replace(",", ".")) for text in texts]
        if thousands and not decimal:
            return [as_number(text.replace(",", "")) for text in texts]
        raise self.error(
            int(np.argmax(index == texts.index(commas[0]))),
            f"the comma in {commas[0]!r} could mark decimals or thousands. Write the column's "
            "numbers with a decimal point and no other mark.",
        )
