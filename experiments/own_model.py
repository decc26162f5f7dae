"""A user's plain PyG model in the sweep's loop, against that model in its own PyG loop."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import nn as pyg
from torch_geometric.data import Batch

from bench.measures.peer.loop import Loop
from cosgnn.data.loading import load_dataset
from cosgnn.training.engine import Engine
from cosgnn.training.scorers import ClassScorer
from cosgnn.training.spec import FitSpec, TrainConfig
from experiments.cases import load_folds
from experiments.table import Row

# The first configuration of search_spaces/spaces/default.yaml.
LR, BATCH_SIZE, LAYERS, DROPOUT, AVERAGING = 0.003, 32, 3, 0.2, 0.2
ROUNDS = 3


class Tutorial(nn.Module):
    """Convolutions with ReLU, a mean over nodes, dropout and a linear head."""

    conv: Callable[[int, int], nn.Module]

    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int) -> None:
        super().__init__()
        widths = [in_channels] + [hidden_channels] * (LAYERS - 1)
        self.convs = nn.ModuleList(self.conv(width, hidden_channels) for width in widths)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(hidden_channels, out_channels))

    def forward(self, data: Batch) -> Tensor:
        x = data.x
        for conv in self.convs:
            x = conv(x, data.edge_index).relu()
        return self.head(pyg.global_mean_pool(x, data.batch))


class TutorialGCN(Tutorial):
    conv = pyg.GCNConv


class TutorialGraphConv(Tutorial):
    conv = pyg.GraphConv


class TutorialGAT(Tutorial):
    def conv(self, in_channels: int, out_channels: int) -> nn.Module:
        return pyg.GATConv(in_channels, out_channels // 4, heads=4)


class StockGIN(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.body = pyg.GIN(in_channels, hidden_channels, LAYERS, norm="batch_norm")
        self.head = nn.Linear(hidden_channels, out_channels)

    def forward(self, data: Batch) -> Tensor:
        return self.head(pyg.global_add_pool(self.body(data.x, data.edge_index), data.batch))


class StockSAGE(nn.Module):
    """With dropout on nodes, and the maximum as its readout."""

    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.body = pyg.GraphSAGE(in_channels, hidden_channels, LAYERS, dropout=DROPOUT)
        self.head = nn.Linear(hidden_channels, out_channels)

    def forward(self, data: Batch) -> Tensor:
        x = functional.relu(self.body(data.x, data.edge_index))
        return self.head(pyg.global_max_pool(x, data.batch))


class Case(NamedTuple):
    kind: type
    dataset: str
    width: int


TUNED = [
    Case(TutorialGCN, "MUTAG", 64),
    Case(TutorialGCN, "IMDB-BINARY", 128),
    Case(StockGIN, "ENZYMES", 64),
    Case(StockGIN, "NCI1", 32),
    Case(StockSAGE, "MUTAG", 32),
    Case(StockSAGE, "PROTEINS", 128),
    Case(TutorialGAT, "ENZYMES", 128),
    Case(TutorialGAT, "NCI1", 64),
    Case(TutorialGraphConv, "IMDB-BINARY", 64),
    Case(TutorialGraphConv, "MUTAG", 256),
]
HELD_OUT = [
    Case(TutorialGCN, "PTC_MR", 256),
    Case(TutorialGCN, "NCI109", 32),
    Case(StockGIN, "IMDB-MULTI", 128),
    Case(StockGIN, "BZR", 256),
    Case(StockSAGE, "IMDB-MULTI", 64),
    Case(StockSAGE, "NCI109", 64),
    Case(TutorialGAT, "PTC_MR", 32),
    Case(TutorialGAT, "IMDB-MULTI", 64),
    Case(TutorialGraphConv, "DD", 32),
    Case(TutorialGraphConv, "COX2", 128),
]
"""These check that the gain is general, so do not profile or tune on them."""


def measure(data_dir: Path, quick: bool) -> list[Row]:
    """CPU seconds of an epoch with validation, on one thread: the least of a few, taken in turn."""
    torch.set_num_threads(1)
    return [compare(case, data_dir) for case in (TUNED[::2] if quick else TUNED + HELD_OUT)]


def compare(case: Case, data_dir: Path) -> Row:
    """The peer is the faster of PyG's two forms. It does not average weights, though ours does."""
    kind, name, width = case
    dataset = load_dataset(name, data_dir)
    data, (split, *_) = load_folds(name, str(data_dir), 10, statistics=False)
    epochs = max(1, 1500 // len(split.train))

    engine = Engine(dataset.graphs, dataset.labels, ClassScorer(len(dataset.classes)))
    spec = FitSpec(
        key="", network=f"{__name__}:{kind.__name__}", options={"hidden_channels": width},
        split=split, seed=0,
        config=TrainConfig(lr=LR, batch_size=BATCH_SIZE, epochs=epochs, averaging=AVERAGING),
    )  # fmt: skip

    def peer(model: nn.Module, sparse: bool) -> Callable[[], None]:
        loop = Loop(model, data, split, {"batch_size": BATCH_SIZE, "lr": LR}, "cpu", sparse)
        test = loop.loader(split.test["test"])

        def train() -> None:
            for _ in range(epochs):
                loop.epoch()
            loop.accuracy(test)

        return train

    build = partial(kind, data[0].num_features, len(dataset.classes), width)
    # Ours also builds the model each time.
    sides = (lambda: list(engine.run([spec])), peer(build(), False), peer(build(), True))
    seconds = np.zeros((ROUNDS, len(sides)))
    for turn, side in np.ndindex(seconds.shape):
        started = time.process_time()
        sides[side]()
        seconds[turn, side] = (time.process_time() - started) / epochs
    ours, edge_list, sparse = seconds.min(axis=0)
    form = "adj_t" if sparse < edge_list else "edge_index"
    label = f"{kind.__name__} {name} {width}/{BATCH_SIZE}, against {form}"
    return Row("an own PyG model, CPU", "its own PyG loop", label, ours, min(edge_list, sparse))
