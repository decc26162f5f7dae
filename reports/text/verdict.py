"""The one sentence that says who won, and whether the lead is significant."""

import numpy as np

from cosgnn.text import listed
from reports.analysis.leaderboard import Leaderboard
from reports.sources.shortfalls import reached_sentences
from reports.text.formatting import spoken
from reports.text.tables import column_scales, extent, within_test_names

_NAMED = 4


def verdict(board: Leaderboard) -> str:
    labels, cells = [entrant.label for entrant in board.grid.entrants], board.grid.cells
    if board.reference is None or np.isnan(board.ranks).all():
        is_scored = any(cell.is_scored for row in cells for cell in row)
        return "No two methods have scores to compare." if is_scored else "There are no scores yet."
    leaders = np.flatnonzero(board.ranks == board.ranks[0]).tolist()
    if len(labels) == 1:
        return f"{labels[0]} is the only method, with scores on {extent(board)}."
    names, metric = listed([labels[at] for at in leaders], _NAMED), spoken(board.title)
    if len(board.grid.columns) == 1:
        scale, column = column_scales(board)[0], board.grid.columns[0]
        unit = f" {scale.unit}" if column.metric.is_cost else "%" * (scale.unit == "%")
        score = scale.text(cells[0][0].mean) + unit
        lead = f"{names} {'share' if leaders[1:] else 'has'} the best {metric} on {column.label}"
        lead += f" ({score.strip()})"
    else:
        verb = "share the first rank" if leaders[1:] else "ranks first"
        lead = f"{names} {verb} in {metric} over {extent(board)}"
        if not leaders[1:] and board.ranked_on[0] < board.ranked_on.max():
            lead += f" (it has {board.ranked_on[0]} of them)"
    if any(any(reached_sentences(source.record)) for source in board.grid.sources):
        lead = f"So far, {lead}"
    if board.metrics[0].is_cost:
        return f"{lead}; costs are not tested for significance."

    # A reference that was named beforehand has the tests that the study was planned for.
    subject = board.reference if board.reference_given else 0
    if subject in leaders:
        who = labels[subject] if leaders[1:] else "it"
    else:
        who = f"the reference, {labels[subject]},"
    level = f"Holm-corrected, at {board.alpha:g}"
    if board.decides_across:
        tests = board.pairs[subject]
        sides = np.sign([test.rank_biserial for test in tests]) * board.differs[subject]
        return f"{lead}; {who} is {_standing(labels, sides)} (Wilcoxon's test, {level})."
    found = [
        np.sign(own.gaps[subject]) * np.where(np.isnan(p), np.nan, p <= board.alpha)
        for own in board.within
        if not np.isnan(p := own.p_holm[subject]).all()
    ]
    if len(board.grid.columns) > 1:
        lead += ", too few for a test across them to be significant"
        lead += " after correction" * board.shows_wilcoxon
    if not found:
        return f"{lead}; there are no paired folds or test graphs on which to test the lead."
    if any(own.has_one_seed for own in board.within):
        level += "; with one seed, this holds for the trained models and not for the methods"
    how = f"({within_test_names(board).partition(' ')[2]}, {level})"
    if board.only_tests:
        return f"{lead}; {who} is {_standing(labels, found[0])} {how}."
    return f"{lead}; within them, {who} is {_tally(labels, np.array(found))} {how}."


def _standing(labels: list[str], sides: np.ndarray) -> str:
    """`sides` has 1 for each rival that is significantly worse, -1, 0, or NaN if not tested."""
    rivals = np.count_nonzero(~np.isnan(sides))
    if not rivals:
        return "tested against no other method"
    tested = "" if rivals == len(labels) - 1 else " that could be tested"
    parts = []
    for side, words in [(1, "significantly better than"), (-1, "significantly worse than")]:
        if names := [label for label, own in zip(labels, sides, strict=True) if own == side]:
            every = len(names) == rivals > 1
            parts.append(
                f"{words} {f'every other method{tested}' if every else listed(names, _NAMED)}"
            )
    if names := [label for label, own in zip(labels, sides, strict=True) if own == 0]:
        rest = f"any other method{tested}" if len(names) == rivals > 1 else listed(names, _NAMED)
        parts.append(f"not significantly different from {rest}")
    return ", and ".join(parts)


def _tally(labels: list[str], sides: np.ndarray) -> str:
    """As `_standing`, from [data sets, rivals]."""
    parts = []
    for side, words in [(1, "better"), (-1, "worse")]:
        counts = (sides == side).sum(axis=0)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if names := [f"{labels[at]} (on {counts[at]} of {len(sides)})" for at in order]:
            parts.append(f"significantly {words} than {listed(names, _NAMED)}")
    rest = np.flatnonzero(np.nan_to_num(abs(sides)).sum(0) + np.isnan(sides).all(0) == 0)
    if len(rest):
        names = [labels[at] for at in rest]
        others = listed(names, _NAMED) if parts or len(names) == 1 else "any other method"
        parts.append(f"nowhere significantly different from {others}")
    return ", and ".join(parts)
