"""Training as a competent PyG user would write it: DataLoader, fused Adam, no sync in an epoch."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from bench.measures.peer import models
from cosgnn.data.dataset import Dataset
from cosgnn.data.prepared import node_inputs
from cosgnn.data.splits import Split
from cosgnn.structure.table import Structure


def to_data_list(dataset: Dataset, structure: Structure | None) -> list[Data]:
    """With features coded and scaled once, beforehand, which spares the loop that work."""
    graphs = dataset.graphs
    attributes, labels = node_inputs(graphs)
    codes = [column[:, None] == np.unique(column) for column in labels.T]
    x = np.hstack([_standardise(attributes), *codes], dtype=np.float32)
    source = np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr))
    edge_index = np.stack([source, graphs.neighbours])
    if structure is not None:
        node_stats = _standardise(np.log1p(structure.node))
        graph_stats = _standardise(np.log1p(structure.graph))
    data_list = []
    for g, label in enumerate(dataset.labels.tolist()):
        first, last = graphs.node_ptr[g : g + 2]
        edges = edge_index[:, graphs.edge_ptr[first] : graphs.edge_ptr[last]] - first
        data = Data(torch.tensor(x[first:last]), torch.tensor(edges), y=torch.tensor([label]))
        if structure is not None:
            data.node_stats = torch.tensor(node_stats[first:last])
            data.graph_stats = torch.tensor(graph_stats[g : g + 1])
        data_list.append(data)
    return data_list


def _standardise(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean(0)) / (values.std(0) + 1e-6)).astype(np.float32)


def build_model(method: str, data: list[Data], config: Mapping[str, Any]) -> nn.Module:
    classes = 1 + max(int(graph.y) for graph in data)
    sizes = data[0].num_features, config["hidden_channels"], classes
    return models.build(
        method, *sizes, config["readout"], config["dropout"], config.get("norm", False)
    )


class Loop:
    """One model on one fold. With `sparse`, it gets each batch's edges as a CSR `adj_t`."""

    def __init__(
        self,
        model: nn.Module,
        data: list[Data],
        split: Split,
        config: Mapping[str, Any],
        device: str,
        sparse: bool = False,
    ) -> None:
        self.model, self.data, self.device, self.sparse = model.to(device), data, device, sparse
        self.batch_size = config["batch_size"]
        self.optimiser = torch.optim.Adam(self.model.parameters(), config["lr"], fused=True)
        if sparse:
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        self.training = self.loader(split.train, shuffle=True)
        self.validation = self.loader(split.validation["validation"])

    def loader(self, graphs: np.ndarray, shuffle: bool = False) -> DataLoader:
        size = self.batch_size if shuffle else max(self.batch_size, 64)
        return DataLoader([self.data[g] for g in graphs], size, shuffle)

    def _batches(self, loader: DataLoader) -> Iterator:
        for batch in loader:
            batch = batch.to(self.device, non_blocking=True)
            if self.sparse:
                batch.edge_index = models.sparse_adjacency(batch)
            yield batch

    def epoch(self) -> float:
        """Train once over the fold, and return the validation accuracy."""
        self.model.train()
        for batch in self._batches(self.training):
            self.optimiser.zero_grad()
            cross_entropy(self.model(batch), batch.y).backward()
            self.optimiser.step()
        return self.accuracy(self.validation)

    @torch.no_grad()
    def accuracy(self, loader: DataLoader) -> float:
        self.model.eval()
        hits = [self.model(batch).argmax(1) == batch.y for batch in self._batches(loader)]
        return torch.cat(hits).float().mean().item()
