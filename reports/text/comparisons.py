"""The tables of tests: across data sets, and within each."""

import math

from reports.analysis.leaderboard import Leaderboard
from reports.analysis.within import ColumnTests
from reports.text.formatting import MISSING, Scale, fixed, p_text, scale_of
from reports.text.tables import (
    TextCell,
    TextTable,
    column_scales,
    holm_family,
    p_entries,
    p_header,
    reference_label,
    row_labels,
    within_test_names,
)

_EFFECTS = (
    "W/T/L counts the method's wins, ties and losses. Its advantage is the Hodges-Lehmann "
    "estimate (above zero is better), and r the rank-biserial correlation."
)


def reference_table(board: Leaderboard) -> TextTable | None:
    if not board.shows_wilcoxon:
        return None
    assert board.reference is not None
    labels, scale, reference = row_labels(board), scale_of(board), reference_label(board)
    rows = [
        [label, *_test_entries(board, scale, index, board.reference, holm)]
        for index, (label, holm) in enumerate(zip(labels, board.reference_holm, strict=True))
        if index != board.reference
    ]
    caption = f"Each method against {reference}, across data sets. {_EFFECTS}"
    if board.tests_in_family > 1 and board.decides_across:
        caption += f" Holm's correction is over {holm_family(board)}."
    header = ["Method", *_test_header(board, scale)]
    title = f"Against {reference}"
    return TextTable("reference", title, caption, header, rows, descending=range(1, 6))


def pairs_table(board: Leaderboard) -> TextTable | None:
    if not board.shows_wilcoxon:
        return None
    labels, scale = row_labels(board), scale_of(board)
    rows = [
        [labels[a], labels[b], *_test_entries(board, scale, a, b, board.pairs_holm[a, b])]
        for a in range(len(labels))
        for b in range(a + 1, len(labels))
        if board.pairs[a][b].n_pairs
    ]
    header = ["Method", "Against", *_test_header(board, scale)]
    caption = f"{_EFFECTS} Holm's correction is over all {len(rows)} pairs."
    if not board.decides_all_pairs:
        kept = header.index("p") + 1
        header, rows = header[:kept], [row[:kept] for row in rows]
        caption = f"{_EFFECTS} p is not corrected: over all {len(rows)} pairs, none could pass."
    table = TextTable("pairs", "All pairs", caption, header, rows, 2, descending=range(2, 7))
    return table if len(rows) > 1 else None


def within_table(board: Leaderboard, is_main: bool = True) -> TextTable | None:
    if not board.within:
        return None
    labels, scales = row_labels(board), column_scales(board)
    (against, *others) = dict.fromkeys(tests.against for tests in board.within)

    def entry(entrant: int, tests: ColumnTests) -> TextCell:
        gap, p_holm = (float(part[entrant, tests.against]) for part in (tests.gaps, tests.p_holm))
        if math.isnan(p_holm):
            return TextCell(MISSING)
        text = f"{scales[tests.column].signed(gap)} ({p_text(p_holm)})"
        return TextCell(text, gap, "significant" * (p_holm <= board.alpha))

    rows = [
        [labels[entrant], *(entry(entrant, tests) for tests in board.within)]
        for entrant in sorted({entrant for tests in board.within for entrant in tests.rivals})
    ]
    header = ["Method"] + [
        board.grid.columns[tests.column].label
        + f" / against {labels[tests.against]}" * bool(others)
        for tests in board.within
    ]
    rival = "the method in the heading" if others else labels[against].text
    caption = (
        f"{scale_of(board).titled(board.title)}: the mean advantage over {rival} on the same test "
        "graphs (above zero is better), and in brackets the p-value of "
        f"{within_test_names(board)}, Holm-corrected within each data set."
    )
    name = "folds" if is_main else f"folds-{board.metrics[0].name}"
    title = "Within each data set" if is_main else f"{board.title}, within each data set"
    return TextTable(name, title, caption, header, rows, descending=range(1, len(header)))


def _test_header(board: Leaderboard, scale: Scale) -> list[str]:
    advantage = "Advantage (points)" if scale.unit == "%" else scale.titled("Advantage")
    interval = f"{100 * (1 - board.alpha):g}% interval"
    return ["Pairs", "W/T/L", advantage, interval, "r", *p_header(board)]


def _test_entries(
    board: Leaderboard, scale: Scale, entrant: int, against: int, p_holm: float
) -> list[TextCell]:
    test = board.pairs[entrant][against]
    interval = f"[{scale.signed(test.ci_low)}, {scale.signed(test.ci_high)}]"
    return [
        TextCell(str(test.n_pairs), test.n_pairs),
        TextCell(f"{test.wins}/{test.ties}/{test.losses}", test.wins - test.losses),
        TextCell(scale.signed(test.difference), test.difference),
        TextCell(MISSING if math.isnan(test.ci_low) else interval, test.ci_low),
        TextCell(fixed(test.rank_biserial, 2), test.rank_biserial),
        *p_entries(board, test.p_value, p_holm),
    ]
