"""Tables of SMILES."""

from dataclasses import replace

import numpy as np

from cosgnn.data.chemistry.molecules import molecule_graphs
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import ranges
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.readers.smiles_files import ID_NAMES, SMILES_NAMES
from cosgnn.data.tabular.records import find_ids, join_records
from cosgnn.data.tabular.table import SourceTable
from cosgnn.data.tabular.targets import label_columns


def read_smiles(
    name: str,
    table: SourceTable,
    options: DataOptions,
    progress: Progress = None,
    cache: bool = True,
) -> Dataset:
    """Build a data set from a table with a row for each molecule."""
    if options.smiles_column and not options.unlabelled:
        column = table.column(options.smiles_column)
    else:
        column = table.column(
            *filter(None, (options.smiles_column, *SMILES_NAMES)),
            remedy="Name the one with SMILES with smiles_column (--smiles-column), under a header. "
            "Tables of edges belong in a folder, as edges.csv beside labels.csv.",
        )
    ids = find_ids(table, options, *ID_NAMES)
    label_columns(table, options)  # This reports a misspelt name before the slow parsing starts.
    smiles = column.strings()
    graphs, rejected, ranks = molecule_graphs(smiles.tolist(), progress, cache, options.version)
    followed = replace(options.without_features(), id_column=ids.name if ids else None)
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
    return replace(
        dataset,
        node_rows=ranks[atoms] + dataset.graphs.node_ptr[:-1].repeat(sizes),
        options=dataset.options and replace(dataset.options, smiles_column=column.name),
    )
