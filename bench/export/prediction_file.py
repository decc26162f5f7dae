"""Streams predictions into a CSV file."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from bench.data.reading import Progress
from bench.run.destination import check_lasting
from cosgnn.cache import atomic_write
from cosgnn.errors import InputError
from reports.csv_text import protect


def check_destination(out: Path, source: str) -> None:
    check_lasting(out)
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file, such as predictions.csv.")
    if out.is_file() and not _holds_predictions(out, Path(source).expanduser()):
        raise InputError(f"{out} is already there, with other content. Give --out a new file.")


def write_predictions(tables: Iterable[pa.Table], out: Path, progress: Progress) -> tuple[int, int]:
    """The file appears whole, or not at all. Returns the rows written, and the skipped ones."""
    rows = skipped = 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as file:
        for table in tables:
            # In one piece: Arrow's writer garbles a table whose columns have an empty chunk.
            columns = [_protected(column.combine_chunks()) for column in table.columns]
            options = pyarrow.csv.WriteOptions(include_header=not rows)
            pyarrow.csv.write_csv(pa.table(columns, table.column_names), file, options)
            rows += len(table)
            skipped += len(table) - table["skipped"].null_count
            progress(f"Predicted {rows:,} graphs", 0, 0)
    return rows, skipped


def _holds_predictions(out: Path, source: Path) -> bool:
    """Only earlier predictions are replaced, and so never a part of the input."""
    with out.open("rb") as file:
        header = file.readline(2**20)
    is_input = source.exists() and source.samefile(out)
    return not header or (header.startswith(b'"row",') and b'"skipped"' in header and not is_input)


def _protected(column: pa.Array) -> pa.Array:
    if column.type != pa.string():
        return column
    return pa.array([text and protect(text) for text in column.to_pylist()], pa.string())
