"""A user's own Tuner: `bench.trainable` against a PyG loop that also reports every epoch."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune

import bench
from experiments.table import Row

CASES = [("cos-gin", "MUTAG", 50), ("gin", "PROTEINS_full", 30), ("cos-gcn", "NCI1", 15)]
SPACE = {
    "lr": tune.grid_search([0.001, 0.003, 0.01]),
    "hidden_channels": tune.grid_search([32, 64]),
}


def measure(data_dir: Path, quick: bool) -> Iterator[Row]:
    with bench.local_ray(gpus=0):
        for method, dataset, epochs in CASES[:1] if quick else CASES:
            keys = {"epochs": epochs, "data_dir": data_dir, "device": "cpu"}
            ours = bench.trainable(method, dataset, **keys)
            ours({}).step()  # This compiles the kernels, which happens once in an installation.
            theirs = partial(_pyg_trial, method, dataset, str(data_dir), epochs)
            case = f"{method} on {dataset}, 6 trials of {epochs} epochs"
            yield Row(
                "an own Tuner, CPU", "a PyG trainable", case, _seconds(ours), _seconds(theirs)
            )


def _pyg_trial(method: str, dataset: str, data_dir: str, epochs: int, config: dict) -> None:
    import torch

    from bench.measures.peer.loop import Loop, build_model
    from experiments.cases import load_folds
    from search_spaces.space import load_spaces

    torch.set_num_threads(1)
    config = load_spaces("default").of(method).first | config
    data, splits = load_folds(dataset, data_dir, 10, statistics=method.startswith("cos"))
    loop = Loop(build_model(method, data, config), data, splits[0], config, "cpu")
    for _ in range(epochs):
        tune.report({"validation_score": loop.epoch()})


def _seconds(trainable: Any) -> float:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as storage:
        results = tune.Tuner(
            trainable,
            param_space=SPACE,
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=storage, verbose=0),
        ).fit()
    if results.errors:
        raise RuntimeError(results.errors[0])
    return time.perf_counter() - started
