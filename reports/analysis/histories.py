"""What runs recorded on the way to their scores: the searches and the winners' training."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports.analysis.grid import Grid
from reports.csv_text import restore
from reports.sources.metrics import MetricInfo
from reports.sources.source import PLACE, Source
from reports.stats.importance import importances

MIN_CONFIGURATIONS = 8
"""With fewer, the settings change together and none can be credited."""

_CELL = ["entrant", "dataset"]
_SEARCH = [*_CELL, "fold"]


@dataclass(frozen=True)
class Histories:
    """The searches and training curves. `entrant` is a row's position in the leaderboard."""

    progress: pd.DataFrame
    """entrant, dataset, fits, score: the best validation score so far, averaged over folds."""
    selected_on: MetricInfo | None
    importance: dict[int, dict[str, float]]
    curves: pd.DataFrame
    """entrant, dataset, epoch, train_loss, validation_loss: averaged over folds."""


def read_histories(grid: Grid) -> Histories:
    runs = [source for source in grid.sources if source.kind == "run"]
    selected = [_selected_on(run) for run in runs]
    metric = next(filter(None, selected), None)
    # Searches that watched another metric cannot share an axis with these.
    alike = [run for run, own in zip(runs, selected, strict=True) if own == metric]
    fits = _read(grid, alike, "fits.csv", ["fold", "number", "score"], ["config"])
    losses = ["train_loss", "validation_loss"]
    curves = _read(grid, runs, "curves.csv", ["epoch", *losses], [])
    return Histories(
        progress=_progress(fits, metric is None or metric.higher_is_better),
        selected_on=metric,
        importance=_importance(fits.dropna(subset="score")),
        curves=_mean_while_half_run(curves.dropna(subset=losses), "epoch", losses),
    )


def _selected_on(run: Source) -> MetricInfo | None:
    """Return the metric on which a run selected.

    If that differs between its data sets, any will do, as they agree in direction and unit.
    """
    if name := run.study.get("metric"):
        return run.metrics.get(name)
    mixed = (run.metrics[name] for name in run.selection_metrics.values())
    return next((replace(metric, name="score") for metric in mixed), None)


def _read(
    grid: Grid, runs: list[Source], name: str, numbers: list[str], texts: list[str]
) -> pd.DataFrame:
    types = dict.fromkeys(numbers, "float64") | dict.fromkeys(PLACE + texts, "object")
    blank = {column: ["", "nan"] for column in numbers}

    def read(path: Path) -> pd.DataFrame:
        frame = pd.read_csv(
            path, usecols=list(types), dtype=types, keep_default_na=False, na_values=blank
        )
        # Read as categories at once, a name such as 007 would become a number.
        names = {key: frame[key].astype("category").cat.rename_categories(restore) for key in PLACE}
        return frame.assign(**names)

    parts = []
    for run in runs:
        if (frame := run.table(name, read)) is None:
            continue
        rows = {(e.method, e.variant): at for at, e in enumerate(grid.entrants) if e.source is run}
        entrants = np.full(len(frame), -1)
        for key, own in frame.groupby(["method", "variant"], observed=True).indices.items():
            entrants[own] = rows.get(key, -1)
        frame[numbers] = frame[numbers].where(np.isfinite(frame[numbers]))
        parts.append(frame.assign(entrant=entrants)[entrants >= 0])
    parts = [part for part in parts if len(part)]
    empty = pd.DataFrame(columns=[*types, "entrant"]).astype(dict.fromkeys(numbers, float))
    return pd.concat(parts, ignore_index=True) if parts else empty


def _progress(fits: pd.DataFrame, higher_is_better: bool) -> pd.DataFrame:
    fits = fits.sort_values("number")
    searches = fits.groupby(_SEARCH, observed=True)
    best = searches["score"].cummax() if higher_is_better else searches["score"].cummin()
    fits = fits.assign(score=best, fits=searches.cumcount() + 1)
    fits["score"] = fits.groupby(_SEARCH, observed=True)["score"].ffill()
    # An average over changing folds would jump, so only steps that every fold has are kept.
    steps = fits.groupby([*_CELL, "fits"], observed=True)["score"].agg(["mean", "count"])
    whole = steps["count"] == steps.groupby(_CELL, observed=True)["count"].transform("max")
    return steps.loc[whole, "mean"].dropna().rename("score").reset_index()


def _mean_while_half_run(frame: pd.DataFrame, step: str, values: list[str]) -> pd.DataFrame:
    """Average each step over the fits, for as long as at least half of them still train."""
    steps = frame.groupby([*_CELL, step], observed=True)
    running = steps.size()
    enough = 2 * running >= running.groupby(_CELL, observed=True).transform("max")
    return steps[values].mean()[enough].reset_index()


@lru_cache(4096)
def _settings(config: str) -> dict[str, Any]:
    pairs = json.loads(config or "{}").items()
    return {name: str(own) if isinstance(own, list | dict) else own for name, own in pairs}


def _importance(fits: pd.DataFrame) -> dict[int, dict[str, float]]:
    found = {}
    for entrant, own in fits.groupby("entrant"):
        codes, configs = pd.factorize(own["config"])
        if len(configs) < MIN_CONFIGURATIONS:
            continue
        settings = pd.DataFrame(list(map(_settings, configs)))
        own = own.reset_index(drop=True)
        searches = own.groupby(["dataset", "fold"], observed=True).ngroup()
        if shares := importances(settings.iloc[codes], own["score"], searches):
            found[int(entrant)] = shares
    return found
