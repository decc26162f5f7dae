"""Turn the long and the wide layout into one row a score, all of it still text."""

import re

import pandas as pd

from reports.errors import InputError
from reports.metrics import canonical_name
from reports.sources.names import looks_like_dataset
from reports.sources.numbers import is_score
from reports.sources.sheet import Sheet, is_long, names_a_metric, role_of
from reports.sources.source import FIT_FIELDS, KEY_PREFIX

_SUMMARY = re.compile(
    r"((avg|average|mean|overall)[\W_]*)?(rank(ing|s)?|p[\W_]*val(ue)?s?|acc(uracy)?|score)?\W*",
    re.IGNORECASE,
)
"""Titles of the rows and columns that a paper computes from the others."""
_SPREAD_OF = re.compile(r"(.*?)[\W_]*(?<![a-z])(std|sd|stdev|±)\W*", re.IGNORECASE)
_MEAN_SUFFIX = re.compile(r"(?<=\w)[\W_]+mean\W*$|\s*[(\[]%[)\]]$", re.IGNORECASE)


def to_records(sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
    """The records, with columns named by role, and the titles that were left out."""
    grid = pd.DataFrame([cells for _, cells in sheet.rows], columns=range(len(sheet.header)))
    grid.index = pd.Index([line for line, _ in sheet.rows], name="line", dtype=int)
    records, left_out = (_long if is_long(sheet.header) else _wide)(sheet, grid.astype(object))
    return records.reset_index(), left_out


def _positions(sheet: Sheet) -> tuple[dict[str, int], list[int]]:
    """The column of each role, and the columns that have none."""
    roles: dict[str, int] = {}
    others = []
    for position, title in enumerate(sheet.header):
        role = role_of(title)
        if not role or (role in roles and role in ("seed", "reason")):
            others.append(position)
        elif roles.setdefault(role, position) != position:
            raise InputError(
                f"{sheet.path}: the columns {sheet.header[roles[role]]!r} and {title!r} both "
                f"give the {role}. Remove or rename one."
            )
    return roles, others


def _long(sheet: Sheet, grid: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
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
    extras = {
        KEY_PREFIX + canonical_name(sheet.header[position]): position
        for position in others
        if position not in used and sheet.header[position]
    }
    shared = pd.DataFrame({name: grid[position] for name, position in (roles | extras).items()})
    return (_stack(shared, grid, "metric", scored) if scored else shared), []


def _wide(sheet: Sheet, grid: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    roles, others = _positions(sheet)
    if not {"method", "dataset"} & roles.keys():
        first = next(position for position in grid if grid[position].any())
        others = [position for position in others if position != first]
        down, across = (sum(map(looks_like_dataset, x)) for x in (grid[first], sheet.header))
        roles["dataset" if down > across else "method"] = first
    down_role, across_role = ("method", "dataset") if "method" in roles else ("dataset", "method")
    if "value" in roles or ("mean" in roles and ("std" in roles or not others)):
        raise InputError(
            f"{sheet.path} has no {across_role} column among: {', '.join(sheet.header)}. Add one."
        )

    def is_summary(title: str) -> bool:
        return bool(title and _SUMMARY.fullmatch(title))

    summary_rows = grid[roles[down_role]].map(is_summary).astype(bool)
    left_out = list(grid.loc[summary_rows, roles[down_role]])
    grid = grid[~summary_rows]
    candidates = [
        position
        for position in others
        if position > roles[down_role] and any(is_score(cell) for cell in grid[position] if cell)
    ]
    if unnamed := [position for position in candidates if not sheet.header[position]]:
        raise InputError(f"{sheet.path}: column {unnamed[0] + 1} has scores but no title. Name it.")
    scored = _with_spreads(sheet.header, candidates)
    if scored and all(map(names_a_metric, scored)):
        raise InputError(
            f"{sheet.path} has metrics ({', '.join(scored)}) but no {across_role} column. Add one."
        )
    scored = {title: pair for title, pair in scored.items() if not is_summary(title)}
    if not scored:
        raise InputError(f"{sheet.path} has no column of scores. Give each {across_role} one.")
    kept = {role: at for role, at in roles.items() if role not in ("mean", "std", *FIT_FIELDS)}
    used = {*kept.values(), *(position for pair in scored.values() for position in pair)}
    left_out += [title for at, title in enumerate(sheet.header) if title and at not in used]
    shared = pd.DataFrame({role: grid[position] for role, position in kept.items()})
    return _stack(shared, grid, across_role, scored), left_out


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
