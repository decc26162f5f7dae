"""The report's tables as plain text with emphasis, which each form only has to escape."""

import math
from dataclasses import dataclass

from cosgnn.text import counted
from reports.analysis.grid import ScoreCell
from reports.analysis.leaderboard import Leaderboard
from reports.options import Options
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
    """The position in the board's grid of the cell that it shows."""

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


def score_table(board: Leaderboard, options: Options, with_tests: bool = True) -> TextTable:
    grid = board.grid
    scales = column_scales(board)
    modes = {row.mode for cells in grid.cells for cell in cells for row in cell.rows}
    mark_eager = {"eager", "captured"} <= modes
    with_tests = with_tests and board.tests_in_family > 0
    ranks = sorted({rank for rank in board.ranks if not math.isnan(rank)})
    rows = []
    for index, label in enumerate(row_labels(board)):
        row = [label]
        for column, cell in enumerate(grid.cells[index]):
            eager = mark_eager and any(row.mode == "eager" for row in cell.rows)
            flags = {
                PARTIAL_MARK: cell.is_partial,
                EAGER_MARK: eager,
                SHORT_MARK: cell.short and (cell.is_scored or not cell.failures),
                BUDGET_MARK: cell.other_budget,
            }
            row.append(
                TextCell(
                    _cell_text(cell, scales[column]),
                    cell.mean,
                    _emphasis(board.places[index, column], len(grid.entrants)),
                    "".join(mark for mark, flag in flags.items() if flag),
                    (index, column),
                )
            )
        rank = board.ranks[index]
        place = math.nan if math.isnan(rank) else ranks.index(rank) + 1
        row.append(TextCell(fixed(rank, 2), rank, _emphasis(place, len(grid.entrants))))
        if with_tests:
            p_value = board.against_reference(index).p_value
            row += _p_entries(p_value, board.reference_holm[index], options)
        rows.append(row)

    header = ["Method", *(column.label for column in grid.columns), "Rank"]
    marks = "".join(entry.mark for row in rows for entry in row)
    legend = {
        PARTIAL_MARK: "Not all folds have a score.",
        PUBLISHED_MARK: "Taken from a publication or table, not run here.",
        EAGER_MARK: "Ran eagerly; the others replayed recorded steps.",
        SHORT_MARK: "Some configurations gave no score, so the search was short of them.",
        BUDGET_MARK: "At another budget.",
    }
    caption = [summary_line(board, with_tests), *caption_remarks(board)]
    caption += [f"{mark} {meaning}" for mark, meaning in legend.items() if mark in marks]
    name = "-".join(metric.name for metric in board.metrics)
    header += ["p", "p (Holm)"] if with_tests else []
    summaries = len(header) - 1 - len(grid.columns)
    return TextTable(name, board.title, " ".join(caption), header, rows, summary_columns=summaries)


def column_scales(board: Leaderboard) -> list[Scale]:
    of_metric = {column.metric: index for index, column in enumerate(board.grid.columns)}
    scales = {metric: scale_of(board, index) for metric, index in of_metric.items()}
    return [scales[column.metric] for column in board.grid.columns]


def summary_line(board: Leaderboard, with_tests: bool = True) -> str:
    text = scale_of(board).titled(board.title)
    if any(not math.isnan(cell.std) for row in board.grid.cells for cell in row):
        text += ", mean ± std"
    if len({metric.higher_is_better for metric in board.metrics}) == 1:
        text += f"; {'higher' if board.metrics[0].higher_is_better else 'lower'} is better"
    text += f". Rank is the average over {extent(board)}"
    if 0 < board.ranked_on[board.ranked_on > 0].min(initial=10**9) < len(board.grid.columns):
        text += ", or those that a method has"
    if with_tests and board.tests_in_family:
        text += f"; p is from Wilcoxon's signed-rank test against {_reference(board)}"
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


def reference_table(board: Leaderboard, options: Options) -> TextTable | None:
    if not board.tests_in_family:
        return None
    labels = row_labels(board)
    assert board.reference is not None
    scale = scale_of(board)
    rows = [
        [label, *_test_entries(board, scale, index, board.reference, holm, options)]
        for index, (label, holm) in enumerate(zip(labels, board.reference_holm, strict=True))
        if index != board.reference
    ]
    caption = f"Each method against {_reference(board)}, across data sets. {_EFFECTS}"
    if board.tests_in_family > 1:
        caption += f" Holm's correction is over {holm_family(board)}."
    header = ["Method", *_test_header(scale, options)]
    return TextTable("reference", f"Against {_reference(board)}", caption, header, rows)


def pairs_table(board: Leaderboard, options: Options) -> TextTable | None:
    labels = row_labels(board)
    scale = scale_of(board)
    rows = [
        [labels[a], labels[b], *_test_entries(board, scale, a, b, board.pairs_holm[a, b], options)]
        for a in range(len(labels))
        for b in range(a + 1, len(labels))
        if board.pairs[a][b].n_pairs
    ]
    caption = f"{_EFFECTS} Holm's correction is over all {len(rows)} pairs."
    header = ["Method", "Against", *_test_header(scale, options)]
    return TextTable("pairs", "All pairs", caption, header, rows, 2) if len(rows) > 1 else None


def fold_table(board: Leaderboard, options: Options) -> TextTable | None:
    if not board.fold_tests:
        return None
    labels, scales = row_labels(board), column_scales(board)
    tests = {(test.entrant, test.column): test for test in board.fold_tests}
    columns = sorted({column for _, column in tests})

    def entry(entrant: int, column: int) -> TextCell:
        if not (test := tests.get((entrant, column))):
            return TextCell(MISSING)
        text = f"{scales[column].signed(test.difference)} ({p_text(test.p_holm)})"
        return TextCell(text, test.difference, "significant" * bool(test.p_holm <= options.alpha))

    rows = [
        [labels[entrant], *(entry(entrant, column) for column in columns)]
        for entrant in sorted({entrant for entrant, _ in tests})
    ]
    caption = (
        f"Mean advantage over {_reference(board)} on the same folds, and in brackets the p-value "
        "of the corrected resampled t-test, Holm-corrected within each data set."
    )
    header = ["Method", *(board.grid.columns[column].label for column in columns)]
    return TextTable("folds", "Within each data set", caption, header, rows)


_EFFECTS = (
    "W/T/L counts the method's wins, ties and losses. Its advantage is the Hodges-Lehmann "
    "estimate (above zero is better), and r the rank-biserial correlation."
)


def _reference(board: Leaderboard) -> str:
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


def _emphasis(place: float, entrants: int) -> str:
    """Emphasise the first and the second place, unless that is also the last place."""
    return {1.0: "best", 2.0: "second"}.get(place, "") if place < entrants else ""


def _p_entries(p_value: float, p_holm: float, options: Options) -> list[TextCell]:
    emphasis = "significant" if p_holm <= options.alpha else ""
    return [TextCell(p_text(p_value), p_value), TextCell(p_text(p_holm), p_holm, emphasis)]


def _test_header(scale: Scale, options: Options) -> list[str]:
    advantage = "Advantage (points)" if scale.unit == "%" else scale.titled("Advantage")
    interval = f"{100 * (1 - options.alpha):g}% interval"
    return ["Pairs", "W/T/L", advantage, interval, "r", "p", "p (Holm)"]


def _test_entries(
    board: Leaderboard, scale: Scale, entrant: int, against: int, p_holm: float, options: Options
) -> list[TextCell]:
    test = board.pairs[entrant][against]
    interval = f"[{scale.signed(test.ci_low)}, {scale.signed(test.ci_high)}]"
    return [
        TextCell(str(test.n_pairs), test.n_pairs),
        TextCell(f"{test.wins}/{test.ties}/{test.losses}", test.wins - test.losses),
        TextCell(scale.signed(test.difference), test.difference),
        TextCell(MISSING if math.isnan(test.ci_low) else interval, test.ci_low),
        TextCell(fixed(test.rank_biserial, 2), test.rank_biserial),
        *_p_entries(test.p_value, p_holm, options),
    ]
