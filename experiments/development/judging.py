"""How good a pool of fits is, when one half chooses among them and the other is scored."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bench.search.ensembling import Rule, blend
from cosgnn.training.scorers import Scorer
from experiments.development.halves import Turn, load, truths

Pool = Sequence[tuple[str, list[Turn]]]
"""Each fit's method and predictions."""


class Judged(NamedTuple):
    score: float
    losses: np.ndarray
    """One for each turn, so that two pools can be compared in pairs."""


def judge(pool: Pool, rule: Rule | None, dataset: str) -> Judged:
    """Without a rule, the best fit is taken alone, as a search takes it."""
    data, known = load(dataset), truths(dataset)
    scorer, methods = data.scorer.fitted(data.dataset.labels), [method for method, _ in pool]
    blends = []
    for labels, *own in zip(known, *(turns for _, turns in pool), strict=True):
        losses = [_loss(scorer, turn.choosing, labels.choosing) for turn in own]
        if rule:
            weights = rule.weights(losses, methods, len(labels.choosing))
        else:
            scores = [scorer.metric.signed(scorer.score(t.choosing, labels.choosing)) for t in own]
            weights = np.eye(len(own))[np.lexsort([losses, np.negative(scores)])[0]]
        blends.append(blend(zip((turn.scored for turn in own), weights, strict=True)))
    scored = [labels.scored for labels in known]
    return Judged(
        np.mean([scorer.score(*pair) for pair in zip(blends, scored, strict=True)]),
        np.array([_loss(scorer, *pair) for pair in zip(blends, scored, strict=True)]),
    )


def _loss(scorer: Scorer, predicted: np.ndarray, labels: np.ndarray) -> float:
    with np.errstate(divide="ignore"):
        return scorer.loss(scorer.to_raw(predicted), labels)


def change_in_loss(new: Mapping[str, Judged], old: Mapping[str, Judged]) -> tuple[float, float]:
    """The mean over the data sets, in percent, and its standard error over the turns."""
    changes = np.array([(new[n].losses - old[n].losses) / old[n].losses.mean() for n in old])
    error = np.sqrt(changes.var(axis=1, ddof=1).sum() / changes.shape[1]) / len(changes)
    return 100 * changes.mean(), 100 * error
