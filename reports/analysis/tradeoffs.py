"""Score against time, for the methods that have both."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reports.analysis.grid import Entrant
from reports.analysis.leaderboard import Leaderboard
from reports.sources.names import method_key
from reports.stats.ties import Floats

_COSTS = [
    (("train_epoch", "training_time"), "train_seconds", "Training time of the chosen fit (s)"),
    (("inference", "inference_time"), "inference_seconds", "Inference time of the chosen fit (s)"),
]


@dataclass(frozen=True)
class Tradeoff:
    label: str
    from_sweep: bool
    """The times were taken during a sweep, in which fits share a device."""
    entrants: list[int]
    datasets: int
    """How many data sets all these entrants have; the averages are over those alone."""
    scores: Floats
    """Arithmetic means, in the metric's own direction."""
    times: Floats
    """Geometric means."""
    on_front: NDArray[np.bool_]


def pareto_front(scores: Floats, times: Floats) -> NDArray[np.bool_]:
    """Which points no other point beats on one count and at least equals on the other."""
    no_worse = (scores[:, None] >= scores) & (times[:, None] <= times)
    return (no_worse & ~no_worse.T).sum(axis=0) == 0


def find_tradeoffs(boards: list[Leaderboard]) -> list[Tradeoff]:
    """Pair scores with training and inference times, from a timing or else from the runs."""
    main = boards[0]
    directions = {metric.higher_is_better for metric in main.metrics}
    if main.metrics[0].is_cost or len(directions) > 1:
        return []
    found = []
    for names, field, label in _COSTS:
        candidates = [
            _tradeoff(main, _measured(main, board), _title(board), from_sweep=False)
            for name in names
            for board in boards
            if board.metrics[0].name == name
        ]
        candidates.append(_tradeoff(main, _recorded(main, field), label, from_sweep=True))
        if best := next(filter(None, candidates), None):
            found.append(best)
    return found


def _title(board: Leaderboard) -> str:
    unit = board.metrics[0].unit
    return f"{board.title} ({'s' if unit == 'seconds' else unit})" if unit else board.title


def _measured(main: Leaderboard, costs: Leaderboard) -> Floats:
    def identity(entrant: Entrant) -> tuple[str, str, bool]:
        # A publication's time is not that of our method of the same name, nor ours of theirs.
        return method_key(entrant.method), entrant.variant, entrant.source.kind == "published"

    timed: dict[tuple[str, str, bool], dict[str, float]] = {}
    for entrant, cells in zip(costs.grid.entrants, costs.grid.cells, strict=True):
        means = {c.dataset: cell.mean for c, cell in zip(costs.grid.columns, cells, strict=True)}
        timed.setdefault(identity(entrant), means)
    return np.array(
        [
            [timed.get(identity(entrant), {}).get(c.dataset, np.nan) for c in main.grid.columns]
            for entrant in main.grid.entrants
        ]
    )


def _recorded(main: Leaderboard, field: str) -> Floats:
    return np.array(
        [
            [np.mean([getattr(row, field) for row in cell.rows] or [np.nan]) for cell in cells]
            for cells in main.grid.cells
        ]
    )


def _tradeoff(main: Leaderboard, times: Floats, label: str, from_sweep: bool) -> Tradeoff | None:
    scores = main.grid.signed_scores()
    known = ~np.isnan(scores) & (times.reshape(scores.shape) > 0)
    entrants = np.flatnonzero(known.any(axis=1))
    columns = np.flatnonzero(known[entrants].all(axis=0))
    if len(entrants) < 2 or not len(columns):
        return None
    shared = np.ix_(entrants, columns)
    score, time = scores[shared].mean(axis=1), np.exp(np.log(times[shared]).mean(axis=1))
    sign = 1 if main.metrics[0].higher_is_better else -1
    front = pareto_front(score.round(9), time)
    return Tradeoff(label, from_sweep, entrants.tolist(), len(columns), sign * score, time, front)
