"""The method registry."""

import re
from dataclasses import dataclass

from bench.user_code import import_object
from cosgnn.errors import InputError
from search_spaces.errors import suggest


@dataclass(frozen=True, kw_only=True)
class Method:
    """Code is named by "module:name" paths, so that listing methods imports none of it."""

    name: str
    summary: str = ""
    network: str = ""
    """The model class that the trainer builds."""
    trainer: str = "bench.execution.neural:NeuralTrainer"
    """The `Trainer` that turns configurations into results."""
    uses_structure: bool = False
    tasks: tuple[str, ...] = ("classification",)
    cost: float = 1.0
    """Rough time of a fit, relative to GIN's. It only decides what starts first."""

    @property
    def modules(self) -> list[str]:
        return [path.partition(":")[0] for path in (self.network, self.trainer) if path]


METHODS = {
    method.name: method
    for method in (
        Method(
            name="cos-gin",
            summary="CoS-GNN on GIN: features and structure statistics in two linked streams",
            network="cosgnn.nn.cos_gin:CoSGIN",
            uses_structure=True,
            cost=2.0,
        ),
        Method(
            name="cos-gcn",
            summary="CoS-GNN on GCN",
            network="cosgnn.nn.cos_gcn:CoSGCN",
            uses_structure=True,
            cost=1.8,
        ),
        Method(name="gin", summary="Graph isomorphism network", network="cosgnn.nn.gin:GIN"),
        Method(
            name="gcn",
            summary="Graph convolutional network",
            network="cosgnn.nn.gcn:GCN",
            cost=0.8,
        ),
        Method(
            name="sage",
            summary="GraphSAGE with mean aggregation",
            network="cosgnn.nn.sage:GraphSAGE",
        ),
        Method(
            name="gat", summary="Graph attention network", network="cosgnn.nn.gat:GAT", cost=1.5
        ),
    )
}


def find_method(name: str) -> Method:
    """A registered method, or the user's `Method` or network at "file.py:Name" or "module:Name"."""
    if ":" in name:
        return _own_method(name)
    key = name.strip().lower().replace("_", "-")
    if key not in METHODS:
        raise InputError(f"Unknown method {name!r}. {suggest(key, METHODS)}")
    return METHODS[key]


def _own_method(path: str) -> Method:
    found = import_object(path)
    if not isinstance(found, Method):
        if not (isinstance(found, type) and hasattr(found, "uses_structure")):
            raise InputError(f"{path} must be a GraphNetwork subclass or a bench.Method.")
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", found.__name__)
        found = Method(
            name=words.lower().replace("_", "-"),
            network=f"{found.__module__}:{found.__qualname__}",
            uses_structure=found.uses_structure,
        )
    if found.name in METHODS:
        raise InputError(f"{path} is called {found.name!r}, like a shipped method. Rename it.")
    return found
