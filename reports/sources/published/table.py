"""Read a file of scores, checked and on one scale."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from cosgnn.errors import InputError
from reports.sources.metrics import UNNAMED, MetricInfo, canonical_name, describe_metric
from reports.sources.names import dataset_key, method_key, unify
from reports.sources.published import directions, numbers
from reports.sources.published.layouts import to_records
from reports.sources.published.scale import PERCENT_UNITS, in_percent, name_lines, with_stated_unit
from reports.sources.published.sheet import ScoreSheet, read_sheet
from reports.sources.source import FIT_FIELDS, KEY_PREFIX, TEXT_FIELDS, Source, key_columns
from reports.stats.ties import NOISE

_ALWAYS_KEYS = {"task", "split", "selected_on", "domain", "shift", "validation"}
_IDENTITY = ["method", "variant", "dataset", "metric", "fold", "seed"]


def read_table(path: Path, unnamed: MetricInfo) -> Source:
    """Read a table in the long or the wide layout. Scores that name no metric get `unnamed`."""
    sheet = read_sheet(path)
    scores, left_out = to_records(sheet)
    scores = directions.with_titles_split(_with_all_fields(path, scores))
    names = {text: canonical_name(text) for text in scores["metric"].unique()}
    scores["metric"] = scores["metric"].map(names)
    nameless = scores["metric"] == ""
    scores, notes = directions.with_errors_apart(sheet, scores, unnamed)
    given = frozenset(name or unnamed.name for name in scores.loc[nameless, "metric"].unique())
    scores, marked = _with_numbers(sheet, _with_one_spelling(scores))
    scores, ignored = _with_needed_keys(scores)

    if left_out := left_out + ignored:
        notes.append(f"Left out of {path.name}: {', '.join(left_out)}.")
    if marked:
        notes.append(
            f"Footnote marks, ranks and gains beside the scores of {path.name} were dropped, as in "
            f"{marked[0]!r}. Write a deviation after ±."
        )
    notes += sheet.notes

    metrics = {}
    for name, rows in scores.groupby("metric"):
        metric = describe_metric(name) if name else unnamed
        metric = directions.with_stated_direction(sheet, rows, metric)
        if metric.name == UNNAMED and metric.higher_is_better and _within_percent(rows):
            metric = replace(metric, unit="fraction")
        metric = with_stated_unit(path, rows, metric)
        if in_percent(path, rows, metric):
            metric = metric if metric.is_coefficient else replace(metric, unit="fraction")
            scores.loc[rows.index, ["value", "std"]] = (rows[["value", "std"]] / 100).round(14)
        if not name and metric.name != UNNAMED:
            notes.append(f"{path.name} names no metric; its scores were taken as {metric.name}.")
        metrics[metric.name] = metric
    scores["metric"] = scores["metric"].replace("", unnamed.name)

    _refuse_unplaced(path, scores)
    repeated = (scores[["fold", "seed"]] != "").any(axis=None)
    return Source(
        name=path.stem,
        path=path,
        kind="scores" if repeated else "published",
        scores=_without_duplicates(path, scores).drop(columns=["text", "percent", "unit", "arrow"]),
        metrics=metrics,
        notes=notes,
        unnamed=given,
    )


def _within_percent(rows: pd.DataFrame) -> bool:
    return bool(rows["value"].dropna().between(0, 100).all())


def _with_all_fields(path: Path, scores: pd.DataFrame) -> pd.DataFrame:
    split = KEY_PREFIX + "split"
    if "fold" not in scores and split in scores and scores[split].str.isdigit().all():
        scores = scores.rename(columns={split: "fold"})
    absent = [name for name in [*TEXT_FIELDS, *FIT_FIELDS, "std", "unit"] if name not in scores]
    scores = scores.assign(**dict.fromkeys(absent, ""))
    for role in ("method", "dataset"):
        if len(blank := scores[scores[role] == ""]):
            raise InputError(f"{path}, line {blank['line'].min()}: the {role} is empty. Name it.")
    for name in FIT_FIELDS:
        scores[name] = pd.to_numeric(scores[name], errors="coerce").astype(float)
    for name in ("fold", "seed"):
        scores[name] = scores[name].map(lambda text: text.removesuffix(".0"))
    return scores


def _with_one_spelling(scores: pd.DataFrame) -> pd.DataFrame:
    identity = _IDENTITY + key_columns(scores)
    for name in ["dataset", "method", "variant", *key_columns(scores)]:
        places = scores[[other for other in identity if other != name]]
        scores[name] = unify(scores[name], places, dataset_key if name == "dataset" else method_key)
    return scores


def _with_numbers(sheet: ScoreSheet, scores: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Parse the cells into numbers. Also return the cells from which a mark was dropped."""
    texts = dict.fromkeys([*scores["value"], *scores["std"]])
    unranked = numbers.without_ranks(texts)
    marks = numbers.decimal_marks(texts) or {"," if sheet.separator == ";" else "."}
    readings = {}
    for text in texts:
        try:
            readings[text] = numbers.read_cell(unranked.get(text, text).removeprefix("±"), marks)
        except ValueError as error:
            line = scores.loc[(scores[["value", "std"]] == text).any(axis=1), "line"].min()
            raise InputError(f"{sheet.path}, line {line}: {text[:60]!r} {error}.") from None

    positions = pd.Index(list(readings), dtype=object)
    table = pd.DataFrame(list(readings.values()), columns=numbers.Reading._fields)
    table = table.astype({"value": float, "std": float, "percent": bool})

    def read(name: str) -> pd.DataFrame:
        return table.take(positions.get_indexer(scores[name])).set_index(scores.index)

    cells = read("value")
    stated = scores["reason"].where(scores["reason"] != "ok", "")
    scores = scores.assign(
        text=scores["value"],
        value=cells["value"],
        std=read("std")["value"].fillna(cells["std"]),
        percent=cells["percent"] | scores["unit"].isin(PERCENT_UNITS),
        reason=cells["reason"].where(cells["reason"] != "", stated),
    )
    if len(negative := scores[scores["std"] < 0]):
        raise InputError(f"{sheet.path}: the std is negative on {name_lines(negative)}. Fix it.")
    return scores, [text for text in texts if text in unranked or numbers.has_marks(text)]


def _with_needed_keys(scores: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Keep an extra column if it names settings in which several methods were each run.

    A column of remarks or citations does not, and would leave every method on its own.
    """
    ignored = []
    for key in key_columns(scores):
        name = key.removeprefix(KEY_PREFIX)
        if name in _ALWAYS_KEYS:
            continue
        splits_a_cell = (scores.groupby(_IDENTITY)[key].nunique() > 1).any()
        methods = scores[scores[key] != ""].groupby(["dataset", key])["method"].nunique()
        if splits_a_cell and name == "source":
            scores["variant"] = (scores["variant"] + " " + scores.pop(key)).str.strip()
        elif not splits_a_cell or (methods.max() < 2 <= scores["method"].nunique()):
            scores = scores.drop(columns=key)
            ignored.append(name)
    return scores, ignored


def _refuse_unplaced(path: Path, scores: pd.DataFrame) -> None:
    """Refuse a row without a fold among rows with one, as it would count as one more fold."""
    scored = scores[scores["value"].notna()]
    cells = [
        scored[name] for name in ["method", "variant", "dataset", "metric", *key_columns(scored)]
    ]
    for name in ("fold", "seed"):
        stated = scored[name] != ""
        is_mixed = stated.any() and not stated.all()
        if is_mixed and len(unplaced := scored[~stated & stated.groupby(cells).transform("any")]):
            raise InputError(
                f"{path}: no {name} on {name_lines(unplaced)}, though other rows of that cell "
                f"have one. Give the {name}, or remove the row."
            )


def _without_duplicates(path: Path, scores: pd.DataFrame) -> pd.DataFrame:
    identity = _IDENTITY + key_columns(scores)
    repeated = scores[scores.duplicated(identity, keep=False)]
    for _, rows in repeated.groupby(identity):
        for values in (rows["value"], rows["std"]):
            if values.max() - values.min() > NOISE * values.abs().max():
                raise InputError(
                    f"{path} gives different values for one cell: {name_lines(rows)}. Keep one, "
                    "or tell them apart with a fold, seed, variant or metric column."
                )
    # Sorting puts NaN last, so a score wins over a blank whatever the order of the rows.
    return scores.sort_values(["value", "std", "reason"]).drop_duplicates(identity).sort_index()
