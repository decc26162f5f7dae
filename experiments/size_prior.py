"""Each detector's first default configuration, with and without the size prior, by AUROC.

Each class is the anomalous one in turn. Validation sees no anomaly, so nothing is chosen,
unless --labelled lets it choose among four configurations.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import lognorm
from sklearn.metrics import roc_auc_score

import bench
from cosgnn.data.dataset import Dataset
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import usual_split

GRAPHS = {"AIDS": 600, "PROTEINS_full": 600, "DD": 200, "NCI1": 600, "DHFR": 400}
"""The size of each data set's sample."""
NETWORKS = ["ocgcn", "ocgin", "glocalkd", "glocalkd-cos-gcn", "ocgtl"]
METHODS = [*NETWORKS, "wl-isolation-forest", "node-count", "auto"]


def sample(name: str) -> Dataset:
    """Two fifths train and two fifths are scored. The rest gives `auto` its ranks."""
    dataset, count = load_dataset(name), GRAPHS[name]
    dataset = dataset.select(np.random.default_rng(0).permutation(len(dataset.labels))[:count])
    split = usual_split(*np.split(np.arange(count), [2 * count // 5, 3 * count // 5]))
    return replace(dataset, splits=(split,), split_origin="official")


def column(dataset: Dataset, anomalous: int, labelled: bool, out: Path) -> dict[str, str]:
    """The prior leaves training alone, so one fit gives both scores."""
    bench.sweep(
        task="anomaly",
        methods=METHODS,
        datasets=[dataset],
        anomalous_class=dataset.classes[anomalous],
        anomaly_validation="labelled" if labelled else "unlabelled",
        trials=4,
        epochs=20,
        repeats=1,
        out=out,
        serial=True,
        report=False,
    )
    sizes, labels = np.diff(dataset.graphs.node_ptr), dataset.labels == anomalous
    train = dataset.splits[0].train
    surprise = -lognorm.logpdf(sizes, *lognorm.fit(sizes[train[~labels[train]]], floc=0))
    cells = {}
    for method in METHODS:
        table = bench.load_predictions(out, method, dataset.name).query("split == 'test'")
        auroc, prior = partial(roc_auc_score, labels[table.graph]), surprise[table.graph]
        has_prior = method in NETWORKS and not labelled
        without = f" ({100 * auroc(table.score - prior):.0f})" if has_prior else ""
        cells[method] = f"{100 * auroc(table.score):.0f}{without}"
    return cells | {"the prior alone": f"{100 * auroc(prior):.0f}"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.size_prior", description=__doc__)
    parser.add_argument("--labelled", action="store_true")
    parser.add_argument("--out", type=Path, required=True)
    asked = parser.parse_args()
    columns = {
        (dataset.name, label): column(
            dataset, index, asked.labelled, asked.out / f"{dataset.name}-{index}"
        )
        for dataset in map(sample, GRAPHS)
        for index, label in enumerate(dataset.classes)
    }
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    main()
