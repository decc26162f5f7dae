"""Short descriptions of what was read from a source, and what was left out."""

from collections.abc import Iterator

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import FEATURES, Graphs
from cosgnn.data.options import DataOptions
from cosgnn.data.tabular.split_columns import SPLIT_NAMES
from cosgnn.text import MOST_LISTED, counted, listing, plain_name


def columns_taken(dataset: Dataset) -> str:
    """Say which column served which purpose. The text is empty for a source without columns."""
    options = dataset.options or DataOptions()
    roles = {
        "labels": options.label_columns,
        "SMILES": [options.smiles_column],
        "ids": [options.id_column],
        "groups": [options.group_column],
        "split": [options.split_column],
        "node labels": options.node_labels,
        "node attributes": options.node_attributes,
        "edge labels": options.edge_labels,
        "edge attributes": options.edge_attributes,
    }
    taken = [
        f"{role} from {listing(list(map(repr, names)))}"
        for role, names in roles.items()
        if any(names)
    ]
    if dataset.unused_columns:
        taken.append(f"not used: {listing(list(map(repr, dataset.unused_columns)))}")
    return "; ".join(taken)


def ignored_split(dataset: Dataset) -> str | None:
    """Warn about a column that looks like the user's own split, but was not named as one."""
    names = [name for name in dataset.unused_columns if plain_name(name) in SPLIT_NAMES]
    if not names or dataset.splits or dataset.target_kind == "none":
        return None
    return f"The column {names[0]!r} is not used. To split by it, name it with --split-column."


def labels_taken(dataset: Dataset) -> str:
    """List the classes with their sizes or, for tasks and values, the labels in each column."""
    if dataset.target_kind == "none":
        return "none"
    sizes = dataset.class_sizes
    if len(sizes) > MOST_LISTED:
        return f"{len(sizes):,} (of {sizes.min():,} to {sizes.max():,} graphs)"
    listed = "; ".join(f"{name}: {n:,}" for name, n in zip(dataset.classes, sizes, strict=True))
    is_binary = dataset.target_kind == "classes" and len(sizes) == 2
    positive = f", of which {dataset.classes[1]} is positive" if is_binary else ""
    return f"{len(sizes)} ({listed}){positive}"


def features_taken(graphs: Graphs, of_edges: bool) -> str:
    """Say which features the methods get. `of_edges` says whether they get those of edges."""

    def describe(*kinds: str) -> str:
        widths = {kind.replace("_", " "): getattr(graphs, kind).shape[1] for kind in kinds}
        return " and ".join(f"{counted(n, 'column')} of {kind}" for kind, n in widths.items() if n)

    nodes, edges = describe(*FEATURES[:2]), describe(*FEATURES[2:])
    if of_edges and edges:
        return "; ".join(filter(None, [nodes, edges]))
    unused = f"; not used without --edge-features: {edges}" if edges else ""
    return (nodes or "the nodes' degrees, as there are no node features") + unused


def losses(dataset: Dataset) -> Iterator[str]:
    """Say what was lost in making the graphs simple and undirected."""
    cleaning = dataset.cleaning
    if cleaning.one_way_edges:
        edges = counted(cleaning.one_way_edges, "edge")
        yield f"any direction of {edges} listed one way only, as graphs are read as undirected"
    if cleaning.duplicate_edges:
        edges = counted(cleaning.duplicate_edges, "repeated edge")
        yield f"{edges}, of which only the first listing and its features are kept"
    if cleaning.self_loops:
        yield counted(cleaning.self_loops, "self-loop")
