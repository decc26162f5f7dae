"""CoS-GNN and the plain networks that it builds on."""

from bench.methods.method import Method

METHODS = [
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
    Method(name="gat", summary="Graph attention network", network="cosgnn.nn.gat:GAT", cost=1.5),
]
