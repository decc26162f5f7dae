"""What the repository keeps of the study's runs: enough to rebuild the page, and no path."""

import json
from pathlib import Path

import pandas as pd

import bench
from reports.csv_text import read_csv, write_csv
from reports.sources.source import AUTO

_SEARCH = ["method", "dataset", "fold"]


def keep(main: bench.SweepResult, check: bench.SweepResult, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(_kept(main), folder / "results.csv")
    published = [
        name for name, about in _record(check)["datasets"].items() if about["splits"] == "published"
    ]
    write_csv(_kept(check).query(f"dataset in {published}"), folder / "published-splits.csv")
    record = {key: value for key, value in _record(main).items() if key != "sources"}
    (folder / "run.json").write_text(json.dumps(record, indent=1) + "\n")


def _record(run: bench.SweepResult) -> dict:
    return json.loads((run.folder / "run.json").read_text())


def _kept(run: bench.SweepResult) -> pd.DataFrame:
    """Each fold's accuracy, beside its search's cost and its winner's training and validation."""
    curves = read_csv(run.folder / "curves.csv").astype({"fold": int})
    searches = run.fits.groupby(_SEARCH).agg(
        fits=("number", "size"), search_seconds=("train_seconds", "sum")
    )
    kept = (
        run.results.query("metric == 'accuracy'")
        # The page counts the training alone.
        .drop(columns=["preprocess_seconds", "search_seconds"])
        .join(searches, on=_SEARCH)
        .merge(curves[[*_SEARCH, "epoch", "train_loss"]], "left")
    )
    kept["search_seconds"] = kept.search_seconds.mask(kept.method == AUTO, kept.train_seconds)
    rounded = [name for name in kept if name.endswith(("_seconds", "_loss", "_score"))]
    kept = kept.astype({"fits": "Int64"}).round(dict.fromkeys(rounded, 4))
    return kept.sort_values(_SEARCH)
