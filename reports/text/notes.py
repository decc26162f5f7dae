"""What makes results incomparable or a test powerless, said in words."""

from collections.abc import Iterator

import numpy as np

from cosgnn.text import counted, listed
from reports.analysis.grid import ScoreCell, splits_identity
from reports.analysis.leaderboard import Leaderboard
from reports.options import Options
from reports.sources.names import dataset_key
from reports.sources.shortfalls import failed_fit_notes, reached_sentences
from reports.sources.source import Source
from reports.stats.wilcoxon import pairs_needed, smallest_p
from reports.text.copies import copy_notes
from reports.text.formatting import p_text
from reports.text.setting import data_notes, of_each_run, optimism_sentences


def collect_notes(sources: list[Source], boards: list[Leaderboard], options: Options) -> list[str]:
    main = boards[0]
    notes = [
        *(note for source in sources for note in optimism_sentences(source)),
        *(note for board in boards for note in _failures(board)),
        *of_each_run(sources, reached_sentences),
        *of_each_run(sources, failed_fit_notes),
        *_unfinished(main),
        *(note for source in sources for note in data_notes(source)),
        *copy_notes(main),
        *_origins(main),
        *_splits(main),
        *_hardware(sources),
        *_untested_rows(main),
        *_gaps(main, options),
        *_unranked(main),
        *_single_seeds(main),
        *_too_few_datasets(main, options),
        *(note for board in boards for note in _assumptions(board)),
        *_dependence(main),
        *(note for source in sources for note in source.notes),
    ]
    return list(dict.fromkeys(notes))


def _named_cells(board: Leaderboard) -> Iterator[tuple[str, Source, ScoreCell]]:
    for entrant, cells in zip(board.grid.entrants, board.grid.cells, strict=True):
        for column, cell in zip(board.grid.columns, cells, strict=True):
            yield f"{entrant.label} on {column.label}", entrant.source, cell


def _failures(board: Leaderboard, limit: int = 8) -> Iterator[str]:
    places: dict[tuple[str, str], list[str]] = {}
    for name, source, cell in _named_cells(board):
        if source.kind == "published":
            continue
        for reason in dict.fromkeys(reason for _, reason in cell.failures):
            folds = [fold for fold, why in cell.failures if why == reason and fold]
            place = f"{name} ({counted(len(folds), 'fold')})" if folds and cell.applicable else name
            kind = "Failed" if cell.applicable else "Not applicable"
            places.setdefault((kind, " ".join(reason.split())[:300].rstrip(".")), []).append(place)
    for kind, reason in sorted(places)[:limit]:
        yield f"{kind}: {listed(sorted(places[kind, reason]))}: {reason}."
    if len(places) > limit:
        yield f"The other {len(places) - limit} reasons for missing scores are in cells.csv."


def _unfinished(board: Leaderboard) -> Iterator[str]:
    cells = list(_named_cells(board))
    if not any(cell.is_scored for *_, cell in cells):
        yield "There are no scores yet."
        return
    waiting = [
        name
        for name, source, cell in cells
        if cell.planned and source.kind == "run" and cell.about and not (cell.rows or cell.failures)
    ]
    if waiting:
        yield f"Unfinished, with no fold scored yet: {listed(waiting)}."
    short = [
        name
        for name, _, cell in cells
        if cell.rows and len(cell.values) < len(cell.folds) * cell.seeds
    ]
    if short:
        yield f"Unfinished or failed repeats: {listed(short)}. A fold counts with the seeds it has."
    for comparable, treatment in [
        (False, "These are shown, but left out of ranks and tests"),
        (True, "No rival has more folds, so these are ranked on the folds they have"),
    ]:
        partial = [
            f"{name} ({len(cell.folds)} of {cell.planned})"
            for name, _, cell in cells
            if cell.is_partial and cell.comparable == comparable
        ]
        if partial:
            yield f"Unfinished, failed or undefined folds: {listed(partial)}. {treatment}."


def _sources(board: Leaderboard) -> list[Source]:
    return sorted(board.grid.sources, key=lambda source: source.name)


def _origins(board: Leaderboard) -> Iterator[str]:
    sources = _sources(board)
    if published := [source.name for source in sources if source.kind == "published"]:
        rivals = "those of the other sources" if len(sources) > 1 else "one another"
        yield (
            f"The numbers of {listed(published)} are taken from a publication or table. Their "
            f"splits, budgets and model selection are unknown, so they may not be comparable "
            f"with {rivals}."
        )
    unknown = [s.name for s in sources if s.kind in ("scores", "run") and not s.record]
    if unknown and len(sources) > 1:
        yield (
            f"The splits and budgets of {listed(unknown)} are not recorded, so these scores may "
            "not be comparable with the others."
        )


def _splits(board: Leaderboard) -> Iterator[str]:
    other_data, other_splits = [], []
    for position, column in enumerate(board.grid.columns):
        recorded = [
            (entrant, cells[position])
            for entrant, cells in zip(board.grid.entrants, board.grid.cells, strict=True)
            if cells[position].is_scored and cells[position].about
        ]
        if len({cell.about.get("fingerprint") for _, cell in recorded}) > 1:
            other_data.append(column.label)
        elif len({splits_identity(entrant, cell) for entrant, cell in recorded}) > 1:
            other_splits.append(column.label)
    for names, what in [(other_data, "graphs or features"), (other_splits, "splits")]:
        if names:
            yield (
                f"Not comparable: the runs used different {what} for {listed(names)}. "
                "Their folds are not tested against each other."
            )


def _unranked(board: Leaderboard) -> Iterator[str]:
    most = int(board.ranked_on.max(initial=0))
    rows = zip(board.grid.entrants, board.ranks, board.ranked_on, strict=True)
    if few := [f"{e.label} ({count})" for e, rank, count in rows if count and np.isnan(rank)]:
        yield (
            f"No average rank for {listed(few)}: it takes {most // 2 + 1} data sets "
            f"where others have {most}, and these have only as many as in brackets."
        )


def _single_seeds(board: Leaderboard) -> Iterator[str]:
    tests = (own for own in board.within if own.has_one_seed)
    if names := list(dict.fromkeys(board.grid.columns[own.column].dataset for own in tests)):
        yield (
            f"With one seed on {listed(names)}, a test compares the trained models and cannot see "
            "the luck of training. Use --repeats to compare the methods."
        )


def _hardware(sources: list[Source]) -> Iterator[str]:
    for kind in ("run", "timing"):
        timed = [source for source in sources if source.kind == kind and source.record]
        machines = {
            str((environment.get("hardware"), environment.get("device")))
            for source in timed
            for environment in source.environments
        }
        if len(machines) > 1:
            names = listed(sorted(source.name for source in timed))
            yield f"Times are not comparable: {names} ran on more than one kind of hardware."


def _untested_rows(board: Leaderboard) -> Iterator[str]:
    """Name the rows that share no data set with the reference, and so cannot be tested."""
    if board.reference is None:
        untested = [entrant.label for entrant in board.grid.entrants]
    else:
        untested = [
            entrant.label
            for index, entrant in enumerate(board.grid.entrants)
            if index != board.reference and not board.against_reference(index).n_pairs
        ]
    scored = ~np.isnan(board.grid.signed_scores()).all(axis=1)
    labels = {
        entrant.label for entrant, has in zip(board.grid.entrants, scored, strict=True) if has
    }
    if len(labels) > 1 and (untested := [label for label in untested if label in labels]):
        rival = "another row" if board.reference is None else "the reference"
        yield f"Not tested, for want of a data set shared with {rival}: {listed(untested)}."


def _gaps(board: Leaderboard, options: Options) -> Iterator[str]:
    missing = np.isnan(board.grid.signed_scores())
    if missing.any() and not missing.all():
        yield (
            f"{missing.sum()} of {missing.size} cells have no score that counts. "
            f"{gap_treatment(options)} Tests use only the data sets that both methods have."
        )


def gap_treatment(options: Options) -> str:
    if options.gaps == "last":
        return "A method without a score on a data set is ranked last there."
    return "A method's rank is averaged over the data sets on which it and a rival have a score."


def _too_few_datasets(board: Leaderboard, options: Options) -> Iterator[str]:
    """Say if there are too few data sets for any test to be significant."""
    tests, alpha = board.tests_in_family, options.alpha
    if not tests or board.metrics[0].is_cost or board.only_tests:
        return
    pairs = board.most_pairs
    floor = smallest_p(pairs)
    start = f"Too few data sets for significance at {alpha:g}: with {pairs}, Wilcoxon's"
    needed = pairs_needed(alpha, tests)
    if floor > alpha:
        advice = f"It takes at least {pairs_needed(alpha)}"
        advice += f", or {needed} after Holm's correction." if tests > 1 else "."
        advice += " See the tests within each data set instead." if board.within else ""
        yield f"{start} p-value cannot fall below {p_text(floor)}. {advice}"
    elif floor * tests > alpha:
        advice = "" if board.reference_given else ", or a reference named beforehand"
        yield (
            f"{start} p-value, corrected for {tests} comparisons, cannot fall below "
            f"{p_text(min(1, floor * tests))}. It takes {needed} data sets{advice}."
        )
    elif floor * (every := int((~np.isnan(board.pairs_holm)).sum()) // 2) > alpha:
        yield (
            f"Only comparisons with the reference can be significant at {alpha:g}: corrected "
            f"over all {every} pairs, that takes {pairs_needed(alpha, every)} data sets."
        )


def _assumptions(board: Leaderboard) -> Iterator[str]:
    for metric in board.metrics:
        if metric.direction_assumed and board.grid.entrants:
            yield (
                f"A higher {metric.name} was taken to be better. If lower is, report on it with "
                "--lower-is-better."
            )


def _dependence(board: Leaderboard) -> Iterator[str]:
    datasets = {dataset_key(column.dataset) for column in board.grid.columns}
    samples = len({column.sample for column in board.grid.columns})
    if samples < len(board.grid.columns) and board.shows_wilcoxon:
        yield "The tests average columns that differ only in the validation set that chose them."
    if len(datasets) < samples and board.shows_wilcoxon:
        yield (
            f"The {samples} columns come from {counted(len(datasets), 'data set')}."
            " The tests count them as independent, so their p-values may be too small."
        )
