"""What `bench.sweep` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import reports
from bench.errors import SweepError

if TYPE_CHECKING:
    import pandas as pd

FAILURE_COLUMNS = ["method", "variant", "dataset", "fold", "status", "reason"]


@dataclass(frozen=True, kw_only=True, eq=False)
class SweepResult:
    folder: Path
    results: "pd.DataFrame" = field(repr=False)
    """A row for each test score, as in results.csv; for a timing study, as in timing.csv."""
    fits: "pd.DataFrame" = field(repr=False)
    """A row for each searched configuration, with validation scores, as in fits.csv."""
    failures: "pd.DataFrame" = field(repr=False)
    """A row for each search that found no usable fit or does not apply, with the reason."""
    report: "reports.Report | None" = field(repr=False)
    problems: list[str]
    """Why a score that was asked for is missing; empty if none is."""
    notes: list[str]
    reached: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    """By data set, the `trials` and `repeats` that its scores have, as in run.json."""
    failed_fits: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """For each method and data set with fits that gave no score: counts and reasons."""

    @property
    def complete(self) -> bool:
        return not self.problems

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """The report's ranking, as display text; empty without a report."""
        import pandas as pd

        return self.report.leaderboard() if self.report else pd.DataFrame()


def write_report(folder: Path, figures: bool = True) -> "reports.Report":
    """A study's own report. The study was sound, so a fault here is never the input's."""
    try:
        return reports.build([folder], folder / "report", figures=figures)
    except (OSError, reports.InputError) as error:
        raise SweepError(f"The results are in {folder}, but not the report: {error}") from error
