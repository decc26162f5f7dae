"""The one result object, from which every form of the report is rendered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd

from cosgnn.errors import InputError
from reports.analysis.costs import Costs, Tradeoff, find_costs, find_tradeoffs
from reports.analysis.grid import arrange, pool_scores
from reports.analysis.histories import Histories, read_histories
from reports.analysis.leaderboard import Leaderboard, compute_leaderboard
from reports.analysis.mistakes import Mistakes, find_mistakes
from reports.analysis.selection import choose_metrics, find_reference, on_own_metrics
from reports.options import Options
from reports.sources.loading import load_sources
from reports.sources.source import Source
from reports.text.appendix import appendix_tables
from reports.text.comparisons import pairs_table, reference_table, within_table
from reports.text.copies import copies_table
from reports.text.costs import cost_table, untimed_remarks
from reports.text.mistakes import worst_table
from reports.text.notes import collect_notes
from reports.text.protocol import methods_paragraph
from reports.text.tables import TextTable, score_table
from reports.text.verdict import verdict

MAX_METHODS = 300
MAX_DATASETS = 500


@dataclass(frozen=True)
class Report:
    """The result of `reports.build`, whose docstring has an example.

    Attributes:
        sources: The run folders, timing folders and tables that were read.
        options: What the caller asked for.
        boards: The leaderboard of the ranked metric, followed by one for each further metric.
        notes: What a reader must know before quoting the numbers.
    """

    sources: list[Source]
    options: Options
    boards: list[Leaderboard]
    notes: list[str]

    @property
    def board(self) -> Leaderboard:
        """The leaderboard of the ranked metric, with all its statistics."""
        return self.boards[0]

    @cached_property
    def verdict(self) -> str:
        """One sentence that says who won, and against whom that is significant."""
        return verdict(self.board)

    @cached_property
    def score_tables(self) -> list[TextTable]:
        """A table of scores for each of `boards`."""
        tables = list(map(score_table, self.boards))
        for index, board in enumerate(self.boards):
            if board.metrics[0].is_cost and not self.board.metrics[0].is_cost:
                caption = " ".join([tables[index].caption, *untimed_remarks(self.board, board)])
                tables[index] = replace(tables[index], caption=caption)
        return tables

    @cached_property
    def within_tables(self) -> list[TextTable | None]:
        """For each of `boards`, its tests within data sets, unless its own table decides."""
        return [within_table(self.board)] + [
            None if board.decides_across or board.only_tests else within_table(board, False)
            for board in self.boards[1:]
        ]

    @cached_property
    def test_tables(self) -> list[TextTable]:
        """The tests of the ranked metric, beginning with those that can be significant."""
        tables = [reference_table(self.board), self.within_tables[0]]
        return list(filter(None, tables if self.board.decides_across else tables[::-1]))

    @cached_property
    def copies_table(self) -> TextTable | None:
        return copies_table(self.board)

    @cached_property
    def costs(self) -> Costs:
        return find_costs(self.board)

    @cached_property
    def cost_table(self) -> TextTable | None:
        return cost_table(self.board, self.costs)

    @cached_property
    def further_tables(self) -> list[TextTable]:
        """The tables that follow the leaderboard in a document."""
        others = zip(self.score_tables[1:], self.within_tables[1:], strict=True)
        tables = [*self.test_tables, self.cost_table, self.copies_table, *chain(*others)]
        return list(filter(None, tables))

    @cached_property
    def pairs_table(self) -> TextTable | None:
        return pairs_table(self.board)

    @cached_property
    def appendix(self) -> list[TextTable]:
        return appendix_tables(self.board)

    @cached_property
    def mistakes(self) -> list[Mistakes]:
        return find_mistakes(self.board.grid)

    @cached_property
    def worst_tables(self) -> list[TextTable]:
        return list(filter(None, (worst_table(self.board, own) for own in self.mistakes)))

    @cached_property
    def methods(self) -> str:
        """A paragraph that states the protocol."""
        return methods_paragraph(self.sources, self.board, self.options)

    @cached_property
    def histories(self) -> Histories:
        return read_histories(self.board.grid)

    @cached_property
    def tradeoffs(self) -> list[Tradeoff]:
        return find_tradeoffs(self.boards, self.costs)

    @property
    def caption(self) -> str:
        return self.score_tables[0].caption

    def leaderboard(self) -> pd.DataFrame:
        """Return the leaderboard as it is printed: as text, with the best row first."""
        table = self.score_tables[0]
        return pd.DataFrame([list(map(str, row)) for row in table.rows], columns=table.header)

    def numbers(self) -> pd.DataFrame:
        """Return the same rows and columns as numbers: means, unscaled and with NaN for a gap."""
        table = self.score_tables[0]
        numbers = [[entry.number for entry in row[1:]] for row in table.rows]
        frame = pd.DataFrame(numbers, columns=table.header[1:], dtype=float)
        frame.insert(0, table.header[0], [row[0].text for row in table.rows], allow_duplicates=True)
        return frame


def analyse(paths: Sequence[Path], options: Options) -> Report:
    """Read the sources and compute a report's numbers, without rendering or writing anything."""
    sources = load_sources(paths, options)
    scores = pool_scores(sources)
    _check_size(len(scores.drop_duplicates(["source", "method", "variant"])), MAX_METHODS, "method")
    _check_size(scores["shared_name"].nunique(), MAX_DATASETS, "data set")
    boards: list[Leaderboard] = []
    choices = [(metrics, scores) for metrics in choose_metrics(sources, scores, options)]
    if not options.metric and (own := on_own_metrics(sources, scores)) is not None:
        used = set(own["metric"])
        choices.insert(0, ([m for metrics, _ in choices for m in metrics if m.name in used], own))
    planned = {source.study.get("reference") for source in sources} - {None}
    name = options.reference or (planned.pop() if len(planned) == 1 else None)
    for metrics, shown in choices:
        grid = arrange(shown, sources, {metric.name: metric for metric in metrics})
        _check_size(len(grid.columns), MAX_DATASETS, "data set")
        reference = None
        if name:
            try:
                reference = find_reference(grid, name)
            except InputError:
                if options.reference and not boards:
                    raise
        boards.append(compute_leaderboard(grid, metrics, options, reference))
    return Report(sources, options, boards, collect_notes(sources, boards, options))


def _check_size(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise InputError(
            f"The sources hold {count} {noun}s, and a report takes at most {limit}. "
            "Check which column names them, or report on a part."
        )
