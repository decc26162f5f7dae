"""The report's tables as plain text with emphasis, which each form only has to escape."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cosgnn.text import counted, listed
from reports.analysis.grid import Entrant, ScoreCell
from reports.analysis.leaderboard import Leaderboard
from reports.text.formatting import MISSING, Scale, fixed, p_text, scale_of
from reports.text.setting import caption_remarks

PARTIAL_MARK = "*"
PUBLISHED_MARK = "†"
EAGER_MARK = "‡"
SHORT_MARK = "§"
BUDGET_MARK = "¶"


@dataclass(frozen=True)
class TextCell:
    text: str
    number: float = math.nan
    """What to sort by."""
    emphasis: str = ""
    """best, second, significant or empty."""
    mark: str = ""
    cell: tuple[int, int] | None = None
    """The position in the board's grid of the cell that it shows, if that has more to tell."""

    def __str__(self) -> str:
        return self.text + self.mark


@dataclass(frozen=True)
class TextTable:
    name: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[TextCell]]
    label_columns: int = 1
    """How many columns on the left name the row."""
    summary_columns: int = 0
    """How many columns on the right sum up the others."""
    descending: Collection[int] = ()
    """The columns that are first sorted from high to low, since that puts the best first."""

    def legend(self, second: str) -> str:
        """The caption, with what the emphasis means; `second` is how a form marks second place."""
        used = {entry.emphasis for row in self.rows for entry in row}
        parts = [self.caption]
        if "best" in used:
            parts.append(f"Best in bold{f', second {second}' if 'second' in used else ''}.")
        if "significant" in used:
            parts.append("Significant p-values are in bold.")
        return " ".join(parts)


def row_labels(board: Leaderboard) -> list[TextCell]:
    """Label each row. Published rows get a mark if there are other rows too."""
    entrants = board.grid.entrants
    published = [entrant.source.kind == "published" for entrant in entrants]
    return [
        TextCell(entrant.label, mark=PUBLISHED_MARK if flag and not all(published) else "")
        for entrant, flag in zip(entrants, published, strict=True)
    ]


def score_table(board: Leaderboard) -> TextTable:
    grid = board.grid
    modes = {row.mode for cells in grid.cells for cell in cells for row in cell.rows}
    mark_eager = {"eager", "captured"} <= modes

    def score(index: int, column: int, scale: Scale) -> TextCell:
        cell = grid.cells[index][column]
        flags = {
            PARTIAL_MARK: cell.is_partial,
            EAGER_MARK: mark_eager and any(row.mode == "eager" for row in cell.rows),
            SHORT_MARK: cell.short and (cell.is_scored or not cell.failures),
            BUDGET_MARK: cell.other_budget,
        }
        marks = "".join(mark for mark, flag in flags.items() if flag)
        opens = grid.entrants[index].source.kind != "published" and (cell.rows or cell.failures)
        place = (index, column) if opens else None
        return TextCell(_cell_text(cell, scale), cell.mean, "", marks, place)

    everyone, signed = range(len(grid.entrants)), grid.signed_scores()
    columns = [
        _with_emphasis([score(index, at, scale) for index in everyone], signed[:, at].tolist())
        for at, scale in enumerate(column_scales(board))
    ]
    columns.append(_with_emphasis(rank_entries(board), (-board.ranks).tolist()))
    rows = [list(row) for row in zip(row_labels(board), *columns, strict=True)]
    for index, row in enumerate(rows):
        if tests := board.only_tests:
            pair = index, tests.against
            row += p_entries(board, tests.p_values[pair], tests.p_holm[pair])
        else:
            p_value = board.against_reference(index).p_value
            row += p_entries(board, p_value, board.reference_holm[index])

    header = ["Method", *(column.label for column in grid.columns), "Rank", *p_header(board)]
    marks = "".join(entry.mark for row in rows for entry in row)
    legend = {
        PARTIAL_MARK: "Not all folds have a score.",
        PUBLISHED_MARK: "Taken from a publication or table, not run here.",
        EAGER_MARK: "Ran eagerly; the others replayed recorded steps.",
        SHORT_MARK: "Some configurations gave no score, so the search was short of them.",
        BUDGET_MARK: "At another budget.",
    }
    caption = [summary_line(board), *caption_remarks(board)]
    caption += [f"{mark} {meaning}" for mark, meaning in legend.items() if mark in marks]
    return TextTable(
        "-".join(metric.name for metric in board.metrics),
        board.title,
        " ".join(caption),
        header,
        rows,
        summary_columns=len(header) - 1 - len(grid.columns),
        descending=higher_columns(board),
    )


def rank_entries(board: Leaderboard) -> list[TextCell]:
    return [TextCell(fixed(rank, 2), rank) for rank in board.ranks]


def higher_columns(board: Leaderboard) -> list[int]:
    """In a table with a column for each of the board's, those in which higher is better."""
    return [at for at, c in enumerate(board.grid.columns, 1) if c.metric.higher_is_better]


def column_scales(board: Leaderboard) -> list[Scale]:
    of_metric = {column.metric: index for index, column in enumerate(board.grid.columns)}
    scales = {metric: scale_of(board, index) for metric, index in of_metric.items()}
    return [scales[column.metric] for column in board.grid.columns]


def summary_line(board: Leaderboard) -> str:
    text = ", ".join(filter(None, [scale_of(board).titled(board.title), spread(board)]))
    if len({metric.higher_is_better for metric in board.metrics}) == 1:
        text += f"; {'higher' if board.metrics[0].higher_is_better else 'lower'} is better"
    if tests := board.only_tests:
        against = board.grid.entrants[tests.against].label
        return f"{text}. p is from {within_test_names(board)}, against {against}."
    if len(board.grid.columns) > 1:
        text += f". Rank is the average over {extent(board)}"
        if (board.ranked_on[~np.isnan(board.ranks)] < len(board.grid.columns)).any():
            text += ", or those that a method has"
    if board.shows_wilcoxon:
        text += f"; p is from Wilcoxon's signed-rank test against {reference_label(board)}"
        text += "" if board.decides_across else ", not corrected for multiple tests"
    return text + "."


def holm_family(board: Leaderboard) -> str:
    """Name the tests that Holm's correction is over."""
    tests = board.tests_in_family
    return f"these {tests} tests" if board.reference_given else f"all {tests} pairs"


def extent(board: Leaderboard) -> str:
    """Count the data sets in words, or the columns if a data set fills several."""
    columns = board.grid.columns
    whole = len({column.dataset for column in columns}) == len(columns)
    return counted(len(columns), "data set" if whole else "column")


def reference_label(board: Leaderboard) -> str:
    return "" if board.reference is None else board.grid.entrants[board.reference].label


def _cell_text(cell: ScoreCell, scale: Scale) -> str:
    if cell.is_scored:
        return scale.text(cell.mean, cell.std)
    if not cell.applicable:
        return "n/a"
    reasons = {reason for _, reason in cell.failures}
    if len(reasons) == 1 and len(reason := min(reasons)) <= 8:
        return reason
    return "failed" if reasons else MISSING


def _with_emphasis(entries: list[TextCell], scores: Sequence[float]) -> list[TextCell]:
    """Mark the first and the second place in a column, unless that is also the last.

    Entries that print the same share a place. Higher `scores` are better, and NaN has no place.
    """
    printed = [entry.text.partition(" ± ")[0] for entry in entries]
    best: dict[str, float] = {}
    for text, score in zip(printed, scores, strict=True):
        if not math.isnan(score):
            best[text] = max(score, best.get(text, score))
    placed = [math.nan if math.isnan(s) else best[t] for t, s in zip(printed, scores, strict=True)]
    levels = sorted((score for score in placed if not math.isnan(score)), reverse=True)
    # After a tie for first there is no second, as the next place is the third.
    marks = {
        s: mark
        for s, mark in zip(levels[1::-1], ("second", "best"), strict=False)
        if s > levels[-1]
    }
    return [
        replace(entry, emphasis=marks[score]) if score in marks else entry
        for entry, score in zip(entries, placed, strict=True)
    ]


def p_entries(board: Leaderboard, p_value: float, p_holm: float) -> list[TextCell]:
    """The columns of `p_header`."""
    corrected = TextCell(p_text(p_holm), p_holm, "significant" * bool(p_holm <= board.alpha))
    return [TextCell(p_text(p_value), p_value), corrected][: len(p_header(board))]


def p_header(board: Leaderboard) -> list[str]:
    """A column of p-values is shown only if it could hold a small one."""
    if board.decides_across or board.only_tests:
        return ["p", "p (Holm)"]
    return ["p"] if board.shows_wilcoxon else []


def within_test_names(board: Leaderboard) -> str:
    """Name the tests within data sets, and where each is used if there are both."""
    names = {
        "corrected t": ("the corrected resampled t-test over the folds", ""),
        "paired bootstrap": ("a paired bootstrap over the test graphs", "on a single split "),
    }
    used = [names[test] for test in names if any(own.test == test for own in board.within)]
    return ", or ".join(where * (len(used) > 1) + name for name, where in used)


def spread(board: Leaderboard) -> str:
    """Say what the deviations are over, or nothing if there are none."""
    found: dict[str, dict[str, None]] = {}
    for entrant, cells in zip(board.grid.entrants, board.grid.cells, strict=True):
        for column, cell in zip(board.grid.columns, cells, strict=True):
            if not math.isnan(cell.std):
                found.setdefault(spread_of(entrant, cell), {})[column.dataset] = None
    kinds = sorted(found, key=lambda kind: ("source" in kind, -len(found[kind]), kind))
    if not kinds:
        return ""
    others = (
        f"in quoted rows {kind}" if "source" in kind else f"{kind} on {listed([*found[kind]])}"
        for kind in kinds[1:]
    )
    return f"mean ± std {kinds[0]}" + (f" ({'; '.join(others)})" if kinds[1:] else "")


def spread_of(entrant: Entrant, cell: ScoreCell) -> str:
    if len(cell.folds) > 1:
        return "over folds"
    if len(cell.values) > 1:
        return "over repeats" if entrant.source.kind == "timing" else "over seeds"
    return "as the source gives it, which may be over folds or seeds"
