"""Networks whose messages depend on the edges."""

from typing import TYPE_CHECKING

from bench.methods.method import Method

if TYPE_CHECKING:
    from cosgnn.data.dataset import Dataset

MAX_ATTENTION_NODES = 20_000

METHODS = [
    Method(
        name="cos-gine",
        summary="CoS-GNN on GINE",
        network="cosgnn.nn.edges.cos_gine:CoSGINE",
        uses_structure=True,
        cost=2.8,
    ),
    Method(
        name="gine",
        summary="GIN with edge features in its messages",
        network="cosgnn.nn.edges.gine:GINE",
        cost=1.4,
    ),
    Method(
        name="gine-vn",
        summary="GINE with a virtual node",
        network="cosgnn.nn.edges.gine:GINEWithVirtualNode",
        cost=1.7,
    ),
    Method(
        name="gcne",
        summary="GCN with edge features in its messages",
        network="cosgnn.nn.edges.gcne:GCNE",
        cost=1.2,
    ),
    Method(
        name="gatedgcn",
        summary="Messages weighed by gates, which edge states control",
        network="cosgnn.nn.edges.gatedgcn:GatedGCN",
        cost=3.0,
    ),
    Method(
        name="pna",
        summary="Mean, extremes and deviation of the messages, scaled by degree",
        network="cosgnn.nn.edges.pna:PNA",
        cost=5.0,
    ),
    Method(
        name="gps",
        summary="GraphGPS: GINE beside attention over the whole graph",
        network="cosgnn.nn.edges.gps:GPS",
        obstacle="bench.methods.shipped.edges:attention_obstacle",
        cost=8.0,
    ),
    Method(
        name="dmpnn",
        summary="Chemprop's message passing between directed bonds",
        network="cosgnn.nn.edges.dmpnn:DMPNN",
        cost=6.0,
    ),
]


def attention_obstacle(dataset: "Dataset") -> str | None:
    node_ptr = dataset.graphs.node_ptr
    largest = int((node_ptr[1:] - node_ptr[:-1]).max())
    if largest <= MAX_ATTENTION_NODES:
        return None
    return (
        f"Attention takes time in the square of a graph's size. Its largest graph has {largest:,} "
        f"nodes, and the limit is {MAX_ATTENTION_NODES:,}."
    )
