"""What each row of a leaderboard costs, and its score against its time."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from reports.analysis.grid import Entrant, ScoreCell, well_covered
from reports.analysis.leaderboard import Leaderboard
from reports.sources.names import method_key
from reports.sources.source import COST_FIELDS
from reports.stats.ties import Floats

FIELDS = [*COST_FIELDS, "parameters"]
_TIMED = [("train_epoch", "training_time"), ("inference", "inference_time")]
"""For each kind of measured time, the metrics that can give it."""


@dataclass(frozen=True)
class Costs:
    """What the sweeps recorded, for one fold."""

    values: Floats
    """[entrants, columns, FIELDS]: the median over the folds and seeds, or NaN."""
    columns: list[int]
    """Those that the totals are over: one for each data set that most rows share."""

    @property
    def known(self) -> NDArray[np.bool_]:
        """[entrants, columns]"""
        return ~np.isnan(self.values).all(axis=2)

    @property
    def lacks_preprocessing(self) -> NDArray[np.bool_]:
        """[entrants]"""
        unknown = np.isnan(self.values[..., FIELDS.index("preprocess_seconds")])
        return np.asarray((self.known & unknown).any(axis=1))


@dataclass(frozen=True)
class Tradeoff:
    label: str
    from_sweep: bool
    """The times were taken during a sweep, in which fits share a device."""
    entrants: list[int]
    datasets: int
    """How many data sets all these entrants have; the means and totals are over those alone."""
    scores: Floats
    """Means, in the metric's own direction."""
    times: Floats
    """Totals."""
    on_front: NDArray[np.bool_]


def find_costs(board: Leaderboard) -> Costs:
    grid = board.grid
    medians = [_median(cell, name) for cells in grid.cells for cell in cells for name in FIELDS]
    values = np.reshape(medians, (len(grid.entrants), len(grid.columns), len(FIELDS)))
    return Costs(values, _shared(board, Costs(values, []).known))


def _median(cell: ScoreCell, name: str) -> float:
    """A worker's first fit also loads libraries, which a mean would spread over the rest."""
    values = (getattr(row, name) for row in cell.rows if not math.isnan(row.value))
    return median([value for value in values if 0 < value < math.inf] or [math.nan])


def _shared(board: Leaderboard, known: NDArray[np.bool_]) -> list[int]:
    """The columns that the well-covered rows all have, or else those of the best-covered one.

    Columns that differ only in their validation set come from one search, so one of them counts.
    """
    if not known.any():
        return []
    counts = known.sum(axis=1)
    common = np.asarray(known[well_covered(counts)].all(axis=0))
    columns = np.flatnonzero(common if common.any() else known[counts.argmax()]).tolist()
    return sorted({board.grid.columns[column].sample: column for column in columns}.values())


def pareto_front(scores: Floats, times: Floats) -> NDArray[np.bool_]:
    """Which points no other point beats on one count and at least equals on the other."""
    no_worse = (scores[:, None] >= scores) & (times[:, None] <= times)
    return (no_worse & ~no_worse.T).sum(axis=0) == 0


def find_tradeoffs(boards: list[Leaderboard], costs: Costs) -> list[Tradeoff]:
    """Pair scores with the sweeps' times, and with the measured times of any other source."""
    main = boards[0]
    if main.metrics[0].is_cost or len({metric.higher_is_better for metric in main.metrics}) > 1:
        return []
    search, *parts = np.moveaxis(costs.values[..., : len(COST_FIELDS)], 2, 0)
    recorded = {
        "Whole search (s)": search,
        "Chosen fit, with preprocessing (s)": np.nansum(parts, 0),
    }
    found = [t for label, times in recorded.items() if (t := _tradeoff(main, times, label, True))]
    # Without the best of those rows, a plot would put a worse one on top.
    needed = {tradeoff.entrants[0] for tradeoff in found}
    for names in _TIMED:
        timed = (board for name in names for board in boards if board.metrics[0].name == name)
        options = (_tradeoff(main, measured(main, board), _title(board), False) for board in timed)
        found += [t for t in options if t and needed <= set(t.entrants)][:1]
    return found


def _title(board: Leaderboard) -> str:
    unit = board.metrics[0].unit
    return f"{board.title} ({'s' if unit == 'seconds' else unit})" if unit else board.title


def identity(entrant: Entrant) -> tuple[str, str, bool]:
    """What makes a row of timings and a row of scores the same method."""
    # A publication's time is not that of our method of the same name, nor ours of theirs.
    return method_key(entrant.method), entrant.variant, entrant.source.kind == "published"


def measured(main: Leaderboard, costs: Leaderboard) -> Floats:
    """The means of the board `costs`, in the rows and columns of `main`."""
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


def _tradeoff(main: Leaderboard, times: Floats, label: str, from_sweep: bool) -> Tradeoff | None:
    scores = main.grid.signed_scores()
    known = ~np.isnan(scores) & (times.reshape(scores.shape) > 0)
    columns = _shared(main, known)
    entrants = np.flatnonzero(known[:, columns].all(axis=1))
    if len(entrants) < 2 or not columns:
        return None
    shared = np.ix_(entrants, columns)
    score, time = scores[shared].mean(axis=1), times[shared].sum(axis=1)
    sign = 1 if main.metrics[0].higher_is_better else -1
    front = pareto_front(score.round(9), time)
    return Tradeoff(label, from_sweep, entrants.tolist(), len(columns), sign * score, time, front)
