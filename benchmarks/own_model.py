"""A user's plain PyG model in the sweep's loop, against that model in its own PyG loop."""

import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch_geometric.nn import GIN, GCNConv, global_add_pool, global_mean_pool

from benchmarks.pyg_loop import Loop, load_folds
from benchmarks.table import Row
from cosgnn.data.loading import load_dataset
from cosgnn.training.engine import Engine
from cosgnn.training.spec import FitSpec, TrainConfig

WIDTH, BATCH_SIZE, ROUNDS = 64, 32, 3


class TutorialGCN(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(GCNConv(width, WIDTH) for width in (in_channels, WIDTH, WIDTH))
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(WIDTH, out_channels))

    def forward(self, data):
        x = data.x
        for conv in self.convs:
            x = conv(x, data.edge_index).relu()
        return self.head(global_mean_pool(x, data.batch))


class StockGIN(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.body = GIN(in_channels, WIDTH, 3, norm="batch_norm")
        self.head = nn.Linear(WIDTH, out_channels)

    def forward(self, data):
        return self.head(global_add_pool(self.body(data.x, data.edge_index), data.batch))


def measure(data_dir: Path, quick: bool) -> list[Row]:
    """CPU seconds of an epoch with validation, on one thread: the least of a few, taken in turn."""
    torch.set_num_threads(1)
    names = ["MUTAG", "ENZYMES", "IMDB-BINARY", *([] if quick else ["NCI1"])]
    return [_compare(kind, name, data_dir) for name in names for kind in (TutorialGCN, StockGIN)]


def _compare(kind: type, name: str, data_dir: Path) -> Row:
    dataset = load_dataset(name, data_dir)
    data, (split, *_) = load_folds(name, str(data_dir), 10, statistics=False)
    config = {"batch_size": BATCH_SIZE, "hidden_channels": WIDTH, "readout": "mean", "dropout": 0.5}
    loop = Loop("gcn", data, split, config | {"lr": 1e-3}, "cpu")
    loop.model = kind(data[0].num_features, len(dataset.classes))
    loop.optimiser = torch.optim.Adam(loop.model.parameters(), 1e-3, fused=True)

    epochs = max(1, 1500 // len(split.train))
    engine = Engine(dataset.graphs, dataset.labels, len(dataset.classes))
    spec = FitSpec(
        key="", network=f"{__name__}:{kind.__name__}", options={}, split=split,
        config=TrainConfig(batch_size=BATCH_SIZE, epochs=epochs), seed=0,
    )  # fmt: skip
    test = loop.loader(split.test["test"])

    def theirs() -> None:
        for _ in range(epochs):
            loop.epoch()
        loop.accuracy(test)

    sides = (lambda: engine.train(spec), theirs)  # Ours also builds the model each time.
    seconds = np.zeros((ROUNDS, 2))
    for turn, side in np.ndindex(seconds.shape):
        started = time.process_time()
        sides[side]()
        seconds[turn, side] = (time.process_time() - started) / epochs
    case = f"{kind.__name__} {name} {WIDTH}/{BATCH_SIZE}"
    return Row("an own PyG model, CPU", "its own PyG loop", case, *seconds.min(axis=0))
