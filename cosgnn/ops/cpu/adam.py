import math

from cosgnn.ops.cpu.compile import Array, kernel


@kernel
def adam(
    grad: Array,
    rates: Array,
    step: Array,
    beta1: float,
    beta2: float,
    epsilon: float,
    share: float,
    mean: Array,
    square: Array,
    state: Array,
    average: Array,
) -> None:
    real = state.dtype.type
    steps = float(step[0])
    lr, weight_decay = real(rates[0] / (1 - beta1**steps)), rates[1]
    kept = real(1) - rates[2]
    correction = real(1 / math.sqrt(1 - beta2**steps))
    for i in range(len(grad)):
        value = grad[i] + weight_decay * state[i]
        mean[i] = first = mean[i] + real(1 - beta1) * (value - mean[i])
        square[i] = second = real(beta2) * square[i] + real(1 - beta2) * value * value
        move = lr * first / (real(math.sqrt(second)) * correction + real(epsilon))
        state[i] = kept * state[i] - move
    uptake = real(1 / (share * steps))
    for i in range(len(average)):
        average[i] = state[i] if uptake >= 1 else average[i] + uptake * (state[i] - average[i])
