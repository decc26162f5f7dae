"""The CSV layout of the Open Graph Benchmark's graph-level sets (Hu et al. 2020)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cosgnn.cache import content_hash
from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File, hash_files
from cosgnn.data.io.storage import cached_dataset
from cosgnn.data.io.text import TextFile
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.readers.smiles import read_smiles
from cosgnn.data.readers.smiles_files import smiles_table
from cosgnn.data.readers.tensors.pyg import Concatenated, feature_sources, from_concatenated
from cosgnn.data.splits.published import with_official_split
from cosgnn.data.tabular.table import SourceTable
from cosgnn.errors import InputError
from cosgnn.tables import parse_columns

_MARKERS = ("raw/num-node-list.csv", "mapping/mol.csv")
_FEATURES = {"x": "node-feat", "edge_attr": "edge-feat"}


def ogb_roots(files: list[File]) -> list[str]:
    """The folders, inside the files' container, that hold such a set."""
    named = (file for file in files if "num-node-list" in file.member or "mol." in file.member)
    paths = (file.path for file in named if "/".join(file.path.parts[-2:]) in _MARKERS)
    return sorted({str(path.parent.parent) for path in paths})


def task_columns(table: SourceTable) -> list[str]:
    """In the tables of OGB and MoleculeNet, every column but the SMILES and the id is a label."""
    return [name for name in table.names if name not in ("smiles", "mol_id")]


def read_ogb(
    name: str, files: list[File], root: str, options: DataOptions, progress: Progress
) -> Dataset:
    """Read raw/*.csv.gz or, if those are missing, the SMILES in mapping/mol.csv.gz."""
    inside = {str(f.path.relative_to(root)): f for f in files if f.path.is_relative_to(root)}
    raw = {path[4:-4]: file for path, file in inside.items() if path.startswith("raw/")}
    mapping = inside.get("mapping/mol.csv")
    if "num-node-list" in raw or not mapping:
        reading = options.without_columns()
        key = content_hash("ogb", hash_files(raw.values()), repr(reading))
        dataset = cached_dataset(name, key, lambda: _read_raw(name, raw, reading))
        if mapping and options.needs_scaffolds:
            smiles = smiles_table(mapping, DataOptions()).column("smiles").strings()
            if len(smiles) != len(dataset.labels) + len(dataset.skipped):
                raise InputError(f"{mapping.place} does not match raw/. Download the set again.")
            dataset = replace(dataset, smiles=smiles[dataset.source_rows])
    else:
        table = smiles_table(mapping, options)
        dataset = read_smiles(name, table, options.labelled_by(*task_columns(table)), progress)
        if dataset.ids is not None and not dataset.ids.any():
            dataset = replace(dataset, ids=None)
    if options.unlabelled or dataset.splits:
        return dataset
    return _with_split(dataset, inside)


def _with_split(dataset: Dataset, inside: dict[str, File]) -> Dataset:
    """Add the official split, if the folder has one. Of several, the scaffold split is taken."""
    trains = [path for path in inside if path.startswith("split/") and path.endswith("/train.csv")]
    if not trains:
        return dataset
    if len(trains) > 1 and "split/scaffold/train.csv" not in trains:
        raise InputError(f"{dataset.name} has several splits ({', '.join(trains)}). Keep one.")
    folder = "split/scaffold" if len(trains) > 1 else trains[0].removesuffix("/train.csv")
    place = inside[f"{folder}/train.csv"].place.rpartition("/")[0]
    listed = {}
    for role, stem in (("train", "train"), ("validation", "valid"), ("test", "test")):
        if not (file := inside.get(f"{folder}/{stem}.csv")):
            raise InputError(f"{place} has no {stem}.csv.gz. Download the data set again.")
        listed[role] = _numbers(file, np.int64).ravel().tolist()
    return with_official_split(dataset, listed, place)


def _read_raw(name: str, raw: dict[str, File], options: DataOptions) -> Dataset:
    for part in ("num-node-list", "num-edge-list", "edge", "graph-label")[: 4 - options.unlabelled]:
        if part not in raw:
            raise InputError(f"{name} has no raw/{part}.csv.gz. Download the data set again.")
    sizes = _numbers(raw["num-node-list"], np.int64).ravel()
    edge_counts = _numbers(raw["num-edge-list"], np.int64, len(sizes)).ravel()
    if len(edge_counts) != len(sizes) or (sizes < 0).any() or (edge_counts < 0).any():
        raise InputError(f"{name}: raw/num-*-list.csv.gz must each hold one count a line.")
    joined = {
        "edge_index": Concatenated(_numbers(raw["edge"], np.int32, edge_counts.sum()), edge_counts)
    }
    for key, part in _FEATURES.items():
        if part in raw:
            counts = sizes if key == "x" else edge_counts
            joined[key] = Concatenated(_numbers(raw[part], None, counts.sum()), counts)
    columns = [] if options.unlabelled else _label_columns(raw["graph-label"], len(sizes))
    place = raw["num-node-list" if options.unlabelled else "graph-label"].place
    names = [f"task {position}" for position in range(len(columns))]
    records = SourceTable(
        place, names, len(sizes), columns.__getitem__, lambda row: f"{place}, line {row + 1}"
    )
    sources = feature_sources(options, set(joined))
    return from_concatenated(name, joined, sizes, records, sources, options.labelled_by(*names))


def _numbers(file: File, dtype: type | None, rows: int | None = None) -> NDArray[Any]:
    """Read a matrix. Without a `dtype`, it holds floats if any number is written as one."""
    text = TextFile(file.place, file.read_utf8())
    if dtype is None and any(mark in text.content for mark in (b".", b"e")):
        dtype = np.float32
    values = text.numbers(np.float32 if dtype is np.float32 else np.int64, narrow=dtype is None)
    _check_length(file, len(values), rows)
    return values


def _label_columns(file: File, rows: int) -> list[pa.Array]:
    """Read the labels. An empty line is a graph without a label, so no line is skipped."""
    content = file.read_utf8()
    width = content[: content.find(b"\n")].count(b",") + 1
    try:
        columns = parse_columns(content, ",", width, pa.float32(), gaps=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"Cannot read {file.place} ({error}). Download it again.") from None
    _check_length(file, len(columns[0]), rows)
    return [column.combine_chunks() for column in columns]


def _check_length(file: File, found: int, expected: int | None) -> None:
    if expected is not None and found != expected:
        raise InputError(
            f"{file.place} has {found:,} lines, where the counts of graphs, nodes and edges call "
            f"for {expected:,}. Check that no file is cut short."
        )
