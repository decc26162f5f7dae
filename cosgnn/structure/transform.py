"""The statistics as a PyTorch Geometric transform."""

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform

from cosgnn.data.packing import pack_graphs
from cosgnn.errors import InputError
from cosgnn.structure.compute import compute_structure


class AddStructure(BaseTransform):
    """Add the unscaled statistics that CoS-GNN takes (Section 4.1 of the paper).

    Sets `node_stats`, [num_nodes, 7], and `graph_stats`, [1, 6], as float32. They describe the
    simple undirected graph behind `edge_index`, which is itself left as it is. A `Batch` gets
    one row of `graph_stats` for each of its graphs, and is much faster than one call a graph.

    Args:
        cliques: False leaves out the clique statistics, for 5 node and 5 graph columns.

    Example:
        >>> triangle = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]), num_nodes=3)
        >>> data = AddStructure()(triangle)
        >>> data.node_stats[0].tolist(), tuple(data.graph_stats.shape)
        ([2.0, 1.0, 3.0, 1.0, 2.0, 1.0, 0.0], (1, 6))
    """

    def __init__(self, cliques: bool = True) -> None:
        self.cliques = cliques

    def forward(self, data: Data) -> Data:
        if not isinstance(data, Data) or ("adj_t" in data and data.edge_index is None):
            raise InputError(
                "AddStructure needs a homogeneous Data object with an edge_index. "
                "Apply it before ToSparseTensor, and after to_homogeneous()."
            )
        edge_index = data.edge_index
        if edge_index is None:
            edge_index = torch.empty(2, 0, dtype=torch.long)
        edges = edge_index.cpu().numpy().astype(np.int64, copy=False).T
        if edges.ndim != 2 or edges.shape[1] != 2:
            raise InputError(f"edge_index must be [2, edges], got {list(edge_index.shape)}.")
        nodes = data.num_nodes or 0
        if len(edges) and not 0 <= edges.min() <= edges.max() < nodes:
            raise InputError(
                f"edge_index holds nodes {edges.min()} to {edges.max()}, but the graph has nodes "
                f"0 to {nodes - 1}. Correct edge_index or num_nodes."
            )
        sizes = [nodes]
        if isinstance(data, Batch):
            sizes = data.ptr.diff().tolist()
            if not torch.equal(*data.batch[edge_index]):
                raise InputError("edge_index joins different graphs of the batch. Correct it.")

        structure = compute_structure(pack_graphs(sizes, edges)[0], self.cliques)
        device = edge_index.device
        data.node_stats = torch.from_numpy(structure.node.astype(np.float32)).to(device)
        data.graph_stats = torch.from_numpy(structure.graph.astype(np.float32)).to(device)
        return data

    def __repr__(self) -> str:
        # PyG compares this text to tell whether a processed data set is out of date.
        return f"AddStructure(cliques={self.cliques})"
