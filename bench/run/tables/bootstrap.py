"""Scores on resampled test graphs, for the data sets that have one split and so no folds."""

import numpy as np
import pandas as pd

from bench.fits import set_names
from bench.run.entries import Entry
from bench.run.readers import OpenRun

MOST_RESAMPLES, FEWEST_RESAMPLES = 200, 20
_LABELS = 500_000
"""About so many labels are scored for each fit and metric. The test allows for the number."""
_COLUMNS = ["method", "variant", "dataset", "split", "selected_on", "metric", "test_graphs"]


def resample_count(labels: np.ndarray) -> int:
    """Scoring a label column at all costs about as much as 500 more graphs do."""
    work = (len(labels) + 500) * (labels.size // len(labels))
    return int(np.clip(_LABELS // work, FEWEST_RESAMPLES, MOST_RESAMPLES))


def resamples(labels: np.ndarray) -> np.ndarray:
    """Return [resamples, graphs]. All methods and runs get the same, which pairs their scores."""
    # Unlike the newer generators, this one draws the same numbers in every release of NumPy.
    return np.random.RandomState(0).randint(len(labels), size=(resample_count(labels), len(labels)))


def bootstrap_table(run: OpenRun) -> pd.DataFrame:
    """A row for each cell and metric, with its mean over the seeds in each resample."""
    cells: dict[tuple[str, str, str, str], list[Entry]] = {}
    for entry in run.entries:
        if run.record.datasets[entry.key.dataset].folds == 1 and entry.is_done:
            cells.setdefault((*entry.key[:3], entry.selected_on), []).append(entry)
    rows = []
    for (*place, selected_on), seeds in cells.items():
        stored, metrics = run.dataset(place[2]), run.record.task(place[2]).metrics
        for split in set_names(stored, 0, "test"):
            labels = stored["labels"][stored[f"0/test/{split}"]]
            draws = resamples(labels)
            total = np.zeros((len(metrics), len(draws)))
            for entry in seeds:
                predicted = entry.arrays(run.ledger, [split])[f"predictions/{selected_on}/{split}"]
                for column, drawn in enumerate(draws):
                    sample = labels[drawn], predicted[drawn]
                    total[:, column] += [metric.compute(*sample) for metric in metrics]
            for metric, values in zip(metrics, total / len(seeds), strict=True):
                scores = " ".join(f"{value:.7g}" for value in values)
                rows.append((*place, split, selected_on, metric.name, len(labels), scores))
    return pd.DataFrame(rows, columns=[*_COLUMNS, "scores"])
