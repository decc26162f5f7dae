"""For each data set, the table of the graphs that its best method got most wrong."""

import math

from reports.analysis.leaderboard import Leaderboard
from reports.analysis.mistakes import Mistakes
from reports.text.formatting import fixed
from reports.text.tables import TextCell, TextTable

_HEADINGS = {
    "id": "Id",
    "row": "Row",
    "fold": "Fold",
    "target": "Label column",
    "label": "Label",
    "prediction": "Prediction",
}


def worst_table(board: Leaderboard, found: Mistakes) -> TextTable | None:
    if found.worst.empty:
        return None
    texts = {title: found.worst[name].tolist() for name, title in _HEADINGS.items()}
    texts["Miss"] = [fixed(miss, 3) for miss in found.worst["miss"]]
    texts = {title: own for title, own in texts.items() if any(own)}
    rows = [
        [TextCell(text, _number(text)) for text in row] for row in zip(*texts.values(), strict=True)
    ]
    method, dataset = board.grid.entrants[found.entrant], board.grid.columns[found.column]
    caption = (
        f"The test graphs of {dataset.label} whose predictions by {method.label} are furthest from "
        "their labels, the worst first. Row is the graph's place in its source, counted from 0. "
        "Miss is the probability that went to a wrong class, or the error in standard deviations "
        "of the labels, or for an anomaly score the share of the other class that it is on the "
        "wrong side of."
    )
    title = f"Worst-predicted graphs of {dataset.label}"
    return TextTable(f"worst-{dataset.label}", title, caption, list(texts), rows)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
