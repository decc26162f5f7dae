"""model.json: all of an exported model but its weights. See docs/export.md.

A member has further keys, which are what its trainer saved. Later releases may add keys with
defaults. Anything else needs a new `FORMAT_VERSION`, beside which the earlier ones stay readable.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from bench.tasks import Task, find_task
from cosgnn.training.scorers import Scorer

FORMAT_VERSION = 2

Setting = bool | int | float | str | None


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True)


class Widths(_Section):
    """The columns of each kind of feature that the model reads."""

    node_labels: NonNegativeInt
    node_attributes: NonNegativeInt
    edge_labels: NonNegativeInt
    edge_attributes: NonNegativeInt


class FieldForm(_Section):
    """A further field of PyG graphs that the model reads."""

    owner: Literal["node", "edge", "graph"]
    dtype: str = Field(pattern=r"^(bool|(u?int|float|complex)\d+)$")
    shape: list[int]
    """Without the axis along which graphs are joined."""


class Inputs(_Section):
    """How the training data was read, so that new graphs are read alike."""

    options: dict[str, Any]
    """The fields of `DataOptions` that name columns of features, ids and SMILES."""
    version: int = 1
    """As in `DataOptions`."""
    atom_coding: str | None = None
    """For molecules, whose codes the atoms had."""
    widths: Widths
    edges_into_nodes: bool
    fields: dict[str, FieldForm] = {}


class Member(_Section):
    """One fit: a fold's winner, or one of the fits that an ensemble weighs in that fold."""

    model_config = ConfigDict(extra="allow")

    method: str
    code: str
    """The hash of a user's own model; empty for a shipped method."""
    weight: float = 1.0
    """Its share of its fold."""
    reference: list[float] = []
    """Sorted scores. If there are any, its outputs count by their ranks among these."""
    fold: int
    seed: int
    epoch: int
    config: dict[str, Setting]
    """As the search chose it."""
    options: dict[str, Setting] = {}
    """The model's arguments, with its defaults written out."""
    node_statistics: list[str]
    graph_statistics: list[str]


class Score(_Section):
    """A test metric over the run's folds and seeds."""

    split: str
    metric: str
    mean: float | None
    deviation: float | None
    count: int


class Description(_Section):
    format_version: int = FORMAT_VERSION
    method: str
    variant: str = ""
    code: str = ""
    """The hash of a user's own model; empty for a shipped method."""
    dataset: str
    task: str
    objective: str
    """The kind of target: "classes", "tasks", "values" or "anomaly"."""
    metric: str
    classes: list[str] = Field(min_length=1)
    """The classes, or the names of the label columns."""
    threshold: float | None = None
    """The anomaly score, or the second class's probability, above which that is predicted."""
    task_thresholds: list[float] = []
    """The same for each of several tasks. Without any, the likeliest answer is predicted."""
    inputs: Inputs
    members: list[Member] = Field(min_length=1)
    scores: list[Score] = []
    largest_difference: float | None = None
    """Between this model's test predictions and those that the run stored."""
    versions: dict[str, Any] = {}
    weights_sha256: str = ""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        """In format 1 all members are of the model's own method, and the first lack two keys."""
        if stored.get("format_version") != 1 or not isinstance(stored.get("members"), list):
            return stored
        shared = {"method": stored.get("method"), "code": stored.get("code", "")}
        shared |= {"merges_twins": True, "capturable": True}
        return stored | {"members": [shared | member for member in stored["members"]]}

    @property
    def scoring_task(self) -> Task:
        return find_task(self.task, self.objective)

    @property
    def scorer(self) -> Scorer:
        return self.scoring_task.scorer(self.classes, self.metric, self.inputs.version)

    @property
    def thresholds(self) -> list[float]:
        return self.task_thresholds if self.threshold is None else [self.threshold]
