"""Studies with one recommended configuration: for a whole run, and for each cell of its report."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
import yaml

from bench.fits import Outcome
from bench.run.entries import candidates
from bench.run.readers import OpenRun
from bench.run.recall import recorded_study
from bench.run.record import Record
from bench.search.search import Search
from cosgnn.errors import InputError
from search_spaces.space import Config
from search_spaces.study import Study
from search_spaces.variants import DATA_KEYS

_HEADER = """\
# One configuration for each method and data set, from `cosgnn best`.
# They were chosen on the validation graphs of all folds, so a rerun on the same graphs is
# optimistic, and its report says so. To compare methods, quote the run that they came from.
"""


def study_text(study: dict[str, Any]) -> str:
    return _HEADER + yaml.safe_dump(study, sort_keys=False, allow_unicode=True, width=100)


def studies_table(run: OpenRun) -> pd.DataFrame:
    """For each finished cell, the part of the study of `cosgnn best` that trains it again."""
    record = run.record
    cells: dict[tuple[str, ...], dict[tuple[str, str], list[Search]]] = defaultdict(dict)
    drawn_on = [(search.key, [search]) for search in run.shown.searches]
    for name in record.ensembles:
        drawn_on += candidates(record, name, run.shown.pooled).items()
    for key, searches in drawn_on:
        for search in searches:
            cells[key[:3]].setdefault(search.key[:2], []).append(search)
    rows = []
    for (method, variant, dataset), members in cells.items():
        variants = dict(members.keys())
        # No such study has two variants of one method, or a member without a finished search.
        with suppress(InputError):
            if len(variants) == len(members):
                configs = {name: recommend(folds) for (name, _), folds in members.items()}
                part, needs = _part(record, method, variants, dataset)
                text = study_text(fixed_study(part, variants, {dataset: configs}))
                rows.append((method, variant, dataset, text + needs))
    return pd.DataFrame(rows, columns=["method", "variant", "dataset", "study"])


def _part(record: Record, row: str, methods: dict[str, str], dataset: str) -> tuple[Record, str]:
    """The record of one cell, with bare names for its paths, and a comment on what it needs."""
    sources, about = record.sources, record.datasets[dataset]
    given = {name: sources.methods[name] for name in methods}
    splits = sources.splits if about.splits == "published" else None
    data = sources.datasets[dataset]
    paths = [path for path in (*given.values(), data, splits) if path and _bare(path) != path]
    needs = [f"Run it in a folder that holds {_bare(path).partition(':')[0]}." for path in paths]
    if not data:
        needs.append(f"Pass the graphs of {dataset} to bench.sweep again, by that name.")
    elif sources.data_dir and data not in paths:
        needs.append(f"Give --data-dir the folder that holds {data}.")
    bare = sources.but(
        methods={name: _bare(path) for name, path in given.items()},
        datasets={dataset: _bare(data)},
        splits=splits and _bare(splits),
        data_dir=None,
    )
    part: dict[str, Any] = {name: getattr(record, name) for name in Record.model_fields} | {
        "sources": bare,
        "methods": {name: record.methods[name] for name in methods},
        "datasets": {dataset: about},
    }
    part |= {name: rule for name, rule in record.ensembles.items() if name == row}
    comment = "".join(f"# {' '.join(line.split())}\n" for line in dict.fromkeys(needs))
    return Record.model_construct(**part), comment


def _bare(source: str) -> str:
    return PurePath(source).name


def recommend(folds: Sequence[Search]) -> Config:
    """Return the configuration with the best mean validation score, and then loss, over the folds.

    The folds try different configurations. Where one was not tried, it counts as that fold's
    median fit, so that one lucky fold cannot win. Where it was pruned, it counts as no better than
    that, and where it failed, as the worst.
    """
    key, signed = folds[0].key, folds[0].protocol.metric.signed

    def result(fit: Outcome) -> tuple[float, float]:
        return signed(fit.score), -math.inf if math.isnan(fit.loss) else -fit.loss

    usable = [search for search in folds if search.winner]
    if not usable or not all(search.finished for search in folds):
        raise InputError(
            f"{key.label} on {key.dataset} has no finished search in some fold. `cosgnn status` "
            "says why, and `cosgnn sweep --out RUN` goes on."
        )
    configs = {f.config_text: f.config for s in usable for f in s.searched if f.status == "done"}
    results: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for search in usable:
        done = np.array([result(fit) for fit in search.searched if fit.status == "done"])
        usual, worst = tuple(np.median(done, axis=0)), tuple(done.min(axis=0))
        found = dict.fromkeys(configs, usual)
        for fit in search.searched:
            by_status = {"done": result(fit), "pruned": min(result(fit), usual)}
            found[fit.config_text] = by_status.get(fit.status, worst)
        for text in configs:
            # A metric that is undefined in this fold says nothing for or against any of them.
            results[text].append(tuple(x if math.isfinite(x) else 0.0 for x in found[text]))
    # Rounding keeps the noise of sums from breaking a tie in the score.
    means = {t: [round(fmean(x), 12) for x in zip(*r, strict=True)] for t, r in results.items()}
    return configs[max(means, key=means.__getitem__)]


def fixed_study(
    record: Record, rows: dict[str, str], configs: dict[str, dict[str, Config]]
) -> dict[str, Any]:
    study, sources = recorded_study(record), record.sources
    study |= {"trials": 1, "space": {}, "reference": None, "variants": {}, "per_dataset": {}}
    del study["portfolio"]
    for dataset, own in configs.items():
        about = record.datasets[dataset]
        settings = {k: v for k, v in (about.settings | about.budget).items() if k != "trials"}
        methods = {m: {k: v for k, v in c.items() if k != "epochs"} for m, c in own.items()}
        study["per_dataset"][sources.datasets[dataset] or dataset] = settings | {
            "space": {"methods": methods}
        }
        # A user's model may have arguments without a default, which the study's space must give.
        for method in (name for name in own if record.methods[name].code):
            shared = record.methods[method].space.keys() & methods[method].keys()
            first = {key: methods[method][key] for key in sorted(shared)}
            study["space"].setdefault("methods", {}).setdefault(method, first)
    # What a variant sets of the space is in the configurations, and the rest keeps its name.
    for method, name in rows.items():
        if rest := {k: v for k, v in record.variants[name].items() if k in (*DATA_KEYS, "epochs")}:
            entry = study["variants"].setdefault(name, rest | {"methods": []})
            entry["methods"].append(sources.methods[method])
    study["chosen_on"] = [
        {"dataset": name, "graphs": about.fingerprint, "splits": about.splits_fingerprint}
        for name, about in record.datasets.items()
    ]
    for key in sources.settings:  # Each data set has its own.
        del study[key]
    defaults = {name: field.default for name, field in Study.model_fields.items()}
    return {k: v for k, v in study.items() if k == "space" or v not in (defaults[k], {}, [])}
