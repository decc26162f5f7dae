"""Tables of SMILES."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cosgnn.data.dataset import Dataset
from cosgnn.data.files import File
from cosgnn.data.graphs import ranges
from cosgnn.data.options import DataOptions
from cosgnn.data.readers.molecules import Progress, molecule_graphs
from cosgnn.data.readers.records import find_ids, join_records, record_names
from cosgnn.data.readers.table import Table, plain_name
from cosgnn.data.readers.table_files import read_table, read_text
from cosgnn.data.readers.targets import label_columns

SMILES_SUFFIXES = (".smi", ".smiles")

_SMILES_NAMES = ("smiles", "canonical_smiles", "isomeric_smiles", "smi", "mol")
_ID_NAMES = ("id", "mol_id", "molecule_id", "compound_id", "name")


def smiles_table(file: File, options: DataOptions) -> Table:
    """A .smi file may lack a header: each line is then a SMILES, and perhaps its name."""
    if file.suffix in SMILES_SUFFIXES:
        lines = enumerate(read_text(file).split("\n"), 1)
        rows = {line: text.split(None, 1) for line, text in lines if text.strip()}
        if not any(plain_name(cells[0]) in _SMILES_NAMES for cells in list(rows.values())[:1]):
            numbers = np.array(list(rows))
            padded = [[*cells, ""] for cells in rows.values()]
            return Table(
                file.place,
                ("smiles", "name"),
                len(rows),
                lambda position: pa.array([cells[position] for cells in padded], pa.string()),
                lambda row: f"{file.place}, line {numbers[row]}",
            )
    return read_table(file, [options.smiles_column, *_SMILES_NAMES, *record_names(options)])


def read_smiles(
    name: str, table: Table, options: DataOptions, progress: Progress = None, cache: bool = True
) -> Dataset:
    if options.smiles_column and not options.unlabelled:
        column = table.column(options.smiles_column)
    else:
        column = table.column(
            *filter(None, (options.smiles_column, *_SMILES_NAMES)),
            remedy="Name the one with SMILES with smiles_column (--smiles-column), under a header. "
            "Tables of edges belong in a folder, as edges.csv beside labels.csv.",
        )
    ids = find_ids(table, options, *_ID_NAMES)
    label_columns(table, options)  # A misspelt name should not wait for the molecules.
    smiles = column.strings()
    graphs, rejected, ranks = molecule_graphs(smiles.tolist(), progress, cache, options.version)
    followed = replace(
        options,
        smiles_column=column.name,
        id_column=ids.name if ids else None,
        node_labels=(),
        node_attributes=(),
        edge_labels=(),
        edge_attributes=(),
    )
    dataset = join_records(
        name,
        graphs,
        table,
        followed,
        rejected=rejected,
        ids=ids.strings() if ids else None,
        smiles=smiles,
    )
    sizes = np.diff(dataset.graphs.node_ptr)
    atoms = ranges(graphs.node_ptr[dataset.source_rows], sizes)
    return replace(dataset, node_rows=ranks[atoms] + dataset.graphs.node_ptr[:-1].repeat(sizes))
