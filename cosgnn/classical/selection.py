"""Runs a learner's stages, and keeps the one that does best on each validation set."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from cosgnn.classical.learner import Examples, Indices, Learner, Stage
from cosgnn.data.splits import Split
from cosgnn.progress import note_progress
from cosgnn.training.metrics import find_metric


class Chosen(NamedTuple):
    stage: Stage
    number: int
    """The stage's place, from 1."""
    score: float
    loss: float
    probabilities: NDArray[np.float32]
    """Of the validation graphs."""


def choose_stages(
    learner: Learner,
    features: Any,
    split: Split,
    labels: Indices,
    num_classes: int,
    *,
    metric: str,
    seed: int,
) -> tuple[dict[str, Chosen], dict[str, list[float]]]:
    """The best stage by validation set, and the curves. The loss breaks ties in the score."""
    measure = find_metric(metric)
    examples = Examples(split.train, labels[split.train], num_classes)
    best: dict[str, Chosen] = {}
    curves: dict[str, list[float]] = defaultdict(list)
    last_gain = dict.fromkeys(split.validation, 0)
    for number, stage in enumerate(learner.stages(features, examples, seed), 1):
        note_progress()
        for name, graphs in split.validation.items():
            truth, predicted = labels[graphs], stage.predict(graphs).astype(np.float32)
            score = measure.compute(truth, predicted)
            loss = -float(np.log(predicted[np.arange(len(truth)), truth], dtype=np.float64).mean())
            rank = (measure.signed(score), -loss)
            # A set that is out of patience gains nothing from the stages that another asks for.
            if number - last_gain[name] <= learner.patience:
                if name not in best or rank > (measure.signed(best[name].score), -best[name].loss):
                    best[name] = Chosen(stage, number, score, loss, predicted)
                    last_gain[name] = number
                elif loss < min(curves[f"{name}_loss"]):
                    last_gain[name] = number
            curves[f"{name}_score"].append(score)
            curves[f"{name}_loss"].append(loss)
        if number - max(last_gain.values()) >= learner.patience:
            break
    return best, dict(curves)


@contextmanager
def one_thread() -> Iterator[None]:
    """A fit has one core, and its sums must not depend on how many the machine has."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    # Only libraries that are already loaded are found.
    import_module("sklearn.ensemble")
    return ThreadpoolController()
