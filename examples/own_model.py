"""Rank a plain PyG model against CoS-GIN: `python own_model.py`.

From the shell: cosgnn sweep --methods own_model.py:MyNet,cos-gin --datasets MUTAG --out runs/mine
"""

from torch import nn
from torch_geometric.nn import GraphConv, global_add_pool

import bench


class MyNet(nn.Module):
    search_space = {"hidden_channels": [32, 64], "aggr": ["add", "max"]}  # noqa: RUF012

    def __init__(self, in_channels, out_channels, hidden_channels, aggr):
        super().__init__()
        self.first = GraphConv(in_channels, hidden_channels, aggr)
        self.second = GraphConv(hidden_channels, hidden_channels, aggr)
        self.head = nn.Linear(hidden_channels, out_channels)

    def forward(self, data):
        x = self.first(data.x, data.edge_index).relu()
        x = self.second(x, data.edge_index).relu()
        return self.head(global_add_pool(x, data.batch))


# The sweep imports this file to find MyNet, so the guard is needed.
if __name__ == "__main__":
    result = bench.sweep(
        methods=[f"{__file__}:MyNet", "cos-gin"],
        datasets=["demo-cycles"],
        trials=2,
        folds=3,
        epochs=8,
        serial=True,  # Leave this out to use every core, through Ray.
        out="runs/own-model",
    )
    print(result.leaderboard.to_string(index=False))
