"""Twenty methods whose fits only wait, and then report as much as a real fit of 100 epochs."""

import time

import numpy as np

from bench.methods import Method
from cosgnn.training.spec import FitResult, Selection


class CheapTrainer:
    def __init__(self, data, setup):
        self.data, self.epochs = data, setup.epochs

    @staticmethod
    def check(method, space):
        pass

    def run(self, fits):
        for fit in fits:
            start = time.perf_counter()
            time.sleep(fit.config["seconds"])
            rng = np.random.default_rng([fit.seed, fit.number])
            curve = (rng.random() * np.linspace(0.5, 1, self.epochs)).tolist()
            split, classes = self.data.splits[fit.search.fold], len(self.data.dataset.classes)
            probabilities = {
                name: rng.random((len(graphs), classes), np.float32)
                for name, graphs in {**split.validation, **split.test}.items()
            }
            best = Selection(
                epoch=self.epochs, score=curve[-1], loss=1, probabilities=probabilities
            )
            yield FitResult(
                key=fit.key,
                status="done",
                selections={"validation": best},
                curves=dict.fromkeys(("train_loss", "validation_loss", "validation_score"), curve),
                train_seconds=time.perf_counter() - start,
            )


def __getattr__(name):
    if not name.startswith("cheap"):
        raise AttributeError(name)
    return Method(name=name, trainer=f"{__name__}:CheapTrainer")
