"""A stack of `ConvBlock`s, with the options that all of its convolutions share."""

from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, classifier
from cosgnn.nn.edges.block import ConvBlock, VirtualNode
from cosgnn.nn.edges.inputs import WALKS, EdgeNetwork, WalkSteps
from cosgnn.nn.scaling import Scaler
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag, checked, extended_signature


class BlockNetwork(EdgeNetwork):
    """Embeds the nodes, applies a `ConvBlock` for each convolution, and reads out.

    A subclass defines `make_conv`. Its own options are keyword-only, and it hands the rest on.

    Args:
        in_channels: Width of the node features.
        hidden_channels: Width of every layer.
        out_channels: Number of classes or targets.
        edge_in_channels: Width of `edge_attr`; 0 if there is none.
        num_layers: Number of blocks.
        readout: "mean", "max" or "sum".
        readout_layers: Read out the "last" layer, or "all" side by side.
        head: "mlp" for the three-layer classifier, or "linear".
        dropout: Probability of dropout in the three-layer classifier.
        node_dropout: Probability of dropout on the nodes, in each block.
        residual: Whether a block adds its input.
        feed_forward: Whether a block ends in an MLP of twice the width.
        last_relu: False leaves out the last block's ReLU, as OGB's baselines do.
        virtual_node: Whether each graph has a state that its nodes read and write at each layer.
        walk_steps: The columns of `random_walk_pe`, whose linear map is added to the input.
    """

    streams: ClassVar[int] = 1
    """How many copies of the graph lie side by side in a row."""

    def __init_subclass__(cls) -> None:
        cls.__signature__ = extended_signature(cls.__bases__[-1], cls.__init__)  # type: ignore[attr-defined]

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        edge_in_channels: int = 0,
        num_layers: Count = 3,
        readout: Readout = "mean",
        readout_layers: Literal["last", "all"] = "last",
        head: Literal["mlp", "linear"] = "mlp",
        dropout: Dropout = 0.0,
        node_dropout: Dropout = 0.0,
        residual: Flag = True,
        feed_forward: Flag = False,
        last_relu: Flag = True,
        virtual_node: Flag = False,
        walk_steps: WalkSteps = 0,
    ) -> None:
        super().__init__(width := hidden_channels, num_layers, readout, dropout)
        self.edge_in_channels, self.node_dropout = edge_in_channels, node_dropout
        self.residual, self.has_feed_forward, self.last_relu = residual, feed_forward, last_relu
        self.node_input = Linear(in_channels, width, glorot=True)
        self.walk_scaler = Scaler(walk_steps)
        self.walk_input = Linear(walk_steps, width) if walk_steps else None
        self.layers = nn.ModuleList(map(self.make_block, range(num_layers)))
        self.virtual_start = (
            nn.Parameter(torch.zeros(1, self.streams * width)) if virtual_node else None
        )
        self.virtual_layers = nn.ModuleList(
            VirtualNode(width, self.streams, node_dropout, residual=residual)
            for _ in range(virtual_node * (num_layers - 1))
        )
        self.first_read = 0 if readout_layers == "all" else num_layers - 1
        self.pooled_channels = (num_layers - self.first_read) * self.streams * width
        if head == "linear":
            self.classifier = nn.Linear(self.embedding_channels, out_channels)
        else:
            self.classifier = classifier(self.embedding_channels, width, out_channels, dropout)

    @property
    def embedding_channels(self) -> int:
        return self.pooled_channels

    def make_conv(self, depth: int) -> nn.Module:
        """Return the convolution of the block at this depth, which keeps the width."""
        raise NotImplementedError

    def make_block(self, depth: int) -> nn.Module:
        return ConvBlock(
            self.make_conv(depth), self.hidden_channels, self.streams, self.node_dropout,
            residual=self.residual, feed_forward=self.has_feed_forward,
            relu=self.last_relu or depth < self.num_layers - 1,
        )  # fmt: skip

    def fit_scalers(self, data: Any) -> None:
        super().fit_scalers(data)
        if self.walk_input:
            batch = self.convert(data)
            self.walk_scaler.fit(_walks(batch), batch.real_weight())

    def embed_nodes(self, batch: GraphBatch) -> Tensor:
        x = self.node_input(batch.x)
        return x + self.walk_input(self.walk_scaler(_walks(batch))) if self.walk_input else x

    def embed_edges(self, batch: GraphBatch) -> Any:
        """Return what the first block is given as e."""
        return batch.edge_attr

    def embed(self, batch: GraphBatch) -> Tensor:
        return self.run_blocks(self.embed_nodes(batch), batch)

    def run_blocks(self, x: Tensor, batch: GraphBatch) -> Tensor:
        """From the embedded nodes to the readout."""
        if batch.edge_attr is not None and batch.edge_attr.shape[1] != self.edge_in_channels:
            raise InputError(
                f"`edge_attr` has {batch.edge_attr.shape[1]} columns, and edge_in_channels is "
                f"{self.edge_in_channels}. Make them equal."
            )
        e, state, pooled = self.embed_edges(batch), None, []
        if self.virtual_start is not None:
            state = self.virtual_start.expand(len(batch.segments.ptr) - 1, -1)
            # Twins each read the state once, however many of them a row stands for.
            once = batch.segments._replace(weight=batch.segments.weight.clamp(max=1))
        for depth, block in enumerate(self.layers):
            if state is not None:
                x = x + ops.spread(state, once)
            if depth < len(self.virtual_layers):
                state = self.virtual_layers[depth](state, x, batch)
            x, e = block(x, e, batch)
            if depth >= self.first_read:
                pooled.append(self.read_out(x, batch))
        return torch.cat(pooled, dim=1)


def _walks(batch: GraphBatch) -> Tensor:
    if WALKS not in batch.tables:
        raise InputError(
            f"With walk_steps, the graphs need `{WALKS}`. Apply PyG's AddRandomWalkPE."
        )
    return batch.tables[WALKS]
