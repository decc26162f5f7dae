"""model.json: all of an exported model but its weights. See docs/export.md.

Later releases may add keys with defaults. Anything else needs a new `FORMAT_VERSION`, beside which
this one stays readable.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

FORMAT_VERSION = 1

Setting = bool | int | float | str | None


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True)


class Widths(_Section):
    """The columns of each kind of feature that the model reads."""

    node_labels: NonNegativeInt
    node_attributes: NonNegativeInt
    edge_labels: NonNegativeInt
    edge_attributes: NonNegativeInt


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


class Member(_Section):
    """One fold's winner."""

    fold: int
    seed: int
    epoch: int
    config: dict[str, Setting]
    """As the search chose it."""
    options: dict[str, Setting]
    """The network's arguments, with its defaults written out."""
    encoder: tuple[NonNegativeInt, list[NonNegativeInt]]
    """The number of node attributes, and the size of each label column's vocabulary."""
    sizes: dict[str, Any]
    """What the network took from the training graphs."""
    node_statistics: list[str]
    graph_statistics: list[str]
    merges_twins: bool = True
    capturable: bool = True
    """Each is False if the fit did without it, whatever its network claims."""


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
    objective: Literal["classes", "tasks", "values", "anomaly"]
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
