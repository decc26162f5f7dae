"""How many pairs of graphs untrained networks tell apart, beside the 1-WL test."""

import json
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from bench.data.reading import load_all, read_source, refuse_ineffective
from bench.data.shaping import wants_edge_features
from bench.data.training_data import TrainingData, shaped, with_structure
from bench.display import Observer
from bench.environment import describe
from bench.fits import Fit, SearchKey, row_label
from bench.measures import pairs
from bench.methods.trainer import Trainer
from bench.methods.transforms import with_transforms
from bench.run.record import Obstacle
from bench.run.result import FAILURE_COLUMNS, SweepResult, write_report
from bench.run.storage.ledger import FORMAT_VERSION
from bench.search.protocol import derive_seed
from bench.study.plan import Plan, Row, check_applies, make_plan
from cosgnn.cache import atomic_write
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import usual_split
from cosgnn.errors import InputError
from cosgnn.training.device.settings import fit_settings
from cosgnn.workspace import Workspace
from reports.csv_text import write_csv
from search_spaces.study import Study

WL = "1-WL"
METRICS = {
    "pairs_told_apart": {"higher_is_better": True, "unit": "count"},
    "pairs_not_told_apart": {"higher_is_better": False, "unit": "count"},
}
_DIMENSIONS = 8
"""A random projection keeps different embeddings different, and a tree can search it."""


def run(study: Study, out: Path, observer: Observer, with_report: bool) -> SweepResult:
    plan = _plan(study)
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise InputError(f"{out} is not empty. Give --out a new or empty folder.")

    def read(source: Any) -> Dataset:
        unlabelled = study.settings_of(source).pairs != "classes"
        return read_source(source, study, observer.preparing, unlabelled=unlabelled)

    loaded = load_all(study, read)
    refuse_ineffective(study, loaded, {})
    datasets = [_shaped(*pair, study) for pair in zip(loaded, study.datasets, strict=True)]
    totals = [pairs.count_pairs(data.dataset, data.settings.pairs) for data in datasets]
    rows, failures = [], []
    for data, total in zip(datasets, totals, strict=True):
        column = f"{data.dataset.name} ({total:,} pairs)"
        for (method, variant), alike, within in _compare(plan, data, observer):
            place = {"method": method, "variant": variant, "dataset": column}
            if isinstance(alike, str):
                failures.append(place | {"status": "not_applicable", "reason": alike})
                continue
            for metric, value in zip(METRICS, (total - alike, alike), strict=True):
                config = json.dumps({"threshold": within})
                rows.append(place | {"metric": metric, "value": value, "config": config})
    # 1-WL has a count on every data set, so only a study without any other is refused.
    columns = {failure["dataset"] for failure in failures}
    check_applies(
        [Obstacle(**failure) for failure in failures], len(plan.rows), len(datasets), columns
    )
    record = {
        "format_version": FORMAT_VERSION,
        "study": {"measure": study.measure, "metric": next(iter(METRICS))}
        | {"networks": study.repeats, "seed": study.seed},
        "metrics": METRICS,
        "configs": {row_label(*row): space.first for row, space in plan.rows.items()},
        "failures": failures,
        "environment": describe(gpus=False),
    }
    out.mkdir(parents=True, exist_ok=True)
    write_csv(results := pd.DataFrame(rows), out / "results.csv")
    with atomic_write(out / "run.json") as file:
        file.write(json.dumps(record, indent=2).encode() + b"\n")
    return SweepResult(
        folder=out,
        results=results,
        fits=pd.DataFrame(),
        failures=pd.DataFrame(failures, columns=FAILURE_COLUMNS),
        report=write_report(out) if with_report else None,
        problems=[],
        notes=[f"{data.dataset.name}: {note}" for data in datasets for note in data.dataset.notes],
    )


def _plan(study: Study) -> Plan:
    plan = make_plan(study)
    for method in (*plan.ensembles.values(), *plan.methods.values()):
        if not method.trainer_type.embeds:
            raise InputError(f"{method.name} is not a network. Leave it out; {WL} is always shown.")
    if any(variant.data for variant in plan.variants.values()):
        raise InputError("Variants cannot change the graphs here. Run a study for each setting.")
    return plan


def _shaped(dataset: Dataset, source: Any, study: Study) -> TrainingData:
    settings = study.settings_of(source)
    if dataset.skipped and settings.pairs == "consecutive":
        first = dataset.skipped[0]
        raise InputError(f"{first.place} would shift the pairs: {first.reason}. Correct it.")
    if (size := settings.max_graphs) and size < dataset.graphs.num_graphs:
        note = f"Only the first {size - size % 2:,} graphs are used."
        dataset = replace(dataset.select(slice(size - size % 2)), notes=(note,))
    edges = {"edge_features": wants_edge_features(dataset, settings)}
    everything = np.arange(dataset.graphs.num_graphs)
    whole = TrainingData(source="", dataset=dataset, splits=[usual_split(*[everything] * 3)])
    return shaped(whole, settings.model_copy(update=edges), study.split_seed)


def _compare(
    plan: Plan, data: TrainingData, observer: Observer
) -> Iterator[tuple[Row, int | str, float]]:
    """For each row, the pairs that look alike, or why there is no count, and the threshold."""
    dataset, which = data.dataset, data.settings.pairs
    yield (WL, ""), pairs.count_alike(pairs.wl_points(dataset.graphs), 0, dataset, which), 0.0
    # Nothing is trained, but a model is built for some labels.
    labels = np.arange(dataset.graphs.num_graphs) % 2
    blank = replace(dataset, labels=labels, classes=("0", "1"), target_kind="classes")
    shuffled = replace(blank, graphs=pairs.renumbered(blank.graphs, plan.study.seed))
    forms = [replace(data, dataset=own) for own in (blank, shuffled)]
    if any(method.uses_structure for method in plan.methods.values()):
        forms = [with_structure(form, plan.study.cliques, observer.preparing) for form in forms]
    workspaces = [Workspace(form.dataset.graphs, form.structure) for form in forms]
    setup = plan.setup("cpu", epochs=1)
    training = with_transforms(forms[0], plan.methods.values(), observer.preparing)
    trainers = {m.trainer: m.trainer_type(training, setup) for m in plan.methods.values()}
    for done, row in enumerate(plan.rows):
        observer.preparing(f"{row_label(*row)} on {dataset.name}", done, len(plan.rows))
        if reason := (method := plan.methods[row[0]]).unsupported_reason(blank, data.task):
            yield row, reason, math.nan
            continue
        points, copies = _points(plan, row, trainers[method.trainer], workspaces)
        if (within := pairs.threshold(points, copies)) is None:
            yield row, "It also tells a graph from itself with its nodes renumbered.", math.nan
        else:
            yield row, pairs.count_alike(points, within, dataset, which), float(within)


def _points(plan: Plan, row: Row, trainer: Trainer, forms: list[Workspace]) -> pairs.Points:
    """[forms, graphs, dimensions], from several random networks side by side."""
    parts = []
    for repeat in range(plan.study.repeats):
        seed = derive_seed(2, plan.study.seed, repeat)
        fit = Fit(search=SearchKey(*row, "", 0), number=0, config=plan.rows[row].first, seed=seed)
        with (
            fit_settings(torch.device("cpu"), "float32"),
            torch.random.fork_rng(devices=[]),
            closing(trainer.start(fit)) as fitting,
        ):
            model = fitting.model()
            parts.append(np.stack([model.embed_exactly(form) for form in forms]))
    embedded = np.concatenate(parts, axis=2)
    return embedded @ np.random.default_rng(0).normal(size=(embedded.shape[2], _DIMENSIONS))
