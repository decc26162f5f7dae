"""The training loop of every fit."""

from collections import defaultdict
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from cosgnn.training.metrics import find_metric
from cosgnn.training.spec import FitResult, FitSpec, Selection, Status
from cosgnn.training.trainer import Trainer

Work = Generator[None, None, FitResult]
"""A fit in progress. It yields whenever another may have a turn, and never waits for the device."""


class _Best(NamedTuple):
    rank: tuple[float, float]
    epoch: int
    score: float
    loss: float
    raw: np.ndarray
    state: Tensor


def fit(trainer: Trainer, spec: FitSpec, labels: np.ndarray, clock: Callable[[], float]) -> Work:
    """Train until done, out of patience or pruned; then predict from the best epochs.

    The model is left at the first validation set's best epoch.
    """
    config, split, stream = spec.config, spec.split, trainer.stream
    metric, shuffler = find_metric(config.metric), np.random.default_rng(spec.seed)
    state, objective = trainer.optimiser.state, trainer.model.objective
    training = trainer.with_synthetic(split.train)
    batch_sizes = np.bincount(np.arange(len(training)) // config.batch_size)
    trainer.set_labels(split.train, labels[split.train])
    curves: dict[str, list[float]] = defaultdict(list)
    best: dict[str, _Best] = {}
    status: Status = "done"
    started = clock()

    for epoch in range(1, config.epochs + 1):
        trainer.optimiser.set_rates(config.rate(epoch), config.weight_decay)
        losses = yield from trainer.train(shuffler.permutation(training))
        predictions = {}
        for name, graphs in split.validation.items():
            predictions[name] = yield from trainer.predict(graphs)
        checksum = stream.download(state.sum())
        while stream.busy():
            yield

        if not all(np.isfinite(part).all() for part in (losses, checksum, *predictions.values())):
            reason = f"The loss or the weights stopped being finite in epoch {epoch}."
            return FitResult(
                key=spec.key,
                status="diverged",
                reason=reason,
                curves=dict(curves),
                train_seconds=clock() - started,
            )
        curves["train_loss"].append(float(losses @ batch_sizes / len(training)))
        for name, predicted in predictions.items():
            truth = labels[split.validation[name]]
            score = objective.validation_score(predicted, truth)
            loss = objective.validation_loss(predicted, truth)
            curves[f"{name}_score"].append(score)
            curves[f"{name}_loss"].append(loss)
            rank = (metric.signed(score), objective.tie_break(loss, epoch))
            # A set that is out of patience gains nothing from the epochs that another asks for.
            if name not in best or (
                epoch - best[name].epoch <= config.patience and rank > best[name].rank
            ):
                best[name] = _Best(rank, epoch, score, loss, predicted, state.clone())

        impatient = all(epoch - chosen.epoch >= config.patience for chosen in best.values())
        if impatient or epoch in (config.epochs, spec.stop_after):
            break
        bar = spec.prune_below.get(epoch)
        if bar is not None and next(iter(best.values())).rank[0] < metric.signed(bar):
            status = "pruned"
            break

    trained = clock()
    selections = {}
    for name, chosen in best.items():
        state.copy_(chosen.state)
        predictions = {name: chosen.raw}
        for test_name, graphs in split.test.items():
            predictions[test_name] = yield from trainer.predict(graphs)
        while stream.busy():
            yield
        selections[name] = Selection(
            epoch=chosen.epoch,
            score=chosen.score,
            loss=chosen.loss,
            probabilities={name: objective.predictions(raw) for name, raw in predictions.items()},
        )
    state.copy_(next(iter(best.values())).state)
    return FitResult(
        key=spec.key,
        status=status,
        selections=selections,
        curves=dict(curves),
        train_seconds=trained - started,
        inference_seconds=(clock() - trained) / len(best),
        parameters=trainer.model.count_parameters(),
        recorded=trainer.recorded,
    )
