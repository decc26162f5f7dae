"""What a column's title says besides its name: ZINC (MAE), MolHIV ↑, or a second header row."""

import re
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from cosgnn.errors import InputError
from reports.sources.metrics import KNOWN, canonical_name, describe_metric
from reports.sources.published.headings import is_non_score

UP, DOWN = "↑", "↓"

_ARROWS = {
    arrow: re.compile(
        rf"[{signs}]\ufe0f?|\$?\\{command}arrow\$?|&{entity}arr;"
        rf"|\b(?:the )?(?:{words})(?: values?| scores?)?,?(?: is| are| the| =)? better\b",
        re.IGNORECASE,
    )
    for arrow, signs, command, entity, words in [
        (UP, "↑⬆▲⇑", "up", "u", "higher|larger|bigger"),
        (DOWN, "↓⬇▼⇓", "down", "d", "lower|smaller"),
    ]
}
_MEAN = re.compile(
    r"mean|avg\.?|average|score|value|\(?%\)?|mean ?(±|\+/?-) ?(std|sd)", re.IGNORECASE
)
_SPREAD = re.compile(r"(std|sd|stdev)\.?|±", re.IGNORECASE)
_MEASURE = re.compile(
    r"((test|val|valid|validation|train|training|inference)_)?"
    r"(loss|error|err|mape|nll|time|runtime|memory|params)(_(s|sec|ms|min|h|k|m|mb|gb))?"
)


class Title(NamedTuple):
    name: str
    metric: str = ""
    arrow: str = ""


def names_a_metric(text: str) -> bool:
    return canonical_name(split_arrow(text)[0]) in KNOWN


def split_arrow(text: str) -> tuple[str, str]:
    """The text without what says that higher or lower is better, and that as an arrow."""
    arrows = [arrow for arrow, pattern in _ARROWS.items() if pattern.search(text)]
    if len(arrows) != 1:
        return text, ""
    bare = re.sub(r"[\s,;]*(?=[)\]])", "", _ARROWS[arrows[0]].sub("", text))
    return re.sub(r"\(\)|\[\]", "", bare).strip(), arrows[0]


def split_title(text: str) -> Title:
    """The metric is the longest end of the title that names one."""
    bare, arrow = split_arrow(text)
    for start in re.finditer(r"^|[\s_/:,(\[-]+", bare):
        name, end = bare[: start.start()], bare[start.end() :]
        # "ZINC 500k params" names a setting.
        is_whole = name.count("(") == name.count(")") and not re.search(r"\d[kKM] params", bare)
        is_bracketed = bool(re.search(r"[(\[]", start[0])) and not re.match(r"\d", end)
        known = not describe_metric(canonical_name(end)).direction_assumed
        if is_whole and (_is_measure(end) or (is_bracketed and known)):
            return Title(name, end, arrow)
    return Title(bare, "", arrow)


def says_lower_is_better(caption: str) -> bool:
    """Whether a caption says so, or names errors such as the MAE and no other metric."""
    words = map(canonical_name, re.findall(r"(?i)error rate|\w+", caption))
    metrics = [KNOWN[word] for word in words if word in KNOWN and not KNOWN[word].is_cost]
    arrows = {arrow for arrow, pattern in _ARROWS.items() if pattern.search(caption)}
    return arrows | {UP if metric.higher_is_better else DOWN for metric in metrics} == {DOWN}


def join_header_rows(path: Path, upper: list[str], lower: list[str]) -> list[str]:
    """One title a column. A merged cell of the upper row stands in the first of its columns.

    An upper row that only groups the columns (Molecules, Social networks) adds nothing.
    """
    corner = next((at for at, title in enumerate(lower) if title), 0)
    is_repeated = [bool(title) and lower.count(title) > 1 for title in lower]
    # A row of one text in the corner is the table's title.
    if not any(upper[max(corner, 1) :]):
        return lower
    titles, span = [], ""
    for at, (top, title) in enumerate(zip_longest(upper, lower, fillvalue="")):
        span = top or span if at else ""
        if not title:
            # A cell that is merged downwards has its text in the upper row.
            titles.append(top if at < len(lower) else "")
        elif _MEAN.fullmatch(title) and span and (is_repeated[at] or title == lower[corner]):
            titles.append(span)
        elif _SPREAD.fullmatch(title) or (is_non_score(title) and not _is_measure(title)):
            titles.append(title)
        elif not split_title(title).name and (is_repeated[at] or top or not is_non_score(title)):
            if not span:
                raise InputError(
                    f"{path} has a header in two rows, but nothing above {title!r} in column "
                    f"{at + 1}. Put each name above the first of its columns."
                )
            titles.append(f"{span} ({title})")
        elif span and not split_title(span).name and not is_non_score(title):
            titles.append(f"{title} ({span})")
        else:
            titles.append(f"{span} / {title}" if span and is_repeated[at] else title)
    return titles


def _is_measure(text: str) -> bool:
    return (name := canonical_name(text)) in KNOWN or bool(_MEASURE.fullmatch(name))
