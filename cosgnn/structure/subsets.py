"""Leaves statistics out of a table that is already computed."""

from cosgnn.errors import InputError
from cosgnn.structure.table import GRAPH_STATISTICS, NODE_STATISTICS, Structure

NAMES = [f"node:{name}" for name in NODE_STATISTICS] + [
    f"graph:{name}" for name in GRAPH_STATISTICS
]


def parse_statistics(text: str) -> frozenset[str]:
    """Read names joined by "+", such as "node:degree+graph:triangles"."""
    names = frozenset(filter(None, "".join(str(text).lower().split()).split("+")))
    for name in sorted(names.difference(NAMES)):
        raise InputError(
            f"without_statistics names an unknown statistic {name!r}. "
            f"Join any of these with +: {', '.join(NAMES)}."
        )
    return names


def without(structure: Structure, names: frozenset[str]) -> Structure:
    """Drop the columns of the statistics that are named."""
    if not names:
        return structure
    node = [i for i, name in enumerate(structure.node_names) if f"node:{name}" not in names]
    graph = [i for i, name in enumerate(structure.graph_names) if f"graph:{name}" not in names]
    return Structure(
        node=structure.node[:, node],
        graph=structure.graph[:, graph],
        node_names=tuple(structure.node_names[i] for i in node),
        graph_names=tuple(structure.graph_names[i] for i in graph),
    )
