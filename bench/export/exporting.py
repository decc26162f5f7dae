"""From a run to an exported model."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from bench.custom.loading import method_fingerprint
from bench.data.reading import Progress
from bench.data.training_data import TrainingData
from bench.environment import choose_device, describe
from bench.execution.worker import Setup
from bench.export import files
from bench.export.description import Description, Inputs, Score, Widths
from bench.export.ensemble import Ensemble
from bench.export.inputs import COLUMN_OPTIONS
from bench.export.selection import choose_folds, choose_searches
from bench.methods import METHODS, Method, find_method
from bench.methods.neural import NeuralTrainer
from bench.retraining import Retrained, retrain
from bench.run.destination import check_lasting
from bench.run.reached import show
from bench.run.readers import Run, open_run
from bench.run.recall import training_data
from bench.run.spec import lowest_gpu_level
from bench.search.search import Search
from cosgnn.data.molecule_codes import find_coding
from cosgnn.errors import InputError
from reports.sources.shortfalls import reached_sentences

CHECKED_GRAPHS = 64


@dataclass(frozen=True)
class ExportResult:
    folder: Path
    description: Description
    notes: list[str]

    @property
    def reproduced(self) -> bool:
        """Whether retraining gave exactly the predictions that the run stored."""
        return self.description.largest_difference == 0


def export_model(
    run: str | Path,
    *,
    out: str | Path,
    method: str | None = None,
    dataset: str | None = None,
    variant: str | None = None,
    fold: int | None = None,
    data: Any = None,
    data_dir: str | Path | None = None,
    device: str | None = None,
    progress: Progress = lambda *_: None,
) -> ExportResult:
    """Retrain each fold's winner from its seed, and save them as one averaged model.

    Args:
        method: Its name in the run, or "file.py:Name" if an own model's file has moved. By
            default the neural method with the best mean validation score.
        dataset: Its name in the run; needed if there are several.
        variant: By default the one with the best mean validation score.
        fold: Export this fold's winner alone.
        data: The data set's path or graphs, if it has moved or was given in memory.
        device: "cpu" or "cuda"; by default the kind that the run trained on, if there is one.
    """
    check_lasting(out)
    folder = Path(out).expanduser()
    files.check_free(folder)
    named = find_method(method) if method and ":" in method else None
    with open_run(run) as opened:
        record = opened.record
        row = choose_searches(opened, named.name if named else method, dataset, variant)
        searches, key = choose_folds(row, fold), row[0].key
        found = named or METHODS.get(key.method) or _own_method(opened, key.method)
        if method_fingerprint(found) != record["methods"][key.method]["code"]:
            raise InputError(
                f"The code of {key.method} has changed since the run. Undo that, or sweep again."
            )
        training = training_data(
            record, key.dataset, key.variant,
            source=data, data_dir=data_dir, structure=found.uses_structure, progress=progress,
        )  # fmt: skip
        on_gpu = record["environment"].get("device") == "cuda"
        device = choose_device(device or (None if on_gpu else "cpu"))
        setup = Setup(
            methods={key.method: found},
            epochs=row[0].protocol.epochs,
            device=device,
            precision=record["study"]["precision"],
            gpu_level=lowest_gpu_level(record, key.method),
        )
        trainer = NeuralTrainer(training, setup)
        winners = []
        for done, search in enumerate(searches):
            progress(f"Retraining fold {search.key.fold}", done, len(searches))
            winners.append(retrain(trainer, training, search, opened.ledger))
        description = _describe(opened, row, training, winners)
    weights = files.pack_weights([winner.model for winner in winners])
    _check_restored(description, weights, winners, training, device)
    files.write_model(folder, description, weights)
    reached = {key.dataset: show(record, opened.searches).reached[key.dataset]}
    notes = [*_notes(description, device), *reached_sentences(record | {"reached": reached})]
    if description.objective == "classes" and description.threshold is not None:
        notes.append(
            f"It predicts {description.classes[1]} where that has a probability above "
            f"{description.threshold:.3g}, which best parts the classes of the validation graphs."
        )
    if fold is None and len(searches) < len(row):
        notes.append(f"{len(row) - len(searches)} folds found no usable fit, and are left out.")
    if not method and len(record["methods"]) > 1:
        notes.append(f"{key.method} has the best mean validation score of the neural methods.")
    return ExportResult(folder, description, notes)


def _own_method(run: Run, name: str) -> Method:
    try:
        return find_method(run.record["sources"]["methods"][name])
    except InputError as error:
        raise InputError(f"{error}\nIf its file has moved, pass --method FILE.py:Class.") from None


def _describe(
    run: Run, row: list[Search], data: TrainingData, winners: list[Retrained]
) -> Description:
    key, followed = row[0].key, data.dataset.options or data.options
    options = asdict(data.options) | {"tensor_layout": followed.tensor_layout}
    widths = dict(zip(Widths.model_fields, data.widths, strict=True))
    # In version 1, a network's preparation could read edge features that the study left out.
    prepared = any(w.model.network.preparation(w.member.options) for w in winners)
    if not (data.settings.edge_features or (prepared and data.version == 1)):
        widths |= {"edge_labels": 0, "edge_attributes": 0}
    # The members' predictions are averaged, and so their thresholds are.
    thresholds = np.mean([winner.thresholds for winner in winners], axis=0).tolist()
    coding = find_coding(data.dataset.graphs, data.widths[0])
    by_task = data.objective == "tasks"
    return Description(
        method=key.method,
        variant=key.variant,
        code=run.record["methods"][key.method]["code"],
        dataset=key.dataset,
        task=run.record["study"]["task"],
        objective=data.objective,  # type: ignore[arg-type]
        metric=data.metric,
        classes=list(data.dataset.classes),
        threshold=thresholds[0] if thresholds and not by_task else None,
        task_thresholds=thresholds if by_task else [],
        inputs=Inputs(
            options={name: options[name] for name in COLUMN_OPTIONS},
            version=data.version,
            atom_coding=coding and coding.name,
            widths=Widths(**widths),
            edges_into_nodes=bool(data.settings.edge_features),
        ),
        members=[winner.member for winner in winners],
        scores=_scores(run, row),
        largest_difference=max(winner.difference for winner in winners),
        versions=describe(gpus=False)["versions"],
    )


def _scores(run: Run, row: list[Search]) -> list[Score]:
    from bench.run.tables import score_searches

    results, _ = score_searches(run.ledger, run.record, row)
    first = run.record["datasets"][row[0].key.dataset]["validation_sets"][0]
    own = results[results.selected_on == first]
    values = own.groupby(["split", "metric"], sort=False).value
    summary = values.agg(mean="mean", deviation="std", count="count").reset_index()
    return TypeAdapter(list[Score]).validate_json(summary.to_json(orient="records"))


def _check_restored(
    description: Description,
    weights: bytes,
    winners: list[Retrained],
    data: TrainingData,
    device: str,
) -> None:
    """An own model may have learnt something that its state dict does not hold."""
    graphs = data.dataset.graphs.select(data.splits[0].train[:CHECKED_GRAPHS])
    trained = [winner.model for winner in winners]
    stored = Description.model_validate_json(description.model_dump_json())
    restored = files.restore_models(stored, weights, type(trained[0].network))
    before, after = (
        Ensemble(stored.members, models, device).run(graphs).predictions
        for models in (trained, restored)
    )
    if not np.allclose(before, after, rtol=1e-4, atol=1e-5):
        raise InputError(
            f"{description.method} predicts otherwise once saved and loaded. Keep all that it "
            "learns or draws at random in parameters, or in buffers (`register_buffer`)."
        )


def _notes(description: Description, device: str) -> list[str]:
    if not (difference := description.largest_difference):
        return ["Its predictions equal those that the run stored."]
    return [
        f"Its predictions differ from those that the run stored, by up to {difference:.2g}, so the "
        f"scores describe the method and not these very weights. Retraining, here on {device}, "
        "repeats a fit only on the run's kind of hardware, with its versions, cosgnn's included."
    ]
