"""The rules that all searches of a study share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.fits import Outcome
from cosgnn.training.metrics import Metric
from search_spaces.space import Config

ROUND = 4
"""Configurations asked at once. It is fixed, so that results do not depend on the cluster."""


@dataclass(frozen=True, kw_only=True)
class Protocol:
    metric: Metric
    sampler: str
    portfolio: Sequence[Config] = ()
    """Settings of the configurations that follow the first. The sampler fills in the others."""
    pruning: bool
    epochs: int
    seed: int
    repeats: int
    validation_sets: tuple[str, ...] = ("validation",)
    """Each picks a winner. Only the first steers the sampler. With several, nothing is pruned."""

    def merit(self, outcome: Outcome, validation: str = "") -> tuple[float, ...]:
        """Larger is better: finished over pruned over failed, then score, loss and seniority."""
        stage = {"done": math.inf, "pruned": outcome.epochs}.get(outcome.status, -1)
        score, loss = outcome.validation_result(validation)
        loss = math.inf if math.isnan(loss) else loss
        return (stage, self.metric.signed(score), -loss, -outcome.number)

    def winner(self, outcomes: Iterable[Outcome], validation: str = "") -> Outcome | None:
        finished = (outcome for outcome in outcomes if outcome.status == "done")
        return max(finished, key=lambda outcome: self.merit(outcome, validation), default=None)

    def training_seed(self, fold: int, repeat: int) -> int:
        return training_seed(self.seed, fold, repeat)

    def sampling_seed(self, fold: int | None, round_index: int) -> int:
        """Without a fold, a seed that all folds share."""
        return derive_seed(1, self.seed, 0 if fold is None else fold + 1, round_index)


def training_seed(seed: int, fold: int, repeat: int) -> int:
    return derive_seed(0, seed + repeat, fold)


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0] >> 1)
