"""The task registry: what is predicted, and how predictions are scored."""

from collections.abc import Mapping
from dataclasses import dataclass

from cosgnn.errors import InputError, suggest
from cosgnn.training.metrics import METRICS, Metric

_LABELS = {"classes": "classes", "tasks": "several yes-or-no labels", "values": "numbers"}


@dataclass(frozen=True)
class Task:
    name: str
    metric_names: tuple[str, ...]
    """All are reported; the first is the one selected on by default."""
    objectives: Mapping[str, str]
    """The engine's objective for each kind of label that the task takes."""

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return {name: METRICS[name] for name in self.metric_names}

    @property
    def target_kinds(self) -> tuple[str, ...]:
        return tuple(self.objectives)

    def objective(self, target_kind: str) -> str:
        if target_kind not in self.objectives:
            fitting = [task.name for task in TASKS.values() if target_kind in task.objectives]
            remedy = f"Use --task {fitting[0]}." if fitting else "Name its label column."
            has = _LABELS.get(target_kind, "no labels")
            raise InputError(f"The data set has {has}, which {self.name} cannot use. {remedy}")
        return self.objectives[target_kind]

    def find_metric(self, name: str | None) -> str:
        if name is None:
            return self.metric_names[0]
        if name not in self.metric_names:
            raise InputError(f"Unknown metric {name!r}. {suggest(name, self.metrics)}")
        return name


TASKS = {
    task.name: task
    for task in (
        Task(
            "classification",
            ("accuracy", "auroc", "auprc"),
            {"classes": "classes", "tasks": "tasks"},
        ),
        Task("regression", ("mae", "rmse"), {"values": "values"}),
        Task("anomaly", ("auroc", "auprc"), {"classes": "anomaly"}),
    )
}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"Unknown task {name!r}. {suggest(name, TASKS)}")
    return TASKS[name]
