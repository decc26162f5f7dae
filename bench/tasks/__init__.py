"""The task registry."""

from bench.tasks.anomaly import AnomalyDetection
from bench.tasks.classification import Classification
from bench.tasks.multi_label import MultiLabel
from bench.tasks.regression import Regression
from bench.tasks.task import Task
from cosgnn.errors import InputError, suggest

__all__ = ["TASKS", "Task", "find_task"]

TASKS: list[Task] = [Classification(), MultiLabel(), Regression(), AnomalyDetection()]
_LABELS = {"classes": "classes", "tasks": "several yes-or-no labels", "values": "numbers"}


def find_task(name: str, kind: str | None = None) -> Task:
    """The task that `--task name` means for this kind of label or target; by default the first."""
    if not (named := [task for task in TASKS if task.name == name]):
        hint = suggest(name, dict.fromkeys(task.name for task in TASKS))
        raise InputError(f"Unknown task {name!r}. {hint}")
    for task in named:
        if kind in (None, task.labels, task.targets):
            return task
    fitting = [task.name for task in TASKS if task.labels == kind]
    remedy = f"Use --task {fitting[0]}." if fitting else "Name its label column."
    has = _LABELS.get(str(kind), "no labels")
    raise InputError(f"The data set has {has}, which {name} cannot use. {remedy}")
