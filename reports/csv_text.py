"""CSV in which text stays text, both in a spreadsheet and when read back.

Text that a spreadsheet would run as a formula gets a leading apostrophe, which reading removes.
"""

import io
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import pandas as pd

from cosgnn.cache import atomic_write

TEXT_COLUMNS = frozenset(
    {"task", "source", "method", "variant", "dataset", "split", "selected_on", "metric"}
    | {"config", "status", "reason", "unit", "mode", "reference", "against", "class"}
    | {"picked", "study", "scores", "target"}
)

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def restore(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and protect(text[1:]) == text else text


def to_csv(frame: pd.DataFrame) -> bytes:
    safe = _map_text(frame, protect)
    # The writer quotes only the characters of its own line ending, and a bare CR ends a row too.
    has_return = any("\r" in text for _, texts in _texts(safe) for text in texts)
    return safe.to_csv(index=False, lineterminator="\r\n" if has_return else "\n").encode()


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame` atomically, without its index and with every digit of its numbers."""
    with atomic_write(Path(path)) as file:
        file.write(to_csv(frame))


def read_csv(path: str | Path, text: Collection[str] = TEXT_COLUMNS) -> pd.DataFrame:
    """Read a CSV file of a run or a report, with its text and every digit as they were written.

    Args:
        path: A file that `write_csv` wrote, such as a run's results.csv.
        text: Columns that stay text even if they look like numbers. Their empty cells are "";
            those of other columns are NaN.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_csv(pd.DataFrame({"method": ["=1+1", "007"]}), f"{folder}/results.csv")
        ...     read_csv(f"{folder}/results.csv")["method"].tolist()
        ['=1+1', '007']
    """
    read = partial(pd.read_csv, keep_default_na=False, na_values=[""], low_memory=False)
    content = Path(path).read_bytes()
    frame = read(io.BytesIO(content), dtype=dict.fromkeys(text, str))
    if floats := list(frame.select_dtypes("float")):
        # The parser of older pandas releases can miss the last digit.
        frame[floats] = read(io.BytesIO(content), usecols=floats, dtype=object).astype(float)[
            floats
        ]
    return _map_text(frame.fillna(dict.fromkeys(text, "")), restore)


def _texts(frame: pd.DataFrame) -> list[tuple[str, list[str]]]:
    """The distinct strings of each column that can hold some."""
    return [
        (name, [value for value in column.unique() if isinstance(value, str)])
        for name, column in frame.items()
        if not pd.api.types.is_numeric_dtype(column)
    ]


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    frame = frame.copy()
    for name, texts in _texts(frame):
        if changed := {text: change(text) for text in texts if change(text) != text}:
            frame[name] = frame[name].map(lambda value, new=changed: new.get(value, value))
    return frame.rename(columns=lambda name: change(str(name)))
