"""Times whole fits of the engine, and epochs of the same model in a PyG loop."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch_geometric.data import Data

from bench.measures.peer.loop import Loop, build_model, to_data_list
from bench.methods import find_method
from bench.methods.neural import divide
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import Split, stratified_folds
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from cosgnn.training.device.settings import fit_settings, usable_device
from cosgnn.training.engine import Engine
from cosgnn.training.scorers import ClassScorer
from cosgnn.training.spec import FitSpec, TrainConfig
from search_spaces.space import load_spaces

FOLDS, EPOCHS = 10, 100
"""As in a sweep by default."""


@dataclass(frozen=True)
class Race:
    """A method at the first configuration of its default space, but for `changes`."""

    method: str
    dataset: Dataset
    device: str
    changes: dict[str, Any]

    @cached_property
    def config(self) -> dict[str, Any]:
        return load_spaces("default").of(self.method).first | self.changes

    @cached_property
    def splits(self) -> list[Split]:
        return stratified_folds(self.dataset.labels, FOLDS, 0)

    @cached_property
    def structure(self) -> Structure | None:
        wanted = find_method(self.method).uses_structure
        return cached_structure(self.dataset.graphs) if wanted else None

    @cached_property
    def data(self) -> list[Data]:
        return to_data_list(self.dataset, self.structure)

    @property
    def scorer(self) -> ClassScorer:
        return ClassScorer(len(self.dataset.classes))

    @property
    def sparse_forms(self) -> tuple[bool, ...]:
        """The values of `sparse` that the peer's layers can take."""
        return False, True

    def engine(self) -> Engine:
        return Engine(
            self.dataset.graphs, self.dataset.labels, self.scorer, self.structure, self.device
        )

    def spec(self, fold: int, epochs: int) -> FitSpec:
        training, options = divide(self.config | {"epochs": epochs, "patience": epochs})
        return FitSpec(
            key=str(fold),
            network=find_method(self.method).network,
            options=options,
            split=self.splits[fold],
            config=TrainConfig(**training),
            seed=fold,
        )

    def ours(self, folds: int, epochs: int) -> float:
        """Seconds for an epoch of one fold, with its share of all else that a new engine does.

        That is merging twins, uploading, building, recording and predicting the test graphs.
        """
        specs = [self.spec(fold, epochs) for fold in range(folds)]
        started = time.perf_counter()
        results = list(self.engine().run(specs))
        seconds = time.perf_counter() - started
        for result in results:
            if result.status != "done":
                raise RuntimeError(f"{self.method} on {self.dataset.name}: {result.reason}")
        return seconds / (folds * epochs)

    def loop(self, fold: int, sparse: bool) -> Loop:
        model = build_model(self.method, self.data, self.config)
        device = str(usable_device(self.device))
        return Loop(model, self.data, self.splits[fold], self.config, device, sparse)

    def theirs(self, loop: Loop, epochs: int) -> float:
        """Seconds for an epoch alone, with the threads, allocator and precision that ours has."""
        with fit_settings(torch.device(loop.device), "tf32"):
            started = time.perf_counter()
            for _ in range(epochs):
                loop.epoch()
            return (time.perf_counter() - started) / epochs

    def faster_loop(self, seconds: float) -> tuple[Loop, int]:
        """PyG's edge-list or sparse form, whichever is faster, and its epochs in that time."""
        loops = [self.loop(0, sparse) for sparse in self.sparse_forms]
        times = [min(self.theirs(loop, 1) for _ in range(2)) for loop in loops]
        return loops[times.index(min(times))], max(round(seconds / min(times)), 1)

    def affordable_epochs(self, folds: int, seconds: float) -> int:
        """The default number, or fewer if that would take far longer. This also compiles."""
        engine = self.engine()
        for _ in range(2):
            (result,) = engine.run([self.spec(0, 2)])
        # A GPU gets through ten folds in about the time of three.
        each = result.train_seconds / 2 * (max(folds / 3, 1) if self.device == "cuda" else folds)
        return min(max(round(seconds / each), 10), EPOCHS)
