import math

import triton
import triton.language as tl
from torch import Tensor

BLOCK = tl.constexpr(1024)


def adam(
    grad: Tensor,
    rates: Tensor,
    step: Tensor,
    beta1: float,
    beta2: float,
    epsilon: float,
    share: float,
    mean: Tensor,
    square: Tensor,
    state: Tensor,
    average: Tensor,
) -> None:
    # Single precision holds 1 - beta and log(beta) far better than it holds beta.
    _adam[(triton.cdiv(len(state), BLOCK.value),)](
        grad, rates, step, 1 - beta1, 1 - beta2, math.log(beta1), math.log(beta2), epsilon,
        share, mean, square, state, average, len(grad), len(average),
    )  # fmt: skip


@triton.jit
def _adam(
    grad: tl.tensor,
    rates: tl.tensor,
    step: tl.tensor,
    uptake1: tl.tensor,
    uptake2: tl.tensor,
    log_beta1: tl.tensor,
    log_beta2: tl.tensor,
    epsilon: tl.tensor,
    share: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    state: tl.tensor,
    average: tl.tensor,
    trained: tl.tensor,
    averaged: tl.tensor,
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < trained
    steps = tl.load(step).to(tl.float64)
    lr = tl.load(rates) / (1 - tl.exp(steps * log_beta1)).to(tl.float32)
    correction = 1 / tl.sqrt((1 - tl.exp(steps * log_beta2)).to(tl.float32))
    parameter = tl.load(state + at, inside | (at < averaged), 0.0)
    value = tl.load(grad + at, inside, 0.0) + tl.load(rates + 1) * parameter
    first, second = tl.load(mean + at, inside, 0.0), tl.load(square + at, inside, 0.0)
    first += uptake1 * (value - first)
    second += uptake2 * (value * value - second)
    tl.store(mean + at, first, inside)
    tl.store(square + at, second, inside)
    parameter *= tl.where(inside, 1 - tl.load(rates + 2), 1.0)
    parameter -= tl.where(inside, lr * first / (tl.sqrt(second) * correction + epsilon), 0.0)
    tl.store(state + at, parameter, inside)
    window, earlier = share * steps.to(tl.float32), tl.load(average + at, at < averaged, 0.0)
    moved = earlier + (parameter - earlier) / tl.maximum(window, 1.0)
    tl.store(average + at, tl.where(window <= 1, parameter, moved), at < averaged)
