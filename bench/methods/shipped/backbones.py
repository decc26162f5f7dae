"""CoS-GNN and the plain networks that it builds on."""

from bench.methods.method import Method

METHODS = [
    Method(
        name="cos-gin",
        summary="CoS-GNN on GIN: features and structure statistics in two linked streams",
        network="cosgnn.nn.models.cos_gin:CoSGIN",
        uses_structure=True,
        cost=2.0,
    ),
    Method(
        name="cos-gcn",
        summary="CoS-GNN on GCN",
        network="cosgnn.nn.models.cos_gcn:CoSGCN",
        uses_structure=True,
        cost=1.8,
    ),
    Method(name="gin", summary="Graph isomorphism network", network="cosgnn.nn.models.gin:GIN"),
    Method(
        name="gcn",
        summary="Graph convolutional network",
        network="cosgnn.nn.models.gcn:GCN",
        cost=0.8,
    ),
    Method(
        name="sage",
        summary="GraphSAGE with mean aggregation",
        network="cosgnn.nn.models.sage:GraphSAGE",
    ),
    Method(
        name="gat", summary="Graph attention network", network="cosgnn.nn.models.gat:GAT", cost=1.5
    ),
]
