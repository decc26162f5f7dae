"""What a plain PyG module needs of a data set, beyond what every network gets."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from cosgnn.data.prepared import Prepared
from cosgnn.errors import InputError

STRUCTURAL = frozenset({"x", "edge_attr", "edge_index", "num_nodes"})
"""The fields by which a transform changes what every batch has."""


@dataclass(frozen=True, kw_only=True)
class ModuleInputs:
    """The `Preparation` of a plain module."""

    raw_labels: bool
    edge_features: bool
    arguments: frozenset[str] | None
    """The fields that `forward` can take. It is None if it takes the whole batch."""
    transform: Callable[[Any], Any] | None = field(compare=False)
    transform_name: str = ""
    """Under which `Graphs.transformed` may already have its result."""
    like: str = "null"
    """For a trained model, as JSON, how its training graphs were transformed."""

    def __call__(self, data: Prepared) -> Prepared:
        graphs, provenance = data.graphs, dict[str, Any]()
        if self.edge_features:
            names = ("edge_labels", "edge_attributes")
            data = replace(data, edge_tables={name: getattr(graphs, name) for name in names})
        if self.raw_labels:
            data = replace(data, node_tables={"node_labels": graphs.node_labels})
        fields = graphs.fields
        if self.transform:
            from cosgnn.nn.pyg.transforming import apply_transform

            like = json.loads(self.like)
            made = None if like else graphs.transformed.get(self.transform_name)
            made = made or apply_transform(self.transform, graphs, self.raw_labels, like)
            fields, provenance["transform"] = made.fields, made.provenance
        if fields or graphs.fields:
            provenance |= {"given": list(graphs.fields), "offered": list(fields)}
        if self.arguments is not None:
            taken = {n: f for n, f in fields.items() if n in self.arguments | STRUCTURAL}
            added = fields.keys() - graphs.fields.keys()
            if added and not taken:
                raise InputError(
                    f"The transform adds {', '.join(sorted(added))}, and forward takes none of "
                    "that. Give it an argument of that name, or take the whole Batch."
                )
            fields = taken
        return replace(data, fields=fields, provenance=provenance)
