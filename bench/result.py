"""What `bench.sweep` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    import reports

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
    """Why the study is not complete; empty if it is."""
    notes: list[str]

    @property
    def complete(self) -> bool:
        return not self.problems

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """The report's ranking, as display text; empty without a report."""
        import pandas as pd

        return self.report.leaderboard() if self.report else pd.DataFrame()
