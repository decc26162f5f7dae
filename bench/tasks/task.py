"""What every task offers to the rest of the suite."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cosgnn.data.dataset import Dataset, TargetKind
from cosgnn.data.sources.standard_metrics import standard_metric
from cosgnn.data.splits import Split
from cosgnn.errors import InputError, suggest
from cosgnn.training.metrics import Metric
from cosgnn.training.scorers import Scorer
from reports.sources.metrics import canonical_name
from search_spaces.space import Space
from search_spaces.study import DataSettings, Study

Columns = dict[str, Any]
"""The columns of a table, by name, with a row for each graph."""


class Predicted(NamedTuple):
    """An exported model's answers."""

    mean: np.ndarray
    """[graphs, outputs], averaged over the folds' models."""
    spread: np.ndarray
    """The standard deviation among those models; NaN if there is only one."""


class Task(ABC):
    """How a kind of label is prepared, learnt, scored and shown.

    A new task is a subclass, usually of a shipped one, and an entry in `bench.tasks.TASKS`.
    """

    name: ClassVar[str]
    """The value of `--task`. Tasks that read different kinds of label may share it."""
    labels: ClassVar[TargetKind]
    """The kind of label that the data set must have."""
    targets: ClassVar[str]
    """The kind of output that a method must list in its `target_kinds`."""
    noun: ClassVar[str]
    """What is predicted, in the words of a message."""
    metrics: ClassVar[tuple[Metric, ...]]
    """All are reported, and the first is the usual one to select on."""
    scorer_type: ClassVar[type[Scorer]]
    """Gives the validation loss, and names the loss that trains a network."""
    is_supervised: ClassVar[bool] = True
    predicts_probabilities: ClassVar[bool] = False
    """If so, the ledger may round large predictions."""
    weighs_classes: ClassVar[bool] = False
    """Whether its scorer has `class_weights`."""
    blends_ranks: ClassVar[bool] = False
    """Whether it has a `reference`, for which the ledger must keep validation predictions."""

    def find_metric(self, name: str) -> Metric:
        """Find one by any usual spelling, such as "F1-score" or "R²"."""
        metrics = {metric.name: metric for metric in self.metrics}
        if not (found := metrics.get(name) or metrics.get(canonical_name(name))):
            raise InputError(f"Unknown metric {name!r}. {suggest(name, metrics)}")
        return found

    def default_metric(self, dataset: Dataset, graphs: np.ndarray | slice) -> str:
        """A benchmark's own metric, or else the one that suits the labels of these graphs."""
        names, own = [metric.name for metric in self.metrics], standard_metric(dataset.name)
        return str(own) if self.is_supervised and own in names else self.suited(dataset, graphs)

    def suited(self, dataset: Dataset, graphs: np.ndarray | slice) -> str:
        return self.metrics[0].name

    def scorer(self, classes: Sequence[str], metric: str, version: int) -> Scorer:
        """Return the scorer for these classes or label columns, read by that version's rules."""
        return self.scorer_type(len(classes), self.find_metric(metric))

    def searched(self, space: Space, study: Study) -> Space:
        """The part of a method's space that may be searched."""
        if study.anomaly_validation != "labelled":
            raise InputError(
                "--anomaly-validation is for --task anomaly. Add that, or leave it out."
            )
        self._check_class_weights(space)
        return space

    def _check_class_weights(self, space: Space) -> None:
        axis = space.axes.get("class_weights")
        if axis and any(axis.extremes) and not self.weighs_classes:
            raise InputError(
                f"{space.places['class_weights']}: class_weights would change nothing with "
                f"--task {self.name}, whose training has no classes to balance. Leave it out."
            )

    def relabel(self, dataset: Dataset, settings: DataSettings) -> tuple[Dataset, DataSettings]:
        """Give the data set the labels that are learnt, and note them in the settings."""
        if settings.anomalous_class is not None:
            raise InputError("An anomalous class is for --task anomaly. Add that, or leave it out.")
        return dataset, settings

    def restrict(self, dataset: Dataset, split: Split, study: Study) -> Split:
        """Take out of a fold the graphs that training and validation must not see."""
        return split

    def check_outputs(self, outputs: np.ndarray) -> None:
        """Refuse a user's network whose last activation would silently spoil the loss."""
        if np.allclose(np.logaddexp.reduce(outputs, axis=1), 0, atol=1e-6):
            raise InputError("It ends in log_softmax, which suits classes only. Remove that.")

    def ensemble_loss(self, score: float, loss: float) -> float:
        """What an ensemble weighs a fit by, from its validation results. Less is better."""
        return loss

    def reference(self, labels: np.ndarray, predicted: np.ndarray) -> list[float]:
        """From a fit's validation outputs, those in which an ensemble ranks its outputs, if any."""
        return []

    def thresholds(self, labels: np.ndarray, predicted: np.ndarray, metric: str) -> list[float]:
        """From a fold's validation graphs, the outputs above which an export says yes."""
        return []

    @abstractmethod
    def answers(self, names: list[str], predicted: Predicted, thresholds: list[float]) -> Columns:
        """The columns that an exported model gives for new graphs."""

    def misses(self, labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """How far off each prediction is, in the shape of `labels`. Columns can be compared."""
        return abs(predicted - labels)

    def labelled(self, names: list[str], labels: np.ndarray, predicted: np.ndarray) -> Columns:
        """The columns in which a run shows its stored predictions beside the labels."""
        parts = (("label", labels), ("prediction", predicted))
        return {f"{kind}({n})": part[:, i] for i, n in enumerate(names) for kind, part in parts}


def by_column(kind: str, names: list[str], values: np.ndarray) -> Columns:
    """Name each column of `values` as "kind(NAME)"."""
    return {f"{kind}({name})": column for name, column in zip(names, values.T, strict=True)}
