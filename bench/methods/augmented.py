"""Methods that add to a backbone's input, training or layers."""

from dataclasses import replace

from bench.methods import backbones
from bench.methods.method import Method

_COS = [
    Method(
        name="cos-sage",
        summary="CoS-GNN on GraphSAGE",
        network="cosgnn.nn.cos_sage:CoSSAGE",
        uses_structure=True,
        cost=2.0,
    ),
    Method(
        name="cos-gat",
        summary="CoS-GNN on GAT",
        network="cosgnn.nn.cos_gat:CoSGAT",
        uses_structure=True,
        cost=3.0,
    ),
]
_BACKBONES = {method.name: method for method in (*backbones.METHODS, *_COS)}


def _on(
    backbone: str, add_on: str, name: str, summary: str, cost: float, obstacle: str = ""
) -> Method:
    """An add-on's class on a backbone, whose name fills the {} of `name` and `summary`."""
    base = _BACKBONES[backbone]
    return replace(
        base,
        name=name.format(backbone),
        summary=summary.format(backbone),
        network=f"cosgnn.augment.networks:{add_on}{base.network.partition(':')[2]}",
        cost=cost * base.cost,
        obstacle=obstacle,
    )


_GRAPHONS, _ROOTED = "cosgnn.augment.graphons:obstacle", "cosgnn.augment.rooted:obstacle"
_ON_GCN_AND_GIN = [
    ("Nested", "nested-{}", "Nested GNN: {} on every node's rooted subgraph", 8.0, _ROOTED),
    ("LA", "la{}", "Local augmentation: {} with generated neighbour features", 3.5),
]
_ON_ANY = [
    ("GMixup", "g-mixup-{}", "{}, also trained on graphs from mixed graphons", 1.2, _GRAPHONS),
    ("Dummy", "dummy-{}", "{} with a node that is linked to all others", 1.1),
    ("MVPool", "mvpool-{}", "{} with multi-view pooling after each layer", 2.5),
]

METHODS = [
    *_COS,
    Method(
        name="dropgnn",
        summary="GIN averaged over copies of the graph that each lack a few nodes",
        network="cosgnn.augment.dropgnn:DropGNN",
        cost=25.0,
    ),
    _on("gin", "Random", "rgin", "GIN with a random number at each node", 1.3),
    _on("gin", "GSN", "gsn-v", "GIN with each node's counts of cycles and cliques", 1.2),
    *(_on(backbone, *add_on) for add_on in _ON_GCN_AND_GIN for backbone in ("gcn", "gin")),
    *(_on(backbone, *add_on) for add_on in _ON_ANY for backbone in _BACKBONES),
]
