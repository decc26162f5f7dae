"""Turn the long and the wide layout into one row a score, all of it still text."""

import re

import pandas as pd

from cosgnn.errors import InputError
from reports.sources.metrics import canonical_name
from reports.sources.published.headings import (
    NON_SCORES,
    SUMMARIES,
    find_titles,
    is_non_score,
    looks_like_dataset,
)
from reports.sources.published.numbers import is_number, is_score
from reports.sources.published.sheet import ScoreSheet, is_long, role_of
from reports.sources.published.titles import names_a_metric, split_title
from reports.sources.source import FIT_FIELDS, KEY_PREFIX

_SPREAD_OF = re.compile(r"(.*?)[\W_]*(?<![a-z])(std|sd|stdev|±)\W*", re.IGNORECASE)
_MEAN_SUFFIX = re.compile(r"(?<=\w)[\W_]+mean\W*$|\s*[(\[]%[)\]]$", re.IGNORECASE)


def to_records(sheet: ScoreSheet) -> tuple[pd.DataFrame, list[str]]:
    """The records, with columns named by role, and the titles that were left out."""
    long = is_long(sheet.header)
    records, left_out = (_long if long else _wide)(sheet)
    if long:
        patterns = dict.fromkeys(["dataset", "fold", "seed"], SUMMARIES)
    else:
        patterns = dict.fromkeys(["method", "dataset", "fold", "seed"], NON_SCORES)
    if long and len(nowhere := records[records["dataset"] == ""]):
        # A spreadsheet's row of totals, or of units, belongs to no data set.
        is_units = (nowhere["method"] == "") & ~nowhere["value"].map(is_number)
        lines = nowhere.index[nowhere["method"].map(is_non_score) | is_units].unique()
        records, left_out = records.drop(index=lines), [f"line {line}" for line in lines]
    for role in records.columns.intersection(list(patterns)):
        non_scores = find_titles(records[role].unique(), patterns[role])
        records = records[~records[role].isin(non_scores)]
        left_out += non_scores
    return records.reset_index(), left_out


def _positions(sheet: ScoreSheet) -> tuple[dict[str, int], list[int]]:
    """The column of each role, and the columns that have none."""
    roles: dict[str, int] = {}
    others = []
    for position, title in enumerate(sheet.header):
        role = role_of(title)
        repeatable = role in ("seed", "reason") and role in roles
        if not role or repeatable or (role == "std" and not is_long(sheet.header)):
            others.append(position)
        elif roles.setdefault(role, position) != position:
            raise InputError(
                f"{sheet.path}: the columns {sheet.header[roles[role]]!r} and {title!r} both "
                f"give the {role}. Remove or rename one."
            )
    return roles, others


def _long(sheet: ScoreSheet) -> tuple[pd.DataFrame, list[str]]:
    roles, others = _positions(sheet)
    if "mean" in roles and "value" in roles:
        raise InputError(f"{sheet.path} has both a value and a mean column. Keep one of them.")
    if "mean" in roles:
        roles["value"] = roles.pop("mean")
    scored = {}
    if "value" not in roles:
        paired = _with_spreads(sheet.header, others)
        scored = {title: pair for title, pair in paired.items() if names_a_metric(title)}
        if not scored:
            raise InputError(
                f"{sheet.path} has no column of scores among: {', '.join(sheet.header)}. "
                "Name it value or mean."
            )
    used = {position for pair in scored.values() for position in pair}
    extras = _keys(sheet, [position for position in others if position not in used])
    shared = pd.DataFrame(
        {name: sheet.grid[position] for name, position in (roles | extras).items()}
    )
    return (_stack(shared, sheet.grid, "metric", scored) if scored else shared), []


def _wide(sheet: ScoreSheet) -> tuple[pd.DataFrame, list[str]]:
    roles, others = _positions(sheet)
    if not {"method", "dataset"} & roles.keys():
        first = _names_column(sheet)
        others = [position for position in others if position > first]
        down, across = (sum(map(looks_like_dataset, x)) for x in (sheet.grid[first], sheet.header))
        roles["dataset" if down > across else "method"] = first
    down_role, across_role = ("method", "dataset") if "method" in roles else ("dataset", "method")
    spreads = [at for at in others if role_of(sheet.header[at]) == "std"]
    if "value" in roles or ("mean" in roles and (spreads == [roles["mean"] + 1] or not others)):
        raise InputError(
            f"{sheet.path} has no {across_role} column among: {', '.join(sheet.header)}. Add one."
        )

    # An untitled column on the left holds row numbers.
    others = [at for at in others if at > roles[down_role] or sheet.header[at] not in ("", "#")]
    candidates = [position for position in others if _holds_scores(sheet.grid[position])]
    if unnamed := [position for position in candidates if not sheet.header[position]]:
        raise InputError(f"{sheet.path}: column {unnamed[0] + 1} has scores but no title. Name it.")
    scored = _with_spreads(sheet.header, candidates)
    if scored and not any(split_title(title.strip()).name for title in scored):
        raise InputError(
            f"{sheet.path} has metrics ({', '.join(scored)}) but no {across_role} column. Add one."
        )
    non_scores = find_titles(scored, NON_SCORES) + [
        t for t in scored if not split_title(t.strip()).name
    ]
    scored = {title: pair for title, pair in scored.items() if title not in non_scores}
    if not scored:
        raise InputError(f"{sheet.path} has no column of scores. Give each {across_role} one.")
    kept = {role: at for role, at in roles.items() if role not in ("mean", *FIT_FIELDS)}
    kept |= _keys(sheet, [position for position in others if position not in candidates])
    used = {*kept.values(), *(position for pair in scored.values() for position in pair)}
    left_out = [title for at, title in enumerate(sheet.header) if title and at not in used]
    shared = pd.DataFrame({role: sheet.grid[position] for role, position in kept.items()})
    records = _stack(shared, sheet.grid, across_role, scored)
    # One method may be named for its loss, as in GIN (MSE). If all are, these are metrics.
    if across_role == "method" and all(split_title(title).metric for title in scored):
        titles = {text: split_title(text) for text in records["method"].unique()}
        records["metric"] = [titles[text].metric + titles[text].arrow for text in records["method"]]
        records["method"] = [titles[text].name for text in records["method"]]
    return records, left_out


def _names_column(sheet: ScoreSheet) -> int:
    """The first column that holds something, after any that numbers the rows."""
    for position, column in sheet.grid.items():
        if not (cells := [cell for cell in column if cell]):
            continue
        if 2 * sum(map(is_score, cells)) <= len(cells):
            return position
        title = sheet.header[position].casefold().strip("#.")
        if title not in ("", "no", "index", "rank") or not all(map(str.isdigit, cells)):
            break
    raise InputError(
        f"{sheet.path} has no method names: its rows start with numbers. Add a column of names, "
        "or give the one that holds them the title Method."
    )


def _holds_scores(column: pd.Series) -> bool:
    filled = [cell for cell in column if cell]
    return any(map(is_number, filled)) or (bool(filled) and all(map(is_score, filled)))


def _keys(sheet: ScoreSheet, positions: list[int]) -> dict[str, int]:
    titled = [position for position in positions if sheet.header[position]]
    return {KEY_PREFIX + canonical_name(sheet.header[position]): position for position in titled}


def _with_spreads(header: list[str], positions: list[int]) -> dict[str, list[int]]:
    """Each title's column, followed by that of its standard deviation if one comes next."""
    paired: dict[str, list[int]] = {}
    last = ""
    for position in positions:
        title = _MEAN_SUFFIX.sub("", header[position])
        spread = _SPREAD_OF.fullmatch(title)
        if spread and last and spread[1] in ("", last):
            paired[last].append(position)
        else:
            # A repeated title gets a space, so that its values meet the check for conflicts.
            while title in paired:
                title += " "
            paired[last := title] = [position]
    return paired


def _stack(
    shared: pd.DataFrame, grid: pd.DataFrame, role: str, scored: dict[str, list[int]]
) -> pd.DataFrame:
    parts = []
    for title, (value, *spread) in scored.items():
        part = shared.assign(**{role: title.strip()}, value=grid[value])
        parts.append(part.assign(std=grid[spread[0]]) if spread else part)
    return pd.concat(parts).fillna("")
