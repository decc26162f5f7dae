"""Further attributes of PyG graphs, such as `pos`, packed so that they batch as they do in PyG."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import content_hash
from cosgnn.data.graphs import pointers, ranges

Owner = Literal["node", "edge", "graph"]


class Field(NamedTuple):
    """One attribute of G graphs, laid end to end in its own type."""

    values: NDArray[Any]
    """[rows, ...]; the axis along which PyG joins the graphs has been moved to the front."""
    ptr: NDArray[np.int64]
    """[G + 1]; graph g owns rows ptr[g]:ptr[g + 1]."""
    steps: NDArray[Any]
    """[G, ...]; what each graph adds to the values of those after it in a batch, as in `face`."""
    dim: int | None = 0
    """Where that axis belongs. It is None if the graphs' values are stacked along a new one."""
    owner: Owner = "graph"
    """Rows of nodes and edges are in the store's order, and follow them if they move or go."""

    @property
    def fingerprint(self) -> str:
        return content_hash(self.values, self.ptr, self.steps, str(self.dim))

    def select(self, graphs: NDArray[np.int64]) -> "Field":
        counts = self.ptr[graphs + 1] - self.ptr[graphs]
        values = self.values[ranges(self.ptr[graphs], counts)]
        return self._replace(values=values, ptr=pointers(counts), steps=self.steps[graphs])

    def of_graph(self, graph: int) -> NDArray[Any]:
        """A copy of one graph's value, in the shape that its `Data` had."""
        rows = self.values[self.ptr[graph] : self.ptr[graph + 1]]
        return np.array(rows[0] if self.dim is None else np.moveaxis(rows, 0, self.dim), order="C")


Fields = Mapping[str, Field]


def pack_field(name: str, graphs: Sequence[Any]) -> Field:
    """Pack an attribute of `Data` objects, by their own rules of batching.

    Raises:
        ValueError: It cannot be batched. The message goes on from "it".
    """
    import torch

    values = [data[name] if name in data._store else None for data in graphs]
    if any(value is None for value in values):
        raise ValueError("is missing in some graphs")
    if not all(isinstance(value, torch.Tensor | int | float) for value in values):
        raise ValueError(f"is a {type(values[0]).__name__}, and not a tensor or a number")
    tensors = [torch.as_tensor(value) for value in values]
    if any(tensor.layout != torch.strided for tensor in tensors):
        raise ValueError("is a sparse tensor")
    try:
        first = next((tensor for tensor in tensors if tensor.numel()), tensors[0])
        dim = graphs[0].__cat_dim__(name, first, graphs[0]._store) if first.dim() else None
        if dim is None:
            tensors = [tensor[None] for tensor in tensors]
        counts = [tensor.size(dim or 0) for tensor in tensors]
        joined = torch.cat(tensors, dim or 0).detach().cpu()
        steps = np.array(
            [data.__inc__(name, v, data._store) for data, v in zip(graphs, values, strict=True)]
        )
        # A step may be a tensor, which is broadcast against the graph's value.
        steps = steps.reshape(len(steps), *[1] * (joined.dim() + 1 - steps.ndim), *steps.shape[1:])
        steps = steps.squeeze(1 + (dim or 0) % joined.dim())
        packed = np.ascontiguousarray(joined.movedim(dim or 0, 0).numpy())
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise ValueError(f"cannot be batched ({error})") from None
    return Field(packed, pointers(counts), steps, dim)


def join_fields(parts: Sequence[Field]) -> Field:
    """The graphs of each part follow those of the one before."""
    return parts[0]._replace(
        values=np.concatenate([part.values for part in parts]),
        ptr=pointers(np.concatenate([np.diff(part.ptr) for part in parts])),
        steps=np.concatenate([part.steps for part in parts]),
    )
