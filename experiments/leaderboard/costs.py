"""What the study was allowed, and what it took."""

from typing import Any

import pandas as pd

from experiments.leaderboard.text import table
from reports.result import Report
from reports.text.tables import TextTable


def budget(record: dict[str, Any], dataset: str) -> dict[str, int]:
    """The trials and epochs of a data set, from the part of run.json that is published."""
    shared = {key: record["study"][key] for key in ("trials", "epochs")}
    return shared | record["datasets"][dataset].get("budget", {})


def budgets(record: dict[str, Any]) -> TextTable:
    groups: dict[tuple[int, ...], list[str]] = {}
    for name in sorted(record["datasets"]):
        groups.setdefault(tuple(budget(record, name).values()), []).append(name)
    rows = ([", ".join(groups[own]), *own] for own in sorted(groups, reverse=True))
    return table(["Data sets", "Configurations in a search", "Most epochs"], rows)


def search_minutes(report: Report, results: pd.DataFrame) -> TextTable:
    minutes = results.pivot_table("search_seconds", "method", "dataset", "sum") / 60
    minutes = minutes.loc[[entrant.method for entrant in report.board.grid.entrants]]
    minutes.insert(0, "All", minutes.sum(axis=1))
    return table(["Method", *minutes], minutes.map("{:.1f}".format).itertuples())
