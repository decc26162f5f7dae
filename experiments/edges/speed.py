"""Training against PyG's layers and Chemprop, and the encodings against `AddRandomWalkPE`."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import AddRandomWalkPE

from bench.data.shaping import without_edge_features
from bench.measures.peer.loop import Loop, to_data_list
from bench.measures.peer.race import Race
from cosgnn.data.dataset import Dataset
from cosgnn.data.edge_features import edges_into_nodes
from cosgnn.data.loading import load_dataset
from cosgnn.structure.cache import cached_walks
from cosgnn.structure.walks import return_probabilities
from cosgnn.training.device.settings import fit_settings
from experiments.edges.peers import PeerBlocks
from experiments.table import Row
from experiments.training import race_on_cpu, race_on_gpu

METHODS = ("gine", "gine-vn", "cos-gine", "gcne", "gatedgcn", "pna", "gps")
MOLECULES, DENSE = ("bbbp", "bace"), ("IMDB-BINARY", "PROTEINS")
WALK_SETS = {"bbbp": 20, "HIV": 20, "IMDB-BINARY": 16, "DD": 16, "REDDIT-BINARY": 16}


@dataclass(frozen=True)
class BlockRace(Race):
    @cached_property
    def data(self) -> list[Data]:
        graphs, data = self.dataset.graphs, to_data_list(self.dataset, self.structure)
        codes = [column[:, None] == np.unique(column) for column in graphs.edge_labels.T]
        edge_attr = np.hstack([graphs.edge_attributes, *codes], dtype=np.float32)
        walks = cached_walks(graphs, self.config["walk_steps"])
        for graph, first, last in zip(data, graphs.node_ptr, graphs.node_ptr[1:], strict=False):
            graph.random_walk_pe = torch.tensor(walks[first:last])
            if edge_attr.shape[1]:
                graph.edge_attr = torch.tensor(
                    edge_attr[graphs.edge_ptr[first] : graphs.edge_ptr[last]]
                )
        return data

    @property
    def sparse_forms(self) -> tuple[bool, ...]:
        """Only `GINConv` can use a sparse product, and so only without edge features."""
        is_gin = "gine" in self.method or self.method == "gps"
        return (False, True) if is_gin and self.data[0].edge_attr is None else (False,)

    def loop(self, fold: int, sparse: bool) -> Loop:
        sizes = self.data[0].num_features, self.data[0].num_edge_features, len(self.dataset.classes)
        degrees = torch.tensor(np.bincount(np.diff(self.dataset.graphs.edge_ptr)))
        model = PeerBlocks(self.method, *sizes, degrees, self.config)
        return Loop(model, self.data, self.splits[fold], self.config, self.device, sparse)


def measure(data_dir: Path, quick: bool) -> Iterator[Row]:
    for name in (MOLECULES[0], DENSE[0]) if quick else (*MOLECULES, *DENSE):
        dataset = _as_in_a_sweep(load_dataset(name, data_dir))
        for method in METHODS:
            race = BlockRace(method, dataset, "cpu", {})
            yield race_on_cpu(race, f"{method} {name}", f"CPU training of {method}")
        if name in MOLECULES and find_spec("chemprop"):
            yield _against_chemprop(dataset)


def measure_gpu(data_dir: Path, quick: bool) -> Iterator[Row]:
    """The molecules of AIDS have bond types, and need no RDKit."""
    dataset = load_dataset("AIDS", data_dir)
    for method in METHODS[: 1 if quick else None]:
        race = BlockRace(method, dataset, "cuda", {})
        yield race_on_gpu(race, f"{method} AIDS", f"GPU training of {method}")[0]


def measure_walks(data_dir: Path, quick: bool) -> Iterator[Row]:
    """We compute the whole set. PyG gets a sample that is evenly spaced by size."""
    for name, steps in list(WALK_SETS.items())[: 1 if quick else None]:
        dataset = load_dataset(name, data_dir)
        graphs, times = dataset.graphs, []
        for _ in range(3):
            start = time.process_time()
            ours = return_probabilities(graphs, steps, threads=1)
            times.append(time.process_time() - start)
        count = 20 if graphs.num_nodes > 200 * graphs.num_graphs else 500
        by_size = np.argsort(np.diff(graphs.node_ptr), kind="stable")
        sample = by_size[((np.arange(count) + 0.5) * len(by_size) / count).astype(int)]
        data, transform = to_data_list(dataset.select(sample), None), AddRandomWalkPE(steps)
        with fit_settings(torch.device("cpu"), "float32"):
            start = time.process_time()
            found = [transform(graph).random_walk_pe for graph in data]
            theirs = (time.process_time() - start) * len(by_size) / count
        for index, expected in zip(sample, found, strict=True):
            own = ours[slice(*graphs.node_ptr[index : index + 2])]
            np.testing.assert_allclose(own, expected, atol=1e-4)
        yield Row(
            "Random-walk encodings, one thread", "PyG", f"{name}, {steps} steps", min(times), theirs
        )


def _as_in_a_sweep(dataset: Dataset) -> Dataset:
    if dataset.has_molecule_codes:
        return edges_into_nodes(dataset)
    return replace(dataset, graphs=without_edge_features(dataset.graphs))


def _against_chemprop(dataset: Dataset) -> Row:
    """Chemprop's default model on cached graphs, in a bare loop that is spared Lightning's time."""
    from chemprop import data, models, nn
    from rdkit import RDLogger

    RDLogger.DisableLog("rdApp.warning")  # type: ignore[attr-defined]

    race = Race("dmpnn", dataset, "cpu", {"batch_size": 64})

    def loader(rows: np.ndarray, shuffle: bool) -> torch.utils.data.DataLoader:
        assert dataset.smiles is not None
        points = [
            data.MoleculeDatapoint.from_smi(dataset.smiles[i], dataset.labels[i : i + 1])
            for i in rows
        ]
        molecules = data.MoleculeDataset(points)
        molecules.cache = True
        return data.build_dataloader(molecules, 64, shuffle=shuffle)

    split = race.splits[0]
    training, validation = loader(split.train, True), loader(split.validation["validation"], False)
    model = models.MPNN(nn.BondMessagePassing(), nn.NormAggregation(), nn.BinaryClassificationFFN())
    optimiser = torch.optim.Adam(model.parameters(), fused=True)

    def epoch() -> float:
        start = time.perf_counter()
        for batch in training:
            optimiser.zero_grad()
            logits = model.predictor.train_step(model.fingerprint(batch.bmg))
            torch.nn.functional.binary_cross_entropy_with_logits(logits, batch.Y).backward()
            optimiser.step()
        with torch.no_grad():
            for batch in validation:
                model(batch.bmg)
        return time.perf_counter() - start

    ours = race.ours(1, epochs := race.affordable_epochs(1, 8.0))
    with fit_settings(torch.device("cpu"), "tf32"):
        theirs = min(epoch() for _ in range(3))
    return Row(
        "CPU training of dmpnn", "Chemprop", f"dmpnn {dataset.name}, {epochs} epochs", ours, theirs
    )
