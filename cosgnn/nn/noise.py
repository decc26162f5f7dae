"""Random numbers for nodes, for methods whose noise stays on in prediction."""

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch

_BITS = 23
_GOLDEN, _MULTIPLIER = 0x9E3779B97F4A7C15 - 2**64, 0xD6E8FEB86659FD93 - 2**64


class Noise(nn.Module):
    """Uniform numbers strictly between 0 and 1: a hash of a key, so a step can be captured.

    Training draws afresh at every call. In prediction a graph's draw depends on the key and on
    that graph alone, and so not on its batch mates or on earlier calls.
    """

    key: Tensor
    calls: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("key", torch.randint(2**62, (1,)))
        self.register_buffer("calls", torch.zeros(1, dtype=torch.int64))

    def forward(self, batch: GraphBatch, columns: int) -> Tensor:
        """Returns [R, columns]."""
        row = torch.arange(len(batch.x), device=batch.x.device)
        if self.training:
            stream = _mix(self.key + self.calls.add_(1))
        else:
            row -= batch.segments.ptr.index_select(0, batch.segments.graph)
            signature = ops.pool(((batch.degree + 1) * (row + 1))[:, None], batch.segments, "sum")
            stream = _mix(self.key - ops.spread(signature, batch.segments).long())
        place = row[:, None] * columns + torch.arange(columns, device=row.device)
        bits = _mix(place.add_(stream)).bitwise_and_(2**_BITS - 1)
        return bits.to(batch.x.dtype).add_(0.5).div_(2**_BITS)


def _mix(value: Tensor) -> Tensor:
    """Two rounds of multiplying and folding the high half down, in place; overflow wraps."""
    for multiplier in (_GOLDEN, _MULTIPLIER):
        value *= multiplier
        value ^= value >> 32
    return value
