"""The peptides of the Long Range Graph Benchmark (Dwivedi et al. 2022)."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.readers.smiles import read_smiles
from cosgnn.data.readers.smiles_files import smiles_table
from cosgnn.data.sources.named import Location, NamedDataset, file_named
from cosgnn.data.splits.published import read_json, with_official_split
from cosgnn.errors import InputError

_URL = "https://huggingface.co/datasets/scikit-fingerprints/LRGB_Peptides-{}/resolve/main/{}"
_NOT_LABELS = ("smiles", "aminoseq", "split")
_SETS = {"train": "train", "validation": "valid", "test": "test"}


def _find(kind: str, files: list[File]) -> Location | None:
    file = file_named(f"peptides-{kind}", files)
    return Location(file.place, partial(_load, kind, file, files)) if file else None


def _load(
    kind: str, file: File, files: list[File], options: DataOptions, progress: Progress
) -> Dataset:
    table, lists = smiles_table(file, options), f"lrgb_splits_peptides_{kind}"
    own = options.labelled_by(*(name for name in table.names if name.lower() not in _NOT_LABELS))
    if not (split_file := file_named(lists, files, (".json",))):
        own = own.split_by("split")
        if own.split_column != options.split_column and not table.find("split"):
            raise InputError(
                f"{file.place} has neither a column 'split' nor {lists}.json beside it. "
                f"Get that from {_URL.format(kind, lists)}.json."
            )
    dataset = read_smiles(f"peptides-{kind}", table, own, progress)
    if dataset.target_kind == "values":
        # The benchmark's errors are in standard deviations of each column, over all peptides.
        values = dataset.labels.astype(np.float64)
        deviation = np.nanstd(values, axis=0, ddof=1)
        values = (values - np.nanmean(values, axis=0)) / np.where(deviation > 0, deviation, 1)
        dataset = replace(dataset, labels=values.astype(np.float32))
    if options.unlabelled or options.split_column:
        return dataset
    if not split_file:
        return replace(dataset, split_origin="official")
    if not isinstance(found := read_json(Path(split_file.place)), dict):
        raise InputError(f"{split_file.place} has no lists named train, valid and test.")
    listed = {role: found.get(key) for role, key in _SETS.items()}
    return with_official_split(dataset, listed, split_file.place)


def _named(kind: str) -> NamedDataset:
    files = (f"peptides_{kind}.csv", f"lrgb_splits_peptides_{kind}.json")
    urls = {file: _URL.format(kind, file) for file in files}
    find = partial(_find, kind)
    return NamedDataset(f"peptides-{kind}", find, urls, regression=kind == "struct", since=3)


PEPTIDES = (_named("func"), _named("struct"))
