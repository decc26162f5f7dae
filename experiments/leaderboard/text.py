"""Tables of plain values, in the form that reports render."""

from collections.abc import Iterable, Sequence

from reports.text.formatting import fixed
from reports.text.tables import TextCell, TextTable


def table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> TextTable:
    entries = [[TextCell(str(value)) for value in row] for row in rows]
    return TextTable("", "", "", list(header), entries, label_columns=labels)


def percent(share: float) -> str:
    return fixed(100 * share, 1)


def points(difference: float) -> str:
    return "+" * bool(difference > 0) + percent(difference).replace("-", "−")
