import numpy as np
from torch import Tensor

from cosgnn.jit import helper
from cosgnn.ops.cpu.compile import Array, Call, Kernel, kernel
from cosgnn.ops.cpu.matmul import bind_matmul


def _streams(x: Tensor, streams: int) -> Array:
    rows, channels = x.shape
    return x.numpy().reshape(rows, streams, channels // streams).transpose(1, 0, 2)


@Kernel
def linear(x: Tensor, weight: Tensor, transpose: bool, bf16: bool, out: Tensor) -> Call:
    matrices = weight.numpy().transpose(0, 2, 1) if transpose else weight.numpy()
    return bind_matmul(_streams(x, len(matrices)), matrices, _streams(out, len(matrices)), bf16)


@Kernel
def linear_weight_gradient(grad: Tensor, x: Tensor, bf16: bool, out: Tensor) -> Call:
    streams = out.shape[0]
    return bind_matmul(
        _streams(x, streams).transpose(0, 2, 1), _streams(grad, streams), out.numpy(), bf16
    )


@helper
def _mix(value: np.uint32) -> np.uint32:
    """MurmurHash3's 32-bit finaliser."""
    value = np.uint32((value ^ (value >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    value = np.uint32((value ^ (value >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(value ^ (value >> np.uint32(16)))


@helper
def _is_dropped(position: int, salt: np.uint32, threshold: int) -> np.bool_:
    noise = _mix(np.uint32(_mix(np.uint32(position)) ^ salt)) >> np.uint32(8)
    return np.int32(noise) < np.int32(threshold)


@kernel
def dropout(
    x: Array, key: Array, threshold: int, scale: float, addend: Array | None, out: Array
) -> None:
    rows, channels = x.shape
    real, salt = x.dtype.type, _mix(np.uint32(key[0]))
    for i in range(rows):
        for c in range(channels):
            factor = real(0) if _is_dropped(i * channels + c, salt, threshold) else real(scale)
            out[i, c] = factor * x[i, c] if addend is None else factor * x[i, c] + addend[i, c]


@kernel
def bias_relu(x: Array, bias: Array, key: Array, threshold: int, scale: float, out: Array) -> None:
    rows, channels = x.shape
    real, salt = x.dtype.type, _mix(np.uint32(key[0] if threshold else 0))
    for i in range(rows):
        for c in range(channels):
            value = x[i, c] + bias[c]
            out[i, c] = real(0) if value <= 0 else value
        if threshold:
            for c in range(channels):
                is_dropped = _is_dropped(i * channels + c, salt, threshold)
                out[i, c] *= real(0) if is_dropped else real(scale)


@kernel
def bias_relu_backward(
    grad: Array, out: Array, scale: float, grad_x: Array, grad_bias: Array
) -> None:
    rows, channels = out.shape
    real = out.dtype.type
    for c in range(channels):
        grad_bias[c] = 0
    for i in range(rows):
        row, incoming, target = out[i], grad[i], grad_x[i]
        for c in range(channels):
            value = real(scale) * incoming[c]
            target[c] = passed = real(0) if row[c] <= 0 else value
            grad_bias[c] += passed
