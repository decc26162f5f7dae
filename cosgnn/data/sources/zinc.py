"""ZINC-12k (Dwivedi et al. 2020), from its official pickles or from a copy in the TU format."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import pointers
from cosgnn.data.io.files import File, hash_files
from cosgnn.data.io.storage import cached_dataset
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.readers.tensors.torch_files import load_pickle
from cosgnn.data.readers.tu import read_tu_files
from cosgnn.data.readers.tu_files import dataset_name, find_tu_files
from cosgnn.data.sources.named import Location, NamedDataset, containers, file_named
from cosgnn.data.splits import usual_split
from cosgnn.data.splits.published import read_splits
from cosgnn.errors import InputError
from cosgnn.text import plain_name

_NAME = "zinc-12k"
_PARTS = ("train", "val", "test")
_TARGET = "logP_SA_cycle_normalized"
_MOLECULES_URL = "https://www.dropbox.com/s/feo9qle74kg48gy/molecules.zip?dl=1"
_INDEX_URL = (
    "https://raw.githubusercontent.com/graphdeeplearning/benchmarking-gnns/master/data/molecules"
)


def _find(files: list[File]) -> Location | None:
    for _, members in containers(files, (plain_name(_NAME),)):
        for file in members:
            if plain_name(dataset_name(file.member) or "") == plain_name(_NAME):
                return Location(file.place, partial(_load_tu, file, files))
    if not (indices := _parts(files, ".index")):
        return None
    for _, members in containers(files, ("molecules",)):
        if pickles := _parts(members, ".pickle"):
            return Location(pickles[0].place, partial(_load_official, pickles, indices))
    return None


def _parts(files: list[File], suffix: str) -> list[File] | None:
    """The three files of one folder. Its name tells them from those of other data sets."""
    for file in (file for file in files if file.member.endswith(f"train{suffix}")):
        wanted = [File(file.container, str(file.path.with_stem(part))) for part in _PARTS]
        is_named = any(word in file.place.lower() for word in ("zinc", "molecules"))
        if is_named and set(wanted) <= set(files):
            return wanted
    return None


def _load_tu(edges: File, files: list[File], options: DataOptions, _: Progress) -> Dataset:
    path = edges.container / edges.member if edges.container.is_dir() else edges.container
    dataset = replace(read_tu_files(find_tu_files(path), options), name=_NAME, has_bond_types=True)
    if options.unlabelled:
        return dataset
    if not (file := file_named(f"{_NAME}_splits", files, (".json",))):
        raise InputError(
            f"{path} has no {_NAME}_splits.json beside it. Add that, or give its path."
        )
    splits = tuple(read_splits(Path(file.place), dataset))
    return replace(dataset, splits=splits, split_origin="official")


def _load_official(
    pickles: list[File], indices: list[File], options: DataOptions, _: Progress
) -> Dataset:
    chosen = list(map(_read_index, indices))
    key = f"zinc-{hash_files([*pickles, *indices])}"
    dataset = cached_dataset(_NAME, key, lambda: _read_molecules(pickles, chosen))
    split = usual_split(
        *np.split(np.arange(len(dataset.labels)), pointers([*map(len, chosen)])[1:3])
    )
    return replace(dataset, splits=(split,), split_origin="official", has_bond_types=True)


def _read_index(file: File) -> list[int]:
    if not all(map(str.isdecimal, words := file.read_text().strip().split(","))):
        raise InputError(f"{file.place} is not a list of numbers. Download it again.")
    return list(map(int, words))


def _read_molecules(pickles: list[File], chosen: list[list[int]]) -> Dataset:
    molecules: list[tuple[Any, ...]] = []
    for file, rows in zip(pickles, chosen, strict=True):
        molecules += load_pickle(file, partial(_unpacked, rows))
    atoms, ends, bonds, values = zip(*molecules, strict=True)
    graphs, cleaning = pack_local_edges(
        [*map(len, atoms)],
        [*map(len, ends)],
        np.concatenate(ends),
        node_labels=np.concatenate(atoms),
        edge_labels=np.concatenate(bonds),
    )
    return Dataset(
        name=_NAME,
        graphs=graphs,
        labels=np.array(values, np.float32),
        classes=(_TARGET,),
        target_kind="values",
        cleaning=cleaning,
    )


def _unpacked(rows: list[int], molecules: list[dict[str, Any]]) -> list[tuple[Any, ...]]:
    found = []
    for molecule in (molecules[row] for row in rows):
        atoms = molecule["atom_type"]().reshape(-1, 1).astype(np.int64)
        matrix = np.triu(molecule["bond_type"]().reshape(len(atoms), len(atoms))).astype(np.int64)
        value = molecule[_TARGET]().reshape(1)
        found.append((atoms, np.argwhere(matrix), matrix[matrix != 0, None], value))
    return found


_URLS = {"molecules.zip": _MOLECULES_URL} | {
    f"{p}.index": f"{_INDEX_URL}/{p}.index" for p in _PARTS
}
ZINC = NamedDataset(_NAME, _find, _URLS, regression=True, since=3)
