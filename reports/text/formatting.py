"""Numbers as every form of the report prints them."""

import math
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal

from reports.analysis.leaderboard import Leaderboard

MISSING = "–"


def fixed(value: float, decimals: int) -> str:
    """Round halves up, as papers do: 9.25 is 9.3, and so is 9.249999999999999."""
    if math.isnan(value):
        return MISSING
    step = Decimal(1).scaleb(-decimals)
    rounded = Decimal(f"{value:.12g}").quantize(step, ROUND_HALF_UP, Context(prec=400))
    return f"{rounded if rounded else abs(rounded):f}"


def spoken(label: str) -> str:
    """A metric's label as it stands within a sentence."""
    return " ".join(word.lower() if word[1:].islower() else word for word in label.split())


def p_text(p_value: float) -> str:
    return "<0.0001" if p_value < 0.0001 else fixed(p_value, 4)


@dataclass(frozen=True)
class Scale:
    """The unit in which values are shown."""

    factor: float = 1
    unit: str = ""
    decimals: int | None = None
    """None keeps three or four significant digits, for values of very different sizes."""
    digits: int = 3

    def titled(self, title: str) -> str:
        return f"{title} ({self.unit})" if self.unit else title

    def _decimals(self, value: float) -> int:
        if self.decimals is not None:
            return self.decimals
        size = math.floor(math.log10(abs(value * self.factor))) if value else 0
        return max(0, self.digits - 1 - size)

    def text(self, mean: float, std: float = math.nan) -> str:
        if math.isnan(mean):
            return MISSING
        parts = [value * self.factor for value in (mean, std) if not math.isnan(value)]
        return " ± ".join(fixed(value, self._decimals(mean)) for value in parts)

    def signed(self, difference: float) -> str:
        return ("+" if difference > 0 else "") + self.text(difference)


def scale_of(board: Leaderboard, column: int | None = None) -> Scale:
    """The scale of one column, or of the whole board."""
    metrics = board.metrics if column is None else [board.grid.columns[column].metric]
    units = {metric.unit for metric in metrics}
    cells = [
        cell
        for row in board.grid.cells
        for cell, own in zip(row, board.grid.columns, strict=True)
        if cell.is_scored and own.metric in metrics
    ]
    means = [cell.mean for cell in cells]
    if units == {"fraction"}:
        return Scale(100, "%", 2 if _needs_second_decimal(board) else 1)
    if units == {"seconds"}:
        return Scale(1000, "ms") if means and min(means) < 1 else Scale(1, "s")
    if units == {"bytes"}:
        return Scale(2**-20, "MiB")
    if units == {"count"}:
        return Scale(decimals=0)
    unit = min(units) if len(units) == 1 else ""
    unit = "in the label's unit" if unit == "label" else unit
    if all(entrant.source.kind == "published" for entrant in board.grid.entrants):
        # As they were typed: 0.10 ± 0.01 needs the decimals of its deviation.
        for numbers in (means + [cell.std for cell in cells if cell.std > 0], means):
            for decimals in range(6):
                if all(round(number, decimals) == number for number in numbers):
                    return Scale(unit=unit, decimals=decimals)
    return Scale(unit=unit, digits=3 if all(metric.is_cost for metric in metrics) else 4)


def _needs_second_decimal(board: Leaderboard) -> bool:
    """Whether a publication printed two decimals, or one would make the best two look tied."""
    printed: dict[tuple[int, str], set[float]] = {}
    for entrant, cells, places in zip(
        board.grid.entrants, board.grid.cells, board.places, strict=True
    ):
        for column, (cell, place) in enumerate(zip(cells, places, strict=True)):
            if entrant.source.kind == "published" and abs(cell.mean - round(cell.mean, 3)) > 1e-6:
                return True
            if place <= 2:
                printed.setdefault((column, fixed(100 * cell.mean, 1)), set()).add(place)
    return any(len(places) > 1 for places in printed.values())
