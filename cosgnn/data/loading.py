"""Loading a data set from a name, a path or graphs in memory."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cosgnn.data.chemistry.molecules import molecule_graphs, scaffold_ranks
from cosgnn.data.classes import with_positive_second
from cosgnn.data.dataset import Dataset
from cosgnn.data.describe.account import ignored_split
from cosgnn.data.io.files import File
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.readers.smiles import read_smiles
from cosgnn.data.readers.smiles_files import looks_like_smiles, smiles_table
from cosgnn.data.sources.formats import (
    FILE_SUFFIXES,
    UnknownSource,
    is_smiles_file,
    read_objects,
    read_path,
)
from cosgnn.data.sources.lookup import data_folder, load_by_name, local_datasets
from cosgnn.data.sources.no_effect import refuse_ineffective
from cosgnn.data.tabular.targets import no_targets
from cosgnn.errors import InputError


def load_dataset(
    source: Any,
    data_dir: str | Path | None = None,
    progress: Progress = None,
    options: DataOptions | None = None,
) -> Dataset:
    """Load graphs and their labels.

    Args:
        source: A path; a PyG data set; a list of `Data` or of NetworkX graphs; a DataFrame of
            SMILES; or a name in any letter case. A name is looked up among the generated sets, then
            in `data_dir`, then as a path in the working folder, and only then downloaded.
        data_dir: By default $COSGNN_DATA.
        progress: Called with the bytes downloaded, or the molecules read, and their total.
        options: Which columns mean what.

    Raises:
        InputError: The source cannot be found or read, or an option has no effect on it.

    Example:
        >>> dataset = load_dataset("demo-cycles")
        >>> dataset.graphs.num_graphs, dataset.classes
        (150, ('3-4', '5-6'))
    """
    options = (options or DataOptions()).effective()
    dataset = read_dataset(source, data_dir, progress, options)
    refuse_ineffective(dataset, options)
    return dataset


def read_dataset(
    source: Any, data_dir: str | Path | None, progress: Progress, options: DataOptions
) -> Dataset:
    """As `load_dataset`, but an option that has no effect on this source is not refused.

    A study shares its options among several sources, and each may need only some.
    """
    options = options.effective()
    if isinstance(source, Dataset):
        dataset = source
    elif not isinstance(source, str | Path):
        dataset = read_objects(source, options, progress)
    elif path := _as_path(source):
        dataset = read_path(path, options, progress)
    else:
        dataset = load_by_name(str(source).strip(), data_dir, options, progress)
    if not dataset.graphs.num_graphs and not (options.unlabelled and dataset.skipped):
        first = "".join(f": {row.place}, {row.reason}" for row in dataset.skipped[:1])
        raise InputError(f"{dataset.name} has no usable graph{first}. Check the file and columns.")
    dataset = _apply(dataset, options, progress)
    # A data set that was loaded before keeps its positive class, unless another is named.
    if options.version > 1 and (options.positive_class or not isinstance(source, Dataset)):
        dataset = with_positive_second(dataset, options.positive_class)
    return _with_notes(dataset)


def load_chunks(
    source: Any,
    data_dir: str | Path | None = None,
    options: DataOptions | None = None,
    size: int = 8192,
) -> Iterator[Dataset]:
    """Load the graphs without their labels, a chunk at a time, for prediction.

    `source_rows` and `skipped` count over the whole source, and a chunk may have no graphs.
    Molecules are built a chunk at a time and bypass the cache.

    Args:
        source, data_dir, options: As for `load_dataset`. Text that is no path or name may be
            one SMILES.
        size: How many of the source's records make a chunk.

    Example:
        >>> [chunk.graphs.num_graphs for chunk in load_chunks("demo-cycles", size=100)]
        [100, 50]
    """
    options = replace(options or DataOptions(), unlabelled=True).effective()
    path = _as_path(source) if isinstance(source, str | Path) else None
    if path and is_smiles_file(path):
        file = File(path.parent, path.name)
        table = smiles_table(file, options)
        if not table.length:
            raise InputError(f"{path} has no rows under its header. Add a row for each molecule.")
        for start in range(0, table.length, size):
            rows = table.select(slice(start, start + size))
            chunk = read_smiles(file.path.stem, rows, options, cache=False)
            skipped = tuple(row._replace(row=start + row.row) for row in chunk.skipped)
            yield replace(chunk, rows=start + chunk.source_rows, skipped=skipped)
        return
    try:
        dataset = read_dataset(source, data_dir, None, options)
    except UnknownSource as error:
        dataset = read_dataset([_as_smiles(source, error)], None, None, options)
    if (np.diff(dataset.source_rows) <= 0).any():  # Shuffled graphs are numbered afresh.
        dataset = replace(dataset, rows=None)
    rows_skipped = [row.row for row in dataset.skipped]
    records = max([*dataset.source_rows[-1:], *rows_skipped]) + 1
    for bounds in pairwise(range(0, records + size, size)):
        chunk = dataset.select(slice(*dataset.source_rows.searchsorted(bounds)))
        yield replace(chunk, skipped=dataset.skipped[slice(*np.searchsorted(rows_skipped, bounds))])


def available_datasets(data_dir: str | Path | None = None) -> dict[str, str]:
    """List the names that load without a download, each with its path or the word "generated".

    Args:
        data_dir: The folder of data sets; by default $COSGNN_DATA.

    Example:
        >>> available_datasets()["demo-cycles"]
        'generated'
    """
    return local_datasets(data_folder(data_dir))


def _as_smiles(source: str | Path, unknown: UnknownSource) -> str:
    if isinstance(source, Path) or File(Path(), source).suffix in FILE_SUFFIXES:
        raise unknown from None
    text = source.strip()
    if not looks_like_smiles(text.partition(" |")[0]):
        raise UnknownSource(f"{unknown} It is not a SMILES either.") from None
    if molecule_graphs([text], cache=False).rejected:
        raise InputError(
            f"{text[:100]!r} is not a file, a data set's name or a valid SMILES. Correct it, or "
            "give SMILES in a list, where a faulty one gets a row with the reason."
        ) from None
    return text


def _as_path(source: str | Path) -> Path | None:
    """The source as a path, or None if it is a name that must be looked up."""
    text = str(source).strip()
    is_bare_name = Path(text).name == text and text not in ("..", "~")
    if is_bare_name and isinstance(source, str):
        is_file = "." in text and not text.lower().endswith(".zip") and len(text) < 256
        return Path(text) if is_file and Path(text).is_file() else None
    return Path(text).expanduser() if not is_bare_name or Path(text).exists() else None


def _apply(dataset: Dataset, options: DataOptions, progress: Progress) -> Dataset:
    """Apply the options that mean the same for every format."""
    if options.unlabelled:
        kind, labels, classes = no_targets(dataset.graphs.num_graphs)
        bare = replace(dataset, splits=(), split_origin="", shift="", groups=None)
        return replace(bare, target_kind=kind, labels=labels, classes=classes)
    if options.regression and dataset.target_kind != "values":
        raise InputError(f"{dataset.name} has no values to predict. Leave regression out.")
    if options.needs_scaffolds and dataset.smiles is None and dataset.groups is None:
        raise InputError(f"{dataset.name} is not read from SMILES, so it has no scaffolds.")
    if options.shift and not (dataset.shift and dataset.splits):
        dataset = replace(dataset, shift=options.shift, splits=(), split_origin="")
    if options.groups_by_scaffold and dataset.groups is None and dataset.smiles is not None:
        ranks = scaffold_ranks(dataset.smiles.tolist(), progress, of_parents=options.version > 1)
        dataset = replace(dataset, groups=ranks)
    for name, found in (("group_column", dataset.groups), ("split_column", dataset.splits or None)):
        if getattr(options, name) and found is None:
            raise InputError(
                f"{dataset.name} has no columns, so {name} cannot apply. Leave it out."
            )
    return dataset


def _with_notes(dataset: Dataset) -> Dataset:
    notes = list(dataset.notes)
    if skipped := dataset.skipped:
        notes.append(
            f"Skipped {len(skipped):,} of {len(skipped) + len(dataset.labels):,} records, first "
            f"{skipped[0].place}: {skipped[0].reason}."
        )
    if note := ignored_split(dataset):
        notes.append(note)
    if dataset.split_origin == "regenerated":
        notes.append(
            "Regenerated from GOOD's recipe: the split matches the official one in distribution, "
            "not graph for graph."
        )
    return replace(dataset, notes=tuple(dict.fromkeys(notes)))
