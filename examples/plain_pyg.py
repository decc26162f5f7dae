"""CoS-GIN in an ordinary PyG training loop, without a sweep and without Ray."""

import networkx as nx
import torch
from torch.nn.functional import cross_entropy
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_networkx

import cosgnn

torch.manual_seed(0)
add_structure = cosgnn.AddStructure()  # Or TUDataset(..., pre_transform=add_structure).


def make_graph(seed):
    """A ring lattice with few or with many of its edges rewired."""
    label = seed % 2
    data = from_networkx(nx.watts_strogatz_graph(20, 4, [0.1, 0.8][label], seed=seed))
    data.x, data.y = torch.ones(data.num_nodes, 1), torch.tensor([label])
    return add_structure(data)


graphs = [make_graph(seed) for seed in range(160)]
train, test = graphs[:120], Batch.from_data_list(graphs[120:])

model = cosgnn.CoSGIN(in_channels=1, hidden_channels=32, out_channels=2)
model.fit_scalers(Batch.from_data_list(train))
optimiser = torch.optim.Adam(model.parameters(), lr=0.003)

for _ in range(10):
    for batch in DataLoader(train, batch_size=16, shuffle=True):
        optimiser.zero_grad()
        cross_entropy(model(batch), batch.y).backward()
        optimiser.step()

model.eval()
with torch.no_grad():
    accuracy = (model(test).argmax(dim=1) == test.y).float().mean()
print(f"Test accuracy: {accuracy:.2f}")
