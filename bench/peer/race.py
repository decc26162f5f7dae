"""Times whole fits of the engine, and epochs of the same model in a PyG loop."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch_geometric.data import Data

from bench.execution.neural import divide
from bench.methods import find_method
from bench.peer.loop import Loop, build_model, to_data_list
from cosgnn.data.dataset import Dataset
from cosgnn.data.splits import Split, stratified_folds
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from cosgnn.training.engine import Engine
from cosgnn.training.settings import fit_settings, usable_device
from cosgnn.training.spec import FitSpec, TrainConfig
from search_spaces.space import load_spaces

FOLDS = 10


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

    def engine(self) -> Engine:
        graphs, labels, classes = self.dataset.graphs, self.dataset.labels, self.dataset.classes
        return Engine(graphs, labels, len(classes), self.structure, self.device)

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

    def faster_loop(self, epochs: int = 1) -> Loop:
        """PyG's edge-list or sparse form, whichever is faster here, warmed up."""
        loops = [self.loop(0, sparse) for sparse in (False, True)]
        for loop in loops:
            self.theirs(loop, 1)
        return min(loops, key=lambda loop: self.theirs(loop, epochs))
