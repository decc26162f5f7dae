"""What a fit is given and what it returns: plain, picklable data that needs no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cosgnn.data.splits import Split
from cosgnn.options import Count, NonNegative, NonNegativeInt, check_fields
from cosgnn.structure.subsets import parse_statistics

Status = Literal["done", "pruned", "diverged", "out_of_memory", "timed_out", "failed"]
Precision = Literal["bf16", "tf32", "float32"]
"""How far the factors of matrix products may be rounded. "tf32" lets a GPU use that format. "bf16"
also lets a CPU that is faster in bfloat16 use it, for the large products of training steps."""
DEFAULT_PRECISION: Precision = "bf16"
OPTIMISER_KEYS = (
    *("optimizer", "lr", "weight_decay"),
    *("lr_step", "lr_unit", "lr_decay", "warmup_epochs", "cosine"),
)


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """An optimiser, with a schedule for its rate, weight averaging and early stopping."""

    optimizer: Literal["adam", "adamw"] = "adam"
    """They differ in `weight_decay`: Adam adds it to the gradient, and AdamW shrinks weights."""
    lr: NonNegative = 1e-3
    weight_decay: NonNegative = 0.0
    batch_size: Count = 64
    epochs: Count = 200
    patience: Count = 50
    """Epochs without a better validation result before stopping."""
    lr_step: Count = 50
    """Epochs between multiplications of the learning rate by `lr_decay`."""
    lr_unit: Literal["epochs", "steps"] = "epochs"
    """What `lr_step` counts. In either case, the rate changes only between epochs."""
    lr_decay: NonNegative = 1.0
    warmup_epochs: NonNegativeInt = 0
    """The rate rises linearly through so many epochs, and any cosine starts after them."""
    cosine: bool = False
    """Whether the rate also falls along half a cosine, towards 0 after the last epoch."""
    averaging: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Score an average of the weights over about this share of the steps so far; 0 for none."""
    clip: NonNegative = 0.0
    """The largest norm of a gradient; 0 for no limit."""
    class_weights: bool = False
    """Whether the training loss gives rare classes as much weight as common ones."""
    own_optimizer: bool = False
    """Whether the model's `configure_optimizers` replaces the settings in `OPTIMISER_KEYS`."""
    own_loss: bool = False
    """Whether a plain module's `loss` replaces the task's in training."""
    standardise: bool = True
    """Whether node attributes are standardised on the training graphs."""
    without_statistics: str = ""
    """Statistics that the network is not given, such as "node:degree+graph:triangles"."""

    def __post_init__(self) -> None:
        check_fields(self)
        parse_statistics(self.without_statistics)

    def rate(self, epoch: int, batches: int = 1) -> float:
        """The learning rate of an epoch, counted from 1, where each has so many batches."""
        done = (epoch - 1) * (batches if self.lr_unit == "steps" else 1)
        stepped = self.lr * self.lr_decay ** (done // self.lr_step)
        if epoch <= (warmup := self.warmup_epochs):
            return stepped * epoch / (warmup + 1)
        if not self.cosine:
            return stepped
        return stepped * (1 + math.cos(math.pi * (epoch - 1 - warmup) / (self.epochs - warmup))) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class FitSpec:
    """One configuration, trained on one fold with one seed."""

    key: str
    """The caller's name for the fit, returned with its result."""
    network: str
    """Import path of a `GraphNetwork` subclass, as "module:Class"."""
    options: Mapping[str, Any]
    """Its keyword arguments, apart from the sizes that the data decides, and those of its
    `configure_optimizers`."""
    split: Split
    config: TrainConfig
    seed: int
    prune_below: Mapping[int, float] = field(default_factory=dict)
    """Stop after this many epochs if the best score so far is worse than the given one."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Selection:
    """The epoch that did best on one validation set."""

    epoch: int
    """Counted from 1."""
    score: float
    loss: float
    probabilities: Mapping[str, NDArray[np.float32]]
    """For this validation set and each test set, by name, a row a graph in split order. They are
    values in a regression, and scores in anomaly detection."""


@dataclass(frozen=True, kw_only=True, eq=False)
class FitResult:
    """The outcome of a fit. It holds no test score: those are computed outside the search."""

    key: str
    status: Status
    reason: str = ""
    """Why the fit diverged, ran out of memory or failed."""
    selections: Mapping[str, Selection] = field(default_factory=dict)
    """By validation set; empty unless the fit is done or pruned."""
    curves: Mapping[str, list[float]] = field(default_factory=dict)
    """A value an epoch: "train_loss", and "NAME_loss" and "NAME_score" for each validation set."""
    train_seconds: float = 0.0
    """Wall time of all epochs, validation included, shared out among the fits running at once."""
    inference_seconds: float = 0.0
    """Wall time of predicting the test graphs once, shared out likewise."""
    preprocessing: Mapping[str, float] = field(default_factory=dict)
    """The seconds of each piece of work before the first epoch, from `cosgnn.metering`."""
    parameters: int = 0
    recorded: bool = False
    """Whether training steps were replayed from a recording."""
