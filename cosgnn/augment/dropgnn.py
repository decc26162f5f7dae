"""DropGNN (Papp, Martinkus, Faber and Wattenhofer, 2021)."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import classifier
from cosgnn.nn.models.gin import GIN
from cosgnn.nn.noise import Noise
from cosgnn.options import Count, Dropout, Flag, NonNegativeInt, checked

AUXILIARY_SHARE = 0.25
GROUP_BYTES = {"cpu": 2**25, "cuda": 2**28}
"""Runs are computed in groups of about this size, which on a CPU stays in the cache."""
HELD_BYTES = 2**28
"""If all runs together need more than this, each group is recomputed in the backward pass."""
MAX_DRAW_BYTES = 8e9
"""The memory limit for drawing which nodes to drop, which is done for all runs at once."""

_BYTES_PER_DRAW = 24


class DropGNN(GIN):
    """GIN on many copies (runs) of a graph that each lack a few nodes, averaged over the runs.

    With m the training graphs' mean size, a node is dropped with probability 2 / (1 + m), in
    prediction too. A second classifier learns from each run alone. `Backbone` explains the other
    arguments; the readout is "mean" or "sum", as only these let each run be pooled alone.

    Args:
        runs: The number of copies, or 0 for m.
        drop: "nodes" removes them, as the paper does. "inputs" only blanks their features, as its
            code does.
    """

    merges_twins = capturable = False

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 3,
        readout: Literal["mean", "sum"] = "sum",
        dropout: Dropout = 0.5,
        train_eps: Flag = False,
        runs: NonNegativeInt = 0,
        drop: Literal["nodes", "inputs"] = "nodes",
    ) -> None:
        super().__init__(
            in_channels, hidden_channels, out_channels,
            num_layers=num_layers, readout=readout, dropout=dropout, train_eps=train_eps,
        )  # fmt: skip
        self.runs, self.drop, self.probability = runs, drop, 0.0
        self.noise = Noise()
        self.auxiliary = classifier(self.pooled_channels, hidden_channels, out_channels, dropout)
        self._row_bytes = 4 * (3 * in_channels + (6 * num_layers + 3) * hidden_channels)

    def adapt(self, training: GraphBatch) -> None:
        mean_size = max(round(len(training.x) / (len(training.segments.ptr) - 1)), 2)
        self.runs, self.probability = self.runs or mean_size, 2 / (1 + mean_size)
        self._check_memory(int(training.segments.ptr.diff().max()))

    def sizes(self) -> dict[str, Any]:
        return {"runs": self.runs, "probability": self.probability}

    def resize(self, sizes: Mapping[str, Any]) -> None:
        self.runs, self.probability = sizes["runs"], sizes["probability"]

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        return rows * (self._row_bytes + _BYTES_PER_DRAW * self.runs)

    def embed(self, batch: GraphBatch) -> Tensor:
        return self.embed_runs(batch).mean(dim=0)

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        runs = self.embed_runs(batch)
        alone = self.auxiliary(runs.flatten(0, 1)).unflatten(0, runs.shape[:2])
        main = criterion(self.classifier(runs.mean(dim=0)))
        return main.lerp(torch.vmap(criterion)(alone).mean(), AUXILIARY_SHARE)

    def embed_runs(self, batch: GraphBatch) -> Tensor:
        """Returns [runs, G, channels]."""
        self._check_memory(len(batch.x))
        present = (self.noise(batch, self.runs) >= self.probability).T
        # Every group holds the whole batch, so that batch norm always sees many graphs.
        size = present.numel() * self._row_bytes
        groups = present.chunk(1 + size // GROUP_BYTES[present.device.type])
        if size <= HELD_BYTES:
            return torch.cat([self._run(batch, group) for group in groups])
        return _InGroups.apply(partial(self._run, batch), groups, *self.layers.parameters())

    def _check_memory(self, nodes: int) -> None:
        if (needed := _BYTES_PER_DRAW * nodes * self.runs) > MAX_DRAW_BYTES:
            raise MemoryError(
                f"{self.runs:,} runs on {nodes:,} nodes would need about {needed / 1e9:,.0f} GB, "
                f"and the limit is {MAX_DRAW_BYTES / 1e9:.0f} GB. Set runs to "
                f"{MAX_DRAW_BYTES // (_BYTES_PER_DRAW * nodes):,.0f} or fewer."
            )

    def _run(self, batch: GraphBatch, present: Tensor) -> Tensor:
        runs, whole = len(present), _repeat(batch, len(present))
        mask = present.reshape(-1, 1).to(batch.x.dtype)
        removes = self.drop == "nodes"
        left = whole.induced(mask[:, 0]) if removes else whole
        x = whole.x * mask
        pooled = [self.read_out(x, whole)]
        for layer in self.layers:
            x = layer(x, left) * mask if removes else layer(x, left)
            pooled.append(self.read_out(x, whole))
        return torch.cat(pooled, dim=1).unflatten(0, (runs, -1))


class _InGroups(torch.autograd.Function):
    """Joins the groups' results, and holds one group's activations at a time.

    Torch's own checkpointing keeps every group's autograd graph, whose small pieces fragment the
    heap until it is many times larger.
    """

    @staticmethod
    def forward(ctx: Any, run: Callable, groups: tuple[Tensor, ...], *parameters: Tensor) -> Tensor:
        ctx.run, ctx.groups, ctx.parameters = run, groups, parameters
        first = run(groups[0])
        out = first.new_empty((sum(map(len, groups)), *first.shape[1:]))
        for group, target in zip(groups, out.split(len(first)), strict=True):
            target.copy_(first if group is groups[0] else run(group))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        totals = [torch.zeros_like(parameter) for parameter in ctx.parameters]
        for group, part in zip(ctx.groups, grad.split(len(ctx.groups[0])), strict=True):
            with torch.enable_grad():
                gradients = torch.autograd.grad((ctx.run(group) * part).sum(), ctx.parameters)
            torch._foreach_add_(totals, gradients)
        return None, None, *totals


def _repeat(batch: GraphBatch, times: int) -> GraphBatch:
    """Copies of a batch without padding. Edges are offsets, so the copies share them."""
    (start, stop, *edges), (ptr, graph, weight) = batch.adjacency, batch.segments
    copy = torch.arange(times, device=ptr.device)[:, None]
    segments = ops.Segments(
        torch.cat([ptr[:1], (ptr[1:] + copy * len(graph)).flatten()]),
        (graph + copy * (len(ptr) - 1)).flatten(),
        weight.repeat(times),
    )
    adjacency = ops.Adjacency(start.repeat(times), stop.repeat(times), *edges)
    return GraphBatch(batch.x.repeat(times, 1), adjacency, segments, batch.degree.repeat(times))
