"""MuchGCN and its baselines."""

from typing import TYPE_CHECKING

from bench.methods.method import Method

if TYPE_CHECKING:
    from cosgnn.data.dataset import Dataset

MAX_KRON_NODES = 25_000

METHODS = [
    Method(
        name="muchgcn-m",
        summary="MuchGCN with several filters and no pooling",
        network="cosgnn.nn.hierarchical.muchgcn:MuchGCNM",
        cost=2.0,
    ),
    Method(
        name="muchgcn-h",
        summary="MuchGCN with pooling and one channel",
        network="cosgnn.nn.hierarchical.muchgcn:MuchGCNH",
        cost=4.0,
    ),
    Method(
        name="muchgcn-mh",
        summary="MuchGCN: each graph is pooled into several linked channels",
        network="cosgnn.nn.hierarchical.muchgcn:MuchGCN",
        cost=12.0,
    ),
    Method(
        name="diffpool",
        summary="Differentiable pooling on GraphSAGE",
        network="cosgnn.nn.hierarchical.diffpool:DiffPool",
        cost=4.0,
    ),
    Method(
        name="diffpool-gcn",
        summary="Differentiable pooling on GCN",
        network="cosgnn.nn.hierarchical.diffpool:DiffPoolGCN",
        cost=4.0,
    ),
    Method(
        name="dgcnn",
        summary="Sort pooling and 1-D convolutions",
        network="cosgnn.nn.hierarchical.dgcnn:DGCNN",
    ),
    Method(
        name="ecc",
        summary="Edge-conditioned convolution on a pyramid of Kron-reduced graphs",
        network="cosgnn.nn.hierarchical.ecc:ECC",
        obstacle="bench.methods.shipped.hierarchical:kron_obstacle",
        cost=4.0,
    ),
    Method(
        name="dcnn",
        summary="Diffusion-convolutional network",
        network="cosgnn.nn.hierarchical.dcnn:DCNN",
        cost=0.3,
    ),
    Method(
        name="patchy-san",
        summary="1-D convolutions over the receptive fields of ranked nodes",
        network="cosgnn.nn.hierarchical.patchy_san:PatchySAN",
        cost=0.5,
    ),
]


def kron_obstacle(dataset: "Dataset") -> str | None:
    node_ptr = dataset.graphs.node_ptr
    largest = int((node_ptr[1:] - node_ptr[:-1]).max())
    if largest <= MAX_KRON_NODES:
        return None
    return (
        f"Kron reduction of its largest graph ({largest:,} nodes) would need "
        f"{8 * largest**2 / 1e9:.0f} GB; the limit is {MAX_KRON_NODES:,} nodes."
    )
