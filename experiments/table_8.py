"""The study table-8 on the five folds of GLocalKD's released code.

Each cell is a mean AUROC with its deviation over the folds, and then Spearman's correlation of the
test graphs' scores with their sizes.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.stats import spearmanr
from sklearn.model_selection import StratifiedKFold

import bench
from cosgnn.data.dataset import Dataset
from cosgnn.data.loading import load_dataset
from search_spaces.documents import shipped

SHORTENED = ("AIDS", "COIL-RAG", "Letter-high", "Letter-low", "Letter-med")
"""In 60 epochs these take at least 300 steps, by when GLocalKD's rate has halved six times."""


def released_folds(dataset: Dataset) -> list[dict]:
    """Validation chooses nothing in this study, so it takes just one normal graph from training."""
    labels, folds = dataset.labels, []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=1).split(labels, labels):
        held = int(train[labels[train] != labels[0]][0])
        own = {"train": train[train != held].tolist(), "validation": [held]}
        folds.append({"test": test.tolist(), "model_selection": [own]})
    return folds


def cell(run: bench.SweepResult, rows: pd.DataFrame, sizes: np.ndarray) -> str:
    def correlation(row: Any) -> float:
        place = row.method, row.dataset, row.fold
        table = bench.load_predictions(run.folder, *place, variant=row.variant)
        table = table.query("split == 'test'")
        return spearmanr(table.score, sizes[table.graph]).statistic

    rho = np.mean([correlation(row) for row in rows.itertuples()])
    return f"{100 * rows.value.mean():.1f} ± {100 * rows.value.std():.1f}, {rho:.2f}"


def main() -> None:
    study = yaml.safe_load(shipped("studies")["table-8"].read_text())
    parser = argparse.ArgumentParser("python -m experiments.table_8", description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=list(study["per_dataset"]))
    parser.add_argument("--methods", nargs="+", default=study["methods"])
    parser.add_argument("--width", type=int, help="Also shortens the sets with the most steps.")
    parser.add_argument("--out", type=Path, required=True)
    asked = parser.parse_args()
    if asked.width:
        study["space"] = {"base": "paper", "hidden_channels": asked.width}
        for name in SHORTENED:
            study["per_dataset"][name]["epochs"] = 60
    data, splits = {name: load_dataset(name) for name in asked.datasets}, asked.out / "splits"
    splits.mkdir(parents=True, exist_ok=True)
    for name, dataset in data.items():
        (splits / f"{name}_splits.json").write_text(json.dumps(released_folds(dataset)))
    keys = {"methods": asked.methods, "datasets": asked.datasets, "splits": splits}
    run = bench.sweep(study, **keys, out=asked.out / "run", serial=True, report=False)
    groups = run.results.query("metric == 'auroc'").groupby(["dataset", "method"])
    cells = {key: cell(run, rows, np.diff(data[key[0]].graphs.node_ptr)) for key, rows in groups}
    print(pd.Series(cells).unstack().to_string())


if __name__ == "__main__":
    main()
