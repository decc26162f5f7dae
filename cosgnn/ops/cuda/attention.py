import triton
import triton.language as tl
from torch import Tensor

EDGES = tl.constexpr(16)


def attend(
    x: Tensor,
    scores: Tensor,
    start: Tensor,
    stop: Tensor,
    offset: Tensor,
    weight: Tensor,
    negative_slope: float,
    out: Tensor,
    log_total: Tensor,
) -> None:
    rows, heads, channels = x.shape
    _attend[rows, heads](
        x, scores, start, stop, offset, weight, negative_slope, out, log_total,
        heads, channels, triton.next_power_of_2(channels), num_warps=1,
    )  # fmt: skip


def attend_backward(
    grad: Tensor,
    x: Tensor,
    scores: Tensor,
    log_total: Tensor,
    baseline: Tensor,
    start: Tensor,
    stop: Tensor,
    offset: Tensor,
    weight: Tensor,
    reverse_weight: Tensor,
    negative_slope: float,
    grad_x: Tensor,
    grad_scores: Tensor,
) -> None:
    rows, heads, channels = x.shape
    _attend_backward[rows, heads](
        grad, x, scores, log_total, baseline, start, stop, offset, weight, reverse_weight,
        negative_slope, grad_x, grad_scores,
        heads, channels, triton.next_power_of_2(channels), num_warps=1,
    )  # fmt: skip


@triton.jit
def _neighbours(
    offset: tl.tensor, row: tl.tensor, first: tl.tensor, start: tl.tensor, stop: tl.tensor
) -> tuple:
    """Edges from `first`, which of them are real, and their far rows.

    The step before the row's first edge is the row's own turn.
    """
    edge = first + tl.arange(0, EDGES)
    real = (edge >= start) & (edge < stop)
    return edge, real, row + tl.load(offset + edge, real, 0)


@triton.jit
def _attend(
    x: tl.tensor,
    scores: tl.tensor,
    starts: tl.tensor,
    stops: tl.tensor,
    offset: tl.tensor,
    weight: tl.tensor,
    slope: tl.tensor,
    out: tl.tensor,
    log_total: tl.tensor,
    heads: tl.tensor,
    channels: tl.tensor,
    width: tl.constexpr,
) -> None:
    row, head, c = tl.program_id(0).to(tl.int64), tl.program_id(1), tl.arange(0, width)
    own = row * heads + head
    start, stop, receive = tl.load(starts + row), tl.load(stops + row), tl.load(scores + 2 * own)
    peak, total = tl.full((), float("-inf"), tl.float32), tl.zeros((), tl.float32)
    mixed = tl.zeros((width,), tl.float32)
    for first in range(start - 1, stop, EDGES):
        edge, real, far = _neighbours(offset, row, first, start, stop)
        other = far * heads + head
        # Lanes past the last edge point at the row itself, with no weight.
        count = tl.where(edge < stop, tl.load(weight + edge, real, 1.0), 0.0)
        score = receive + tl.load(scores + 2 * other + 1)
        score = tl.where(score > 0, score, slope * score)
        higher = tl.maximum(peak, tl.max(score, 0))
        mass, decay = count * tl.exp(score - higher), tl.exp(peak - higher)
        inside = (edge < stop)[:, None] & (c < channels)[None, :]
        values = tl.load(x + other[:, None] * channels + c[None, :], inside, 0.0)
        mixed = mixed * decay + tl.sum(mass[:, None] * values, 0)
        total, peak = total * decay + tl.sum(mass, 0), higher
    tl.store(out + own * channels + c, mixed / total, c < channels)
    tl.store(log_total + own, peak + tl.log(total))


@triton.jit
def _attend_backward(
    grad: tl.tensor,
    x: tl.tensor,
    scores: tl.tensor,
    log_total: tl.tensor,
    baseline: tl.tensor,
    starts: tl.tensor,
    stops: tl.tensor,
    offset: tl.tensor,
    weight: tl.tensor,
    reverse_weight: tl.tensor,
    slope: tl.tensor,
    grad_x: tl.tensor,
    grad_scores: tl.tensor,
    heads: tl.tensor,
    channels: tl.tensor,
    width: tl.constexpr,
) -> None:
    """The pattern is symmetric, so one walk serves a row both as receiver and as sender."""
    row, head, c = tl.program_id(0).to(tl.int64), tl.program_id(1), tl.arange(0, width)
    own = row * heads + head
    start, stop = tl.load(starts + row), tl.load(stops + row)
    own_x = tl.load(x + own * channels + c, c < channels, 0.0)
    own_grad = tl.load(grad + own * channels + c, c < channels, 0.0)
    as_receiver, as_sender = tl.zeros((EDGES,), tl.float32), tl.zeros((EDGES,), tl.float32)
    total = tl.zeros((width,), tl.float32)
    for first in range(start - 1, stop, EDGES):
        edge, real, far = _neighbours(offset, row, first, start, stop)
        other = far * heads + head
        at = other[:, None] * channels + c[None, :]
        inside = (edge < stop)[:, None] & (c < channels)[None, :]
        other_x, other_grad = tl.load(x + at, inside, 0.0), tl.load(grad + at, inside, 0.0)

        count = tl.where(edge < stop, tl.load(weight + edge, real, 1.0), 0.0)
        _, gained = _attention(scores, log_total, own, other, count, slope)
        as_receiver += gained * (tl.sum(own_grad[None, :] * other_x, 1) - tl.load(baseline + own))

        count = tl.where(edge < stop, tl.load(reverse_weight + edge, real, 1.0), 0.0)
        attention, gained = _attention(scores, log_total, other, own, count, slope)
        as_sender += gained * (tl.sum(other_grad * own_x[None, :], 1) - tl.load(baseline + other))
        total += tl.sum(attention[:, None] * other_grad, 0)
    tl.store(grad_x + own * channels + c, total, c < channels)
    tl.store(grad_scores + 2 * own, tl.sum(as_receiver, 0))
    tl.store(grad_scores + 2 * own + 1, tl.sum(as_sender, 0))


@triton.jit
def _attention(
    scores: tl.tensor,
    log_total: tl.tensor,
    receiver: tl.tensor,
    sender: tl.tensor,
    count: tl.tensor,
    slope: tl.tensor,
) -> tuple:
    """Each edge's attention, and that times the slope of LeakyReLU at its score."""
    score = tl.load(scores + 2 * receiver) + tl.load(scores + 2 * sender + 1)
    gain = tl.where(score > 0, 1.0, slope)
    attention = count * tl.exp(gain * score - tl.load(log_total + receiver))
    return attention, gain * attention
