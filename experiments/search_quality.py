"""How much of a grid's training a search needs: python -m experiments.search_quality --help

It trains the paper's grid of 128 in full on one fold, then replays the product's searches against
those curves under many seeds. Only validation scores are read.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import bench
from bench.fits import Fit, Outcome
from bench.run.readers import open_run
from bench.search.search import Search
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import stratified_folds

TOLERANCE = 0.005
Grid = dict[str, tuple[Outcome, np.ndarray]]
"""Each configuration's outcome and validation losses."""


def train_grid(method: str, dataset: str, epochs: int, out: Path) -> tuple[Search, Grid]:
    """Fold 0 of the default ten. A folder that already holds the grid trains nothing."""
    loaded = load_dataset(dataset)
    split = stratified_folds(loaded.labels, 10, 0)[0]
    sets = {"train": split.train.tolist(), "validation": split.validation["validation"].tolist()}
    fold = {"test": split.test["test"].tolist(), "model_selection": [sets]}
    with tempfile.TemporaryDirectory() as splits:
        Path(splits, f"{loaded.name}_splits.json").write_text(json.dumps([fold]))
        bench.sweep(
            {"methods": method, "datasets": dataset, "splits": splits, "epochs": epochs},
            space="paper",
            sampler="grid",
            pruning=False,
            repeats=1,
            serial=True,
            report=False,
            progress=True,
            out=out,
        )
    with open_run(out) as run:
        search = run.find_search(method, loaded.name, 0)
        return search, {
            _key(o.config): (o, run.ledger.fit_arrays(o).get("curves/validation_loss"))
            for o in search.searched
        }


def replay(fit: Fit, grid: Grid) -> Outcome:
    outcome, losses = grid[_key(fit.config)]
    for epoch, bar in sorted(fit.prune_below.items()):
        seen = outcome.scores[:epoch]
        if epoch < outcome.epochs and seen.max() < bar:
            loss = losses[:epoch][seen == seen.max()].min()
            cut = {"score": seen.max(), "loss": loss, "epochs": epoch, "scores": seen}
            return replace(outcome, number=fit.number, status="pruned", **cut)
    return replace(outcome, number=fit.number)


def epochs_needed(search: Search, grid: Grid, goal: float) -> float:
    """The smallest budget at which the winner reaches the goal; infinite if it is pruned away."""
    spent = 0
    while not search.finished:
        for fit in search.ask():
            search.tell(outcome := replay(fit, grid))
            spent += outcome.epochs
            if outcome.status == "done" and outcome.score >= goal:
                return spent
    return np.inf


def _key(config: dict) -> str:
    return json.dumps(config, sort_keys=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Data sets are looked up in $COSGNN_DATA.")
    parser.add_argument("--method", default="gin", choices=["gin", "cos-gin"])
    parser.add_argument("--dataset", default="ENZYMES")
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path("runs/grids"), help="keeps the grids")
    options = parser.parse_args()
    folder = options.out / f"{options.method}-{options.dataset}-{options.epochs}"
    full, grid = train_grid(options.method, options.dataset, options.epochs, folder)
    total = sum(outcome.epochs for outcome in full.searched)
    goal = full.winner.score - TOLERANCE
    good = sum(outcome.score >= goal for outcome in full.searched)
    print(
        f"{options.method} on {options.dataset}: {len(grid)} configurations, {total:,} epochs; "
        f"{good} within half a point of the best validation score, {full.winner.score:.1%}\n"
    )
    print("| sampler | pruning | median share of epochs | quartiles | within a fifth | never |")
    print("|---|---|--:|--:|--:|--:|")
    for sampler, pruning in (("tpe", True), ("tpe", False), ("random", True), ("random", False)):
        rules = replace(full.protocol, sampler=sampler, pruning=pruning)
        searches = (
            Search(full.key, full.space, len(grid), replace(rules, seed=seed))
            for seed in range(options.seeds)
        )
        shares = np.array([epochs_needed(search, grid, goal) for search in searches]) / total
        low, median, high = np.quantile(shares, [0.25, 0.5, 0.75], method="higher")
        print(
            f"| {sampler} | {'on' if pruning else 'off'} | {median:.1%} | {low:.1%} to {high:.1%} "
            f"| {np.mean(shares <= 0.2):.0%} | {np.mean(np.isinf(shares)):.0%} |"
        )


if __name__ == "__main__":
    main()
