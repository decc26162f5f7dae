"""From a run to an exported model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from bench.custom.snapshots import path_of
from bench.data.reading import Progress
from bench.data.training_data import TrainingData
from bench.environment import choose_device, describe
from bench.export import files
from bench.export.averaging import AveragedModel
from bench.export.description import Description, FieldForm, Inputs, Member, Score, Widths
from bench.export.inputs import COLUMN_OPTIONS
from bench.export.selection import choose_folds, choose_row
from bench.fits import Outcome
from bench.methods import Method, find_method
from bench.methods.trainer import FittedModel
from bench.run.destination import check_lasting
from bench.run.entries import Entry
from bench.run.readers import OpenRun, open_run
from bench.run.recall import training_data
from bench.run.record import Record
from bench.study.refitting import Refit, Refitter
from cosgnn.data.molecule_codes import find_coding
from cosgnn.errors import InputError
from reports.sources.shortfalls import reached_sentences

CHECKED_GRAPHS = 64


@dataclass(frozen=True)
class ExportResult:
    """What `export_model` wrote, and what it has to say about it."""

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
    method: str | type | None = None,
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
        run: The `out` folder of a sweep.
        out: A new folder for the model.
        method: Its name in the run; or for an own model its class, or "file.py:Name" if the file
            has moved. By default the searched method with the best mean validation score.
        dataset: Its name in the run; needed if there are several.
        variant: By default the one with the best mean validation score.
        fold: Export this fold's winner alone.
        data: The data set's path or graphs, if it has moved or was given in memory.
        data_dir: Where to look for a data set's name, if that has moved.
        device: "cpu" or "cuda"; by default the kind that the run trained on, if there is one.
        progress: Is told what is being done, how much of it is, and how much there is.

    Example:
        >>> exported = bench.export_model("runs/first", method="wl", out="models/wl")
        >>> exported.reproduced, len(exported.description.members)
        (True, 3)
    """
    check_lasting(out)
    folder = Path(out).expanduser()
    files.check_free(folder)
    path = path_of(method) if method else None
    with open_run(run) as opened:
        named = find_method(path, opened.record.own_methods) if path and ":" in path else None
        record, name = opened.record, named.name if named else path
        row = choose_row(opened, name, dataset, variant, lambda each: _exports(record, each))
        entries, key = choose_folds(opened, row, fold), row[0].key
        fits = [member for entry in entries for member in entry.members]
        names = dict.fromkeys(fit.search.method for fit, _ in fits)
        methods = {name: _checked(named or _recorded(record, name), record) for name in names}
        structure = any(each.uses_structure for each in methods.values())
        forms = {
            variant: training_data(
                record, key.dataset, variant,
                source=data, data_dir=data_dir, structure=structure, progress=progress,
            )
            for variant in dict.fromkeys(fit.search.variant for fit, _ in fits)
        }  # fmt: skip
        inputs = _inputs(key.label, list(forms.values()))
        on_gpu = record.environment.get("device") == "cuda"
        device = choose_device(device or (None if on_gpu else "cpu"))
        refitter, refits = Refitter(record, methods, device, progress), list[Refit]()
        for fit, _ in fits:
            progress(f"Retraining fold {fit.search.fold}", len(refits), len(fits))
            refits.append(refitter.refit(fit, forms[fit.search.variant]))
        training = next(iter(forms.values()))
        description, weights = _describe(opened, row, fits, refits, training, inputs, device)
    _check_restored(description, weights, methods, refits, training, device)
    files.write_model(folder, description, weights)
    notes = list(_notes(description, device))
    notes += reached_sentences(
        record.stored() | {"reached": {key.dataset: opened.shown.reached[key.dataset]}}
    )
    if fold is None and (missing := record.datasets[key.dataset].folds - len(entries)):
        notes.append(f"{missing} folds found no usable fit, and are left out.")
    if not method and len(record.methods) > 1:
        notes.append(f"{key.method} has the best mean validation score.")
        notes += (f"To export {each}, pass --method {each}." for each in record.ensembles)
    return ExportResult(folder, description, notes)


def _recorded(record: Record, name: str) -> Method:
    try:
        return find_method(record.sources.methods[name], record.own_methods)
    except InputError as error:
        raise InputError(
            f"{error}\nIf its file has moved, pass --method FILE.py:Class, or run the sweep again "
            "with the new path."
        ) from None


def _exports(record: Record, name: str) -> bool:
    with suppress(InputError):  # A file that has moved matters only if its method is the best.
        return _recorded(record, name).trainer_type.exports()
    return True


def _checked(method: Method, record: Record) -> Method:
    if method.fingerprint != record.methods[method.name].code:
        raise InputError(
            f"The code of {method.name} has changed since the run. Undo that, or sweep again."
        )
    if not method.trainer_type.exports():
        raise InputError(
            f"{method.name} cannot be exported, since its trainer has no `start` and `load`."
        )
    return method


def _inputs(label: str, forms: Sequence[TrainingData]) -> Inputs:
    data = forms[0]
    if len({(form.widths, form.settings.edge_features) for form in forms}) > 1:
        raise InputError(
            f"{label} mixes variants that read different features, and a model reads one kind of "
            "input. Export one of its members, or run each variant for all methods."
        )
    options, coding = asdict(data.options), find_coding(data.dataset.graphs, data.widths[0])
    options["tensor_layout"] = (data.dataset.options or data.options).tensor_layout
    return Inputs(
        options={name: options[name] for name in COLUMN_OPTIONS},
        version=data.version,
        atom_coding=coding and coding.name,
        widths=Widths(**dict(zip(Widths.model_fields, data.widths, strict=True))),
        edges_into_nodes=bool(data.settings.edge_features),
    )


def _describe(
    run: OpenRun,
    row: list[Entry],
    fits: list[tuple[Outcome, float]],
    refits: list[Refit],
    data: TrainingData,
    inputs: Inputs,
    device: str,
) -> tuple[Description, bytes]:
    key, record, models = row[0].key, run.record, [refit.model for refit in refits]
    details, tensors = zip(*(model.save() for model in models), strict=True)
    entries = {entry.key.fold: entry for entry in row}
    members = [
        Member(
            method=fit.search.method,
            code=record.methods[fit.search.method].code,
            weight=weight,
            reference=entries[fit.search.fold].reference(
                refit.selection.probabilities[row[0].selected_on]
            ),
            fold=fit.search.fold,
            seed=refit.seed,
            epoch=refit.selection.epoch,
            config=fit.config,
            node_statistics=list(refit.model.statistics[0]),
            graph_statistics=list(refit.model.statistics[1]),
            **own,
        )
        for (fit, weight), refit, own in zip(fits, refits, details, strict=True)
    ]
    # In version 1, a method could read edge features that the study left out.
    reads_edges = data.version == 1 and any(model.reads_edge_features for model in models)
    if not (inputs.edges_into_nodes or reads_edges):
        widths = inputs.widths.model_copy(update={"edge_labels": 0, "edge_attributes": 0})
        inputs = inputs.model_copy(update={"widths": widths})
    read = {name for model in models for name in model.fields_read}
    fields = {
        name: FieldForm(owner=own.owner, dtype=own.values.dtype.name, shape=[*own.values.shape[1:]])
        for name, own in data.dataset.graphs.fields.items()
        if name in read
    }
    inputs = inputs.model_copy(update={"fields": fields})
    thresholds, by_column = _thresholds(members, models, data, device), data.dataset.labels.ndim > 1
    description = Description(
        method=key.method,
        variant=key.variant,
        code=record.methods[key.method].code if key.method in record.methods else "",
        dataset=key.dataset,
        task=data.task.name,
        objective=data.task.targets,
        metric=data.metric,
        classes=list(data.dataset.classes),
        threshold=thresholds[0] if thresholds and not by_column else None,
        task_thresholds=thresholds if by_column else [],
        inputs=inputs,
        members=members,
        scores=_scores(run, row),
        largest_difference=max(
            _difference(run, fit, refit, row[0].selected_on)
            for (fit, _), refit in zip(fits, refits, strict=True)
        ),
        versions=describe(gpus=False)["versions"],
    )
    return description, files.pack_weights(tensors)


def _difference(run: OpenRun, fit: Outcome, refit: Refit, validation: str) -> float:
    """The largest between the new predictions and the stored ones, of which a large fit has few."""
    stored, new = run.ledger.fit_arrays(fit), refit.selection.probabilities
    named = {f"predictions/{validation}/{name}": predicted for name, predicted in new.items()}
    return max(stored.difference(*item) for item in named.items() if item[0] in stored)


def _thresholds(
    members: list[Member], models: list[FittedModel], data: TrainingData, device: str
) -> list[float]:
    """The folds' predictions are averaged, and so their thresholds are.

    The validation graphs are predicted again, in the precision that the export predicts in.
    """
    found = []
    for fold in dict.fromkeys(member.fold for member in members):
        is_own = [member.fold == fold for member in members]
        own = (list(compress(members, is_own)), list(compress(models, is_own)))
        graphs = next(iter(data.splits[fold].validation.values()))
        model = AveragedModel(*own, data.scorer.outputs, device)
        predicted = model.run(data.dataset.graphs.select(graphs)).mean
        found.append(data.task.thresholds(data.dataset.labels[graphs], predicted, data.metric))
        if not found[-1]:
            break
    return np.mean(found, axis=0).tolist()


def _scores(run: OpenRun, row: list[Entry]) -> list[Score]:
    from bench.run.tables.scores import score_entries

    values = score_entries(run, row)[0].groupby(["split", "metric"], sort=False).value
    summary = values.agg(mean="mean", deviation="std", count="count").reset_index()
    return TypeAdapter(list[Score]).validate_json(summary.to_json(orient="records"))


def _check_restored(
    description: Description,
    weights: bytes,
    methods: Mapping[str, Method],
    refits: list[Refit],
    data: TrainingData,
    device: str,
) -> None:
    """An own model may have learnt something that its state dict does not hold."""
    graphs = data.dataset.graphs.select(data.splits[0].train[:CHECKED_GRAPHS])
    stored = Description.model_validate_json(description.model_dump_json())
    restored = files.restore_models(stored, weights, methods, device)
    before, after = (
        AveragedModel(stored.members, models, data.scorer.outputs, device).run(graphs).mean
        for models in ([refit.model for refit in refits], restored)
    )
    if not np.allclose(before, after, rtol=1e-4, atol=1e-5):
        raise InputError(
            f"{description.method} predicts otherwise once saved and loaded. Keep all that it "
            "learns or draws at random in parameters, or in buffers (`register_buffer`)."
        )


def _notes(description: Description, device: str) -> Iterator[str]:
    if difference := description.largest_difference:
        yield (
            f"Its predictions differ from those that the run stored, by up to {difference:.2g}, so "
            f"the scores describe the method and not these very weights. Retraining, here on "
            f"{device}, repeats a fit only on the run's kind of hardware, with its versions, "
            "cosgnn's included."
        )
    else:
        yield "Its predictions equal those that the run stored."
    if description.threshold is not None and description.scoring_task.predicts_probabilities:
        yield (
            f"It predicts {description.classes[1]} where that has a probability above "
            f"{description.threshold:.3g}, which best parts the classes of the validation graphs."
        )
