"""The study table-8 on the five folds of GLocalKD's released code.

Each cell is a mean AUROC with its deviation over the folds, and then Spearman's correlation of the
test graphs' scores with their sizes.
"""

import argparse
import json
import math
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
from search_spaces.space import load_spaces

RELEASED = load_spaces("paper").of("glocalkd").first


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
    deviation = f" ± {100 * rows.value.std():.1f}" if len(rows) > 1 else ""
    return f"{100 * rows.value.mean():.1f}{deviation}, {rho:.2f}"


def main() -> None:
    study = yaml.safe_load(shipped("studies")["table-8"].read_text())
    parser = argparse.ArgumentParser("python -m experiments.table_8", description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=list(study["per_dataset"]))
    parser.add_argument("--methods", nargs="+", default=study["methods"])
    parser.add_argument("--folds", type=int, default=5, help="Run only the first so many.")
    parser.add_argument("--steps", type=int, help="Stop GLocalKD after about so many batches.")
    parser.add_argument("--out", type=Path, required=True)
    asked = parser.parse_args()
    data, splits = {name: load_dataset(name) for name in asked.datasets}, asked.out / "splits"
    splits.mkdir(parents=True, exist_ok=True)
    for name, dataset in data.items():
        (splits / f"{name}_splits.json").write_text(
            json.dumps(released_folds(dataset)[: asked.folds])
        )
        if asked.steps:
            trained = 0.8 * np.sum(dataset.labels != dataset.labels[0])
            epochs = math.ceil(asked.steps / math.ceil(trained / RELEASED["batch_size"]))
            study["per_dataset"][name]["epochs"] = min(epochs, study["epochs"])
    keys = {"methods": asked.methods, "datasets": asked.datasets, "splits": splits, "repeats": 1}
    run = bench.sweep(study, **keys, out=asked.out / "run", serial=True, report=False)
    groups = run.results.query("metric == 'auroc'").groupby(["dataset", "method"])
    cells = {key: cell(run, rows, np.diff(data[key[0]].graphs.node_ptr)) for key, rows in groups}
    print(pd.Series(cells).unstack().to_string())


if __name__ == "__main__":
    main()
