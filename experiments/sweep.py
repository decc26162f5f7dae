"""A whole `cosgnn sweep`, report included, against stock Tune, OptunaSearch and PyG.

The stock side is given every help: one Tuner for all searches, reused actors, our cached data and
statistics, our lean start of Ray, and no report to write.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from experiments.table import Row

SPACE = {"base": "default", "num_layers": 3}
"""The peer's models have three layers, and it does not average weights."""
CASES = [
    {"methods": ["cos-gin", "gin"], "datasets": ["MUTAG"], "folds": 10, "epochs": 50},
    {"methods": ["cos-gcn", "gcn"], "datasets": ["PROTEINS_full"], "folds": 3, "epochs": 30},
]


def measure(data_dir: Path, quick: bool) -> list[Row]:
    # Untimed, for what happens once in an installation: compiling kernels and filling caches.
    for case in CASES:
        _measure(case | {"epochs": 1, "folds": 3}, data_dir)
    return [_measure(case | {"epochs": 2} if quick else case, data_dir) for case in CASES]


def _measure(case: dict, data_dir: Path) -> Row:
    study = case | {"data_dir": str(data_dir), "space": SPACE, "trials": 4, "pruning": False}
    with tempfile.TemporaryDirectory() as scratch:
        file, run = Path(scratch, "study.yaml"), Path(scratch, "run")
        file.write_text(json.dumps(study | {"device": "cpu"}))
        ours = _seconds(Path(sys.executable).with_name("cosgnn"), "sweep", file, "--out", run)
        theirs = _seconds(sys.executable, "-m", "experiments.sweep", file, run)
        fits = len(pd.read_csv(run / "fits.csv"))
    name = f"{', '.join(case['methods'])} on {case['datasets'][0]}, {fits} fits"
    return Row("a whole sweep, CPU", "stock Tune + OptunaSearch + PyG", name, ours, theirs)


def _seconds(*command: object) -> float:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return time.perf_counter() - started


def stock_sweep(study: dict, run: Path) -> None:
    """Train the fits that our run trained."""
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    from bench.environment import usable_cores
    from bench.execution.private.start import private_ray

    fits = [
        json.loads(fit.config) | {"method": fit.method, "fold": fit.fold}
        for fit in pd.read_csv(run / "fits.csv").itertuples()
    ]
    space = {key: tune.choice(sorted({fit[key] for fit in fits})) for key in fits[0]}

    def train(config: dict) -> None:
        import torch

        from bench.measures.peer.loop import Loop, build_model
        from experiments.cases import load_folds

        torch.set_num_threads(1)
        source = study["datasets"][0], study["data_dir"], study["folds"]
        data, splits = load_folds(*source, statistics=config["method"].startswith("cos"))
        model = build_model(config["method"], data, config)
        loop = Loop(model, data, splits[config["fold"]], config, "cpu")
        tune.report({"score": max(loop.epoch() for _ in range(study["epochs"]))})

    with private_ray(usable_cores(), 0, []):
        results = tune.Tuner(
            train,
            param_space=space,
            tune_config=tune.TuneConfig(
                metric="score",
                mode="max",
                search_alg=OptunaSearch(points_to_evaluate=fits),
                num_samples=len(fits),
                max_concurrent_trials=usable_cores(),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(run.with_name("stock")), verbose=0),
        ).fit()
    if results.errors or len(results) != len(fits):
        raise RuntimeError(f"The stock sweep did not train every fit: {results.errors[:1]}")


if __name__ == "__main__":
    stock_sweep(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
