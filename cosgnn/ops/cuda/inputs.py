import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import CHANNELS, ROWS, channel_tiles, own_channels, row_tiles, tile

BLOCK = tl.constexpr(128)


def locate(graph_ids: Tensor, ptr: Tensor, graph_start: Tensor, *tables: Tensor) -> None:
    """`tables` are the data set's four, then the six to fill."""
    graphs, rows = len(graph_ids), len(tables[-1])
    _locate[(triton.cdiv(rows, BLOCK.value),)](
        graph_ids, ptr, graph_start, *tables, graphs, graphs.bit_length(), rows, len(tables[0]) - 1
    )


def encode(
    attributes: Tensor,
    mean: Tensor,
    scale: Tensor,
    labels: Tensor,
    vocabulary: Tensor,
    bounds: Tensor,
    out: Tensor,
) -> None:
    _encode[row_tiles(out), channel_tiles(out)](
        attributes, mean, scale, labels, vocabulary, bounds, out, *out.shape,
        attributes.shape[1], labels.shape[1],
    )  # fmt: skip


@triton.jit(do_not_specialize=["graph_ids", "ptr", "graphs", "bits", "size", "spare_row"])
def _locate(
    graph_ids: tl.tensor,
    ptr: tl.tensor,
    graph_start: tl.tensor,
    all_starts: tl.tensor,
    all_stops: tl.tensor,
    all_weights: tl.tensor,
    all_degrees: tl.tensor,
    rows: tl.tensor,
    graph: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    weight: tl.tensor,
    degree: tl.tensor,
    graphs: tl.tensor,
    bits: tl.tensor,
    size: tl.tensor,
    spare_row: tl.tensor,
) -> None:
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    # A binary search, bit by bit, for the last graph that starts at or before each row.
    g = tl.zeros((BLOCK,), tl.int64)
    for bit in range(bits):
        later = tl.minimum(g + (1 << (bits - 1 - bit)), graphs)
        g = tl.where(tl.load(ptr + later) <= i, later, g)
    first = tl.load(graph_start + tl.load(graph_ids + g, g < graphs, 0))
    row, inside = tl.where(g < graphs, first + i - tl.load(ptr + g), spare_row), i < size
    tl.store(rows + i, row, inside)
    tl.store(graph + i, g, inside)
    tl.store(start + i, tl.load(all_starts + row), inside)
    tl.store(stop + i, tl.load(all_stops + row), inside)
    tl.store(weight + i, tl.load(all_weights + row), inside)
    tl.store(degree + i, tl.load(all_degrees + row), inside)


@triton.jit(do_not_specialize=["rows", "channels", "columns", "label_columns"])
def _encode(
    attributes: tl.tensor,
    mean: tl.tensor,
    scale: tl.tensor,
    labels: tl.tensor,
    vocabulary: tl.tensor,
    bounds: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    columns: tl.tensor,
    label_columns: tl.tensor,
) -> None:
    c = own_channels()
    r, at, inside = tile(tl.program_id(0).to(tl.int64) * ROWS, rows, c, channels)
    r, is_attribute = r[:, None], c < columns
    value = tl.load(attributes + r * columns + c[None, :], inside & is_attribute[None, :], 0.0)
    value -= tl.load(mean + c, is_attribute, 0.0)[None, :]
    value *= tl.load(scale + c, is_attribute, 0.0)[None, :]
    # The label column that each channel codes, and the value that it stands for.
    column, is_code = tl.zeros((CHANNELS,), tl.int32), (c >= columns) & (c < channels)
    for k in range(1, label_columns):
        column += (tl.load(bounds + k) <= c - columns).to(tl.int32)
    wanted = tl.load(vocabulary + (c - columns), is_code, 0)[None, :]
    coded = inside & is_code[None, :]
    label = tl.load(labels + r * label_columns + column[None, :], coded, 0)
    tl.store(out + at, tl.where(coded & (label == wanted), 1.0, value), inside)
