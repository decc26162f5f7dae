"""Products with a small weight matrix, all streams in one launch.

cuBLAS takes a launch for each stream, and often another to add up a split sum. At these sizes a
step's time goes by its number of launches.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import MAX_CHUNKS
from cosgnn.ops.plain import by_stream

TILE, STEPS = tl.constexpr(64), tl.constexpr(32)
"""A program computes a square of this side, and takes so many terms of its sums at a time."""
CHUNK_DEPTH = 1024
"""A longer sum is split among programs."""


def linear(x: Tensor, weight: Tensor, transpose: bool, bf16: bool, out: Tensor) -> None:
    a, target = by_stream(x, len(weight)), by_stream(out, len(weight))
    _multiply(a, weight.mT if transpose else weight, target[None], over_nodes=False)


def linear_weight_gradient(grad: Tensor, x: Tensor, bf16: bool, out: Tensor) -> None:
    chunks = min(triton.cdiv(len(x), CHUNK_DEPTH), MAX_CHUNKS.value)
    sums = out.new_empty((chunks, *out.shape)) if chunks > 1 else out[None]
    _multiply(by_stream(x, len(out)).mT, by_stream(grad, len(out)), sums, over_nodes=True)
    if chunks > 1:
        torch.sum(sums, 0, out=out)


def _multiply(a: Tensor, b: Tensor, out: Tensor, *, over_nodes: bool) -> None:
    """out[:, s].sum(0) = a[s] @ b[s]. Torch's own setting says whether TF32 may be used."""
    chunks, streams, rows, columns = out.shape
    depth = a.shape[2]
    tiles = triton.cdiv(rows, TILE.value) * triton.cdiv(columns, TILE.value)
    precision = "tf32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "ieee"
    _matmul[tiles, streams, chunks](
        a, b, out, *a.stride(), *b.stride(), out.stride(0) * over_nodes, *out.stride()[1:3],
        *((depth, rows) if over_nodes else (rows, depth)), columns,
        STEPS.value * triton.cdiv(depth, STEPS.value * chunks), over_nodes, precision,
    )  # fmt: skip


@triton.jit(do_not_specialize=["nodes"])
def _matmul(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    a_stream: tl.tensor,
    a_row: tl.tensor,
    a_step: tl.tensor,
    b_stream: tl.tensor,
    b_step: tl.tensor,
    b_column: tl.tensor,
    out_chunk: tl.tensor,
    out_stream: tl.tensor,
    out_row: tl.tensor,
    nodes: tl.tensor,
    width: tl.tensor,
    columns: tl.tensor,
    chunk_depth: tl.tensor,
    over_nodes: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    # The number of nodes is passed apart, so that a new one never compiles the kernel again.
    if over_nodes:
        rows, depth = width, nodes
    else:
        rows, depth = nodes, width
    stream, chunk = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)
    across = tl.cdiv(columns, TILE)
    r = (tl.program_id(0) // across).to(tl.int64) * TILE + tl.arange(0, TILE)[:, None]
    c = (tl.program_id(0) % across).to(tl.int64) * TILE + tl.arange(0, TILE)[None, :]
    a += stream * a_stream + r * a_row
    b += stream * b_stream + c * b_column
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in range(0, chunk_depth, STEPS):
        k = chunk * chunk_depth + step + tl.arange(0, STEPS)
        left = tl.load(a + k[None, :] * a_step, (r < rows) & (k < depth)[None, :], 0.0)
        right = tl.load(b + k[:, None] * b_step, (k < depth)[:, None] & (c < columns), 0.0)
        total = tl.dot(left, right, total, input_precision=precision)
    out += chunk * out_chunk + stream * out_stream + r * out_row + c
    tl.store(out, total, (r < rows) & (c < columns))
