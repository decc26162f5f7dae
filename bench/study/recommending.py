"""From a run to a study with one configuration for each method and data set."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import yaml

from bench.fits import Outcome
from bench.run.destination import check_lasting
from bench.run.readers import open_run
from bench.run.recall import recorded_study
from bench.run.record import Record
from bench.search.search import Search
from cosgnn.cache import atomic_write
from cosgnn.errors import InputError
from search_spaces.space import Config
from search_spaces.study import Study
from search_spaces.variants import DATA_KEYS

_HEADER = """\
# One configuration for each method and data set, from `cosgnn best`.
# They were chosen on the validation graphs of all folds, so a rerun on the same graphs is
# optimistic, and its report says so. To compare methods, quote the run that they came from.
"""


def best_study(
    run: str | Path, *, out: str | Path | None = None, variant: str | None = None
) -> dict[str, Any]:
    """Return a study with one recommended configuration for each method and data set of a run.

    The choice is by validation scores alone. It has seen every fold, so the report of a rerun on
    the same graphs says that its scores are optimistic.

    Args:
        run: The `out` folder of a sweep.
        out: A YAML file to write the study to.
        variant: Which one to take, if a method has several.

    Example:
        >>> study = bench.best_study("runs/first")
        >>> study["per_dataset"]["demo-cycles"]["space"]["methods"]["wl"]
        {'depth': 3}
    """
    with open_run(run) as opened:
        record, searches = opened.record, opened.shown.searches
    rows = {name: _variant(record, name, variant) for name in record.methods}
    cells: dict[str, dict[str, list[Search]]] = defaultdict(lambda: defaultdict(list))
    for search in searches:
        if rows[search.key.method] == search.key.variant:
            cells[search.key.dataset][search.key.method].append(search)
    configs = {
        dataset: {method: recommend(folds) for method, folds in methods.items()}
        for dataset, methods in cells.items()
    }
    study = _study(record, rows, configs)
    if out is not None:
        _write(study, out)
    return study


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


def _variant(record: Record, method: str, wanted: str | None) -> str:
    own = record.methods[method].variants
    if wanted is not None and wanted not in record.variants:
        raise InputError(f"The run has no variant {wanted!r}. Choose from: {[*record.variants]}.")
    if wanted in own or len(own) == 1:
        return wanted if wanted in own else own[0]
    choices = ", ".join(map(repr, own))
    raise InputError(f"{method} has several variants. Pass --variant with one of: {choices}.")


def _study(
    record: Record, rows: dict[str, str], configs: dict[str, dict[str, Config]]
) -> dict[str, Any]:
    study, sources = recorded_study(record), record.sources
    study |= {"trials": 1, "space": {}, "reference": None, "variants": {}, "per_dataset": {}}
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


def _write(study: dict[str, Any], out: str | Path) -> None:
    check_lasting(out)
    path = Path(out).expanduser()
    text = _HEADER + yaml.safe_dump(study, sort_keys=False, allow_unicode=True, width=100)
    if path.exists() and (path.is_dir() or path.read_bytes() not in (b"", text.encode())):
        raise InputError(f"{path} is already there, with other content. Give --out a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(text.encode())
