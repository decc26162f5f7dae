"""Methods that add to a backbone's input, training or layers."""

from dataclasses import replace
from typing import NamedTuple

from bench.methods.method import Method
from bench.methods.shipped import backbones

_COS = [
    Method(
        name="cos-sage",
        summary="CoS-GNN on GraphSAGE",
        network="cosgnn.nn.models.cos_sage:CoSSAGE",
        uses_structure=True,
        cost=2.0,
    ),
    Method(
        name="cos-gat",
        summary="CoS-GNN on GAT",
        network="cosgnn.nn.models.cos_gat:CoSGAT",
        uses_structure=True,
        cost=3.0,
    ),
]
_BACKBONES = {method.name: method for method in (*backbones.METHODS, *_COS)}


class _AddOn(NamedTuple):
    """An add-on, and the backbones on which it is offered as a method.

    The backbone's name fills the {} of `name` and `summary`, and its cost multiplies `cost`.
    """

    class_name: str
    name: str
    summary: str
    cost: float
    backbones: tuple[str, ...] = tuple(_BACKBONES)
    obstacle: str = ""
    target_kinds: tuple[str, ...] = Method.target_kinds

    def on(self, backbone: Method) -> Method:
        return replace(
            backbone,
            name=self.name.format(backbone.name),
            summary=self.summary.format(backbone.name),
            network=f"cosgnn.augment.networks:{self.class_name}{backbone.network.split(':')[1]}",
            cost=self.cost * backbone.cost,
            obstacle=self.obstacle,
            target_kinds=self.target_kinds,
        )


_ADD_ONS = [
    _AddOn("Random", "rgin", "GIN with a random number at each node", 1.5, ("gin",)),
    _AddOn("GSN", "gsn-v", "GIN with each node's counts of cycles and cliques", 1.5, ("gin",)),
    _AddOn(
        "LA",
        "la{}",
        "{} with generated neighbour features",
        3.5,
        ("gcn", "gin"),
        target_kinds=("classes",),
    ),
    _AddOn(
        "Nested",
        "nested-{}",
        "{} on every node's rooted subgraph",
        8.0,
        ("gcn", "gin"),
        obstacle="cosgnn.augment.preparation.rooted:unsupported_reason",
    ),
    _AddOn(
        "GMixup",
        "g-mixup-{}",
        "{}, also trained on graphs from mixed graphons",
        1.2,
        obstacle="cosgnn.augment.preparation.graphons:unsupported_reason",
        target_kinds=("classes",),
    ),
    _AddOn("Dummy", "dummy-{}", "{} with a node that is linked to all others", 1.1),
    _AddOn("MVPool", "mvpool-{}", "{} with multi-view pooling after each layer", 3.0),
]

METHODS = [
    *_COS,
    Method(
        name="cos-gcn-ablation",
        summary="CoS-GCN with fewer or differently combined `inputs`",
        network="cosgnn.nn.models.ablation:AblatedCoSGCN",
        uses_structure=True,
        cost=1.5,
    ),
    Method(
        name="dropgnn",
        summary="GIN averaged over copies of the graph that each lack a few nodes",
        network="cosgnn.augment.dropgnn:DropGNN",
        cost=25.0,
    ),
    *(add_on.on(_BACKBONES[name]) for add_on in _ADD_ONS for name in add_on.backbones),
]
