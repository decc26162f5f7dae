"""A fit as it goes to a worker, and its outcome as it comes back."""

import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from cosgnn.gpu.levels import Level
from cosgnn.training.spec import FitResult, Status

Arrays = Mapping[str, NDArray[Any]]

FAULTS = ("failed", "out_of_memory", "timed_out")
"""Statuses that a bundle mate or the machine may have caused."""


class SearchKey(NamedTuple):
    method: str
    variant: str
    dataset: str
    fold: int

    @property
    def label(self) -> str:
        return row_label(self.method, self.variant)


def row_label(method: str, variant: str) -> str:
    """As reports name the row."""
    return f"{method} ({variant})" if variant else method


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """One configuration, to be trained on one fold with one seed."""

    search: SearchKey
    number: int
    """The configuration's place in its search, from 0."""
    repeat: int = 0
    """0 in the search; from 1 when the winner is retrained."""
    config: dict[str, Any]
    seed: int
    prune_below: Mapping[int, float] = field(default_factory=dict)
    gpu_level: Level = Level.STREAMS
    """The most that it may ask of a GPU."""

    @property
    def key(self) -> str:
        return repr((*self.search, self.number, self.repeat))


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    """All that a search learns of a fit. But for `others`, it is of the first validation set."""

    search: SearchKey
    number: int
    repeat: int
    config: dict[str, Any]
    status: Status
    reason: str = ""
    score: float = math.nan
    loss: float = math.nan
    epoch: int = 0
    """The best epoch, from 1."""
    epochs: int = 0
    """How many were trained."""
    scores: NDArray[np.float64] = field(default_factory=lambda: np.empty(0), compare=False)
    """The score after each epoch."""
    train_seconds: float = 0.0
    inference_seconds: float = 0.0
    parameters: int = 0
    others: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The best score and its loss on each further validation set."""
    preprocessing: Mapping[str, float] = field(default_factory=dict)
    """The seconds of each piece of it. Fits that share a piece have it under the same name."""

    @property
    def config_text(self) -> str:
        return json.dumps(self.config, sort_keys=True)

    def validation_result(self, name: str) -> Sequence[float]:
        """The best score on that validation set, and its loss."""
        return self.others.get(name, (self.score, self.loss))


class FinishedFit(NamedTuple):
    """A finished fit: its outcome, and its curves and predictions as an .npz archive."""

    key: str
    outcome: Outcome
    arrays: bytes


def report_result(fit: Fit, result: FitResult, validation: str) -> FinishedFit:
    """Split a result into what the search may see and what is only stored."""
    best = result.selections.get(validation)
    scores = np.array(result.curves.get(f"{validation}_score", []), dtype=np.float64)
    outcome = Outcome(
        search=fit.search,
        number=fit.number,
        repeat=fit.repeat,
        config=fit.config,
        status=result.status,
        reason=result.reason,
        score=float(best.score) if best else math.nan,
        loss=float(best.loss) if best else math.nan,
        epoch=int(best.epoch) if best else 0,
        epochs=len(scores),
        scores=scores,
        train_seconds=result.train_seconds,
        inference_seconds=result.inference_seconds,
        # The names are stored with every fit, so they are cut to a hash.
        preprocessing={
            name and f"{crc32(name.encode()):x}": round(seconds, 6)
            for name, seconds in result.preprocessing.items()
        },
        parameters=int(result.parameters),
        others={
            name: [float(chosen.score), float(chosen.loss)]
            for name, chosen in result.selections.items()
            if name != validation
        },
    )
    arrays = {f"curves/{name}": np.array(curve) for name, curve in result.curves.items()}
    for selected_on, selection in result.selections.items():
        arrays[f"epoch/{selected_on}"] = np.array(selection.epoch)
        for name, probabilities in selection.probabilities.items():
            arrays[f"predictions/{selected_on}/{name}"] = probabilities
    return FinishedFit(fit.key, outcome, pack(arrays))


def report_failure(fit: Fit, reason: str, status: Status = "failed") -> FinishedFit:
    return report_result(fit, FitResult(key=fit.key, status=status, reason=reason), "")


def set_names(dataset: Arrays, fold: int, kind: str) -> list[str]:
    """The names of a fold's "validation" or "test" sets."""
    prefix = f"{fold}/{kind}/"
    return [key.removeprefix(prefix) for key in dataset if key.startswith(prefix)]


def pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(archive: bytes) -> Arrays:
    """Arrays by name, each decoded when it is looked up."""
    return np.load(io.BytesIO(archive), allow_pickle=False)
