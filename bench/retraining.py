"""Trains a fold's winner again from its seed, as a member of an exported model."""

import inspect
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bench.custom.loading import user_traceback
from bench.data.training_data import TrainingData
from bench.errors import SweepError
from bench.export.description import Member
from bench.fits import Fit
from bench.methods.neural import NeuralTrainer
from bench.run.storage.ledger import Ledger
from bench.search.search import Search
from bench.tasks.thresholds import best_thresholds
from cosgnn.structure.subsets import parse_statistics, without
from cosgnn.training.building import SIZES, Model
from cosgnn.training.device.settings import fit_settings
from cosgnn.training.inference import apply
from cosgnn.training.spec import FitSpec

NORMAL_SHARE = 0.95
"""Of the normal validation graphs score below the threshold for anomalies."""


class Retrained(NamedTuple):
    member: Member
    model: Model
    difference: float
    """The largest between its predictions and those that the run stored."""
    thresholds: list[float]
    """For each output that has one."""


def retrain(
    trainer: NeuralTrainer, data: TrainingData, search: Search, ledger: Ledger
) -> Retrained:
    winner, fold = search.winner, search.key.fold
    assert winner is not None
    seed = search.protocol.training_seed(fold, 0)
    spec = trainer.spec(Fit(search=search.key, number=0, config=winner.config, seed=seed))
    # The epochs after the best one changed nothing that is kept.
    spec = replace(spec, stop_after=winner.epoch)
    try:
        result, trained = trainer.engine.train(spec)
    except Exception as error:
        raise SweepError(f"Fold {fold} failed in retraining.\n{user_traceback(error)}") from error
    if result.status != "done":
        raise SweepError(f"Fold {fold} failed in retraining: {result.reason}")

    validation, graphs = next(iter(spec.split.validation.items()))
    selection, stored = result.selections[validation], ledger.fit_arrays(winner)
    predictions = {
        f"predictions/{validation}/{name}": predicted
        for name, predicted in selection.probabilities.items()
    }
    # Of a large fit, the run stores only those on the test graphs.
    difference = max(stored.difference(*item) for item in predictions.items() if item[0] in stored)
    thresholds, labels = [], data.dataset.labels[graphs]
    if data.objective == "anomaly":
        # In the precision that the export predicts in, which may not be that of training.
        with fit_settings(trained.store.device, "float32"):
            normal, _ = apply(trained.model, trained.store, graphs[labels == 0])
        thresholds = [float(np.quantile(normal, NORMAL_SHARE))]
    elif data.objective != "values" and data.metric != "accuracy":
        thresholds = best_thresholds(labels, selection.probabilities[validation])
    model, (node_statistics, graph_statistics) = trained.model, _statistics(data, spec)
    member = Member(
        fold=fold,
        seed=seed,
        epoch=selection.epoch,
        config=winner.config,
        options=_defaults(type(model.network)) | dict(spec.options),
        encoder=model.encoder.shape,
        sizes=model.network.sizes(),
        node_statistics=node_statistics,
        graph_statistics=graph_statistics,
        **model.claims._asdict(),
    )
    return Retrained(member, model, difference, thresholds)


def _statistics(data: TrainingData, spec: FitSpec) -> tuple[list[str], list[str]]:
    if data.structure is None:
        return [], []
    kept = without(data.structure, parse_statistics(spec.config.without_statistics))
    return list(kept.node_names), list(kept.graph_names)


def _defaults(network: type) -> dict[str, Any]:
    """Written out, so that a later release may change them."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(network).parameters.items()
        if name not in SIZES and isinstance(parameter.default, int | float | str)
    }
