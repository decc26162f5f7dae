"""The models and data sets that training is timed on."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from torch_geometric.data import Data

from bench.measures.peer.loop import to_data_list
from bench.measures.peer.race import Race
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import Split, stratified_folds
from cosgnn.structure.cache import cached_structure


@cache
def load_folds(
    name: str, data_dir: str, folds: int, *, statistics: bool
) -> tuple[list[Data], list[Split]]:
    dataset = load_dataset(name, data_dir)
    data = to_data_list(dataset, cached_structure(dataset.graphs) if statistics else None)
    return data, stratified_folds(dataset.labels, folds, 0)


class Case(NamedTuple):
    """Every other setting is that of the default space's first configuration."""

    method: str
    dataset: str
    width: int
    batch_size: int
    readout: str = "mean"

    def __str__(self) -> str:
        return f"{self.method} {self.dataset} {self.width}/{self.batch_size} {self.readout}"

    def race(self, data_dir: Path, device: str) -> Race:
        changes = {"hidden_channels": self.width, "batch_size": self.batch_size}
        dataset = load_dataset(self.dataset, data_dir)
        return Race(self.method, dataset, device, changes | {"readout": self.readout})


TUNED = [
    Case("cos-gin", "MUTAG", 64, 32),
    Case("cos-gin", "PROTEINS_full", 64, 32),
    Case("cos-gin", "NCI1", 64, 32),
    Case("cos-gin", "NCI1", 256, 128),
    Case("cos-gin", "DD", 64, 32),
    Case("cos-gin", "REDDIT-BINARY", 64, 32),
    Case("gin", "PTC_MR", 32, 32),
    Case("gin", "ENZYMES", 128, 64, "sum"),
    Case("gcn", "IMDB-BINARY", 64, 32, "max"),
    Case("gat", "COX2", 128, 32),
]
HELD_OUT = [
    Case("gin", "BZR", 64, 32),
    Case("gin", "DHFR", 256, 64, "sum"),
    Case("gin", "Synthie", 32, 32),
    Case("gin", "Letter-high", 64, 128, "max"),
    Case("cos-gcn", "NCI109", 128, 64, "max"),
    Case("cos-gcn", "BZR", 32, 32),
    Case("cos-gin", "IMDB-MULTI", 128, 64, "sum"),
    Case("sage", "AIDS", 64, 128),
    Case("gcn", "DHFR", 192, 32),
    Case("gat", "IMDB-MULTI", 64, 64),
]
"""These check that the gain is general, so do not profile or tune on them."""
