"""The task registry: what is predicted, and how predictions are scored."""

from collections.abc import Mapping
from dataclasses import dataclass

from cosgnn.errors import InputError
from cosgnn.training.metrics import METRICS, Metric
from search_spaces.errors import suggest


@dataclass(frozen=True)
class Task:
    name: str
    metrics: Mapping[str, Metric]
    """All are reported; the first is the one selected on by default."""

    def find_metric(self, name: str | None) -> str:
        if name is None:
            return next(iter(self.metrics))
        if name not in self.metrics:
            raise InputError(f"Unknown metric {name!r}. {suggest(name, self.metrics)}")
        return name


TASKS = {task.name: task for task in (Task("classification", METRICS),)}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"Unknown task {name!r}. {suggest(name, TASKS)}")
    return TASKS[name]
