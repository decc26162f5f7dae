"""The models and data sets that training is timed on."""

from dataclasses import dataclass
from pathlib import Path

from bench.methods import find_method
from cosgnn.data.dataset import Dataset
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import Split, stratified_folds
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.table import Structure
from cosgnn.training.spec import FitSpec, TrainConfig


@dataclass(frozen=True)
class Case:
    dataset: str
    width: int
    batch_size: int
    method: str = "cos-gin"
    readout: str = "mean"

    def __str__(self) -> str:
        return f"{self.method} {self.dataset} {self.width}/{self.batch_size} {self.readout}"

    @property
    def options(self) -> dict:
        return {"hidden_channels": self.width, "readout": self.readout, "dropout": 0.5}

    @property
    def config(self) -> dict:
        return {**self.options, "batch_size": self.batch_size, "lr": 1e-3}

    def load(self, data_dir: Path) -> tuple[Dataset, Structure | None, list[Split]]:
        dataset = load_dataset(self.dataset, data_dir)
        wanted = find_method(self.method).uses_structure
        structure = cached_structure(dataset.graphs) if wanted else None
        return dataset, structure, stratified_folds(dataset.labels, 10, 0)

    def specs(self, splits: list[Split], epochs: int) -> list[FitSpec]:
        config = TrainConfig(batch_size=self.batch_size, epochs=epochs, patience=epochs)
        network = find_method(self.method).network
        return [
            FitSpec(
                key=str(fold),
                network=network,
                options=self.options,
                split=split,
                config=config,
                seed=fold,
            )
            for fold, split in enumerate(splits)
        ]


TUNED = [
    Case("MUTAG", 64, 32),
    Case("PROTEINS_full", 64, 32),
    Case("NCI1", 64, 32),
    Case("NCI1", 128, 128),
    Case("NCI1", 256, 256),
    Case("DD", 64, 32),
    Case("REDDIT-BINARY", 64, 32),
]
"""The cases that the engine was profiled on."""

UNTUNED = [
    Case("IMDB-BINARY", 32, 64, "cos-gin", "max"),
    Case("NCI109", 96, 64, "cos-gcn", "max"),
    Case("ENZYMES", 192, 64, "gin", "sum"),
    Case("DHFR", 256, 512, "gcn", "max"),
    Case("AIDS", 48, 128, "sage"),
    Case("COX2", 128, 32, "gat"),
    Case("Synthie", 16, 16, "gin"),
]
