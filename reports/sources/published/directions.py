"""The metric and the direction of each published score, from whatever its table says."""

from dataclasses import replace

import pandas as pd

from cosgnn.errors import InputError
from reports.sources.metrics import UNNAMED, UNNAMED_ERROR, MetricInfo
from reports.sources.published.headings import is_regression_set, without_marks
from reports.sources.published.sheet import ScoreSheet
from reports.sources.published.titles import (
    DOWN,
    UP,
    Title,
    says_lower_is_better,
    split_arrow,
    split_title,
)


def with_titles_split(scores: pd.DataFrame) -> pd.DataFrame:
    """Move the metric and the arrow out of "ZINC (MAE ↓)", and drop its footnote mark."""
    names = scores["dataset"].unique()
    bare = {name: without_marks(name) for name in names}
    if len(set(bare.values())) < len(names):
        bare = {name: name for name in names}

    def split(dataset: str, metric: str) -> Title:
        title, (stated, arrow) = split_title(bare[dataset]), split_arrow(metric)
        if not title.name or (stated and title.metric):
            return Title(bare[dataset], stated, arrow)
        return Title(title.name, stated or title.metric, arrow or title.arrow)

    pairs = list(zip(scores["dataset"], scores["metric"], strict=True))
    titles = {pair: split(*pair) for pair in set(pairs)}
    columns = ["dataset", "metric", "arrow"]
    found = pd.DataFrame([titles[pair] for pair in pairs], scores.index, columns, object)
    return scores.assign(**found)


def with_errors_apart(
    sheet: ScoreSheet, scores: pd.DataFrame, unnamed: MetricInfo
) -> tuple[pd.DataFrame, list[str]]:
    """Set apart the scores without a metric whose direction is opposite to that of `unnamed`.

    They get a metric of their own. Returns the scores, and notes on what was assumed.
    """
    if not (blank := scores["metric"].to_numpy() == "").any():
        return scores, []
    arrows, notes = scores["arrow"].to_numpy(copy=True), []
    is_default = unnamed.name == UNNAMED and unnamed.direction_assumed
    if is_default or (unnamed.unit == "fraction" and unnamed.higher_is_better):
        unmarked = blank & (arrows == "")
        captioned = is_default and says_lower_is_better(sheet.captions)
        names = dict.fromkeys(scores["dataset"].to_numpy()[unmarked])
        if lower := [name for name in names if captioned or is_regression_set(name)]:
            arrows[unmarked & scores["dataset"].isin(lower)] = DOWN
            cause = "as its caption says" if captioned else "as is usual there"
            notes.append(
                f"In {sheet.path.name}, lower was taken to be better on {', '.join(lower)}, "
                f"{cause}. If it is not, put ↑ or the metric after the name."
            )
    metrics = scores["metric"].to_numpy(copy=True)
    if unnamed.name == UNNAMED or not unnamed.direction_assumed:
        if unnamed.higher_is_better:
            metrics[blank & (arrows == DOWN)] = UNNAMED_ERROR
        elif (higher := blank & (arrows == UP)).any():
            metrics[higher] = UNNAMED
            metrics[blank & ~higher] = UNNAMED_ERROR if unnamed.name == UNNAMED else ""
    return scores.assign(metric=metrics, arrow=arrows), notes


def with_stated_direction(sheet: ScoreSheet, rows: pd.DataFrame, metric: MetricInfo) -> MetricInfo:
    arrows = set(rows["arrow"]) - {""}
    if not metric.direction_assumed:
        arrows.add(UP if metric.higher_is_better else DOWN)
    if len(arrows) > 1:
        marked = ", ".join(rows.loc[rows["arrow"] != "", "dataset"].unique()[:6])
        raise InputError(
            f"{sheet.path} has {metric.name} both higher and lower is better: see the arrows of "
            f"{marked}. Correct them, or the metric's name."
        )
    if not arrows or (metric.name == UNNAMED and not rows["arrow"].all()):
        return metric
    return replace(metric, higher_is_better=UP in arrows, direction_assumed=False)
