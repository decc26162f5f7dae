"""A study whose measure is timing: `cosgnn timing`, at each method's first configuration."""

from pathlib import Path

import pandas as pd

from bench.display import Observer
from bench.result import FAILURE_COLUMNS, SweepResult, write_report
from bench.timing.run import time_study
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
        problems=[
            f"{cell.method} on {cell.dataset} failed: {cell.reason}"
            for cell in missing[missing.status != "n/a"].itertuples()
        ],
        notes=[],
    )
