"""Time whole reports, each in a fresh process: python -m experiments.report"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.reports.runs import write_run

_BUILD = "import sys, reports; reports.build(*sys.argv[1:3], figures=sys.argv[3] == 'True')"
_CASES = [(4, 2, 4, 50), (30, 30, 32, 100)]
"""Methods, data sets, fits in a search and epochs, each with 10 folds and 6 metrics."""


def time_report(run: Path, figures: bool) -> float:
    """CPU seconds, imports included."""
    command = [sys.executable, "-c", _BUILD, str(run), str(run / "report"), str(figures)]
    before = os.times()
    subprocess.run(command, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    print("| methods x data sets x folds | fits | CPU | CPU, no figures | index.html |")
    print("|---|--:|--:|--:|--:|")
    for methods, datasets, trials, epochs in _CASES:
        with tempfile.TemporaryDirectory() as folder:
            run = write_run(
                Path(folder) / "run",
                [f"method-{index}" for index in range(methods)],
                [f"SET-{index}" for index in range(datasets)],
                folds=10,
                trials=trials,
                epochs=epochs,
                scores=6,
            )
            bare, whole = time_report(run, False), time_report(run, True)
            size = (run / "report/index.html").stat().st_size
        print(
            f"| {methods} x {datasets} x 10 | {methods * datasets * 10 * trials:,} "
            f"| {whole:.1f} s | {bare:.1f} s | {size / 1e6:.1f} MB |"
        )


if __name__ == "__main__":
    main()
