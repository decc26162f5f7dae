"""What a tracker is told of a fit, and the registry of trackers. No test figure gets here."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from bench.fits import Outcome, row_label
from bench.run.record import Record
from cosgnn.cache import content_hash
from cosgnn.errors import InputError

TRACKERS = {
    "tensorboard": "bench.tools.tensorboard_tracker:TensorBoardTracker",
    "mlflow": "bench.tools.mlflow_tracker:MlflowTracker",
}
"""Each name is also that of the tool's package, of its extra, and of its folder in a run."""
Curves = dict[str, list[float]]


def check_installed(names: tuple[str, ...]) -> None:
    if missing := [name for name in names if not find_spec(name)]:
        raise InputError(
            f"--track needs {' and '.join(missing)}. "
            f"Install it with: pip install 'cosgnn[{','.join(missing)}]'"
        )


def trackers_in_use(run: Path) -> list[str]:
    """Those that have recorded this run before, and are installed here."""
    return [name for name in TRACKERS if (run / name).is_dir() and find_spec(name)]


@dataclass(frozen=True)
class TrackedFit:
    outcome: Outcome
    record: Record

    @cached_property
    def method(self) -> str:
        """A user's method is NAME@CODE, as the ledger also calls it once it has been edited."""
        name = self.outcome.search.method
        code = self.record.methods[name].code if name in self.record.methods else ""
        return f"{name}@{code}" if code else name

    @cached_property
    def path(self) -> tuple[str, str, str, str]:
        """The three parts of its search's name, and then its own."""
        fit, search = self.outcome, self.outcome.search
        further = f"-seed-{self.record.study.seed + fit.repeat}" if fit.repeat else ""
        row = row_label(self.method, search.variant)
        return search.dataset, row, f"fold-{search.fold}", f"fit-{fit.number}{further}"

    @cached_property
    def key(self) -> str:
        """SEARCH-FIT. A fit that was trained again and ended otherwise has another key."""
        fit = self.outcome
        ending = json.dumps([self.path[3], fit.config_text, fit.status, fit.reason, self.figures])
        return f"{content_hash(*self.path[:3])[:16]}-{content_hash(ending)[:16]}"

    @property
    def settings(self) -> dict[str, Any]:
        """Its place in the study, and its configuration."""
        fit, search = self.outcome, self.outcome.search
        place = search._asdict() | {
            "method": self.method,
            "number": fit.number,
            "seed": self.record.study.seed + fit.repeat,
            "metric": self.record.datasets[search.dataset].metric,
            "status": fit.status,
        }
        return place | {f"config.{k}" if k in place else k: v for k, v in fit.config.items()}

    @property
    def figures(self) -> dict[str, float]:
        """One number each; none for a fit that gave no score."""
        fit = self.outcome
        figures = {
            "best_validation_score": fit.score,
            "best_validation_loss": fit.loss,
            "best_epoch": fit.epoch,
            "train_seconds": fit.train_seconds,
            "parameter_count": fit.parameters,
        }
        return {k: v for k, v in figures.items() if fit.epochs and not math.isnan(v)}


class Tracker(Protocol):
    """It may be killed at any moment, and what it has half written must then not count."""

    def __init__(self, folder: Path) -> None:
        """Raise if the tool cannot be reached. Its `folder` in the run may not exist yet."""

    def keys(self) -> set[str]:
        """The keys of the run's fits that it holds. This comes before `add` and `remove`."""

    def add(self, fit: TrackedFit, curves: Curves) -> None: ...

    def remove(self, key: str) -> None: ...
