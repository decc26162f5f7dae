"""Small fits on the toy task."""

from dataclasses import replace

import numpy as np

from cosgnn.data.splits import Split
from cosgnn.structure.compute import compute_structure
from cosgnn.training.engine import Engine
from cosgnn.training.scorers import ClassScorer
from cosgnn.training.spec import FitSpec, TrainConfig
from tests.graphs import toy_task
from tests.nn.networks import PATHS

GRAPHS, LABELS = toy_task()
SPLIT = Split(
    train=np.arange(23),
    validation={"validation": np.arange(23, 30)},
    test={"test": np.arange(30, 36)},
)


def engine(device="cpu", graphs=GRAPHS, labels=LABELS, **options):
    return Engine(
        graphs,
        labels,
        ClassScorer(2),
        compute_structure(graphs),
        device,
        precision="float32",
        **options,
    )


def trained(on, fit_spec):
    """A fit that is stepped through: its result, and its trainer at the best epoch."""
    loop = on.start(fit_spec)
    return on.perform(loop, loop.run()), loop.trainer


def spec(method="cos-gin", *, key="fit", seed=0, options=(), **config):
    return FitSpec(
        key=key,
        network=PATHS.get(method, method),
        options={"hidden_channels": 8, "num_layers": 2, **dict(options)},
        split=SPLIT,
        config=TrainConfig(**{"epochs": 3, "batch_size": 11, "lr": 0.01, **config}),
        seed=seed,
    )


def run(fit_spec, on=None, **changes):
    (result,) = (on or engine()).run([replace(fit_spec, **changes)])
    return result


def outcome(result):
    """All that a finished fit found, for exact comparison."""
    assert result.status == "done", result.reason
    chosen = result.selections["validation"]
    return result.curves, chosen.epoch, chosen.probabilities["test"].tolist()
