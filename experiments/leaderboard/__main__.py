"""Rebuild docs/leaderboard.md from the kept results; with --rerun, measure them first."""

import argparse
import os
import sys
from pathlib import Path

from bench.errors import SweepError
from cosgnn.errors import InputError
from experiments.leaderboard.keeping import keep
from experiments.leaderboard.page import write_page
from experiments.leaderboard.probes import run_probes
from experiments.leaderboard.study import run_study
from reports.csv_text import write_csv

DOCS = Path(__file__).parents[2] / "docs"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m experiments.leaderboard", description=__doc__)
    parser.add_argument("--rerun", action="store_true", help="run the study, or go on with it")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where its runs go")
    parser.add_argument(
        "--splits",
        default=os.environ.get("COSGNN_DATA"),
        help="the folder with Errica et al.'s NAME_splits.json files; default: $COSGNN_DATA",
    )
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder of the page")
    given = parser.parse_args(arguments)
    if given.rerun:
        if not given.splits:
            parser.error("--rerun needs the published splits: pass --splits, or set COSGNN_DATA")
        try:
            results = run_study(given.runs, given.splits)
        except (InputError, SweepError) as error:
            parser.error(str(error))
        if problems := [problem for result in results for problem in result.problems]:
            sys.exit("\n".join([*problems, "The kept results are unchanged."]))
        keep(*results, given.docs / "leaderboard")
        write_csv(run_probes(results[0], given.runs), given.docs / "leaderboard/probes.csv")
    print(write_page(given.docs))


if __name__ == "__main__":
    main()
