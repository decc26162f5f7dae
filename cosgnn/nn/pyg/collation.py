"""A real PyG `Batch` from tensors that are already joined."""

import copy
from collections.abc import Mapping
from functools import cache
from typing import Any

import torch
from torch import Tensor

from cosgnn.errors import InputError
from cosgnn.nn.batch import BatchedField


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


def add_fields(data: Any, fields: Mapping[str, BatchedField]) -> None:
    """Set further attributes of such a batch. "num_nodes" gives its graphs new sizes."""
    for name, (values, ptr, increments, _) in fields.items():
        if name == "num_nodes":
            data.batch = torch.repeat_interleave(values)
            data.ptr = torch.cat([values.new_zeros(1), values.cumsum(0)])
        else:
            if increments is not None and increments.numel() == len(increments):
                increments = increments.flatten()
            data[name], data._slice_dict[name], data._inc_dict[name] = values, ptr, increments


def extended(features: Tensor, own_ptr: Tensor, appended: BatchedField) -> BatchedField:
    """Put a transform's columns after the features, which are 0 in the rows that it added."""
    if len(appended.values) > len(features):
        shift = (appended.ptr - own_ptr)[:-1].repeat_interleave(own_ptr.diff())
        rows = shift + torch.arange(len(features), device=shift.device)
        blank = features.new_zeros((len(appended.values), features.shape[1]))
        features = blank.index_copy(0, rows, features)
    return appended._replace(values=torch.cat([features, appended.values], dim=1))


def code_columns(labels: Tensor) -> int:
    """How many leading columns can index a table. Text and folded-in edge labels are hashes."""
    if not (count := int((labels.abs() < 2**31).all(dim=0).cumprod(dim=0).sum())):
        raise InputError("It sets raw_labels, and no node labels here are whole numbers.")
    return count


@cache
def _empty_batch() -> Any:
    """Return a `Batch` to copy at each step, as constructing one is slow: it defines a class."""
    from torch_geometric.data import Batch

    return Batch()
