"""A study whose measure is timing: `cosgnn timing`, at each method's first configuration."""

from pathlib import Path

import pandas as pd

from bench.display import Observer
from bench.measures.timing.run import time_study
from bench.run.result import FAILURE_COLUMNS, SweepResult, write_report
from search_spaces.study import Study


def run(study: Study, out: Path, observer: Observer, with_report: bool) -> SweepResult:
    timings = time_study(study, {}, out, observer.preparing, eager=False, repeats=study.repeats)
    cells = timings.drop_duplicates(["method", "dataset"])
    missing = cells[cells.status != "ok"].reindex(columns=FAILURE_COLUMNS)
    return SweepResult(
        folder=out,
        results=timings,
        fits=pd.DataFrame(),
        failures=missing,
        report=write_report(out) if with_report and len(missing) < len(cells) else None,
        problems=timing_problems(timings),
        notes=[],
    )


def timing_problems(timings: pd.DataFrame) -> list[str]:
    """Running out of memory is a finding of a timing, unless nothing else was measured."""
    cells = timings.drop_duplicates(["method", "dataset"])
    faults = ["failed"] if (cells.status == "ok").any() else ["failed", "OOM"]
    return [
        f"{cell.method} on {cell.dataset} failed: {cell.reason}"
        for cell in cells[cells.status.isin(faults)].itertuples()
    ]
