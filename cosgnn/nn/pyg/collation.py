"""A real PyG `Batch` from tensors that are already joined."""

import copy
from functools import cache
from typing import Any

import torch
from torch import Tensor


def as_pyg_batch(fields: dict[str, Tensor], edge_index: Tensor, graph: Tensor, ptr: Tensor) -> Any:
    """What `Batch.from_data_list` would give, so that `to_data_list` and indexing work too."""
    data = copy.copy(_empty_batch())
    for name, value in (fields | {"edge_index": edge_index, "batch": graph, "ptr": ptr}).items():
        data[name] = value
    edge_ptr, graph_ptr = torch.searchsorted(edge_index[0], ptr), torch.arange(len(ptr))
    bounds = {"edge_attr": edge_ptr, "graph_stats": graph_ptr}
    data._num_graphs = len(ptr) - 1
    data._slice_dict = {name: bounds.get(name, ptr) for name in fields} | {"edge_index": edge_ptr}
    data._inc_dict = dict.fromkeys(fields) | {"edge_index": ptr[:-1]}
    return data


@cache
def _empty_batch() -> Any:
    """Return a `Batch` to copy at each step, as constructing one is slow: it defines a class."""
    from torch_geometric.data import Batch

    return Batch()
