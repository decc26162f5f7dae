"""Time whole reports, each in a fresh process: python -m experiments.report"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.reports.runs import write_run

_BUILD = "import sys, reports; reports.build(*sys.argv[1:3], figures=sys.argv[3] == 'True')"
_CASES = [(4, 2, 4, 50), (20, 12, 32, 100), (30, 30, 32, 100)]
"""Methods, data sets, fits in a search and epochs, each with 10 folds and 3 metrics."""


def time_report(run: Path, figures: bool) -> tuple[float, float]:
    """Wall and CPU seconds, imports included."""
    command = [sys.executable, "-c", _BUILD, str(run), str(run / "report"), str(figures)]
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True)
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return time.perf_counter() - start, cpu


def main() -> None:
    print("| methods x data sets x folds | fits | curve rows | wall | CPU | wall, no figures |")
    print("|---|--:|--:|--:|--:|--:|")
    for methods, datasets, trials, epochs in _CASES:
        with tempfile.TemporaryDirectory() as folder:
            run = write_run(
                Path(folder) / "run",
                [f"method-{index}" for index in range(methods)],
                [f"SET-{index}" for index in range(datasets)],
                folds=10,
                trials=trials,
                epochs=epochs,
            )
            (wall, cpu), (bare, _) = time_report(run, True), time_report(run, False)
        searches = methods * datasets * 10
        print(
            f"| {methods} x {datasets} x 10 | {searches * trials:,} | {searches * epochs:,} "
            f"| {wall:.1f} s | {cpu:.1f} s | {bare:.1f} s |"
        )


if __name__ == "__main__":
    main()
