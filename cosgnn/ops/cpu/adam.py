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
    mean: Array,
    square: Array,
    parameters: Array,
) -> None:
    real = parameters.dtype.type
    lr, weight_decay = real(rates[0] / (1 - beta1 ** step[0])), rates[1]
    correction = real(1 / math.sqrt(1 - beta2 ** step[0]))
    for i in range(len(grad)):
        value = grad[i] + weight_decay * parameters[i]
        mean[i] = first = mean[i] + real(1 - beta1) * (value - mean[i])
        square[i] = second = real(beta2) * square[i] + real(1 - beta2) * value * value
        parameters[i] -= lr * first / (real(math.sqrt(second)) * correction + real(epsilon))
