"""`cosgnn features`, `cosgnn inspect` and `cosgnn list`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from bench.cli import options as flags
from bench.cli.options import DataDir, DatasetName
from bench.run.destination import check_lasting
from cosgnn.errors import InputError


class Listing(StrEnum):
    METHODS = "methods"
    DATASETS = "datasets"
    STUDIES = "studies"


def features(
    dataset: DatasetName,
    out: Annotated[Path, Option(metavar="FILE.npz", help="Gets the arrays `node` and `graph`.")],
    data_dir: DataDir = None,
    cliques: Annotated[bool, Option(help="The three clique statistics.")] = True,
    smiles_column: flags.SmilesColumn = None,
    id_column: flags.IdColumn = None,
) -> None:
    """Write a data set's structure statistics, unscaled, with rows in file order."""
    import numpy as np

    from bench.display import say, show_progress
    from cosgnn.cache import atomic_write
    from cosgnn.data.loading import load_dataset
    from cosgnn.data.options import DataOptions
    from cosgnn.structure.cache import cached_structure

    check_lasting(out)
    out = out.expanduser()
    if out.is_dir() or (out.is_file() and out.stat().st_size and out.suffix.lower() != ".npz"):
        raise InputError(f"{out} exists and is not an .npz file. Give --out a name such as x.npz.")
    with show_progress() as observer:
        options = DataOptions(unlabelled=True, smiles_column=smiles_column, id_column=id_column)
        loaded = load_dataset(dataset, data_dir, partial(observer.preparing, "Reading"), options)
        structure = cached_structure(
            loaded.graphs, cliques, partial(observer.preparing, "Statistics")
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(out) as file:
            np.savez(
                file,
                node=loaded.in_file_order(structure.node),
                graph=structure.graph,
                rows=loaded.source_rows,
                node_names=structure.node_names,
                graph_names=structure.graph_names,
            )
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Use another --out.") from None
    for note in loaded.notes:
        say(note)
    say(f"Wrote {out}: node {list(structure.node.shape)}, graph {list(structure.graph.shape)}.")


def inspect(
    context: Context,
    dataset: DatasetName,
    data_dir: DataDir = None,
    task: Annotated[
        str, Option(metavar="classification|regression|anomaly", help="As in a sweep.")
    ] = "classification",
    label_columns: flags.LabelColumns = None,
    positive_class: flags.PositiveClass = None,
    smiles_column: flags.SmilesColumn = None,
    id_column: flags.IdColumn = None,
    group_column: flags.GroupColumn = None,
    split_column: flags.SplitColumn = None,
    node_labels: flags.Categories = None,
    node_attributes: flags.Numbers = None,
    edge_labels: flags.Categories = None,
    edge_attributes: flags.Numbers = None,
    regression: Annotated[
        bool, Option("--regression", help="Short for --task regression.")
    ] = False,
    unlabelled: Annotated[bool, Option("--unlabelled", help="Read the graphs alone.")] = False,
) -> None:
    """Show a data set's statistics, what was cleaned, and how many graphs are duplicates."""
    from bench.display import print_table, show_progress
    from bench.tasks import find_task
    from cosgnn.data.describe.summary import summarise
    from cosgnn.data.loading import load_dataset

    regression |= find_task(task.strip().lower()).labels == "values"
    with show_progress() as observer:
        options = flags.given_options(context.params | {"regression": regression})
        loaded = load_dataset(dataset, data_dir, partial(observer.preparing, "Reading"), options)
        rows = summarise(loaded)
    print_table(None, rows)


def list_choices(
    kind: Annotated[Listing, Argument(metavar="methods|datasets|studies", case_sensitive=False)],
    data_dir: DataDir = None,
) -> None:
    """List the methods, the data sets that need no download, or the shipped studies."""
    from bench.display import print_table

    if kind is Listing.METHODS:
        from bench.methods import METHODS

        rows = {name: method.summary for name, method in METHODS.items()}
    elif kind is Listing.DATASETS:
        from cosgnn.data.loading import available_datasets

        rows = available_datasets(data_dir)
    else:
        from search_spaces.study import shipped_studies

        rows = shipped_studies()
    print_table(None, rows.items())
