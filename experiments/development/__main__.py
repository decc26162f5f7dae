"""Compare training settings, then rules for `auto`, on validation graphs of development sets."""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from bench.search.ensembling import Rule
from experiments.development.halves import DATASETS, truths, turns

Fit = tuple[str, dict[str, Any]]
"""A method, and how its configuration differs from `BASE`."""

BASE = {"lr": 0.003, "batch_size": 32, "hidden_channels": 64, "num_layers": 3}
BASE |= {"readout": "mean", "dropout": 0.2, "patience": 50}
AVERAGED = {"averaging": 0.2}
CHANGES = [
    *({"lr": lr} for lr in (0.01, 0.001)),
    *({"readout": readout} for readout in ("sum", "max")),
    {"dropout": 0.5},
    {"norm": False},
]
NETWORKS: list[Fit] = [
    *((m, own) for m in ("gcn", "cos-gin") for own in ({}, {"cosine": True}, AVERAGED)),
    *(("cos-gcn", AVERAGED | change) for change in ({}, *CHANGES)),
]
OTHERS: list[Fit] = [
    ("mlp", {"num_layers": 1, "readout": "sum"} | AVERAGED),
    *(("wl-oa", {"depth": depth}) for depth in (3, 1, 5, 2)),
    *(("trees", own) for own in ({}, {"max_leaf_nodes": 8})),
    ("majority", {}),
]
RULES = [
    *(Rule(fits_per_method=3, sharpness=sharpness) for sharpness in (0, 0.25, 0.5, 1, 2)),
    *(Rule(fits_per_method=fits) for fits in (1, 99)),
]


def configuration(method: str, own: dict[str, Any]) -> dict[str, Any]:
    if method in ("wl-oa", "trees", "majority"):
        return own
    return BASE | ({"norm": True} if "gcn" in method else {}) | own


def judge(probabilities: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Accuracy and log-loss."""
    chances = probabilities[np.arange(len(labels)), labels].clip(min=1e-12)
    return (probabilities.argmax(axis=1) == labels).mean(), -np.log(chances).mean()


def combine(rule: Rule | None, fits: Sequence[Fit], found: list, dataset: str) -> tuple:
    """Weigh on one half and judge on the other. Without a rule, take the best fit, as a search."""
    blends = []
    for labels, *own in zip(truths(dataset), *found, strict=True):
        results = [judge(turn.choosing, labels.choosing) for turn in own]
        if rule:
            losses = [loss for _, loss in results]
            weights = rule.weights(losses, [method for method, _ in fits], len(labels.choosing))
        else:
            weights = np.eye(len(own))[results.index(max(results, key=lambda r: (r[0], -r[1])))]
        blends.append(np.tensordot(weights, [turn.scored for turn in own], 1))
    return judge(np.concatenate(blends), np.concatenate([y.scored for y in truths(dataset)]))


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.development", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/development"), help="keeps the fits")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    fits = NETWORKS + OTHERS
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = [
            {
                name: pool.submit(turns, fit[0], configuration(*fit), name, folder)
                for name in DATASETS
            }
            for fit in fits
        ]

    def show(label: str, chosen: Sequence[int], rule: Rule | None = None) -> None:
        scores = [
            combine(rule, [fits[i] for i in chosen], [jobs[i][name].result() for i in chosen], name)
            for name in DATASETS
        ]
        accuracies, losses = np.transpose(scores)
        cells = [f"{100 * share:.1f}" for share in (*accuracies, accuracies.mean())]
        print("|", " | ".join([label, *cells, f"{losses.mean():.2f}"]), "|")

    print("| |", " | ".join([*DATASETS, "mean", "log-loss"]), "|")
    for index, (method, config) in enumerate(NETWORKS):
        show(f"{method} {config}", [index])
    for method in dict.fromkeys(method for method, _ in fits):
        show(f"best of {method}", [i for i, fit in enumerate(fits) if fit[0] == method])
    for rule in (None, *RULES):
        show(str(rule or "best of all"), range(len(fits)), rule)


if __name__ == "__main__":
    main()
