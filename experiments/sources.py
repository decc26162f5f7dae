"""Reading the same molecules from each format, against the field's usual reader where one exists.

Each case is one uncached load on one core, in CPU time.
"""

import gc
import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import networkx as nx
import pandas as pd
from rdkit import Chem
from torch_geometric.utils import from_networkx, from_rdmol, from_smiles

from cosgnn.data.dataset import Dataset
from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from experiments.table import Row

NAMED = DataOptions(node_labels=("element",), edge_labels=("bond",))


def measure(data_dir: Path, quick: bool) -> list[Row]:
    molecules = load_dataset("BBBP", data_dir).select(slice(500 if quick else 2000))
    assert molecules.smiles is not None
    smiles = molecules.smiles.tolist()
    graphs = _as_networkx(molecules)
    items = [from_smiles(text).update({"y": 0}) for text in smiles]
    with TemporaryDirectory() as root, patch.dict(os.environ, COSGNN_CACHE=f"{root}/cache"):
        folder = Path(root)
        _write(folder, smiles, graphs)
        files = sorted((folder / "graphml").iterdir())
        cases = {
            "SMILES": (
                folder / "smiles.csv",
                "PyG's from_smiles",
                lambda: [from_smiles(text) for text in smiles],
            ),
            "SMILES, cached": (folder / "smiles.csv", "", None),
            "SDF": (folder / "set.sdf", "RDKit and PyG's from_rdmol", lambda: _read_sdf(folder)),
            "SDF, cached": (folder / "set.sdf", "", None),
            "CSV tables": (folder / "csv", "", None),
            "Parquet tables": (folder / "parquet", "", None),
            "GraphML": (folder / "graphml", "NetworkX", lambda: [*map(nx.read_graphml, files)]),
            "graph6": (folder / "set.g6", "NetworkX", lambda: nx.read_graph6(folder / "set.g6")),
            "NetworkX": (graphs, "PyG's from_networkx", lambda: [*map(from_networkx, graphs)]),
            "PyG": (items, "", None),
        }
        rows = []
        for name, (source, against, theirs) in cases.items():
            options = None if name.startswith(("SMILES", "SDF", "PyG", "graph6")) else NAMED
            ours = _seconds(load_dataset, source, None, None, options)
            case = f"{name}, {len(graphs):,} molecules"
            rows.append(Row("reading graphs", against, case, ours, theirs and _seconds(theirs)))
    return rows


def _as_networkx(dataset: Dataset) -> list[nx.Graph]:
    made = []
    for index, label in enumerate(dataset.labels.tolist()):
        one, graph = dataset.graphs.select([index]), nx.Graph(label=label)
        for node, element in enumerate(one.node_labels[:, 0].tolist()):
            graph.add_node(node, element=element)
            for edge in range(one.edge_ptr[node], one.edge_ptr[node + 1]):
                if one.neighbours[edge] < node:
                    bond = int(one.edge_labels[edge, 0])
                    graph.add_edge(int(one.neighbours[edge]), node, bond=bond)
        made.append(graph)
    return made


def _write(folder: Path, smiles: list[str], graphs: list[nx.Graph]) -> None:
    pd.DataFrame({"smiles": smiles, "label": 0}).to_csv(folder / "smiles.csv", index=False)
    with Chem.SDWriter(str(folder / "set.sdf")) as writer:
        # In another order than the table's, whose graphs are in the cache by then.
        for molecule in map(Chem.MolFromSmiles, reversed(smiles)):
            molecule.SetProp("label", "0")
            writer.write(molecule)
    (folder / "set.g6").write_bytes(b"".join(nx.to_graph6_bytes(g, header=False) for g in graphs))
    tables: dict[str, list[dict]] = {"labels": [], "nodes": [], "edges": []}
    for kind in ("csv", "parquet", "graphml"):
        (folder / kind).mkdir()
    for i, graph in enumerate(graphs):
        nx.write_graphml(graph, folder / f"graphml/{i}.graphml")
        tables["labels"].append({"graph": i, **graph.graph})
        tables["nodes"] += [{"graph": i, "node": n, **d} for n, d in graph.nodes(data=True)]
        tables["edges"] += [{"graph": i, "u": u, "v": v, **d} for u, v, d in graph.edges(data=True)]
    for role, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"csv/{role}.csv", index=False)
        pd.DataFrame(rows).to_parquet(folder / f"parquet/{role}.parquet")


def _read_sdf(folder: Path) -> list[object]:
    return [from_rdmol(molecule) for molecule in Chem.SDMolSupplier(str(folder / "set.sdf"))]


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    gc.collect()  # Otherwise one case pays for the garbage of those before it.
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start
