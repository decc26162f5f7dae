"""Telling a source's format, and handing it to its reader."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import SDF_SUFFIXES, File, list_files, without_originals
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.readers.edge_tables import find_table, only_table, read_edge_tables, table_name
from cosgnn.data.readers.graph6 import GRAPH6_SUFFIXES, read_graph6
from cosgnn.data.readers.graphml import read_graphml
from cosgnn.data.readers.networkx import read_networkx
from cosgnn.data.readers.ogb import ogb_roots, read_ogb
from cosgnn.data.readers.sdf import sdf_table, with_problems
from cosgnn.data.readers.smiles import read_smiles
from cosgnn.data.readers.smiles_files import SMILES_SUFFIXES, looks_like_smiles, smiles_table
from cosgnn.data.readers.tensors.pyg import read_pyg
from cosgnn.data.readers.tu import read_tu_files
from cosgnn.data.readers.tu_files import dataset_name, find_tu_files, is_tu_part
from cosgnn.data.sources.catalogue import read_molecules
from cosgnn.data.tabular.table import SourceTable, frame_table
from cosgnn.data.tabular.table_files import TABLE_SUFFIXES
from cosgnn.errors import InputError
from cosgnn.text import listing

FILE_SUFFIXES = (*TABLE_SUFFIXES, *SMILES_SUFFIXES, *SDF_SUFFIXES, *GRAPH6_SUFFIXES, ".graphml")

_FORMATS = (
    "Give a TU or OGB zip or folder, a CSV, xlsx or Parquet table of SMILES, a .smi or SDF file, "
    "a folder with edges.csv and labels.csv, a folder of .graphml files, or a .g6 file."
)


class UnknownSource(InputError):
    """Text that is neither a path that exists nor the name of any data set."""


def read_objects(source: Any, options: DataOptions, progress: Progress) -> Dataset:
    """Read graphs in memory: PyG's objects, NetworkX graphs, SMILES or a DataFrame of SMILES."""
    if hasattr(type(source), "iloc") and source.ndim == 2:
        return read_smiles("molecules", frame_table(source), options, progress)
    if hasattr(source, "batch_size") and hasattr(source, "dataset"):  # It is a DataLoader.
        source = source.dataset
    if hasattr(type(source), "to_data_list"):
        source = source.to_data_list()
    elif hasattr(type(source), "stores") or hasattr(type(source), "adj"):
        source = [source]
    name = getattr(source, "name", None)
    name = name if isinstance(name, str) and name else "graphs"
    is_sequence = isinstance(source, Iterable) or hasattr(source, "__getitem__")
    # A mapping is refused, because its keys would be mistaken for SMILES.
    graphs = list(source) if is_sequence and not isinstance(source, Mapping) else []
    if graphs and all(hasattr(type(item), "to_data_list") for item in graphs):
        graphs = [graph for batch in graphs for graph in batch.to_data_list()]
    if any(isinstance(item, str) for item in graphs):
        unlabelled = replace(options, unlabelled=True).effective()
        return read_smiles("molecules", _smiles_list(graphs), unlabelled, progress)
    if not any(hasattr(type(graph), "adj") or hasattr(type(graph), "stores") for graph in graphs):
        raise InputError(
            f"This {type(source).__name__} holds no graphs. Give a name, a path, a PyG data set, "
            "a list of Data or NetworkX graphs, or a list or DataFrame of SMILES."
        )
    if all(hasattr(type(graph), "adj") for graph in graphs):
        return read_networkx(name, graphs, options)
    return read_pyg(name, graphs, options)


def _smiles_list(items: list[Any]) -> SourceTable:
    """Make a table of a list. An item that is not text, such as None or NaN, has no SMILES."""
    cells = pa.array([str(item) if isinstance(item, str) else "" for item in items])
    return SourceTable(
        "The list", ["smiles"], len(items), lambda _: cells, "The list, item {}".format
    )


def smiles_hint(text: str) -> str:
    """Advice for a user who gave a SMILES as a name or a path. It is empty for other text."""
    if not looks_like_smiles(text.partition(" |")[0]):
        return ""
    return "It looks like a SMILES: give a list of SMILES from Python, or a table of them."


def read_path(path: Path, options: DataOptions, progress: Progress) -> Dataset:
    """Tell the format of a file, a folder or a zip, and read it."""
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises if a name is too long.)
        remedy = smiles_hint(str(path)) or "Give a data set's file, folder or name."
        raise UnknownSource(f"{path} does not exist. {remedy}")
    file = File(path.parent, path.name)
    if path.is_dir() or file.suffix == ".zip":
        return _read_container(path, options, progress)
    if is_tu_part(path.name):
        return read_tu_files(find_tu_files(path), options)
    if file.suffix in FILE_SUFFIXES:
        siblings = [File(path.parent, other.name) for other in sorted(path.parent.iterdir())]
        return _read_file(file, siblings, path.resolve().parent.name, options, progress)
    if file.suffix != ".pt" and zipfile.is_zipfile(path):
        return _read_container(path, options, progress)
    raise InputError(f"{path} is not a TU data set or another known format. {_FORMATS}")


def is_smiles_file(path: Path) -> bool:
    file = File(path.parent, path.name)
    is_table = file.suffix in (*TABLE_SUFFIXES, *SMILES_SUFFIXES) and not is_tu_part(path.name)
    return is_table and path.is_file() and not _is_edge_table(file)


def _is_edge_table(file: File) -> bool:
    return table_name(file).role == "edges"


def _read_container(path: Path, options: DataOptions, progress: Progress) -> Dataset:
    files = list_files(path)
    name = path.resolve().name if path.is_dir() else path.stem
    if any(dataset_name(file.member) for file in files):
        return read_tu_files(find_tu_files(path), options)
    tables = [file for file in files if file.suffix in FILE_SUFFIXES and file.suffix != ".txt"]
    roots = ogb_roots(files)
    if roots:
        others = [
            f.member
            for f in without_originals(tables)
            if not any(map(f.path.is_relative_to, roots))
        ]
        if len(roots) + len(others) > 1:
            raise _several(path, roots + others)
        return read_ogb(name, files, roots[0], options, progress)
    if graphml := [file for file in files if file.suffix == ".graphml"]:
        return read_graphml(name, graphml, only_table(tables, "labels"), options)
    candidates = [f for f in files if _is_edge_table(f) or f.suffix in GRAPH6_SUFFIXES] or tables
    if len(candidates := without_originals(candidates)) == 1:
        return _read_file(candidates[0], files, name, options, progress)
    if candidates:
        raise _several(path, [file.member for file in candidates])
    if any(file.suffix == ".pt" for file in files):
        raise InputError(
            f"{path} holds saved tensors. Give GOOD's files as --data-dir and name a set, such as "
            "good-motif-base-covariate; pass other PyG data sets from Python."
        )
    raise InputError(f"{path} holds no TU data set (NAME_A.txt) or other known format. {_FORMATS}")


def _several(path: Path, members: list[str]) -> InputError:
    return InputError(f"{path} holds several data sets ({listing(members)}). Give the path of one.")


def _read_file(
    file: File, files: list[File], folder: str, options: DataOptions, progress: Progress
) -> Dataset:
    name = file.path.stem
    if _is_edge_table(file):
        return read_edge_tables(table_name(file).prefix or folder, file, files, options)
    if file.suffix in (".graphml", *GRAPH6_SUFFIXES):
        labels = find_table(files, file, name, "labels")
        if file.suffix == ".graphml":
            return read_graphml(name, [file], labels, options)
        if not labels and sum(other.suffix in GRAPH6_SUFFIXES for other in files) == 1:
            labels = find_table(files, file, "", "labels")
        return read_graph6(name, file, labels, options)
    if file.suffix in SDF_SUFFIXES:
        table, problems = sdf_table(file, progress)
        return with_problems(read_molecules(name, table, options, progress), problems)
    return read_molecules(name, smiles_table(file, options), options, progress)
