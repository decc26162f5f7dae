"""Simulate the tests within a data set: python -m experiments.error_rates

Two linear classifiers each read their own half of the features. The halves are equally telling
unless one is given a lead, so any difference that a test then finds is a false one. Each training
adds noise to the weights, as a seed does to a network.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from bench.run.tables.bootstrap import resamples
from reports.stats.resampled import corrected_t_test, paired_bootstrap_test

FEATURES = 10
Score = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _draw(
    rng: np.random.Generator, graphs: int, lead: float, positives: float = 0.5
) -> tuple[np.ndarray, np.ndarray]:
    """Features as [methods, graphs, FEATURES], and labels of -1 and 1."""
    labels = np.where(rng.random(graphs) < positives, 1, -1)
    signal = 0.25 * np.array([1 + lead, 1])[:, None, None] * labels[:, None]
    return signal + rng.normal(size=(2, graphs, FEATURES)), labels


def _train(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, seeds: int) -> np.ndarray:
    """Weights as [methods, seeds, FEATURES]."""
    return (y @ x / len(y))[:, None] + rng.normal(0, 0.1, (2, seeds, FEATURES))


def accuracy(outputs: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One score for each row of `counts`, which says how often each graph is in a sample."""
    return counts @ (outputs * labels > 0) / len(labels)


def auroc(outputs: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    positive, negative = counts[:, labels > 0], counts[:, labels < 0]
    ordered = outputs[labels > 0][:, None] > outputs[labels < 0]
    with np.errstate(invalid="ignore"):
        return (positive @ ordered * negative).sum(1) / (positive.sum(1) * negative.sum(1))


def over_folds(
    rng: np.random.Generator, lead: float, graphs: int, folds: int
) -> tuple[float, float]:
    """The gap and its p-value in one study. One fold tests and one validates, as in a sweep."""
    x, y = _draw(rng, graphs, lead)
    fold_of, scores = np.arange(graphs) % folds, np.empty((2, folds))
    for fold in range(folds):
        test, train = fold_of == fold, (fold_of - fold) % folds > 1
        outputs = _train(rng, x[:, train], y[train], 1) @ x[:, test].mT
        scores[:, fold] = (outputs[:, 0] * y[test] > 0).mean(axis=1)
    gaps, p_values = corrected_t_test(scores, folds)
    return gaps[0, 1], p_values[0, 1]


@cache
def _counts(graphs: int) -> np.ndarray:
    """For the test set itself, and then for each of the resamples that a run would draw."""
    samples = [np.arange(graphs), *resamples(np.zeros(graphs))]
    return np.array([np.bincount(sample, minlength=graphs) for sample in samples], float)


def on_one_split(
    rng: np.random.Generator,
    lead: float,
    graphs: int,
    seeds: int,
    score: Score = accuracy,
    positives: float = 0.5,
) -> tuple[float, float]:
    """The same for an official split with this many test graphs, and eight times as many more."""
    x, y = _draw(rng, graphs, lead, positives)
    outputs = _train(rng, *_draw(rng, 8 * graphs, lead, positives), seeds) @ x.mT
    scores = np.array([[score(own, y, _counts(graphs)) for own in method] for method in outputs])
    gaps, p_values = paired_bootstrap_test(scores[..., 0], scores[..., 1:].mean(axis=1), graphs)
    return gaps[0, 1], p_values[0, 1]


def significant(study: Callable[..., tuple[float, float]], lead: float, runs: int) -> list[float]:
    """The mean gap, and the share of studies with a p-value of at most 0.05."""
    rng = np.random.default_rng(0)
    gaps, p_values = np.transpose([study(rng, lead) for _ in range(runs)])
    return [gaps.mean(), (p_values <= 0.05).mean()]


CASES = {
    "3 folds, 200 graphs": partial(over_folds, graphs=200, folds=3),
    "5 folds, 200 graphs": partial(over_folds, graphs=200, folds=5),
    "10 folds, 200 graphs": partial(over_folds, graphs=200, folds=10),
    "10 folds, 1,000 graphs": partial(over_folds, graphs=1000, folds=10),
    "one split, 30 test graphs, 3 seeds": partial(on_one_split, graphs=30, seeds=3),
    "one split, 200 test graphs, 3 seeds": partial(on_one_split, graphs=200, seeds=3),
    "the same, AUROC with 10% positives": partial(
        on_one_split, graphs=200, seeds=3, score=auroc, positives=0.1
    ),
    "one split, 2,000 test graphs, 3 seeds": partial(on_one_split, graphs=2000, seeds=3),
    "one split, 200 test graphs, 1 seed": partial(on_one_split, graphs=200, seeds=1),
    "one split, 2,000 test graphs, 1 seed": partial(on_one_split, graphs=2000, seeds=1),
}


def main() -> None:
    print("| study | false positives | true lead (points) | found |")
    print("|---|--:|--:|--:|")
    for name, study in CASES.items():
        (_, false), (gap, found) = significant(study, 0, 2000), significant(study, 0.4, 500)
        print(f"| {name} | {false:.1%} | {100 * gap:.1f} | {found:.0%} |", flush=True)


if __name__ == "__main__":
    main()
